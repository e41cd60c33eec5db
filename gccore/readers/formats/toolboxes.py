"""The structures of FieldTrip and EEGLAB, as pymatreader gives them: without axes of length 1."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.data.head import Position, directions
from gccore.data.series import Series
from gccore.readers import signals
from gccore.readers.auxiliary import with_auxiliary

# FieldTrip's systems, by where their first axis points. EEGLAB's points to the nose, and its second
# to the left.
NOSE_FIRST, RIGHT_FIRST = ("ctf", "4d", "bti", "eeglab", "als"), ("neuromag", "itab", "ras")
TO_RIGHT_FIRST = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])


def is_fieldtrip(value: Any) -> bool:
    return isinstance(value, dict) and {"trial", "label"} <= value.keys()


def is_eeglab(value: Any) -> bool:
    keys = value.keys() if isinstance(value, dict) else set()
    return {"data", "srate"} <= keys and not keys.isdisjoint({"nbchan", "pnts", "chanlocs"})


def from_fieldtrip(data: dict[str, Any], limits: Limits) -> Series:
    trials, times = data["trial"], data.get("time")
    if isinstance(trials, np.ndarray):
        trials = list(trials) if trials.ndim == 3 else [trials]
    if isinstance(times, np.ndarray):
        times = list(times) if times.ndim == 2 else [times] * len(trials)
    rate = data.get("fsample") or (float(f"{1 / np.diff(times[0]).mean():.6g}") if times else None)
    info, labels = np.asarray(data.get("trialinfo", ())), None
    if info.dtype.kind in "iuf" and info.size >= len(trials) > 1:
        codes = info.reshape(len(trials), -1)[:, 0]  # by custom, the condition
        labels = list(codes) if len(np.unique(codes)) < len(codes) else None
    series = signals.from_trials(trials, _listed(data["label"]), limits, rate, labels, times)
    series = replace(series, positions=_fieldtrip_positions(data))
    return signals.with_events(*with_auxiliary(series, _channel_types(data)))


def _fieldtrip_positions(data: dict[str, Any]) -> dict[str, Position]:
    """Only where the structure says which way its axes point."""
    found: dict[str, Position] = {}
    for sensors in (it for key in ("grad", "elec") if isinstance(it := data.get(key), dict)):
        names = [*map(signals.spell, _listed(sensors.get("label", [])))]
        places, system = (
            np.asarray(sensors.get("chanpos", ())),
            str(sensors.get("coordsys")).lower(),
        )
        if places.shape == (len(names), 3) and system in (*NOSE_FIRST, *RIGHT_FIRST):
            places = places @ TO_RIGHT_FIRST if system in NOSE_FIRST else places
            found |= directions(names, places)
    return found


def _eeglab_positions(eeg: dict[str, Any], names: tuple[str, ...]) -> dict[str, Position]:
    axes = [
        [it if np.size(it) == 1 else np.nan for it in _field(eeg, "chanlocs", key)] for key in "XYZ"
    ]
    if any(len(axis) != len(names) for axis in axes):
        return {}
    return directions(names, np.array(axes, float).T @ TO_RIGHT_FIRST)


def _channel_types(data: dict[str, Any]) -> dict[str, str]:
    """By name, since the header and the sensors' description may list channels that are gone."""
    types = {}
    for struct in ("grad", "hdr"):
        names, kinds = _field(data, struct, "label"), _field(data, struct, "chantype")
        for name, kind in zip(names, kinds, strict=False):
            types[signals.spell(name)] = signals.spell(kind).lower()
    return types


def from_eeglab(eeg: dict[str, Any], path: Path, limits: Limits) -> Series:
    values = eeg["data"]  # (channel, sample, trial)
    if isinstance(values, str):
        shape = [int(eeg[key]) for key in ("nbchan", "pnts", "trials")]
        limits.check_size(shape[1] * shape[2], shape[0])
        renamed = path.with_suffix(".fdt")
        file = renamed if renamed.is_file() else signals.beside(path, values)
        if file.stat().st_size != 4 * math.prod(shape):
            raise InputError(f"{file.name!r} does not have the size that its .set file gives.")
        values = np.fromfile(file, "<f4").reshape(shape, order="F")
    trials = list(np.moveaxis(np.atleast_3d(values), 2, 0))
    names = _field(eeg, "chanlocs", "labels") or [""] * len(values)
    positions = _eeglab_positions(eeg, signals.distinct(names))
    rate, length = float(eeg["srate"]), trials[0].shape[1]
    latencies, kinds, spans = (_field(eeg, "event", it) for it in ("latency", "type", "duration"))
    marks = []
    for at, name, span in zip(latencies, kinds, spans or [0] * len(kinds), strict=False):
        if np.size(at) == 1 and np.isfinite(at):
            # Latencies count from 1, and a boundary lies half a sample before the next sample.
            end = at - 0.5 + (np.nansum(span or 0) if np.size(span) == 1 else 0)
            marks.append(signals.Mark(math.floor(at - 0.5), math.floor(end), signals.spell(name)))
    if len(trials) == 1:
        # EEGLAB's events are usually made from the trigger channel, and would be found twice.
        series = signals.from_trials(trials, names, limits, rate)
        series = replace(series, positions=positions)
        series, triggers = with_auxiliary(series, {}, find_events=not marks)
        return signals.with_marks(series, [*marks, *triggers])
    start = float(eeg.get("xmin", 0))
    locking = {m.start // length: m.name for m in marks if m.start % length == round(-start * rate)}
    labels = [locking.get(trial, "") for trial in range(len(trials))] if locking else None
    times = [start + np.arange(length) / rate] * len(trials)
    series = signals.from_trials(trials, names, limits, rate, labels, times)
    return with_auxiliary(replace(series, positions=positions), {})[0]


def _field(eeg: dict[str, Any], struct: str, name: str) -> list[Any]:
    """One field of each element of a struct array."""
    found = eeg.get(struct)
    if isinstance(found, list):
        return [entry.get(name) for entry in found]
    return _listed(found.get(name, [])) if isinstance(found, dict) else []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else np.ravel(value).tolist()
