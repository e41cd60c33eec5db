"""Files, arrays and frames in; a Series out."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gccore.errors import InputError
from gccore.limits import DEFAULT_LIMITS, Limits
from gccore.readers.arrays import array_to_series, read_numpy
from gccore.readers.cleaning import clean, select
from gccore.readers.delimited import read_table
from gccore.readers.inputs import Labelled, as_file, is_frame, recordings
from gccore.readers.joining import join
from gccore.readers.options import ReadOptions
from gccore.readers.roles import table_to_series
from gccore.series import Series

TEXT = ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".1d")
NUMPY = (".npy", ".npz")


def read(
    data: Any,
    options: Mapping[str, Any] | ReadOptions | None = None,
    limits: Limits = DEFAULT_LIMITS,
    labels: Any = None,
) -> Series:
    """Read a path, an array, a pandas frame or a Series, or a list of them as trials.

    labels go with an array, one per sample or trial, or with a list, one per recording.
    """
    chosen = ReadOptions.parse(options)
    pieces = [_read_one(recording, chosen, limits) for recording in recordings(data, labels)]
    if len(pieces) == 1:
        return pieces[0]
    return join_trials(pieces, limits, None if labels is None else [*map(str, labels)])


def join_trials(pieces: list[Series], limits: Limits, labels: list[str] | None = None) -> Series:
    return clean(join(pieces, limits, labels))


def read_file(path: Path, name: str, options: ReadOptions, limits: Limits) -> Series:
    """Read the file at `path` as the format that `name` ends in."""
    suffix = Path(name).suffix.lower()
    if not path.stat().st_size:
        raise InputError(f"The file {name!r} is empty.")
    if suffix in NUMPY:
        return clean(select(read_numpy(path, options, limits), options, []))
    if suffix not in TEXT:
        raise InputError(f"Files ending in {suffix!r} are not read. Use .csv, .tsv, .npy or .npz.")
    table = read_table(path, options, limits)
    series = table_to_series(table, options)
    limits.check_size(*series.values.shape)
    others = [column.name for column in table.columns if column.name not in series.channels]
    return clean(select(series, options, others))


def _read_one(data: Any, options: ReadOptions, limits: Limits) -> Series:
    if isinstance(data, str | os.PathLike | Labelled) or is_frame(data):
        with tempfile.TemporaryDirectory() as folder:  # a frame reads exactly as its upload would
            path, options = as_file(data, options, Path(folder))
            return read_file(path, path.name, options, limits)
    series = data if isinstance(data, Series) else array_to_series(data, options, limits)
    return clean(select(series, options, []))
