"""What the readers of recorded signals share: names, triggers, and trials laid end to end."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.base.text import counted
from gccore.data.series import Series, Span
from gccore.readers.decoding import decode

RATE_NAME = re.compile(r"(?i)(.*\.)?(fs|sr|s?rate|sfreq|fsample|sampl(e|ing)_?(rate|freq\w*))")
_CUT = re.compile(r"(?i)(bad |edge )?boundary|new segment")


class Mark(NamedTuple):
    """An event as a file gives it. It lasts up to, but without, the sample `stop`."""

    start: int
    stop: int
    name: str
    onset_recorded: bool = True  # false if it began during a pause, which `start` then follows


def distinct(names: Iterable[Any]) -> tuple[str, ...]:
    """Recorders leave names empty, or give one twice."""
    seen, found = Counter[str](), []
    for at, given in enumerate(names):
        seen[name := spell(given) or f"x{at}"] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(found)


def spell(value: Any) -> str:
    """A name or a code, as text."""
    if np.size(value) != 1:
        return ""
    value = np.asarray(value).item()
    value = decode(value).text if isinstance(value, bytes) else value
    return value.strip() if isinstance(value, str) else "" if value is None else f"{value:.15g}"


def onsets(codes: Array, samples_per_code: float = 1.0) -> list[Mark]:
    """Where a trigger channel leaves its resting value, or changes from one code to another."""
    codes = np.nan_to_num(codes)
    values, counts = np.unique(codes, return_counts=True)
    rest = 0 if 0 in values else values[counts.argmax()]
    begins = np.flatnonzero((np.diff(codes, prepend=rest) != 0) & (codes != rest))
    samples = (begins * samples_per_code).astype(int).tolist()
    return [Mark(at, at, spell(code)) for at, code in zip(samples, codes[begins], strict=True)]


def timed_mark(name: str, onset: float, end: float, times: Array, rate: float) -> Mark:
    """An event in the unit of the samples' `times`, placed at the nearest samples.

    An onset before the first sample, or during a pause, was not recorded.
    """
    start, stop = np.searchsorted(times, np.array([onset, end]) - 0.5 / rate).tolist()
    recorded = start < len(times) and times[start] - onset < 0.501 / rate
    return Mark(start, stop if np.isfinite(end) else start, name, bool(recorded))


def from_trials(
    trials: Sequence[Array],
    names: Sequence[Any],
    limits: Limits,
    rate: float | None = None,
    labels: Sequence[Any] | None = None,
    times: Sequence[Array] | None = None,
) -> Series:
    """Each trial is (channel, sample), with one label and its own times."""
    if any(trial.ndim != 2 or len(trial) != len(names) for trial in trials) or not len(trials):
        raise InputError(f"The trials do not each have the {len(names)} channels that are named.")
    lengths = [trial.shape[1] for trial in trials]
    limits.check_size(sum(lengths), len(names))
    labels = labels if labels is not None and len(labels) == len(trials) else None
    times = times if times and [*map(len, times)] == lengths else None
    return Series(
        np.concatenate(trials, axis=1, dtype=float).T,
        distinct(names),
        trial_starts=tuple(np.unique(np.cumsum([0, *lengths]))[:-1].tolist()),
        sampling_rate=float(rate) if rate and 0 < rate < np.inf else None,
        labels=None if labels is None else np.repeat([*map(spell, labels)], lengths),
        times=None if times is None else np.concatenate(times, dtype=float),
    )


def on_the_choice(what: str, names: list[str], at: int) -> str:
    """A note on which of a file's series or streams was read."""
    note = f"Read the {what} {listed([names[at]])}."
    if others := names[:at] + names[at + 1 :]:
        note += f" The read option variable chooses another: {listed(others)}."
    return note


def stated_rate(variables: Mapping[str, Any]) -> float | None:
    """The sampling rate, if a file's variables with names such as `fs` give just one."""
    named = (np.asarray(value) for name, value in variables.items() if RATE_NAME.fullmatch(name))
    numbers = (float(it) for it in named if it.dtype.kind in "iuf" and not it.ndim)
    rates = {rate for rate in numbers if 0 < rate < np.inf}
    return rates.pop() if len(rates) == 1 else None


def in_seconds(times: Array, rate: float) -> Array | None:
    """Times in a unit such as milliseconds, as seconds. None if no such unit suits the rate."""
    steps = np.abs(np.diff(times))
    if not (steps > 0).any():
        return None
    power = np.log10(rate * np.median(steps[steps > 0]))
    return times / 10 ** np.round(power) if abs(power - np.round(power)) < 0.05 else None


def with_events(series: Series, marks: Iterable[Mark]) -> Series:
    """Those that mark a cut in the recording become gaps."""
    samples, named = len(series.values), [mark for mark in marks if mark.name]
    onsets = {(int(mark.start), mark.name) for mark in named if mark.onset_recorded}
    inside = sorted(event for event in onsets if 0 <= event[0] < samples)
    cuts = {at for at, name in inside if _CUT.fullmatch(name) and at}
    kept = tuple(event for event in inside if not _CUT.fullmatch(event[1]))
    spans = {
        Span(max(int(mark.start), 0), min(int(mark.stop), samples), mark.name)
        for mark in named
        # BrainVision and EEGLAB give an instant a length of one sample.
        if mark.stop - mark.start > 1 and not _CUT.fullmatch(mark.name)
    }
    if cuts:
        note = f"No lag reaches across the recording's {counted(len(cuts), 'cut')}."
        series = replace(series, gaps=tuple(sorted({*series.gaps, *cuts}))).noting(note)
    lasting = tuple(sorted(span for span in spans if span.start < span.stop))
    return replace(series, events=kept, spans=lasting)


def with_marks(series: Series, marks: Iterable[Mark]) -> Series:
    """Those named BAD are samples to leave out, and the rest are events."""
    events, spoiled = [], np.zeros(len(series.values), dtype=bool)
    for mark in marks:
        if mark.name.lower().startswith("bad") and not _CUT.fullmatch(mark.name):
            spoiled[max(mark.start, 0) : max(mark.stop, 0)] = True
        else:
            events.append(mark)
    if spoiled.any():
        note = f"{spoiled.sum()} samples are marked BAD, and were taken as missing."
        values = np.where(spoiled[:, None], np.nan, series.values)
        series = replace(series, values=values).noting(note)
    return with_events(series, events)


def beside(path: Path, name: str) -> Path:
    """The file that a header names, which must lie in the header's own folder."""
    if re.search(r"[/\\]", name) or not (path.parent / name).is_file():
        raise InputError(
            f"The recording also needs the file {name[:80]!r}, in the same folder. To upload "
            "them together, put them in a zip."
        )
    return path.parent / name
