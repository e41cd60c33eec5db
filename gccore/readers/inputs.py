"""The Python objects that stand for a recording."""

import csv
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore.series import Series


def is_frame(data: Any) -> bool:
    return isinstance(data, pd.DataFrame)


def recordings(data: Any) -> list[Any]:
    """A list of files, frames or 2-D arrays is one recording each; anything else is one."""
    if not isinstance(data, list | tuple) or not data:
        return [data]
    first = data[0]
    whole = isinstance(first, str | os.PathLike | Series | pd.DataFrame)
    return list(data) if whole or (isinstance(first, np.ndarray) and first.ndim > 1) else [data]


def write_frame(frame: pd.DataFrame, folder: Path) -> Path:
    """As CSV, with the index as a column, since it may hold time, gaps or trials."""
    path = folder / "frame.csv"
    index = frame.index
    if index.nlevels == 1 and index.name is None:
        index = index.rename("period")  # a name that is read as time, in no particular unit
    numbers = frame.astype(dict.fromkeys(frame.select_dtypes(bool).columns, int)).set_axis(index)
    numbers.to_csv(
        path, index=not isinstance(index, pd.RangeIndex), na_rep="NaN", quoting=csv.QUOTE_ALL
    )
    return path
