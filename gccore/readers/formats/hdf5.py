"""HDF5 files, and the check that every format which is built on HDF5 needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.formats.frames import flattened
from gccore.readers.formats.variables import from_variables
from gccore.readers.options import ReadOptions

MOST_SIDE_VALUES = 100_000  # of text or an attribute, which can only be names or a rate


def check_hdf5(path: Path, limits: Limits) -> None:
    """HDF5 can point into any other file on this machine, and can claim any size."""
    total = 0

    def leads_outside(name: str, link: Any) -> bool | None:
        nonlocal total
        if isinstance(link, h5py.SoftLink):  # it names a path in this file, which is checked itself
            return None
        if not isinstance(link, h5py.HardLink):
            return True
        if isinstance(item := file[name], h5py.Dataset):
            total += (item.size or 0) * -(-item.dtype.itemsize // 8)
            return bool(item.external or item.is_virtual) or None
        return None

    with h5py.File(path) as file:
        if file.visititems_links(leads_outside):
            raise InputError("The file points to data outside itself, which are not read.")
    limits.check_size(total, 1)


def read_hdf5(path: Path, options: ReadOptions, limits: Limits) -> Series:
    """Its datasets and attributes are taken as a MAT-file's variables are."""
    check_hdf5(path, limits)
    variables: dict[str, Any] = {}
    with h5py.File(path) as file:
        if "nwb_version" in file.attrs:
            raise InputError("This is an NWB file. Give it the ending .nwb.")
        variables |= _attributes("", file)
        file.visititems(lambda name, item: variables.update(_variables(name, item)))
    frames = tuple(f"{name}." for name, it in variables.items() if isinstance(it, pd.DataFrame))
    own = {name: value for name, value in variables.items() if not name.startswith(frames)}
    if options.variable:
        names = [name.strip("/").replace("/", ".") for name in options.variable]
        options = options.changed(variable=names)
    return from_variables(own, options, limits)


def _variables(path: str, item: Any) -> Iterator[tuple[str, Any]]:
    name = path.replace("/", ".")
    yield from _attributes(f"{name}.", item).items()
    if isinstance(item, h5py.Group):
        if "pandas_type" in item.attrs:
            yield name, _pandas_frame(name, item)
    elif item.dtype.names and item.ndim == 1:
        columns = {key: _plain(item[key]) for key in item.dtype.names if not item.dtype[key].shape}
        yield name, flattened(pd.DataFrame(columns))
    elif item.size and (item.dtype.kind in "biuf" or item.size <= MOST_SIDE_VALUES):
        yield name, _plain(item[()])


def _attributes(prefix: str, item: Any) -> dict[str, Any]:
    """Only single numbers and lists of text are of use: a rate, or the channels' names."""
    keys = [key for key in item.attrs if key.isidentifier() and not key.isupper()]
    found = {prefix + key: _plain(item.attrs[key]) for key in keys}
    return {name: it for name, it in found.items() if not (isinstance(it, np.ndarray) and it.ndim)}


def _plain(value: Any) -> Any:
    """Numbers as an array without axes of length 1, and text as a list."""
    array = np.asarray(value)
    if array.dtype.kind in "biuf":
        return array.squeeze()
    cells = array.ravel().tolist()
    texts = [it.decode(errors="replace") if isinstance(it, bytes) else it for it in cells]
    return texts if all(isinstance(it, str) for it in texts) else None


def _pandas_frame(name: str, group: Any) -> pd.DataFrame:
    """pandas' own reader would unpickle the file's attributes, so its arrays are taken directly."""
    if "axis0" not in group or "axis1" not in group:
        raise InputError(
            f"{listed([name])} is a pandas table whose layout is pickled, and is not read. Save it "
            "as Parquet, or with format='fixed'."
        )
    columns: dict[Any, Any] = {}
    for block in (key.removesuffix("_items") for key in group if key.endswith("_items")):
        values = group[f"{block}_values"]
        if values.dtype.kind not in "biuf":
            raise InputError(f"{listed([name])} has pickled columns of text. Save it as Parquet.")
        names = np.atleast_1d(_plain(group[f"{block}_items"][()])).tolist()
        columns |= dict(zip(names, _with_dates(values).T, strict=True))
    order = np.atleast_1d(_plain(group["axis0"][()])).tolist()
    index = _with_dates(group["axis1"])
    index = index.astype(str) if index.dtype.kind == "S" else index
    return flattened(pd.DataFrame(columns, index)[order])


def _with_dates(dataset: Any) -> Any:
    kinds = [_plain(dataset.attrs[key]) for key in ("kind", "value_type") if key in dataset.attrs]
    for kind in (it[0] for it in kinds if isinstance(it, list) and it[0].startswith("datetime64")):
        unit = kind.partition("[")[2].rstrip("]").partition(",")[0] or "ns"
        return dataset[()].view(f"datetime64[{unit}]")
    return dataset[()]
