"""Channels that are another in other units. Each would hide the other's edges."""

from collections.abc import Iterator

import numpy as np

from gccore.base.arrays import Array
from gccore.base.rounding import resolution

GLANCED_SAMPLES = 1000
ALIKE = 0.95  # the squared correlation at which a pair is looked at closely
FEWEST_SHARED = 8
FEWEST_ROUNDED, FEWEST_LEVELS = 30, 8  # with fewer, to agree within rounding says little
DIGITS = 1e-3  # of a channel's steps: the error that a few significant digits leave
SLACK = 1.5  # the line is fitted, and so has an error of its own


def find_copies(values: Array) -> Iterator[tuple[int, int]]:
    """The places of a copy and of its original, which is the earlier unless it has fewer values."""
    counts, gone = np.isfinite(values).sum(axis=0), set[int]()
    for first, second in _candidates(values[:: 1 + len(values) // GLANCED_SAMPLES]):
        if counts[second] > counts[first]:
            first, second = second, first
        if not gone & {first, second} and is_copy(values[:, second], values[:, first]):
            gone.add(second)
            yield second, first


def line_of(copy: Array, original: Array) -> tuple[float, float]:
    """The slope and the intercept that give a copy."""
    both = np.flatnonzero(np.isfinite(copy) & np.isfinite(original))
    low, high = both[original[both].argmin()], both[original[both].argmax()]
    slope = (copy[high] - copy[low]) / (original[high] - original[low])
    return float(slope), float(copy[low] - slope * original[low])


def _candidates(glance: Array) -> list[list[int]]:
    """By their correlation over the samples that both have."""
    seen = np.isfinite(glance) * 1.0
    values = np.nan_to_num(glance / np.fmax.reduce(np.abs(glance)).clip(np.finfo(float).tiny))
    values = (values - values.sum(axis=0) / seen.sum(axis=0).clip(1)) * seen
    counts, sums = (seen.T @ seen).clip(1), values.T @ seen
    squares = np.square(values).T @ seen - np.square(sums) / counts
    products = values.T @ values - sums * sums.T / counts
    alike = (np.square(products) >= ALIKE * squares * squares.T) & (squares * squares.T > 0)
    rare = (squares == 0) & (squares.T == 0)  # nothing in a glance
    rare &= glance[0] == glance[0][:, None]
    return [*np.argwhere(np.triu(alike | rare, 1)).tolist()]


def is_copy(copy: Array, original: Array, coarseness: float | None = None) -> bool:
    """Whether a straight line gives it, to within what the two were rounded by.

    `coarseness` is that of an original which was computed from rounded values.
    """
    both = np.isfinite(copy) & np.isfinite(original)
    if np.array_equal(copy, original, equal_nan=True):
        return True
    if both.sum() < max(FEWEST_SHARED, 0.9 * np.isfinite(copy).sum()):
        return False
    y, x = (it[both] - it[both].mean() for it in (copy, original))
    if not (sizes := [np.abs(it).max() for it in (y, x)])[0] or not sizes[1]:
        return False
    y, x = y / sizes[0], x / sizes[1]
    slope = x @ y / (x @ x)
    error, allowed = np.abs(y - slope * x).max(), DIGITS * np.diff(y).std() + 1e-12
    is_doubtful = allowed < error < 0.5 and len(x) >= FEWEST_ROUNDED
    if is_doubtful and min(len(np.unique(it)) for it in (x, y)) >= FEWEST_LEVELS:
        steps = resolution(np.column_stack([copy, original])[both])
        rounding = np.array([steps[0], coarseness or steps[1]]) / sizes @ [1, abs(slope)]
        # Smooth channels may both move by less than their rounding, and still not be copies.
        allowed += SLACK * rounding / 2 * (rounding < 2 * np.diff(y).std())
    return bool(error <= allowed)
