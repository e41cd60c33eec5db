"""xarray's arrays and datasets, and NetCDF files by way of xarray."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.lookup import as_spelled, find_name
from gccore.data.series import Series
from gccore.readers.formats import conventions
from gccore.readers.formats.frames import flattened, frame_to_series
from gccore.readers.options import ReadOptions
from gccore.readers.tables.roles import TRIAL_NAME
from gccore.readers.tables.table import Column

_TIME = re.compile(r"(valid )?times?|t|dates?|year|month|day|samples?|frames?|steps?|obs|index")


def is_xarray(data: Any) -> bool:
    """Told without loading xarray, which takes long."""
    return type(data).__module__.startswith("xarray.") and hasattr(data, "dims")


def read_netcdf(path: Path, options: ReadOptions, limits: Limits) -> Series:
    import h5py
    import xarray

    from gccore.readers.formats.hdf5 import check_hdf5

    if is_hdf5 := h5py.is_hdf5(path):
        check_hdf5(path, limits)
    engine: Any = "h5netcdf" if is_hdf5 else "scipy"
    with (
        path.open("rb") as file,
        xarray.open_dataset(file, engine=engine, decode_times=False) as raw,
    ):
        dataset = raw
        with suppress(
            ValueError, ImportError
        ):  # a model's calendar, or months since a date: steps do
            dataset = xarray.decode_cf(raw, decode_timedelta=False)
        # Only in a file: an array in memory may have been rescaled, and still have its attributes.
        frame = as_frame(conventions.within_valid_ranges(dataset), options, limits)
    return frame_to_series(flattened(frame), options.changed(variable=[]), limits)


def as_frame(data: Any, options: ReadOptions, limits: Limits) -> pd.DataFrame:
    """A row for each time in each trial. Every other dimension is spread over the columns."""
    if not hasattr(data, "data_vars"):
        data = data.to_dataset(name=data.name or "x")
    data = conventions.without_bounds(data)
    if clock := _time_of_observations(data, options):
        data = conventions.along_time(data, clock, limits)
    arrays = {
        str(name): it for name, it in data.data_vars.items() if it.dtype.kind in "biuf" and it.ndim
    }
    if options.variable:
        names = [as_spelled(name, arrays, "variable", "variables") for name in options.variable]
        arrays = {name: arrays[name] for name in names}
    time = _time_dimension(data, [*arrays.values()], options)
    arrays = {
        name: array
        for name, array in arrays.items()
        if time in array.dims
        and not name.endswith(("_bnds", "_bounds"))
        and (options.variable or "flag_meanings" not in array.attrs)  # a flag of quality
    }
    dimensions = dict.fromkeys(it for array in arrays.values() for it in array.dims if it != time)
    down = [*filter(_names_trials, dimensions), time]
    rows = int(np.prod([data.sizes[it] for it in down]))
    across = {name: [it for it in array.dims if it not in down] for name, array in arrays.items()}
    width = sum(int(np.prod([data.sizes[it] for it in ours])) for ours in across.values())
    limits.check_size(rows, width)
    columns = {}
    for name, array in arrays.items():
        whole = array.expand_dims({it: data.sizes[it] for it in down if it not in array.dims})
        values = whole.transpose(*down, *across[name]).to_numpy().reshape(rows, -1)
        places = pd.MultiIndex.from_product([[name], *(_labels(data, it) for it in across[name])])
        is_labelled = bool(across[name]) and all(it in data.coords for it in across[name])
        first = 1 if len(arrays) == 1 and is_labelled else 0  # a lone variable's name adds nothing
        for place, column in zip(places, values.T, strict=True):
            columns[" ".join(map(str, place[first:]))] = column
    names = [str(it).removesuffix("s") for it in down[:-1]]
    names.append(options.time or _time_name(data, time))
    index = pd.MultiIndex.from_product([_labels(data, it) for it in down], names=names)
    return pd.DataFrame(columns, index)


def _time_of_observations(data: Any, options: ReadOptions) -> str | None:
    """The variable that gives each observation's time, as time(obs) does, if no dimension does."""

    def is_time(name: Any) -> bool:
        attributes, key = data[name].attrs, Column.key_of(str(name))
        declared = attributes.get("standard_name") == "time" or attributes.get("axis") == "T"
        return declared or key in ("time", "times") or (name in data.dims and is_dated(name))

    def is_dated(name: Any) -> bool:
        return bool(data[name].dtype.kind == "M")

    candidates = [
        str(name)
        for name, variable in data.variables.items()
        if name not in data.dims and variable.ndim in (1, 2) and variable.dtype.kind in "iufMm"
        if not any(map(_names_trials, variable.dims))
    ]
    if options.time:
        return options.time if options.time in candidates else None
    if any(map(is_time, data.dims)):
        return None
    counted = [it for it in candidates if _TIME.fullmatch(Column.key_of(str(data[it].dims[-1])))]
    return next(iter([*filter(is_time, candidates), *filter(is_dated, counted)]), None)


def _names_trials(dimension: Any) -> bool:
    return TRIAL_NAME.fullmatch(Column.key_of(str(dimension)).removesuffix("s")) is not None


def _time_name(data: Any, time: Any) -> str:
    """A table's column named time is in seconds, so a count or another unit needs another name."""
    if time not in data.coords:
        return "sample"
    unit = str(data[time].attrs.get("units", "s")).lower()
    in_seconds = str(time) in ("t", "time", "times") and re.match(r"s\b|sec", unit)
    return "time" if data[time].dtype.kind in "Mm" or in_seconds else "period"


def _time_dimension(data: Any, arrays: list[Any], options: ReadOptions) -> Any:
    names = [*dict.fromkeys(it for array in arrays for it in array.dims)]
    if not names:
        raise InputError("The file has no variable of numbers.")
    if options.time:
        return names[find_name(options.time, [*map(str, names)], "time", "dimensions")]
    dated = [it for it in names if it in data.coords and data[it].dtype.kind in "Mm"]
    named = [it for it in names if _TIME.fullmatch(Column.key_of(str(it)))]
    for found in (dated, named, names):
        if len(found) == 1:
            return found[0]
    raise InputError(f"Say which dimension is time with the read option time: {listed(names)}.")


def _labels(data: Any, dimension: Any) -> Any:
    """Its coordinate, or else the names that a variable of text gives along it, as of stations."""
    along = [it for it in data.variables.values() if it.dims == (dimension,)]
    names = [it for it in along if it.attrs.get("cf_role") == "timeseries_id"]
    names += [it for it in along if it.dtype.kind in "SUO"]
    is_named = names and dimension not in data.coords and len({*names[0].values}) == names[0].size
    values = (names[0] if is_named else data[dimension]).to_numpy()
    return np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values
