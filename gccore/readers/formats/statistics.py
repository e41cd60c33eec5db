"""Stata's and R's files. R's are only parsed: no code in one is ever run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.formats.frames import flattened, frame_to_table
from gccore.readers.formats.variables import from_variables
from gccore.readers.options import ReadOptions
from gccore.readers.tables.table import Table


def read_stata(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """A value takes at least a byte, so the file's size bounds the table's."""
    limits.check_size(path.stat().st_size // 8, 1)
    return frame_to_table(flattened(pd.read_stata(path)), options, limits)


def read_r(path: Path, options: ReadOptions, limits: Limits) -> Series:
    """An .rds holds one object, and an .RData several by name."""
    import rdata

    ours: dict[Any, Any] = {
        "Date": _dates,
        "POSIXct": _moments,
        "ts": _time_series,
        "zoo": _indexed,
    }
    parsed = rdata.parser.parse_file(path, extension=path.suffix.lower().replace("rdata", "rda"))
    saved = rdata.conversion.convert(
        parsed, {**rdata.conversion.DEFAULT_CLASS_MAP, **ours}, default_encoding="utf-8"
    )
    objects = saved if isinstance(saved, dict) else {"data": saved}
    return from_variables({str(name): _plain(it) for name, it in objects.items()}, options, limits)


def _plain(value: Any) -> Any:
    """A frame where there are names, since R's matrices have a column for each variable."""
    if isinstance(value, dict):
        return {str(name): _plain(it) for name, it in value.items()}
    if getattr(value, "ndim", 0) == 2 and not isinstance(value, pd.DataFrame):
        value = _as_frame(value)
    if isinstance(value, pd.DataFrame):
        counted = value.index.equals(pd.RangeIndex(1, len(value) + 1))
        return flattened(value.reset_index(drop=True) if counted else value)
    return _filled(value) if isinstance(value, np.ndarray) else value


def _filled(values: Any) -> Any:
    return (
        np.ma.filled(values.astype(float), np.nan)
        if np.ma.isMaskedArray(values)
        else np.asarray(values)
    )


def _as_frame(matrix: Any) -> pd.DataFrame:
    if hasattr(matrix, "dims") and matrix.ndim == 2:
        rows, columns = (matrix.coords.get(it) for it in matrix.dims)
        frame = pd.DataFrame(_filled(matrix.data), None if rows is None else rows.data)
        return frame.set_axis(
            [f"x{at}" for at in frame] if columns is None else columns.data, axis=1
        )
    return pd.DataFrame(_filled(matrix)).add_prefix("x")


def _dates(days: Any, _: Mapping[str, Any]) -> Any:
    return pd.to_datetime(_filled(days), unit="D").to_numpy()


def _moments(seconds: Any, _: Mapping[str, Any]) -> Any:
    return pd.to_datetime(_filled(seconds), unit="s").to_numpy()


def _time_series(values: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    """Its time is in years, or whatever its frequency divides."""
    frame, (start, _, frequency) = _as_frame(values), attributes["tsp"]
    periods = start + np.arange(len(frame)) / frequency
    if frequency in (4, 12) and 1700 < start < 2200:
        months = ((periods - 1970) * 12).round().astype(int).astype("datetime64[M]")
        return frame.set_axis(pd.Index(months.astype("datetime64[s]"), name="date"))
    return frame.set_axis(pd.Index(periods, name="period"))


def _indexed(values: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
    """zoo's and xts's series. The second counts seconds since 1970."""
    index = np.asarray(attributes["index"])
    index = (
        _moments(index, {}) if "xts" in attributes["class"] and index.dtype.kind != "M" else index
    )
    return _as_frame(values).set_axis(pd.Index(index))
