"""The Gram matrix of lagged rows, without forming them, and the lag that it calls for."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, special

from gccore.base.arrays import Array

VALUES_AT_ONCE = 4_000_000
OWN_LEVEL = 1e-4  # of all the channels' own weights at one lag

# What a criterion charges for each coefficient, given the rows and one target's coefficients.
Charge = Callable[[int, int], float]


def lagged_gram(values: Array, rows: Array, order: int) -> Array:
    """(lag from 0, channel, lag from 0, channel), of the centred rows of values (sample, channel).

    The rows are in order. Within an unbroken run, moving both lags on by one only adds the products
    before its first row and drops those of its last. So only lag 0 needs all the rows.
    """
    channels, size = values.shape[1], order + 1
    gram, sums = np.zeros((size, channels, size, channels)), np.zeros((size, channels))
    if not len(rows):
        return gram
    start, stop = rows[0], rows[-1] + 1
    present = np.zeros((stop - start, channels))
    present[rows - start] = values[rows]
    for lag in range(size):
        gram[0, :, lag] = present.T @ values[start - lag : stop - lag]
        gram[lag, :, 0] = gram[0, :, lag].T
    sums[0], breaks = present.sum(axis=0), np.flatnonzero(np.diff(rows) > 1)
    befores, lasts = rows[np.r_[0, breaks + 1]] - 1, rows[np.r_[breaks, -1]]
    for ends, sign in ((befores, 1), (lasts, -1)):
        for some in np.array_split(ends, 1 + len(ends) * channels * order // VALUES_AT_ONCE):
            pasts = values[some[:, None] - np.arange(order)].reshape(len(some), -1)
            gram[1:, :, 1:] += sign * (pasts.T @ pasts).reshape(2 * (order, channels))
            sums[1:] += sign * pasts.sum(axis=0).reshape(order, channels)
    for lag in range(1, size):
        gram[lag, :, 1:] += gram[lag - 1, :, :-1]
    sums = sums.cumsum(axis=0)
    gram -= np.multiply.outer(sums / len(rows), sums)
    return gram


def past_first(gram: Array) -> Array:
    """A Gram matrix by lag as a plain one, whose columns are lags 1 on and then the present."""
    return np.roll(gram, (-1, -1), axis=(0, 2)).reshape(gram[:, :, 0, 0].size, -1)


def best_lag(gram: Array, channels: int, rows: int, charge: Charge, sparse: bool = True) -> int:
    """The lag with the least criterion. gram is as `past_first` gives it.

    A criterion charges a whole lag for channels² coefficients, and so overlooks a sparse one. With
    `sparse`, a longer lag is taken if a few of its coefficients clearly matter.
    """
    longest = len(gram) // channels - 1
    triangle = linalg.cholesky(gram + 1e-9 * rows * np.eye(len(gram)), check_finite=False)
    present, single_cost = triangle[:, -channels:], np.log(rows) + 2 * np.log(channels**2 * longest)
    criteria, needed = [], 1
    for lag in range(1, longest + 1):
        used, last = lag * channels, slice((lag - 1) * channels, lag * channels)
        if lag > 1 and rows < 2 * (used + channels):
            break
        errors = present[used:].T @ present[used:]
        criteria.append(rows * np.linalg.slogdet(errors)[1] + charge(rows, used) * used * channels)
        inverse = np.linalg.inv(triangle[last, last])
        gains = np.square(inverse @ present[last]) / np.square(inverse).sum(axis=1)[:, None]
        evidence = (rows - used) * np.log1p(gains / errors.diagonal())
        if evidence.max() > single_cost or special.chdtrc(channels, evidence.trace()) < OWN_LEVEL:
            needed = lag
    return max(int(np.argmin(criteria)) + 1, needed if sparse else 1)
