"""The Python objects that stand for a recording."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.errors import InputError
from gccore.base.limits import DEFAULT_LIMITS
from gccore.data.series import Series
from gccore.readers.companions import Recording, on_disk
from gccore.readers.formats.arrays import as_labels, as_numbers, save_series
from gccore.readers.formats.electrophysiology import from_mne, is_mne
from gccore.readers.formats.frames import flattened
from gccore.readers.formats.labelled import as_frame, is_xarray
from gccore.readers.options import ReadOptions
from gccore.readers.signals import distinct


@dataclass(frozen=True)
class Labelled:
    """An array with its labels, as an .npz holds them."""

    values: Any
    labels: Any


def recordings(data: Any, labels: Any, options: ReadOptions) -> list[Any]:
    """A list of files, frames or 2-D arrays is one recording each; anything else is one."""
    if isinstance(data, Iterator) and not is_mne(data):  # as MNE gives the epochs' time courses
        data = [*data]
    if isinstance(data, dict) and data and all(isinstance(it, pd.Series) for it in data.values()):
        data = [column.rename(name) for name, column in data.items()]
    if isinstance(data, list | tuple) and data and all(isinstance(it, pd.Series) for it in data):
        data = _side_by_side(data)
    elif isinstance(data, pd.Series):
        data = _side_by_side([data])
    elif is_xarray(data):
        data = as_frame(data, options, DEFAULT_LIMITS)
    elif isinstance(data, list | tuple) and data and is_xarray(data[0]):
        data = [as_frame(each, options, DEFAULT_LIMITS) for each in data]
    whole = (str, os.PathLike, Series, pd.DataFrame)
    first = data[0] if isinstance(data, list | tuple) and data else None
    is_matrix = isinstance(first, np.ndarray) and first.ndim > 1
    if isinstance(first, whole) or is_mne(first) or is_matrix:
        if len(data) > 1:
            return list(data)
        data = first
    if labels is not None and (isinstance(data, whole) or is_mne(data)):
        raise InputError(
            "labels go with an array. In a table, name their column with the read option label."
        )
    return [data if labels is None else Labelled(data, labels)]


def options_left(data: Any, options: ReadOptions) -> ReadOptions:
    """Those still to be applied to what `recordings` gave. It has chosen xarray's variables."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    return options.changed(variable=[]) if is_xarray(first) else options


def _side_by_side(columns: Sequence[pd.Series]) -> pd.DataFrame:
    """Each is a channel, and they are matched by their index."""
    if any(not it.index.is_unique and not it.index.equals(columns[0].index) for it in columns):
        raise InputError("The Series are matched by their index, which must not repeat a value.")
    names = distinct("" if it.name is None else str(it.name) for it in columns)
    alike = all(it.index.equals(columns[0].index) for it in columns)
    if not alike:
        columns = [*map(_by_start_of_period, columns)]
        if len({getattr(it.index, "tz", None) is None for it in columns}) > 1:
            raise InputError("Some of the Series have a time zone, and some none. Give all one.")
    return pd.concat(columns, axis=1, keys=names, sort=not alike)


def _by_start_of_period(column: pd.Series) -> pd.Series:
    """A month may be a period, or be dated by its first day or by its last."""
    if isinstance(column.index, pd.PeriodIndex):
        return column.to_timestamp()
    if isinstance(column.index, pd.DatetimeIndex) and len(column) > 1:
        days = abs(column.index.diff().median().days)
        for least, period in ((360, "Y"), (88, "Q"), (28, "M")):
            starts = column.index.tz_localize(None).to_period(period).to_timestamp()
            if days >= least and starts.is_unique:
                return column.set_axis(starts)
    return column


def as_file(data: Any, folder: Path) -> Path:
    """A file to upload, in `folder` unless it is one already."""
    if isinstance(data, str | os.PathLike):
        (data,) = on_disk([existing(Path(data))])
    if isinstance(data, Recording):
        return data.packed(folder)
    if isinstance(data, Series) or is_mne(data):
        save_series(from_mne(data, DEFAULT_LIMITS) if is_mne(data) else data, folder / "series.npz")
        return folder / "series.npz"
    if isinstance(data, pd.DataFrame):
        flattened(data).to_parquet(folder / "frame.parquet")
        return folder / "frame.parquet"
    if isinstance(data, Labelled):
        np.savez(folder / "array.npz", X=as_numbers(data.values), labels=as_labels(data.labels))
        return folder / "array.npz"
    np.save(folder / "array.npy", as_numbers(data))
    return folder / "array.npy"


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(
            f"{str(path)!r} is a folder." if path.is_dir() else f"There is no file {str(path)!r}."
        )
    return path
