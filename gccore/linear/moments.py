"""The Gram matrix of lagged rows, without forming them."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, to_host, zeros

VALUES_AT_ONCE = 4_000_000


def lagged_gram(values: Placed, rows: Array, order: int, centred: bool = True) -> Array:
    """(lag from 0, channel, lag from 0, channel), of those rows of values (sample, channel).

    The rows are in order. Within an unbroken run, moving both lags on by one only adds the products
    before its first row and drops those of its last. So only lag 0 needs all the rows.
    """
    channels, size = values.shape[1], order + 1
    if not len(rows):
        return np.zeros((size, channels, size, channels))
    gram, sums = zeros(values, size, channels, size, channels), zeros(values, size, channels)
    start, stop = int(rows[0]), int(rows[-1]) + 1
    present = values[start:stop]
    if len(rows) < stop - start:
        present = present * beside(values, np.bincount(rows - start)[:, None] > 0)
    for lag in range(size):
        products = present.T @ values[start - lag : stop - lag]
        gram[0, :, lag], gram[lag, :, 0] = products, products.T
    sums[0], breaks = present.sum(axis=0), np.flatnonzero(np.diff(rows) > 1)
    befores, lasts = rows[np.r_[0, breaks + 1]] - 1, rows[np.r_[breaks, -1]]
    for ends, sign in ((befores, 1), (lasts, -1)):
        for some in np.array_split(ends, 1 + len(ends) * channels * order // VALUES_AT_ONCE):
            pasts = values[some[:, None] - np.arange(order)].reshape(len(some), -1)
            gram[1:, :, 1:] += sign * (pasts.T @ pasts).reshape(2 * (order, channels))
            sums[1:] += sign * pasts.sum(axis=0).reshape(order, channels)
    for lag in range(1, size):
        gram[lag, :, 1:] += gram[lag - 1, :, :-1]
    if centred:
        sums = sums.cumsum(axis=0)
        gram -= (sums / len(rows))[:, :, None, None] * sums
    return to_host(gram)
