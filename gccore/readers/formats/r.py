"""R's files. They are only parsed: no code in one is ever run."""

import zoneinfo
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdata

from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.formats.frames import flattened
from gccore.readers.formats.variables import from_variables
from gccore.readers.options import ReadOptions

Attributes = Mapping[str, Any]


class _Converter(rdata.conversion.SimpleConverter):
    """xts keeps its zone on an index that has no class, and rdata drops such attributes."""

    def _convert_next(self, data: Any) -> Any:
        value = super()._convert_next(data)
        if isinstance(value, np.ndarray) and value.dtype.kind in "if" and value.ndim == 1:
            attributes = rdata.conversion.convert_attrs(data, self._convert_next)
            return _moments(value, attributes) if "tzone" in attributes else value
        return value


def read_r(path: Path, options: ReadOptions, limits: Limits) -> Series:
    """An .rds holds one object, and an .RData several by name."""
    constructors: dict[Any, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        # tsibble counts its periods as R counts dates, and zoo counts them in years.
        **dict.fromkeys(["Date", "yearquarter", "yearmonth", "yearweek"], _dates),
        **dict.fromkeys(["yearqtr", "yearmon"], _months),
        "POSIXct": _moments,
        "integer64": _long_integers,
        "ts": _time_series,
        "zoo": _indexed,
    }
    converter = _Converter(constructors, default_encoding="utf-8")
    saved = converter.convert(rdata.parser.parse_file(path).object)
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
    is_masked = np.ma.isMaskedArray(values)
    return np.ma.filled(values.astype(float), np.nan) if is_masked else np.asarray(values)


def _as_frame(matrix: Any) -> pd.DataFrame:
    if hasattr(matrix, "dims") and matrix.ndim == 2:
        rows, columns = (matrix.coords.get(it) for it in matrix.dims)
        frame = pd.DataFrame(_filled(matrix.data), None if rows is None else rows.data)
        return frame.add_prefix("x") if columns is None else frame.set_axis(columns.data, axis=1)
    return pd.DataFrame(_filled(matrix)).add_prefix("x")


def _dates(days: Any, _: Attributes) -> Any:
    return pd.to_datetime(_filled(days), unit="D").to_numpy()


def _months(years: Any, _: Attributes) -> Any:
    """Years with a fraction, as the first days of their months."""
    return ((_filled(years) - 1970) * 12).round().astype("datetime64[M]").astype("datetime64[s]")


def _moments(seconds: Any, attributes: Attributes) -> Any:
    """By the clock of their own zone. R too takes a zone that it does not know as UTC."""
    zone = str(np.ravel(attributes.get("tzone", ""))[0])
    moments = pd.to_datetime(_filled(seconds), unit="s", utc=True)
    return moments.tz_convert(zone if zone in zoneinfo.available_timezones() else "UTC").array


def _long_integers(doubles: Any, _: Attributes) -> Any:
    """bit64 keeps each integer in the bits of a double, and the lowest one means NA."""
    integers = np.asarray(doubles, dtype=float).view(np.int64)
    numbers = np.where(integers == np.iinfo(np.int64).min, np.nan, integers)
    return doubles.copy(data=numbers) if hasattr(doubles, "dims") else numbers


def _time_series(values: Any, attributes: Attributes) -> pd.DataFrame:
    """Its time is in years, or whatever its frequency divides."""
    frame, (start, _, frequency) = _as_frame(values), attributes["tsp"]
    periods = start + np.arange(len(frame)) / frequency
    if frequency in (4, 12) and 1700 < start < 2200:
        return frame.set_axis(pd.Index(_months(periods, {}), name="date"))
    return frame.set_axis(pd.Index(periods, name="period"))


def _indexed(values: Any, attributes: Attributes) -> pd.DataFrame:
    """zoo's and xts's series. The second counts seconds since 1970."""
    index = pd.Index(attributes["index"])
    if "xts" in attributes["class"] and index.dtype.kind != "M":
        index = pd.Index(_moments(index, attributes))
    return _as_frame(values).set_axis(index)
