"""Files, arrays, frames and MNE's objects in; a Series out."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.series import Series
from gccore.readers.cleaning import clean, select
from gccore.readers.files import read_file
from gccore.readers.formats.arrays import array_to_series
from gccore.readers.formats.electrophysiology import from_mne, is_mne
from gccore.readers.formats.frames import flattened, frame_to_table
from gccore.readers.inputs import Labelled, as_file, existing, is_frame, recordings
from gccore.readers.joining import join
from gccore.readers.options import ReadOptions
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.truth import as_truth

__all__ = ["ReadOptions", "as_file", "as_truth", "join_trials", "read", "read_file", "recordings"]


def read(
    data: Any,
    options: Mapping[str, Any] | ReadOptions | None = None,
    limits: Limits = DEFAULT_LIMITS,
    labels: Any = None,
) -> Series:
    """Read a path, an array, a pandas frame, MNE's Raw or Epochs, or a list of them as trials.

    labels go with an array, one per sample or trial, or with a list, one per recording.
    """
    chosen = ReadOptions.parse(options)
    pieces = [_read_one(recording, chosen, limits) for recording in recordings(data, labels)]
    if len(pieces) == 1:
        return pieces[0]
    return join_trials(pieces, limits, None if labels is None else [*map(str, labels)])


def join_trials(pieces: list[Series], limits: Limits, labels: list[str] | None = None) -> Series:
    return clean(join(pieces, limits, labels))


def _read_one(data: Any, options: ReadOptions, limits: Limits) -> Series:
    if isinstance(data, str | os.PathLike):
        return read_file(existing(Path(data)), Path(data).name, options, limits)
    if is_frame(data):
        data = table_to_series(frame_to_table(flattened(data), options, limits), options, limits)
    elif is_mne(data):
        data = from_mne(data, limits)
    elif isinstance(data, Labelled):
        data = array_to_series(data.values, options, limits, data.labels)
    elif not isinstance(data, Series):
        data = array_to_series(data, options, limits)
    return clean(select(data, options))
