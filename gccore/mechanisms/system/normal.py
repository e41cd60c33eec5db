"""What a forecaster's errors are like when nothing is wrong, so that a fault can be told.

Each error is looked at in two ways: given the past alone, and given the other columns' errors in
the same sample too. Real errors have heavy tails and come in bursts, so both are allowed for.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.mechanisms.system.stored import Floats

MOST_ROWS, MOST_SAMPLES = 5000, 20_000  # that errors, and runs of one value, are looked at in
BODY, TAIL, FEWEST_IN_TAIL = 0.75, 0.995, 3  # the quantiles that a tail's weight is told from
FREEDOMS = np.geomspace(1, 200, 24)
BLOCKS, LONGEST_BLOCK = 20, 50  # over which errors are summed, to see how they hang together


@dataclass(frozen=True, eq=False)
class Normal:
    """But for the first two, each array is (way, column)."""

    # (column, column): it takes from each error, in standard units, what the others tell of it.
    partialling: Floats
    longest_runs: Floats  # (column,): the most times in a row that it repeated a value
    spreads: Floats  # the root mean square
    scales: Floats  # of Student's distribution
    freedoms: Floats
    # Of the scores: their mean and mean square, and by how much the variance of a sum of either
    # exceeds what independent, normal ones would give.
    means: Floats
    powers: Floats
    mean_swells: Floats
    power_swells: Floats
    block: int  # the length of those sums

    @classmethod
    def of(cls, errors: Array, original: Array) -> Self:
        """errors is (column, row), in standard units. NaN is missing, in `original` too."""
        errors = errors[:, -MOST_ROWS:]
        seen, known = np.isfinite(errors), np.nan_to_num(errors)
        count = seen.sum(axis=1).clip(1)
        # It is shrunk by the share of the rows that the regressions would use up.
        ridge = (len(known) / known.shape[1]) ** 2 + 1e-6
        precision = np.linalg.inv(
            known @ known.T / np.sqrt(np.outer(count, count)) + ridge * np.eye(len(known))
        )
        partialling = precision / precision.diagonal()[:, None]
        both = np.array([known, partialling @ known]) * seen
        both[1] *= 1 + min(len(known) / known.shape[1], 1)  # new errors are partialled less well
        spreads = np.sqrt(np.square(both).sum(axis=2) / count).clip(1e-9)
        scales, freedoms = _tails(np.sort(np.abs(both)), count)
        block, blank = int(np.clip(known.shape[1] // BLOCKS, 1, LONGEST_BLOCK)), np.empty(0)
        runs = repeats(original[:, -MOST_SAMPLES:])[0].max(axis=1).astype(float)
        plain = cls(partialling, runs, spreads, scales, freedoms, blank, blank, blank, blank, block)
        scores = plain.scores(both)
        means = scores.sum(axis=2) / count
        scores = (scores - means[..., None]) * seen
        powers = (np.square(scores).sum(axis=2) / count).clip(1e-6)
        squares = (np.square(scores) / powers[..., None] - 1) * seen / np.sqrt(2)
        swells = (_swell(it, block, count) for it in (scores / np.sqrt(powers[..., None]), squares))
        return replace(
            plain, means=means, powers=powers, mean_swells=next(swells), power_swells=next(swells)
        )

    def both_ways(self, errors: Array) -> Array:
        """(way, column, row), with 0 for an error that is missing."""
        return np.array([known := np.nan_to_num(errors), self.partialling @ known])

    def scores(self, both: Array) -> Array:
        """Errors (way, column, row) as the normal values that are as rare (Wallace 1959)."""
        freedoms, squares = self.freedoms[..., None], np.square(both / self.scales[..., None])
        return np.asarray(np.sign(both) * np.sqrt((freedoms - 0.5) * np.log1p(squares / freedoms)))


def repeats(original: Array) -> tuple[Array, Array]:
    """Each (column, sample): how often it has repeated its value by then, and when that first came.

    A missing value neither counts nor ends a run.
    """
    place, seen = np.arange(original.shape[1]), np.isfinite(original)
    last = np.take_along_axis(original, np.maximum.accumulate(place * seen, axis=1), axis=1)
    firsts = np.maximum.accumulate(place * (seen & (np.diff(last, prepend=np.nan) != 0)), axis=1)
    counts = seen.cumsum(axis=1)
    return counts - np.take_along_axis(counts, firsts, axis=1), firsts


def _tails(sizes: Array, count: Array) -> tuple[Array, Array]:
    """Student's scale and degrees of freedom, for sorted sizes whose last `count` are real."""

    def at(share: Array) -> tuple[Array, Array]:
        """That quantile (way, column), and the distribution's for each of FREEDOMS (column, ·)."""
        places = sizes.shape[2] - 1 - ((1 - share) * count).astype(int)
        normal = special.ndtri((1 + share) / 2)[:, None]
        theirs = np.sqrt(FREEDOMS * np.expm1(normal**2 / (FREEDOMS - 0.5)))
        return sizes[:, np.arange(len(count)), places].clip(1e-9), theirs

    tail = (1 - FEWEST_IN_TAIL / count).clip(0.9, TAIL)
    (body, of_body), (far, of_far), (most, of_most) = map(
        at, (BODY + 0 * tail, tail, 1 - 0.05 / count)
    )
    best = np.abs(np.log((far / body)[..., None] * of_body / of_far)).argmin(axis=2)
    best = np.minimum(best, np.searchsorted(FREEDOMS, count / 5))  # few rows vouch for no thin tail
    columns = np.arange(len(count))
    return np.maximum(far / of_far[columns, best], most / of_most[columns, best]), FREEDOMS[best]


def _swell(scores: Array, block: int, count: Array) -> Array:
    sums = np.add.reduceat(scores, np.arange(0, scores.shape[2], block), axis=2)
    return np.asarray((np.square(sums).sum(axis=2) / count).clip(1))
