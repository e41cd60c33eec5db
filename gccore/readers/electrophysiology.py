"""MNE's Raw and Epochs, and BrainVision files by way of MNE."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gccore.errors import InputError, listed
from gccore.limits import Limits
from gccore.readers import signals
from gccore.readers.options import ReadOptions
from gccore.series import Series

_COMPANION = re.compile(r"(?im)^\s*(?:Data|Marker)File\s*[=:]\s*(.*?)\s*$")


def is_mne(data: Any) -> bool:
    """Told without loading MNE, which takes long."""
    return any(kind.__name__ in ("BaseRaw", "BaseEpochs") for kind in type(data).__mro__)


def brainvision_companions(header: Path) -> list[str]:
    return _COMPANION.findall(header.read_text(errors="replace").replace("$b", header.stem))


def read_brainvision(path: Path, options: ReadOptions, limits: Limits) -> Series:
    import mne

    for name in brainvision_companions(path):
        signals.beside(path, name)
    raw = mne.io.read_raw_brainvision(path, verbose="error")
    if any(Path(file).parent != path.absolute().parent for file in raw.filenames):
        raise InputError("The header must name a data file in its own folder.")
    # "Stimulus/S  1" becomes "S 1".
    names = {
        name: "BAD interval"
        if name.lower().startswith("bad")
        else " ".join(name.rpartition("/")[2].split()) or "New Segment"
        for name in raw.annotations.description
    }
    raw.annotations.rename(names, verbose="error")
    return from_mne(raw, limits)


def from_mne(recording: Any, limits: Limits) -> Series:
    names, rate = recording.ch_names, recording.info["sfreq"]
    triggers = [
        name
        for name, kind in zip(names, recording.get_channel_types(), strict=True)
        if kind == "stim"
    ]
    bad = [name for name in names if name in recording.info["bads"] and name not in triggers]
    picks = [at for at, name in enumerate(names) if name not in (*triggers, *bad)]
    if not picks:
        raise InputError("The recording has no channels but triggers and bad ones.")
    reasons = {"Left out, as triggers": triggers, "Left out, as marked bad": bad}
    notes = [f"{reason}: {listed(which)}." for reason, which in reasons.items() if which]
    limits.check_size(len(recording.times), len(picks))
    kept = [names[at] for at in picks]
    if hasattr(recording, "event_id"):
        trials = recording.get_data(picks, verbose="error")  # first, since it drops bad epochs
        called = {code: name for name, code in recording.event_id.items()}
        labels = [called.get(code, code) for code in recording.events[:, 2]]
        series = signals.from_trials(
            trials,
            kept,
            limits,
            rate,
            labels if len({*labels}) > 1 else None,
            [recording.times] * len(trials),
        )
        return replace(series, notes=tuple(notes))

    noted = recording.annotations
    starts = np.round((noted.onset - recording.first_time) * rate).astype(int)
    marks = [*zip(starts, noted.duration * rate, map(str, noted.description), strict=True)]
    for name in triggers:
        marks += [
            (at, 0, code) for at, code in signals.onsets(recording.get_data([names.index(name)])[0])
        ]
    series = signals.from_trials([recording.get_data(picks)], kept, limits, rate)
    return signals.with_marks(replace(series, notes=tuple(notes)), marks)
