"""Cutting labelled trials around events, so that no sample has two labels or counts twice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.text import counted
from gccore.data.series import Series, Span
from gccore.prepare.expectation import asked_events, event_names, trial_span
from gccore.settings.preparation import Preparation


@dataclass(frozen=True)
class _Trial:
    event: Span  # with stop == start if it has no duration
    start: int  # the first sample that it may take
    stop: int
    shortened: bool = False  # another label took part of what was asked for


def around_events(series: Series, how: Preparation) -> Series:
    """A trial for each chosen event, from tmin to tmax, or with no tmax to the event's own end."""
    assert series.sampling_rate
    first, last = trial_span(how, series.sampling_rate)
    names = event_names(series.outline(), how)
    events = _chosen(series, names, locked=last is not None)
    clear = [*_clear_of_other_labels(series, events, first, last)]
    recorded = [*_recorded(series, clear, whole=last is not None)]
    if not recorded:
        raise InputError("No event has the whole of tmin to tmax recorded around it. Narrow them.")
    shares = _shared_out(recorded, len(series.values))
    taken = [(trial, own) for trial, own in zip(recorded, shares, strict=True) if len(own)]
    if not taken:
        raise InputError(
            f"From tmin to {'the end of each event' if last is None else 'tmax'}, no sample "
            f"belongs to {listed(names)}. Bring tmin and tmax closer to the event."
        )
    return _laid_end_to_end(series, taken, first).noting(_note(series, how, clear, recorded, taken))


def _chosen(series: Series, names: list[str], locked: bool) -> list[Span]:
    """In order of onset, and the longer first, so that an event follows any that holds it.

    A trial that is locked to an onset needs that onset. A span will do without it.
    """
    stops = {(span.start, span.name): span.stop for span in series.spans}
    onsets = series.events if locked else stops
    events = {Span(at, stops.get((at, name), at), name) for at, name in onsets if name in names}
    return sorted(events, key=lambda event: (event.start, -event.stop, event.name))


def _clear_of_other_labels(
    series: Series, events: list[Span], first: int, last: int | None
) -> Iterator[_Trial]:
    """A trial reaches no further than the nearest other label, even if the two events overlap.

    That is any other event with a duration, or a chosen one without. An event that was not chosen
    and has no duration, such as a key press, holds no samples. One that lasts throughout this
    event, such as a block or a sleep stage, is its setting and not a rival.
    """
    others = sorted({*series.spans, *events})
    starts, stops, names = (np.array(field) for field in zip(*others, strict=True))
    reach = np.maximum.accumulate(stops)
    for event in events:
        start, stop = event.start + first, event.stop if last is None else event.start + last
        near = slice(
            np.searchsorted(reach, min(start, event.start)),
            np.searchsorted(starts, max(stop, event.start), "right"),
        )
        begin, end, name = starts[near], stops[near], names[near]
        settings = name[(begin <= event.start) & (end >= max(event.stop, event.start + 1))]
        rival = (name != event.name) & ~np.isin(name, settings)
        earlier = rival & (begin < event.start) & (end > begin)
        later = rival & (begin > event.start) & ((end > event.stop) | (begin >= event.stop))
        low = max(start, int(end[earlier].max(initial=start)))
        high = min(stop, int(begin[later].min(initial=stop)))
        yield _Trial(event, low, max(low, high), shortened=(low, high) != (start, stop))


def _recorded(series: Series, trials: list[_Trial], whole: bool) -> Iterator[_Trial]:
    """Those with no break in them if they must be whole; otherwise what there is of each."""
    edges = np.array([*series.trial_starts, len(series.values)])
    breaks = np.union1d(edges, np.array(series.gaps, dtype=int))
    for trial in trials:
        onset = trial.event.start
        after = np.searchsorted(breaks, onset, "right")
        if not whole:
            start = max(trial.start, int(breaks[after - 1]))
            stop = min(trial.stop, int(edges[np.searchsorted(edges, onset, "right")]))
            yield replace(trial, start=start, stop=max(start, stop))
        elif breaks[after - 1] <= trial.start and trial.stop <= breaks[after]:
            yield trial


def _shared_out(trials: list[_Trial], samples: int) -> Iterator[Array]:
    """Each trial's own samples. Counted twice, a sample would be false evidence.

    A sample has the label of the latest event whose trial holds it. Only if there is none can it
    lead up to the next event. Among trials with that label, the earliest keeps it.
    """
    codes: dict[str, int] = {}
    label = np.zeros(samples, dtype=np.int32)  # 0 for none
    for trial in trials:
        code = codes.setdefault(trial.event.name, len(codes) + 1)
        label[max(trial.start, trial.event.start) : trial.stop] = code
    for trial in trials:
        lead = label[trial.start : min(trial.event.start, trial.stop)]
        lead[lead == 0] = codes[trial.event.name]
    for trial in trials:
        is_ours = label[trial.start : trial.stop] == codes[trial.event.name]
        own = trial.start + np.flatnonzero(is_ours)
        label[own] = 0
        yield own


def _laid_end_to_end(series: Series, taken: list[tuple[_Trial, Array]], first: int) -> Series:
    """Every trial begins at tmin, so that they line up. What is not its own is missing."""
    assert series.sampling_rate
    onsets = np.array([trial.event.start for trial, _ in taken])
    lengths = np.array([own[-1] + 1 for _, own in taken]) - (onsets + first)
    starts = np.cumsum(lengths) - lengths
    source = np.concatenate([own for _, own in taken])
    place = source + np.repeat(starts - onsets - first, [len(own) for _, own in taken])
    offsets = np.arange(lengths.sum()) - np.repeat(starts, lengths) + first

    def laid(values: Array) -> Array:
        found = np.full((len(offsets), len(series.channels)), np.nan)
        found[place] = values[source]
        return found

    return replace(
        series,
        values=laid(series.values),
        original=None if series.original is None else laid(series.original),
        trial_starts=tuple(starts.tolist()),
        gaps=tuple(np.setdiff1d(place[np.isin(source, series.gaps)], starts).tolist()),
        labels=np.repeat([trial.event.name for trial, _ in taken], lengths),
        times=offsets / series.sampling_rate,
        dated=False,
        events=(),
        spans=(),
    )


def _note(
    series: Series,
    how: Preparation,
    wanted: list[_Trial],
    recorded: list[_Trial],
    taken: list[tuple[_Trial, Array]],
) -> str:
    labels = sorted({trial.event.name for trial, _ in taken})
    shortened = sum(trial.shortened for trial, _ in taken)
    shared = any(len(own) < trial.stop - trial.start for trial, own in taken)
    asked = asked_events(series.outline(), how)
    onsets = {(span.start, span.name) for span in series.spans}
    brief = [name for at, name in series.events if name in asked and (at, name) not in onsets]
    lost = sorted({trial.event.name for trial in wanted} - {*labels})
    sentences = {
        f"Cut {len(taken)} trials around {listed(labels)}, each labelled with its event.": True,
        "Each ends where its event does.": how.tmax is None,
        f"Passed over {counted(len(brief), 'event')} with no duration, for want of tmax: "
        f"{listed(sorted({*brief}))}.": how.tmax is None and brief,
        f"{len(wanted) - len(recorded)} more would reach past the recording, or across a "
        "break.": len(recorded) < len(wanted),
        f"{shortened} were shortened, so as to take no samples of another label.": shortened,
        "Where trials overlap, each sample is in only one of them.": shared,
        f"{len(recorded) - len(taken)} more had no sample of their own.": len(taken)
        < len(recorded),
        f"No trial is left of {listed(lost)}.": lost,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
