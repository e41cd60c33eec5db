"""XDF, which Lab Streaming Layer records: one stream of signals, with the markers as its events."""

import logging
import sys
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
import pyxdf

from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.base.text import counted
from gccore.data.lookup import find_name
from gccore.data.series import Series
from gccore.readers import signals
from gccore.readers.auxiliary import with_auxiliary
from gccore.readers.formats.dropouts import even_times
from gccore.readers.options import ReadOptions

RATE_SLACK = 1e-3  # a real rate this near the nominal one is called by that


def read_xdf(path: Path, options: ReadOptions, limits: Limits) -> Series:
    limits.check_size(path.stat().st_size // 8, 1)
    # pyxdf logs what is corrupt, and reads on. Part of a recording would pass for all of it.
    log, damage = logging.getLogger("pyxdf"), BufferingHandler(capacity=sys.maxsize)
    damage.setLevel(logging.ERROR)
    log.addHandler(damage)
    try:
        # pyxdf's own smoothing runs over short dropouts, and so moves samples against markers.
        streams, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    finally:
        log.removeHandler(damage)
    if damage.buffer:
        raise ValueError(damage.buffer[0].getMessage())
    even = [it for it in streams if _rate(it) and not _is_text(it) and len(it["time_stamps"]) > 1]
    if not (names := [*signals.distinct(_field(it["info"], "name") for it in even)]):
        raise InputError("The file has no stream of numbers with a sampling rate.")
    at = int(np.argmax([np.size(it["time_series"]) for it in even]))
    if len(options.variable) > 1:
        raise InputError("Streams have clocks of their own, so variable takes only one.")
    if options.variable:
        at = find_name(options.variable[0], names, "variable", "streams")
    series, types = _of_stream(even[at], limits)
    series, marks = with_auxiliary(series, types)
    note = signals.on_the_choice("stream", names, at)
    times = np.asarray(series.times)
    rate = 1 / np.median(np.diff(times))
    marks += [
        signals.timed_mark(signals.spell(sample[0]), when, when, times, rate)
        for stream in streams
        if not _rate(stream) or _is_text(stream)
        for sample, when in zip(stream["time_series"], stream["time_stamps"], strict=True)
    ]
    series = replace(series, times=times - times[0], notes=(note, *series.notes))
    return signals.with_events(series, marks)


def _of_stream(stream: dict[str, Any], limits: Limits) -> tuple[Series, dict[str, str]]:
    """With its channels' types. Its times are those of the recorder's clock."""
    values, nominal = np.asarray(stream["time_series"]), _rate(stream)
    described = (_field(_field(stream["info"], "desc"), "channels") or {}).get("channel") or []
    described = described if len(described) == values.shape[1] else [{}] * values.shape[1]
    times, gaps = even_times(stream["time_stamps"], nominal)
    if not (step := np.median(np.diff(times))) > 0:
        raise InputError("The stream's timestamps do not advance, so its markers have no place.")
    rate, notes = nominal, []
    if abs(1 / step - nominal) > RATE_SLACK * nominal:
        rate = float(f"{1 / step:.5g}")
        notes.append(f"The stream claims {nominal:g} Hz. Its timestamps give {rate:g} Hz.")
    if len(gaps):
        notes.append(f"No lag reaches across the stream's {counted(len(gaps), 'dropout')}.")
    names = [_field(it, "label") for it in described]
    series = signals.from_trials([values.T], names, limits, rate, times=[times])
    types = [str(_field(it, "type")).lower() for it in described]
    series = replace(series, gaps=tuple(gaps.tolist()), notes=tuple(notes))
    return series, dict(zip(series.channels, types, strict=True))


def _field(element: Any, name: str) -> Any:
    """pyxdf gives each child of an XML element as a list."""
    return ((element or {}).get(name) or [None])[0]


def _rate(stream: dict[str, Any]) -> float:
    return float(_field(stream["info"], "nominal_srate"))


def _is_text(stream: dict[str, Any]) -> bool:
    return bool(_field(stream["info"], "channel_format") == "string")
