"""The Python objects that stand for a recording."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore.errors import InputError
from gccore.readers.arrays import as_numbers
from gccore.readers.options import ReadOptions
from gccore.series import Series


def is_frame(data: Any) -> bool:
    return isinstance(data, pd.DataFrame)


@dataclass(frozen=True)
class Labelled:
    """An array with its labels, as an .npz holds them."""

    values: Any
    labels: Any


def recordings(data: Any, labels: Any = None) -> list[Any]:
    """A list of files, frames or 2-D arrays is one recording each; anything else is one."""
    whole = (str, os.PathLike, Series, pd.DataFrame)
    first = data[0] if isinstance(data, list | tuple) and data else None
    if isinstance(first, whole) or (isinstance(first, np.ndarray) and first.ndim > 1):
        if len(data) > 1:
            return list(data)
        data = first
    if labels is not None and isinstance(data, whole):
        raise InputError(
            "labels go with an array. In a table, name their column with the read option label."
        )
    return [data if labels is None else Labelled(data, labels)]


def as_file(data: Any, options: ReadOptions, folder: Path) -> tuple[Path, ReadOptions]:
    """A file, in `folder` unless it is one already, and the options that read it back."""
    if isinstance(data, str | os.PathLike):
        return existing(Path(data)), options
    if isinstance(data, Series):
        rate = options.sampling_rate or data.sampling_rate
        data, options = _as_frame(data), options.model_copy(update={"sampling_rate": rate})
    if is_frame(data):
        return _write_frame(data, folder), options.model_copy(
            update={"header": True, "decimal": "."}
        )
    if isinstance(data, Labelled):
        labels = np.asarray(data.labels)
        if labels.dtype.hasobject:
            labels = np.where(pd.isna(labels), "", labels).astype(str)
        np.savez(folder / "array.npz", X=as_numbers(data.values), labels=labels)
        return folder / "array.npz", options
    np.save(folder / "array.npy", as_numbers(data))
    return folder / "array.npy", options


def existing(path: Path) -> Path:
    if not path.is_file():
        raise InputError(
            f"{str(path)!r} is a folder." if path.is_dir() else f"There is no file {str(path)!r}."
        )
    return path


def _as_frame(series: Series) -> pd.DataFrame:
    """With a count that starts again at each trial, and skips at each gap."""
    sample = np.arange(len(series.values))
    ticks = sample + np.searchsorted(series.gaps, sample, "right")
    starts = np.array(series.trial_starts)
    ticks -= ticks[starts[np.searchsorted(starts, sample, "right") - 1]]
    frame = pd.DataFrame(series.values, ticks, series.channels)
    return frame if series.labels is None else frame.assign(label=series.labels)


def _write_frame(frame: pd.DataFrame, folder: Path) -> Path:
    """As CSV, with the index as a column, since it may hold time, gaps or trials."""
    path = folder / "frame.csv"
    index = frame.index
    if isinstance(index, pd.TimedeltaIndex):
        index = index.total_seconds().rename("time")
    if index.nlevels == 1 and index.name is None:
        index = index.rename("period")  # a name that is read as time, in no particular unit
    numbers = frame.astype(dict.fromkeys(frame.select_dtypes(bool).columns, int)).set_axis(index)
    numbers.to_csv(
        path, index=not isinstance(index, pd.RangeIndex), na_rep="NaN", quoting=csv.QUOTE_ALL
    )
    return path
