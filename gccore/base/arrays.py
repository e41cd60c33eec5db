"""The type of an array, and its form in JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def as_lists(array: Array, kind: type = float) -> Any:
    """Nested lists of numbers of that kind, with None where a value does not exist."""
    exists = np.isfinite(array)
    cells = np.where(exists, array, 0).astype(kind).astype(object)
    cells[~exists] = None
    return cells.tolist()


def since(breaks: Array) -> Array:
    """How many places each one is past the last that is true, or else past the first."""
    place = np.arange(len(breaks))
    return np.asarray(place - np.maximum.accumulate(place * breaks))


def by_block(matrix: Array, groups: Sequence[Array], combine: np.ufunc) -> Array:
    """(target, source) among the blocks, from that among all the channels."""
    members, starts = np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])])
    ours = matrix[np.ix_(members, members)]
    return np.asarray(combine.reduceat(combine.reduceat(ours, starts), starts, axis=1))


def of_each_size(groups: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """The places of the groups that have one size, and their members (group, member)."""
    sizes = np.array([*map(len, groups)])
    for size in np.unique(sizes[sizes > 0]):
        places = np.flatnonzero(sizes == size)
        yield places, np.array([groups[place] for place in places.tolist()])


def mid_ranks(values: Array) -> Array:
    """From 1/2 to their number less 1/2. Equal values share the mean of their ranks."""
    _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((ties.cumsum() - ties / 2)[places])


def mean_where_known(arrays: Sequence[Array]) -> Array:
    """As NumPy's nanmean, without stacking them, and with no warning where none is known."""
    counts = sum(np.isfinite(array).astype(int) for array in arrays)
    return np.asarray(sum(map(np.nan_to_num, arrays)) / np.where(counts, counts, np.nan))


def quantile(values: Array, share: float) -> Array:
    """(column,) of (row, column), passing over NaN. It is far quicker than NumPy's nanquantile."""
    rows = (share * np.isfinite(values).sum(axis=0)).astype(int)
    return np.asarray(np.sort(values.T)[np.arange(values.shape[1]), rows])
