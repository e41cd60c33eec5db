"""Files, folders, arrays, frames and MNE's objects in; a Series or a Study out."""

import os
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.series import Series
from gccore.data.study import Data, Study, load
from gccore.readers.cleaning import clean, select
from gccore.readers.companions import PACKED, Recording, on_disk
from gccore.readers.files import read_file, read_recording
from gccore.readers.formats.arrays import array_to_series
from gccore.readers.formats.catalog import format_of
from gccore.readers.formats.electrophysiology import from_mne, is_mne
from gccore.readers.formats.frames import flattened, frame_to_series
from gccore.readers.inputs import Labelled, as_file, existing, options_left
from gccore.readers.options import ReadOptions
from gccore.readers.studies.correcting import (
    Entry,
    entries_of,
    with_entries,
    with_options,
    with_traits,
)
from gccore.readers.studies.design_table import sort_files
from gccore.readers.studies.gathering import by_subject, excused, gather
from gccore.readers.studies.listing import for_a_command, list_recordings
from gccore.readers.studies.roster import (
    MOST_RECORDINGS,
    Roster,
    check_cells,
    check_count,
    for_one_file,
    roster,
)
from gccore.readers.truth import as_truth


def read(
    data: Any,
    options: Mapping[str, Any] | ReadOptions | None = None,
    limits: Limits = DEFAULT_LIMITS,
    labels: Any = None,
    subjects: Any = None,
    participants: Any = None,
) -> Series:
    """Read a file, a folder, an array, a pandas frame, MNE's Raw or Epochs, or a list of them.

    labels go with an array, one per sample or trial, or with a list, one per recording.
    subjects are one per recording or trial, or one for all. participants is a table of them, or
    a list of tables of which each corrects those before it.
    """
    found = read_data(data, options, limits, labels, subjects, participants)
    return found.as_series() if isinstance(found, Study) else found


def read_data(
    data: Any,
    options: Mapping[str, Any] | ReadOptions | None = None,
    limits: Limits = DEFAULT_LIMITS,
    labels: Any = None,
    subjects: Any = None,
    participants: Any = None,
) -> Data:
    """As `read`, but several subjects give a Study, which is never whole in memory."""
    if isinstance(data, Study):
        return data
    chosen = ReadOptions.parse(options)
    given, whose = list_recordings(data, chosen, labels, subjects, participants)
    chosen = options_left(data, chosen)
    own = chosen if len(given) == 1 and not whose.notes else for_one_file(chosen)
    return gather([partial(_read_one, each, own, limits) for each in given], whose, limits)


def _read_one(data: Any, options: ReadOptions, limits: Limits) -> Data:
    if isinstance(data, str | os.PathLike):
        (data,) = on_disk([existing(Path(data))])
    if isinstance(data, Recording):
        return read_recording(data, options, limits)
    options = for_one_file(options)
    if isinstance(data, pd.DataFrame):
        data = frame_to_series(flattened(data), options, limits)
    elif is_mne(data):
        data = from_mne(data, limits)
    elif isinstance(data, Labelled):
        data = array_to_series(data.values, options, limits, data.labels)
    elif not isinstance(data, Series):
        data = array_to_series(data, options, limits)
    return clean(select(data, options))


def load_usual_formats() -> None:
    """Load now what most files need, as a server does before it forks its readers."""
    for ending in (".csv", ".npy", ".parquet"):
        if form := format_of(ending):
            form.reader()
    for library in ("bs4", "clevercsv", "pyarrow.pandas_compat"):
        import_module(library)
