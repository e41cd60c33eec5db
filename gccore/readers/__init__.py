"""Files, folders, arrays, frames and MNE's objects in; a Series or a Study out."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.crowding import with_crowding
from gccore.data.series import Series
from gccore.data.study import Data, Study, load
from gccore.readers import folders
from gccore.readers.cleaning import clean, select
from gccore.readers.files import read_file
from gccore.readers.formats.arrays import array_to_series
from gccore.readers.formats.catalog import format_of
from gccore.readers.formats.electrophysiology import from_mne, is_mne
from gccore.readers.formats.frames import flattened, frame_to_table
from gccore.readers.gathering import by_subject, excused, gather
from gccore.readers.inputs import Labelled, as_file, existing, is_frame, recordings
from gccore.readers.options import ReadOptions
from gccore.readers.roster import Roster, for_one_file, roster
from gccore.readers.sorting import sort_files
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.truth import as_truth

__all__ = [
    "Data",
    "ReadOptions",
    "Roster",
    "Study",
    "as_file",
    "as_truth",
    "by_subject",
    "excused",
    "for_one_file",
    "gather",
    "list_recordings",
    "load",
    "load_usual_formats",
    "read",
    "read_data",
    "read_file",
    "roster",
    "sort_files",
    "with_crowding",
]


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
    subjects are one per recording or trial, or one for all. participants is a table of them.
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
    own = chosen if len(given) == 1 and not whose.notes else for_one_file(chosen)
    return gather([partial(_read_one, each, own, limits) for each in given], whose, limits)


def list_recordings(
    data: Any, options: ReadOptions, labels: Any, subjects: Any, participants: Any
) -> tuple[list[Any], Roster]:
    """The recordings that `data` stands for, none of them read yet, and whose they are."""
    alone = data[0] if isinstance(data, list | tuple) and len(data) == 1 else data
    if isinstance(alone, str | os.PathLike) and Path(alone).is_dir():
        found = folders.contents(folders.files_in(Path(alone)), "folder")
        table = found.participants if participants is None else participants
        whose = roster([*found.recordings], options, labels, subjects, table, in_folder=True)
        origin = {**whose.origin, "files": [Path(alone).resolve().name]}
        given, whose = (
            [*found.recordings.values()],
            replace(whose, notes=found.notes, origin=origin),
        )
    else:
        given = recordings(data, labels, options)
        labels = labels if len(given) > 1 else None  # a lone array holds its own
        for_names = options if len(given) > 1 else ReadOptions()
        whose = roster(_names(given), for_names, labels, subjects, participants)
    table_name = Path(participants).name if isinstance(participants, str | os.PathLike) else None
    lone_object = len(given) == 1 and not whose.names[0]
    return given, replace(
        whose,
        by_trial=whose.by_trial or (lone_object and options.subject == "trial"),
        origin={
            **whose.origin,
            "participants": table_name,
            "read": options.model_dump(exclude_defaults=True) if all(whose.names) else None,
        },
    )


def _names(given: Sequence[Any]) -> list[str]:
    """Files go by their paths from the folder that holds them all. An object has no name."""
    if not all(isinstance(each, str | os.PathLike) for each in given):
        return [""] * len(given)
    paths = [existing(Path(each)).absolute() for each in given]
    top = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(top).as_posix() for path in paths]


def _read_one(data: Any, options: ReadOptions, limits: Limits) -> Data:
    if isinstance(data, str | os.PathLike):
        return read_file(existing(Path(data)), Path(data).name, options, limits)
    options = for_one_file(options)
    if is_frame(data):
        data = table_to_series(frame_to_table(flattened(data), options, limits), options, limits)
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
