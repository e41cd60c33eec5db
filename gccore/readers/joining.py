"""Several series as the trials of one."""

from collections.abc import Sequence

import numpy as np

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.notes import without_missing_count
from gccore.data.series import Series, Span
from gccore.readers.tables.dates import DAY
from gccore.readers.tables.timeline import GAP


def join(pieces: Sequence[Series], limits: Limits, labels: Sequence[str] | None = None) -> Series:
    """Channels are matched by name. One that was left out of a piece is left out of all."""
    if labels is not None and len(labels) != len(pieces):
        raise InputError(f"Give one label for each of the {len(pieces)} datasets.")
    first = pieces[0]
    for number, piece in enumerate(pieces[1:], start=2):
        if odd := set(piece.columns) ^ set(first.columns):
            raise InputError(
                f"Recordings 1 and {number} have different channels: {listed(sorted(odd))} are "
                "in only one. Choose the shared ones with the read option channels."
            )
    rates = [piece.sampling_rate for piece in pieces if piece.sampling_rate]
    if rates and max(rates) > 1.01 * min(rates):
        raise InputError(f"The sampling rates differ, from {min(rates):g} to {max(rates):g} Hz.")
    days = [
        np.nanmedian(np.diff(p.times)) / DAY
        for p in pieces
        if p.dated and p.times is not None and len(p.times) > 1
    ]
    if days and max(days) > GAP * min(days):
        raise InputError(f"The recordings' steps differ, from {min(days):g} to {max(days):g} days.")
    shared = set(first.channels).intersection(*(piece.channels for piece in pieces))
    channels = [name for name in first.channels if name in shared]
    offsets = np.cumsum([0, *(len(piece.values) for piece in pieces)]).tolist()
    limits.check_size(offsets[-1], len(channels))
    placed = list(zip(pieces, offsets, strict=False))
    times = [piece.times for piece in pieces if piece.times is not None]
    alike, marks = all(piece.dated == first.dated for piece in pieces), None
    if labels is not None:
        marks = np.repeat(labels, np.diff(offsets))
    elif any(piece.labels is not None for piece in pieces):
        own = [np.full(len(p.values), "") if p.labels is None else p.labels for p in pieces]
        marks = np.concatenate(own)
    return Series(
        np.concatenate([p.values[:, [*map(p.channels.index, channels)]] for p in pieces]),
        tuple(channels),
        trial_starts=tuple(at + start for piece, at in placed for start in piece.trial_starts),
        gaps=tuple(at + gap for piece, at in placed for gap in piece.gaps),
        sampling_rate=rates[0] if rates else None,
        labels=marks,
        notes=tuple(dict.fromkeys(note for p in pieces for note in without_missing_count(p).notes)),
        channel_notes=tuple(dict.fromkeys(note for p in pieces for note in p.channel_notes)),
        columns=first.columns,
        origin={
            **first.origin,
            "files": [name for piece in pieces for name in piece.origin.get("files", ())],
            "labels": labels,
        },
        times=np.concatenate(times) if len(times) == len(pieces) and alike else None,
        dated=first.dated and len(times) == len(pieces) and alike,
        events=tuple((at + sample, name) for piece, at in placed for sample, name in piece.events),
        spans=tuple(
            Span(at + start, at + stop, name)
            for piece, at in placed
            for start, stop, name in piece.spans
        ),
    )
