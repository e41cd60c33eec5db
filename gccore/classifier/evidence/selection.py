"""Forward selection of a few columns for each target, from a Gram matrix alone."""

from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import helper, kernel
from gccore.base.placement import Placed, to_host
from gccore.classifier.evidence.scales import Named, squashed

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
    def singles(cls, channels: int, lags: Array, cost: Array | float, bent: bool) -> "Columns":
        """Every channel at each of those lags, with one cost or one for each lag."""
        lag, channel = np.divmod(np.arange(len(lags) * channels), channels)
        costs = (cost * np.ones(len(lags)))[lag]
        return cls(channel, channel, lags[lag], costs, np.full(len(lag), bent))

    @classmethod
    def lines(cls, channels: int, lags: Array) -> "Columns":
        """A longer lag is one of more, and so costs more."""
        return cls.singles(channels, lags, 2 * np.log(channels * np.maximum(lags, 1)) + 2, False)

    @classmethod
    def join(cls, pieces: list["Columns"]) -> "Columns":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))


class Selected(NamedTuple):
    """The forecasts of one graph."""

    # (3, target, source), as chi-squares: what dropping the source would lose, and what its best
    # line and its best curve or product that were left out would still gain.
    gains: Array
    weights: Array  # (target, column)
    noise: Array  # (target,): the variance that is left
    columns: Columns


def gram_of(columns: Placed) -> Array:
    """Of (graph, column, row). They are in single precision, so a ridge hides the rounding."""
    gram = to_host(columns @ columns.mT)
    np.einsum("gcc->gc", gram)[:] *= 1 + 1e-5
    return gram


def select(
    gram: Array, cross: Array, energy: Array, rows: int, columns: Columns | list[Columns]
) -> list[Selected]:
    """For each graph, which is the first axis of the three arrays. They may share their columns.

    gram is the columns', cross (target, column) theirs with the targets, energy the targets'.
    Where a product depends only on how far apart two lags are, gram may be just (channel, later lag
    less earlier × channel), since the whole would take longer to write out than to select from.
    """
    cross, energy = (np.array(array, dtype=float, order="C") for array in (cross, energy))
    each = columns if isinstance(columns, list) else [columns] * len(gram)
    return [
        Selected._make((*_select(*arrays, rows, *its_columns), its_columns))
        for *arrays, its_columns in zip(
            np.ascontiguousarray(gram), cross, energy, each, strict=True
        )
    ]


def features_of(selected: list[Selected]) -> Named:
    gains, noise = np.array([it.gains for it in selected]), np.array([it.noise for it in selected])
    kept, line, curve = squashed(np.sqrt(gains.clip(0))).swapaxes(0, 1)
    found = {"z of what is kept": kept, "z of the best line left out": line}
    if selected[0].columns.bent.any():
        found["z of the best curve left out"] = curve
    return found | {"noise": np.log(noise + 1e-7) / 4}


@kernel
def _row(gram: Array, column: int, count: int) -> Array:
    lag, channel = divmod(column, len(gram))
    start = count - (lag + 1) * len(gram)
    return gram[channel, start : start + count]


@helper
def _sweep(matrix: Array, size: int) -> None:
    """Sweep the first `size` pivots of the leading size + 1 rows and columns (Goodnight 1979).

    Of [[A, b], [b, 0]] it leaves A's inverse, then the solution x as a column, and last -b x.
    """
    for pivot in range(size):
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(size + 1):
            matrix[pivot, column] *= scale
        for row in range(size + 1):
            if row != pivot:
                share, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(size + 1):
                    matrix[row, column] -= share * matrix[pivot, column]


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
    gains, weights = np.zeros((3, channels, channels)), np.zeros((channels, count))
    noise, most = np.zeros(channels), min(MOST_COLUMNS_CHOSEN, rows // 5)
    factor, chosen = np.zeros((most, count)), np.zeros(most, np.int64)  # a partial Cholesky factor
    among, block = np.zeros((most + 1, most + 1)), np.zeros((most + 1, most + 1))
    diagonal, gain, theirs = np.zeros(count), np.zeros(count), np.zeros(most, np.int64)
    for column in range(count):
        diagonal[column] = _row(gram, column, count)[column]
    for target in range(channels):
        spare, score, error = diagonal.copy(), cross[target].copy(), max(energy[target], 1e-9)
        price, used, size = cost.copy(), np.zeros(channels), 0
        used[target] = 1
        for column in range(count):
            if target in (first[column], second[column]):
                spare[column] *= lag[column] > 0
                price[column] -= FAMILIAR + OWN_LINE * (not bent[column])
        while size < most:
            best, margin, scale = -1, 0.0, (rows - size) / error
            for column in range(count):  # apart from the search, so that it is vectorised
                worth = score[column] ** 2 / spare[column] * scale - price[column]
                gain[column] = worth if spare[column] > 1e-7 * rows else 0.0
            for column in range(count):
                if gain[column] > margin:
                    best, margin = column, gain[column]
            if best < 0:
                break
            direction, scale, row = factor[size], spare[best] ** -0.5, _row(gram, best, count)
            for column in range(count):
                direction[column] = row[column]
            for earlier in range(size):
                along = factor[earlier, best]
                for column in range(count):
                    direction[column] -= along * factor[earlier, column]
            explained = score[best] * scale
            for column in range(count):
                direction[column] *= scale
                score[column] -= explained * direction[column]
                spare[column] -= direction[column] ** 2
            error, chosen[size], size = max(error - explained**2, 1e-9 * rows), best, size + 1
            for source in (first[best], second[best]):
                if not used[source]:
                    used[source] = 1
                    for column in range(count):
                        price[column] -= FAMILIAR * (
                            (first[column] == source) | (second[column] == source)
                        )
        noise[target] = error / (rows - size)
        for column in range(count):
            if spare[column] > 1e-7 * rows:
                worth = score[column] ** 2 / (spare[column] * noise[target])
                kind = 1 + bent[column]
                for source in (first[column], second[column]):
                    gains[kind, target, source] = max(gains[kind, target, source], worth)
        for at in range(size):
            for other in range(size):
                among[at, other] = _row(gram, chosen[at], count)[chosen[other]]
            among[at, at] += 1e-9 * rows
            among[at, size] = cross[target, chosen[at]]
        _sweep(among, size)
        for at in range(size):
            weights[target, chosen[at]] = among[at, size]
        for source in range(channels):  # Wald's statistic of the chosen columns that it is in
            terms = 0
            for at in range(size):
                if source in (first[chosen[at]], second[chosen[at]]):
                    theirs[terms], terms = at, terms + 1
            block[terms, terms] = 0.0
            for at in range(terms):
                block[at, terms] = block[terms, at] = among[theirs[at], size]
                for other in range(terms):
                    block[at, other] = among[theirs[at], theirs[other]]
            _sweep(block, terms)
            gains[0, target, source] = -block[terms, terms] / noise[target]
    return gains, weights, noise
