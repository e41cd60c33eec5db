"""What the Climate and Forecast (CF) conventions say of a NetCDF file, beyond what xarray decodes.

The sections are those of the conventions, at cfconventions.org.
"""

from typing import Any

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits


def within_valid_ranges(dataset: Any) -> Any:
    """With NaN for the values that a variable's own attributes call invalid (section 2.5.1).

    The dataset is as xarray decoded it from a file, so it is already unpacked.
    """
    numeric = {name: it for name, it in dataset.data_vars.items() if it.dtype.kind in "iuf"}
    return dataset.assign({name: _within_range(it.variable) for name, it in numeric.items()})


def _within_range(variable: Any) -> Any:
    attributes = variable.attrs
    given = np.ravel(attributes.get("valid_range", ()))
    low, high = given if len(given) == 2 else map(attributes.get, ("valid_min", "valid_max"))
    ends = [_unpacked(low, -np.inf, variable), _unpacked(high, np.inf, variable)]
    if np.isinf(ends).all():
        return variable
    values = variable.to_numpy()
    valid = (min(ends) <= values) & (values <= max(ends))
    return variable.copy(data=np.where(valid, values, np.nan))


def _unpacked(limit: Any, no_limit: float, variable: Any) -> float:
    """A limit is stated in the stored numbers (section 8.1).

    Some centres state that of packed integers in the real units, and it is then a float.
    """
    limit, encoding = np.ravel(limit), variable.encoding
    scale, offset = float(encoding.get("scale_factor", 1)), float(encoding.get("add_offset", 0))
    if limit.dtype.kind not in "iuf" or limit.size != 1:
        return float(no_limit * np.sign(scale))
    stored = np.dtype(encoding.get("dtype", variable.dtype))
    outwards = np.sign(no_limit)  # half a step is allowed, since unpacking rounds
    if stored.kind == "f":
        return float(limit.astype(stored)[0] * scale + offset)
    if limit.dtype.kind == "f" and (scale, offset) != (1, 0):
        return float(limit[0] + outwards * abs(scale) / 2)
    if encoding.get("_Unsigned") == "true" and limit[0] < 0:
        limit = limit.astype(f"u{stored.itemsize}")
    return float((float(limit[0]) + outwards / 2 * (limit.dtype.kind != "f")) * scale + offset)


def without_bounds(dataset: Any) -> Any:
    """The edges of a coordinate's cells are no measurement (sections 7.1 and 7.4)."""
    named = [
        str({**variable.encoding, **variable.attrs}.get(key))
        for variable in dataset.variables.values()
        for key in ("bounds", "climatology")
    ]
    return dataset.drop_vars(named, errors="ignore")


def along_time(dataset: Any, name: str, limits: Limits) -> Any:
    """With the variable `name` as a dimension, where it only gave the time of each observation.

    The observations of several stations then lie side by side, matched by their times. They may
    have stood in a row for each station, or in one ragged run (section 9.3).
    """
    time = dataset[name]
    if time.ndim == 2:
        station = time.dims[0]
        whose = np.arange(time.shape[0]).repeat(time.shape[1])
    elif ragged := _stations_of(dataset, time.dims[0]):
        station, whose = ragged
    else:
        return dataset.swap_dims({time.dims[0]: name})
    times, count = time.to_numpy().ravel(), dataset.sizes[station]
    if len(whose) > len(times) or (whose >= count).any():
        raise InputError("The file's counts or indices of stations do not fit its observations.")
    used = np.flatnonzero(pd.notna(times[: len(whose)]) & (whose >= 0))
    distinct, row = np.unique(times[used], return_inverse=True)
    place = whose[used].astype(int), row
    if (twice := pd.MultiIndex.from_arrays(place).duplicated()).any():
        raise InputError(
            f"One {station} has two observations at the time {times[used][twice][0]}. Remove one."
        )
    measured = {
        key: variable
        for key, variable in dataset.data_vars.items()
        if {*time.dims} <= {*variable.dims} and variable.dtype.kind in "biuf" and key != name
        if "instance_dimension" not in variable.attrs
    }
    limits.check_size(len(distinct), count * sum(it.size // time.size for it in measured.values()))
    spread = dataset.drop_dims(time.dims[-1]).assign_coords({name: (name, distinct, time.attrs)})
    for key, variable in measured.items():
        others = [it for it in variable.dims if it not in time.dims]
        values = variable.transpose(*time.dims, *others).to_numpy()
        wide = np.full((count, len(distinct), *values.shape[time.ndim :]), np.nan)
        wide[place] = values.reshape(len(times), *wide.shape[2:])[used]
        spread[key] = (station, name, *others), wide, variable.attrs
    return spread


def _stations_of(dataset: Any, observations: Any) -> tuple[Any, Array] | None:
    """Of a ragged array, the stations' dimension and each observation's place along it."""
    for name, variable in dataset.variables.items():
        if variable.attrs.get("sample_dimension") == observations:  # contiguous
            counts = np.nan_to_num(variable.to_numpy()).astype(int)
            if counts.sum() > dataset.sizes[observations]:
                raise InputError(f"{listed([name])} counts more observations than the file has.")
            return variable.dims[0], np.arange(len(counts)).repeat(counts)
        if "instance_dimension" in variable.attrs and variable.dims == (observations,):  # indexed
            return variable.attrs["instance_dimension"], variable.to_numpy()
    return None
