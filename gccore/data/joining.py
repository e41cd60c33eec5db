"""Several series as the trials of one, and some trials of one as a series."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data.categories import Coded, TextColumn, in_order, joined
from gccore.data.series import Series, Span


def concatenated(pieces: Sequence[Series], channels: Sequence[str]) -> Series:
    """Channels are matched by name. One that a piece lacks is missing there."""
    first = pieces[0]
    offsets = np.cumsum([0, *(len(piece.values) for piece in pieces)]).tolist()
    placed = list(zip(pieces, offsets, strict=False))
    times = [piece.times for piece in pieces if piece.times is not None]
    timed = len(times) == len(pieces) and all(piece.dated == first.dated for piece in pieces)
    labels = None
    if any(piece.labels is not None for piece in pieces):
        own = [np.full(len(p.values), "") if p.labels is None else p.labels for p in pieces]
        labels = np.concatenate(own)
    values, categories = np.concatenate([_columns(piece, channels) for piece in pieces]), {}
    for name in dict.fromkeys(it for piece in pieces for it in piece.categories if it in channels):
        coded = joined([_coded(piece, name) for piece in pieces])
        categories[name], values[:, channels.index(name)] = coded
    text = {name: it.place for piece in pieces[::-1] for name, it in piece.text_columns.items()}
    return Series(
        values,
        tuple(channels),
        trial_starts=tuple(at + start for piece, at in placed for start in piece.trial_starts),
        gaps=tuple(at + gap for piece, at in placed for gap in piece.gaps),
        sampling_rate=next((piece.sampling_rate for piece in pieces if piece.sampling_rate), None),
        labels=labels,
        notes=tuple(dict.fromkeys(note for piece in pieces for note in piece.notes)),
        columns=tuple(dict.fromkeys([*first.columns, *channels])),
        origin=first.origin,
        times=np.concatenate(times) if timed else None,
        dated=first.dated and timed,
        uneven=timed and any(piece.uneven for piece in pieces),
        angles=_merged(pieces, "angles"),
        categories=categories,
        types=_merged(pieces, "types"),
        positions=_merged(pieces, "positions"),
        slower=_merged(pieces, "slower"),
        restated={
            name: it
            for name, it in first.restated.items()
            if all(name in piece.restated for piece in pieces)
        },
        clock_changes=first.clock_changes if len(pieces) == 1 else (),
        text_columns={
            name: TextColumn(joined([_coded(piece, name) for piece in pieces]), place)
            for name, place in text.items()
            if name not in channels
        },
        events=tuple((at + sample, name) for piece, at in placed for sample, name in piece.events),
        spans=tuple(
            Span(at + start, at + stop, name)
            for piece, at in placed
            for start, stop, name in piece.spans
        ),
    ).without_missing_count()


def trials(series: Series, first: int, end: int) -> Series:
    """Trials `first` up to, but without, `end`."""
    start, stop = series.trial_starts[first], (*series.trial_starts, len(series.values))[end]
    return series.taking(
        slice(start, stop),
        trial_starts=tuple(at - start for at in series.trial_starts[first:end]),
        gaps=tuple(at - start for at in series.gaps if start < at < stop),
        events=tuple((at - start, name) for at, name in series.events if start <= at < stop),
        spans=tuple(
            Span(max(span.start - start, 0), min(span.stop, stop) - start, span.name)
            for span in series.spans
            if span.start < stop and start < span.stop
        ),
        subjects=series.subjects[first:end],
    )


def _merged(pieces: Sequence[Series], key: str) -> dict[str, Any]:
    return {name: it for piece in pieces for name, it in getattr(piece, key).items()}


def _coded(series: Series, name: str) -> Coded:
    """A channel or a column of text as levels. They are all missing if it has no such thing."""
    if name in series.text_columns:
        return series.text_columns[name].coded
    values = _columns(series, [name])[:, 0]
    levels = series.categories.get(name)
    return Coded(levels, values) if levels else in_order(values)


def _columns(series: Series, channels: Sequence[str]) -> Array:
    place = {name: at for at, name in enumerate(series.channels)}
    values = series.values[:, [place.get(name, 0) for name in channels]]
    values[:, [name not in place for name in channels]] = np.nan
    return values
