"""EDF and BDF, with their annotations and trigger channel as events."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import edfio
import numpy as np
from edfio.edf_annotations import _get_data_record_onset

from gccore.errors import InputError, listed
from gccore.limits import Limits
from gccore.readers import signals
from gccore.readers.cleaning import chosen
from gccore.readers.options import ReadOptions
from gccore.series import Array, Series

TRIGGER_BITS = 0xFFFF  # BioSemi keeps the amplifier's own state in those above


def read_edf(path: Path, options: ReadOptions, limits: Limits) -> Series:
    with path.open("rb") as file:
        read = edfio.read_bdf if file.read(1) == b"\xff" else edfio.read_edf
    with warnings.catch_warnings(record=True, action="always") as warned:
        edf = read(path, header_encoding="latin-1")
    notes = (
        [
            f"The file's length and its header disagree. Its {edf.num_data_records} whole records "
            "were read."
        ]
        if warned
        else []
    )
    named: dict[str, Any] = dict(zip(signals.distinct(edf.labels), edf.signals, strict=True))
    wanted = [name for name, kept in zip(named, chosen([*named], options), strict=True) if kept]
    triggers = [name for name in named if signals.TRIGGER_NAME.fullmatch(name)]
    if not options.channels and triggers:
        wanted = [name for name in wanted if name not in triggers]
        notes.append(f"Taken as events, not as a channel: {listed(triggers)}.")
    if not wanted or not edf.num_data_records:
        raise InputError("The file holds no signal.")
    rates = Counter(named[name].sampling_frequency for name in wanted)
    rate = max(rates, key=lambda rate: (rates[rate], rate))
    if others := [name for name in wanted if named[name].sampling_frequency != rate]:
        notes.append(
            f"Left out, as not sampled at {rate:g} Hz like most: {listed(others, 200)}. The read "
            "option channels can choose those of another rate."
        )
    wanted = [name for name in wanted if name not in others]
    per_record = named[wanted[0]].samples_per_data_record
    limits.check_size(per_record * edf.num_data_records, len(wanted))
    values = np.empty((len(wanted), per_record * edf.num_data_records))
    for row, name in zip(values, wanted, strict=True):
        row[:] = named[name].data
    times = (_record_onsets(edf)[:, None] + np.arange(per_record) / rate).ravel()
    gaps = np.flatnonzero(np.abs(np.diff(times) * rate - 1) > 0.5) + 1
    if len(gaps):
        notes.append(f"The recording pauses in {len(gaps)} place(s). No lag reaches across them.")
    marks = [
        (
            int(np.searchsorted(times, each.onset - 0.5 / rate)),
            (each.duration or 0) * rate,
            each.text,
        )
        for each in edf.annotations
    ]
    for name in triggers:
        codes = named[name].digital.astype(np.int32) & TRIGGER_BITS
        marks += [
            (at, 0, code)
            for at, code in signals.onsets(codes, rate / named[name].sampling_frequency)
        ]
    series = Series(
        values.T,
        tuple(wanted),
        gaps=tuple(gaps.tolist()),
        sampling_rate=rate,
        notes=tuple(notes),
        times=times,
        left_aside=tuple(name for name in named if name not in wanted),
    )
    return signals.with_marks(series, marks)


def _record_onsets(edf: Any) -> Array:
    """In seconds from the first. edfio tells whether there are pauses, but not where."""
    if not edf.reserved.endswith("+D"):
        return np.asarray(np.arange(edf.num_data_records) * edf.data_record_duration)
    records = edf._timekeeping_signal.digital.reshape(edf.num_data_records, -1)
    onsets = np.array([*map(_get_data_record_onset, records)], dtype=float)
    return np.asarray(onsets - onsets[0])
