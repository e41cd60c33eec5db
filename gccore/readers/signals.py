"""What the readers of recorded signals share: names, triggers, and trials laid end to end."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gccore.errors import InputError
from gccore.limits import Limits
from gccore.series import Array, Series

Event = tuple[int, str]  # a sample, and what happened there
TRIGGER_NAME = re.compile(r"(?i)(status|triggers?|trig|markers?|events?|sti ?\d+)( channel| code)?")
_CUT = re.compile(r"(?i)(bad |edge )?boundary|new segment")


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
    return value.strip() if isinstance(value, str) else "" if value is None else f"{value:.15g}"


def onsets(codes: Array, samples_per_code: float = 1.0) -> list[Event]:
    """Where a trigger channel leaves its resting value, or changes from one code to another."""
    codes = np.nan_to_num(codes)
    values, counts = np.unique(codes, return_counts=True)
    rest = 0 if 0 in values else values[counts.argmax()]
    begins = np.flatnonzero((np.diff(codes, prepend=rest) != 0) & (codes != rest))
    return [(int(at * samples_per_code), spell(codes[at])) for at in begins]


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
    return Series(
        np.concatenate(trials, axis=1, dtype=float).T,
        distinct(names),
        trial_starts=tuple(np.unique(np.cumsum([0, *lengths]))[:-1].tolist()),
        sampling_rate=float(rate) if rate and 0 < rate < np.inf else None,
        labels=None
        if labels is None or len(labels) != len(trials)
        else np.repeat([*map(spell, labels)], lengths),
        times=np.concatenate(times, dtype=float)
        if times and [*map(len, times)] == lengths
        else None,
    )


def with_events(series: Series, events: Iterable[Event]) -> Series:
    """Those that mark a cut in the recording become gaps."""
    inside = sorted(
        {(int(at), name) for at, name in events if 0 <= at < len(series.values) and name}
    )
    cuts = {at for at, name in inside if _CUT.fullmatch(name) and at}
    kept = tuple(event for event in inside if not _CUT.fullmatch(event[1]))
    notes = (
        [f"The recording is cut in {len(cuts)} place(s). No lag reaches across them."]
        if cuts
        else []
    )
    return replace(
        series,
        events=kept,
        gaps=tuple(sorted({*series.gaps, *cuts})),
        notes=(*series.notes, *notes),
    )


def with_marks(series: Series, marks: Iterable[tuple[int, float, str]]) -> Series:
    """Each is a sample, a length in samples and a name. Those named BAD are spans to leave out."""
    events, spoiled = [], np.zeros(len(series.values), dtype=bool)
    for at, length, name in marks:
        if name.lower().startswith("bad") and not _CUT.fullmatch(name):
            spoiled[max(at, 0) : max(at + round(length), 0)] = True
        else:
            events.append((at, name))
    if spoiled.any():
        note = f"{spoiled.sum()} samples are marked BAD, and were taken as missing."
        series = replace(
            series,
            values=np.where(spoiled[:, None], np.nan, series.values),
            notes=(*series.notes, note),
        )
    return with_events(series, events)


def beside(path: Path, name: str) -> Path:
    """The file that a header names, which must lie in the header's own folder."""
    if re.search(r"[/\\]", name) or not (path.parent / name).is_file():
        raise InputError(
            f"The recording also needs the file {name[:80]!r}, in the same folder. To upload "
            "them together, put them in a zip."
        )
    return path.parent / name
