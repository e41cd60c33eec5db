"""The products of a series' lagged rows (their Gram matrix), without forming the rows."""

from collections.abc import Callable
from math import prod

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, products, to_host, zeros

VALUES_AT_ONCE = 4_000_000


class Moments:
    """A series' lagged products. Each lag takes one pass over the samples, and serves every order.

    values is (sample, channel), and history (sample,) counts the unbroken samples before each.
    """

    def __init__(self, values: Array, history: Array) -> None:
        self.values, self.history = values, history
        self._by_lag: dict[int, Array] = {}

    def rows(self, order: int) -> Array:
        return np.flatnonzero(self.history >= order)

    def gram(self, order: int, placed: Placed = None) -> Array:
        """As `lagged_gram`, of all the rows. `placed` has the values on a device, if any."""

        def with_present(lag: int) -> Array:
            if lag not in self._by_lag:
                self._by_lag[lag] = self._products(self.values if placed is None else placed, lag)
            early = np.flatnonzero((lag <= self.history) & (self.history < order))
            return np.asarray(self._by_lag[lag] - self.values[early].T @ self.values[early - lag])

        return np.asarray(lagged_gram(self.values, self.rows(order), order, True, with_present))

    def _products(self, values: Placed, lag: int) -> Array:
        """Of each sample with that `lag` before it, less the pairs that reach across a break."""
        broken = np.flatnonzero(self.history[lag:] < lag)
        if len(broken) > len(values) / 4:
            rows = self.rows(lag)
            return to_host(values[rows].T @ values[rows - lag])
        every = values[lag:].T @ values[: len(values) - lag]
        return to_host(every - values[broken + lag].T @ values[broken])


def lagged_gram(
    values: Placed,
    rows: Array,
    order: int,
    centred: bool = True,
    with_present: Callable[[int], Array] | None = None,
) -> Placed:
    """(lag from 0, channel, lag from 0, channel), of those rows of values (sample, channel).

    Values that are (sample, graph, channel) give one for each graph, on their own device.

    The rows are in order. Within an unbroken run, moving both lags on by one only adds the products
    before its first row and drops those of its last. So only lag 0 needs all the rows.
    `with_present` gives its products with each lag, where those are known.
    """
    (*graphs, channels), size = values.shape[1:], order + 1
    gram = zeros(values, *graphs, size, channels, size, channels)
    if not len(rows):
        return gram
    start, stop = int(rows[0]), int(rows[-1]) + 1
    present, sums = values[start:stop], zeros(values, *graphs, size, channels)
    if len(rows) < stop - start:
        is_a_row = np.bincount(rows - start) > 0
        present = present * beside(values, is_a_row.reshape(-1, *[1] * (values.ndim - 1)))
    for lag in range(size):
        earlier = values[start - lag : stop - lag]
        found = with_present(lag) if with_present else products(present, earlier)
        gram[..., 0, :, lag, :], gram[..., lag, :, 0, :] = found, found.mT
    sums[..., 0, :], breaks = present.sum(axis=0), np.flatnonzero(np.diff(rows) > 1)
    befores, lasts = np.append(start, rows[breaks + 1]) - 1, np.append(rows[breaks], stop - 1)
    step = max(VALUES_AT_ONCE // (size * prod(values.shape[1:])), 1)
    for ends, sign in ((befores, 1), (lasts, -1)):
        for some in (ends[at : at + step] for at in range(0, len(ends), step)):
            pasts = values[some[:, None] - np.arange(order)].swapaxes(1, -2)
            flat = pasts.reshape(len(some), *graphs, -1)
            gram[..., 1:, :, 1:, :] += sign * products(flat, flat).reshape(
                *graphs, *2 * (order, channels)
            )
            sums[..., 1:, :] += sign * pasts.sum(axis=0)
    for lag in range(1, size):
        gram[..., lag, :, 1:, :] += gram[..., lag - 1, :, :-1, :]
    if centred:
        sums = sums.cumsum(axis=-2)
        gram -= (sums / len(rows))[..., None, None] * sums[..., None, None, :, :]
    return gram
