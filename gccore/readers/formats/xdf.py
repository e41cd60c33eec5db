"""XDF, which Lab Streaming Layer records: one stream of signals, with the markers as its events."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyxdf

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.series import Series, find_name
from gccore.readers import signals
from gccore.readers.auxiliary import with_auxiliary
from gccore.readers.options import ReadOptions

BREAK_SECONDS, BREAK_SAMPLES = 0.25, 10  # pyxdf would smooth away a dropout of several seconds
GAP_STEPS = 2.5  # pyxdf has made the times even, but for the breaks


class _Damage(logging.Handler):
    """pyxdf logs what is corrupt, and reads on. Part of a recording would pass for all of it."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.found: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.found.append(record.getMessage())


def read_xdf(path: Path, options: ReadOptions, limits: Limits) -> Series:
    limits.check_size(path.stat().st_size // 8, 1)
    log, damage = logging.getLogger("pyxdf"), _Damage()
    log.addHandler(damage)
    try:
        streams, _ = pyxdf.load_xdf(
            path,
            jitter_break_threshold_seconds=BREAK_SECONDS,
            jitter_break_threshold_samples=BREAK_SAMPLES,
        )
    finally:
        log.removeHandler(damage)
    if damage.found:
        raise ValueError(damage.found[0])
    even = [it for it in streams if _rate(it) and not _is_text(it) and len(it["time_stamps"]) > 1]
    if not (names := [*signals.distinct(_field(it["info"], "name") for it in even)]):
        raise InputError("The file has no stream of numbers with a sampling rate.")
    at = int(np.argmax([np.size(it["time_series"]) for it in even]))
    if len(options.variable) > 1:
        raise InputError("Streams have clocks of their own, so variable takes only one.")
    if options.variable:
        at = find_name(options.variable[0], names, "variable", "streams")
    series, marks = with_auxiliary(*_of_stream(even[at], limits))
    note = f"Read the stream {listed([names[at]])}."
    if others := names[:at] + names[at + 1 :]:
        note += f" The read option variable chooses another: {listed(others)}."
    times = even[at]["time_stamps"]
    for stream in (it for it in streams if not _rate(it) or _is_text(it)):
        places = np.searchsorted(times, stream["time_stamps"] - 0.5 / _rate(even[at])).tolist()
        marks += [
            signals.Mark(place, place, signals.spell(sample[0]))
            for place, sample, when in zip(
                places, stream["time_series"], stream["time_stamps"], strict=True
            )
            if when >= times[0] - 0.5 / _rate(even[at])
        ]
    return signals.with_marks(replace(series, notes=(note,)), marks)


def _of_stream(stream: dict[str, Any], limits: Limits) -> tuple[Series, dict[str, str]]:
    """With its channels' types."""
    values, rate = np.asarray(stream["time_series"]), _rate(stream)
    described = (_field(_field(stream["info"], "desc"), "channels") or {}).get("channel") or []
    described = described if len(described) == values.shape[1] else [{}] * values.shape[1]
    series = signals.from_trials(
        [values.T], [_field(it, "label") for it in described], limits, rate
    )
    gaps = np.flatnonzero(np.abs(np.diff(stream["time_stamps"])) > GAP_STEPS / rate) + 1
    types = [str(_field(it, "type")).lower() for it in described]
    return replace(series, gaps=tuple(gaps.tolist())), dict(
        zip(series.channels, types, strict=True)
    )


def _field(element: Any, name: str) -> Any:
    """pyxdf gives each child of an XML element as a list."""
    return ((element or {}).get(name) or [None])[0]


def _rate(stream: dict[str, Any]) -> float:
    return float(_field(stream["info"], "nominal_srate"))


def _is_text(stream: dict[str, Any]) -> bool:
    return bool(_field(stream["info"], "channel_format") == "string")
