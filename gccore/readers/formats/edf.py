"""EDF and BDF, with their annotations and trigger channel as events."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import edfio
import numpy as np
from edfio.edf_annotations import _EdfAnnotationsDataRecord

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.base.text import counted
from gccore.data.notes import SeriesNote, doubt
from gccore.data.series import Series
from gccore.readers import signals
from gccore.readers.auxiliary import TRIGGER_NAME, event_sources, holds_codes
from gccore.readers.cleaning import chosen
from gccore.readers.decoding import decode, encoding_notes
from gccore.readers.options import ReadOptions

MOST_VALUES = 100_000_000  # up to which slower channels are read beside the rest
TRIGGER_BITS = 0xFFFF  # BioSemi keeps the amplifier's own state in those above


def read_edf(path: Path, options: ReadOptions, limits: Limits) -> Series:
    with path.open("rb") as file:
        read = edfio.read_bdf if file.read(1) == b"\xff" else edfio.read_edf
    with warnings.catch_warnings(record=True, action="always") as warned:
        edf = read(path, header_encoding="latin-1")
    notes: list[str] = []
    if warned:
        whole = f"Its {edf.num_data_records} whole records were read."
        notes.append(doubt(f"The file's length and its header disagree. {whole}"))
    if not edf.num_data_records:
        raise InputError("The file holds no signal.")
    labels = [decode(label.encode("latin-1")) for label in edf.labels]
    names = signals.distinct(label.text for label in labels)
    named: dict[str, Any] = dict(zip(names, edf.signals, strict=True))
    wanted = [name for name, kept in zip(named, chosen([*named], options), strict=True) if kept]
    codes = {name: _codes(named[name]) for name in named if TRIGGER_NAME.fullmatch(name)}
    triggers = [name for name in codes if holds_codes(codes[name])]
    if not options.channels and triggers:
        wanted = [name for name in wanted if name not in triggers]
        notes.append(f"Taken as events, not as a channel: {listed(triggers)}.")
    if not wanted:
        raise InputError("The file holds no signal.")
    channels_at = Counter(named[name].sampling_frequency for name in wanted)
    rate = max(channels_at, key=lambda rate: (channels_at[rate] * rate, rate))
    paces = {name: rate / named[name].sampling_frequency for name in wanted}
    per_record = named[next(it for it in wanted if paces[it] == 1)].samples_per_data_record
    samples = per_record * edf.num_data_records
    # A slower channel takes as much room as any, so there may be none for it.
    has_room = samples * len(wanted) <= min(limits.values, MOST_VALUES)
    others = tuple(it for it in wanted if paces[it] < 1 or (paces[it] > 1 and not has_room))
    left_out = SeriesNote("other rate", others, rate=f"{rate:g}")
    wanted = [name for name in wanted if name not in others]
    limits.check_size(samples, len(wanted))
    values = np.empty((len(wanted), samples))
    for row, name in zip(values, wanted, strict=True):
        own, rows = named[name].data, slice(None)
        if paces[name] > 1:
            row[:], rows = np.nan, np.arange(len(own)) * samples // len(own)
        row[rows] = own
    onsets, annotations, encodings = _annotations(edf)
    notes += encoding_notes([*encodings, *(label.encoding for label in labels)])
    times = (onsets[:, None] + np.arange(per_record) / rate).ravel()
    gaps = np.flatnonzero(np.abs(np.diff(times) * rate - 1) > 0.5) + 1
    if len(gaps):
        notes.append(f"No lag reaches across the recording's {counted(len(gaps), 'pause')}.")
    marks = [
        signals.timed_mark(text, onset, onset + (duration or 0), times, rate)
        for onset, duration, text in annotations
    ]
    for name in event_sources(triggers):
        marks += signals.onsets(codes[name], rate / named[name].sampling_frequency)
    series = Series(
        values.T,
        tuple(wanted),
        gaps=tuple(gaps.tolist()),
        sampling_rate=rate,
        notes=tuple(notes),
        times=times,
        slower={name: paces[name] for name in wanted if paces[name] > 1},
        left_aside=tuple(name for name in named if name not in wanted),
    )
    return signals.with_marks(series.noting_channels(left_out), marks)


def _codes(trigger: Any) -> Array:
    """A trigger channel's codes are its scaled values, if the scaling gives whole numbers.

    BioSemi and others store the codes as they are, under a scaling that was meant for voltages.
    """
    stored, first, which = np.unique(trigger.digital, return_index=True, return_inverse=True)
    scaled = trigger.data[first]
    step = np.ptp(trigger.physical_range) / (np.ptp(trigger.digital_range) or 1)
    whole = scaled.round()
    fits = (np.abs(scaled - whole) <= step).all() and len(np.unique(whole)) == len(stored)
    codes = (whole if fits else stored).astype(np.int64)[which]
    return np.asarray(codes & TRIGGER_BITS if trigger.label.lower() == "status" else codes)


def _annotations(edf: Any) -> tuple[Array, list[edfio.EdfAnnotation], set[str]]:
    """Each record's onset, the annotations, and their encodings. Times count from the first record.

    edfio's own list refuses any text that is not UTF-8, and does not say where the pauses are.
    """
    onsets, found, encodings = [], [], set()
    for number, signal in enumerate(edf._annotation_signals):
        for record in signal.digital.reshape(edf.num_data_records, -1):
            decoded = decode(record.tobytes())
            encodings.add(decoded.encoding)
            annotations = _EdfAnnotationsDataRecord.from_bytes(decoded.text.encode()).annotations
            if number == 0 and annotations:  # the first of a record has no text, and tells its time
                onsets.append(annotations[0].onset)
            found += [annotation for annotation in annotations if annotation.text]
    start = onsets[0] if onsets else 0
    found = [annotation._replace(onset=annotation.onset - start) for annotation in found]
    if edf.reserved.endswith("+D"):
        return np.array(onsets) - start, found, encodings
    return np.arange(edf.num_data_records) * edf.data_record_duration, found, encodings
