"""Forward selection of a few columns for each target, from a Gram matrix alone."""

from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.evidence.scales import squashed

MOST_COLUMNS_CHOSEN = 30
FAMILIAR = 3.5  # comes off a column's cost for each of its channels that the model has already
OWN_LINE = 4.0  # comes off the cost of the target's own past


class Columns(NamedTuple):
    """What each candidate column is. Each array is (column,)."""

    first: Array  # the channel that it is made of
    second: Array  # the other one, if it is a product, or else the same
    lag: Array  # 0 if it holds the present, so that it may not forecast its own channels
    cost: Array  # the chi-square that it must gain
    bent: Array  # true unless it is linear

    @classmethod
    def of(
        cls, first: Array, second: Array, lag: Array | int, cost: Array | float, bent: bool
    ) -> "Columns":
        full = np.ones(len(first), dtype=np.int64)
        return cls(first * full, second * full, lag * full, cost * (full * 1.0), full == bent)

    @classmethod
    def lines(cls, channels: int, lags: Array) -> "Columns":
        """Every channel at each of those lags. A longer lag is one of more, and so costs more."""
        channel, lag = np.tile(np.arange(channels), len(lags)), np.repeat(lags, channels)
        return cls.of(channel, channel, lag, 2 * np.log(channels * np.maximum(lag, 1)) + 2, False)

    @classmethod
    def join(cls, pieces: list["Columns"]) -> "Columns":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


class Selected(NamedTuple):
    # (3, target, source), as chi-squares: what dropping the source would lose, and what its best
    # line and its best curve or product that were left out would still gain.
    gains: Array
    weights: Array  # (target, column)
    noise: Array  # (target,): the variance that is left

    @property
    def features(self) -> list[Array]:
        return [*squashed(np.sqrt(self.gains.clip(0)))]


def select(gram: Array, cross: Array, energy: Array, rows: int, columns: Columns) -> Selected:
    """gram is the columns', cross (target, column) theirs with the targets, energy the targets'.

    Where a product depends only on how far apart two lags are, gram may be just (channel, later lag
    less earlier × channel), since the whole would take longer to write out than to select from.
    """
    arrays = (np.ascontiguousarray(array, dtype=float) for array in (gram, cross, energy))
    return Selected(*_select(*arrays, rows, *columns))


@kernel
def _row(gram: Array, column: int, count: int) -> Array:
    lag, channel = divmod(column, len(gram))
    start = count - (lag + 1) * len(gram)
    return gram[channel, start : start + count]


@kernel
def _select(
    gram: Array,
    cross: Array,
    energy: Array,
    rows: int,
    first: Array,
    second: Array,
    lag: Array,
    cost: Array,
    bent: Array,
) -> tuple[Array, Array, Array]:
    channels, count = cross.shape
    gains, weights = np.zeros((3, channels, channels)), np.zeros(cross.shape)
    noise, most = np.empty(channels), min(MOST_COLUMNS_CHOSEN, rows // 5)
    factor, chosen = np.empty((most, count)), np.empty(most, np.int64)  # a partial Cholesky factor
    diagonal = np.array([_row(gram, column, count)[column] for column in range(count)])
    for target in range(channels):
        spare, score, error = diagonal.copy(), cross[target].copy(), max(energy[target], 1e-9)
        price, used, size = cost.copy(), np.zeros(channels), 0
        used[target] = FAMILIAR
        for column in range(count):
            if target in (first[column], second[column]):
                spare[column] *= lag[column] > 0
                price[column] -= OWN_LINE * (not bent[column])
        while size < most:
            best, margin = -1, 0.0
            for column in range(count):
                if spare[column] > 1e-7 * rows:
                    gain = (
                        score[column] ** 2 / spare[column] * (rows - size) / error - price[column]
                    )
                    gain += used[first[column]] + used[second[column]] * (
                        first[column] != second[column]
                    )
                    if gain > margin:
                        best, margin = column, gain
            if best < 0:
                break
            direction, norm = factor[size], np.sqrt(spare[best])
            direction[:] = _row(gram, best, count)
            for earlier in range(size):
                along = factor[earlier, best]
                for column in range(count):
                    direction[column] -= along * factor[earlier, column]
            explained = score[best] / norm
            for column in range(count):
                direction[column] /= norm
                score[column] -= explained * direction[column]
                spare[column] -= direction[column] ** 2
            error, chosen[size], size = max(error - explained**2, 1e-9 * rows), best, size + 1
            used[first[best]] = used[second[best]] = FAMILIAR
        noise[target] = error / (rows - size)
        for column in range(count):
            if spare[column] > 1e-7 * rows:
                gain, kind = (
                    score[column] ** 2 / spare[column] / noise[target],
                    1 + int(bent[column]),
                )
                for source in (first[column], second[column]):
                    gains[kind, target, source] = max(gains[kind, target, source], gain)
        if size:
            ours = chosen[:size]
            among = 1e-9 * rows * np.eye(size)
            for at in range(size):
                among[at] += _row(gram, ours[at], count)[ours]
            inverse = np.linalg.inv(among)
            fitted = inverse @ cross[target][ours]
            weights[target][ours] = fitted
            for source in np.flatnonzero(used):
                theirs = np.flatnonzero((first[ours] == source) | (second[ours] == source))
                if len(theirs):
                    block = inverse[theirs][:, theirs] + 1e-300 * np.eye(len(theirs))
                    lost = fitted[theirs] @ np.linalg.solve(block, fitted[theirs])
                    gains[0, target, source] = lost / noise[target]
    return gains, weights, noise
