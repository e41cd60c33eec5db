"""What a forecaster's errors are like when nothing is wrong, so that a fault can be told.

Each error is looked at in two ways: given the past alone, and given the other columns' errors in
the same sample too. Real errors have heavy tails and come in bursts, so both are allowed for.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.mechanisms.system.stored import Floats

MOST_ROWS, MOST_SAMPLES = 5000, 20_000  # that errors, and runs of one value, are looked at in
BODY, TAIL, FEWEST_IN_TAIL = 0.75, 0.995, 3  # the quantiles that a tail's weight is told from
UNHEARD_OF = 2  # times the largest error
FREEDOMS = np.geomspace(1, 200, 24)
LENGTHS = np.array([1, 4, 16, 64, 256])  # of the stretches by which the tests are scaled
FEWEST_STRETCHES, PLACES_PER_LENGTH, BURST = 4, 4, 16
# With normal errors, the largest chi-square of n stretches is about 2 log n plus this. One
# beyond that shows a heavy tail, which new data will go further out in: so its excess is raised to
# this power. Tuned on GARCH, counts, switches and log-normal series with no fault.
USUAL_EXCESS, CAUTION = -2.0, 2
# No model is exact, and a long stretch would show it. So much of a shift, in standard errors, and
# so many times the variance, are no fault.
IDLE_SHIFT, IDLE_NOISE = 0.1, 1.15


@dataclass(frozen=True, eq=False)
class Normal:
    # (column, column): it takes from each error, in standard units, what the others tell of it.
    partialling: Floats
    longest_runs: Floats  # (column,): the most times in a row that it repeated a value
    spreads: Floats  # (way, column): the errors' root mean square
    largest: Floats  # the same: the largest error
    scales: Floats  # the same: of Student's distribution
    freedoms: Floats
    means: Floats  # the same: of the normal values that are as rare as the errors
    sizes: Floats
    # (test, column, length): by how much the chi-squares of stretches of LENGTHS run too high.
    swells: Floats
    clustering: Floats  # (column,): 1 unless its large errors follow each other

    @classmethod
    def of(cls, errors: Array, original: Array) -> Self:
        """errors is (column, row), in standard units. NaN is missing, in `original` too."""
        errors = errors[:, -MOST_ROWS:]
        seen, known, (columns, rows) = np.isfinite(errors), np.nan_to_num(errors), errors.shape
        count, used = seen.sum(axis=1).clip(1), columns / rows  # the share that regressions use up
        correlations = known @ known.T / np.sqrt(np.outer(count, count))
        precision = np.linalg.inv(correlations + (used**2 + 1e-6) * np.eye(columns))
        partialling = precision / precision.diagonal()[:, None]
        # New errors are partialled less well than those that it was fitted to.
        both = np.array([known, partialling @ known * (1 + min(used, 1))]) * seen
        spreads = np.sqrt(np.square(both).sum(axis=2) / count).clip(1e-9)
        ordered = np.sort(np.abs(both))
        tails, largest = _tails(ordered, count), ordered[..., -1].clip(1e-9)
        scores = _as_normal(both, *tails)
        scores = (scores - (means := scores.sum(axis=2) / count)[..., None]) * seen
        sizes = np.sqrt(np.square(scores).sum(axis=2) / count).clip(1e-3)
        runs = repeats(original[:, -MOST_SAMPLES:])[0].max(axis=1).astype(float)
        clustering = _clustering(scores[0] / sizes[0, :, None], seen)
        swells = _swells(scores / sizes[..., None], seen, clustering)
        return cls(partialling, runs, spreads, largest, *tails, means, sizes, swells, clustering)

    def both_ways(self, errors: Array) -> Array:
        """(way, column, row), with 0 for an error that is missing."""
        return np.array([known := np.nan_to_num(errors), self.partialling @ known])

    def scores(self, errors: Array) -> Array:
        """The same shape. With no fault, they are near to standard normal."""
        both = self.both_ways(errors)
        # No tail is taken to be so heavy that an error far beyond any that was seen says little.
        beyond = np.sqrt(np.abs(both) / (UNHEARD_OF * self.largest[..., None])).clip(1)
        scores = _as_normal(both, self.scales, self.freedoms) * beyond
        return np.asarray(
            (scores - self.means[..., None]) / self.sizes[..., None] * np.isfinite(errors)
        )

    def swells_at(self, counts: Array) -> Array:
        """(test, column, stretch), for stretches of so many samples, (column, stretch)."""
        place = np.interp(np.log(counts), np.log(LENGTHS), np.arange(len(LENGTHS)))
        columns, below = (
            np.arange(len(counts))[:, None],
            place.astype(int).clip(max=len(LENGTHS) - 2),
        )
        lower, upper = self.swells[:, columns, below], self.swells[:, columns, below + 1]
        return np.asarray(lower + (place - below) * (upper - lower))


def chi_squares(counts: Array, sums: Array, squares: Array) -> Array:
    """(test, column, stretch): for a shift, and for more noise, each in the way that shows less.

    The sums are of the scores and their squares in each stretch, as (way, column, stretch).
    """
    shift = (np.abs(sums).min(axis=0) / counts - IDLE_SHIFT).clip(0)
    power = (squares.min(axis=0) / counts / IDLE_NOISE).clip(1)
    return np.asarray(counts * [np.square(shift), power - 1 - np.log(power)])


def totals(values: Array) -> Array:
    """(..., sample + 1): the sum before each sample."""
    return np.concatenate([np.zeros((*values.shape[:-1], 1)), values.cumsum(axis=-1)], axis=-1)


def _as_normal(both: Array, scales: Array, freedoms: Array) -> Array:
    """Values of Student's distribution as the normal ones that are as rare (Wallace 1959)."""
    freedoms, squares = freedoms[..., None], np.square(both / scales[..., None])
    return np.asarray(np.copysign(np.sqrt((freedoms - 0.5) * np.log1p(squares / freedoms)), both))


def _swells(scores: Array, seen: Array, clustering: Array) -> Array:
    """A length that the rows hold too few of has the swell of the last that they hold enough of."""
    running, rows, found = (
        [*map(totals, (seen, scores, np.square(scores)))],
        seen.shape[1],
        list[Array](),
    )
    for length in LENGTHS.tolist():
        if found and rows < FEWEST_STRETCHES * length:
            found.append(found[-1])
            continue
        step = max(length // PLACES_PER_LENGTH, 1)
        counts, *sums = (it[..., length::step] - it[..., :-length:step] for it in running)
        largest = chi_squares(counts.clip(1), *sums).max(axis=2)
        usual = 2 * np.log(rows / step) + USUAL_EXCESS
        found.append((largest / usual).clip(1) ** CAUTION)
    swells, powers = np.stack(found, axis=-1), CAUTION * np.log(LENGTHS) / np.log(BURST)
    swells[1] = np.maximum(swells[1], clustering[:, None] ** powers.clip(max=3))
    return np.maximum.accumulate(swells, axis=-1)


def _clustering(scores: Array, seen: Array) -> Array:
    """(column,): by how much large errors that follow each other swell the variance of a sum.

    Where they do, a burst can come that lasts longer than any that was seen.
    """
    sizes = np.abs(scores)
    sizes -= seen * (sizes.sum(axis=1) / seen.sum(axis=1).clip(1))[:, None]
    running, length = totals(sizes), min(BURST, sizes.shape[1])
    sums = running[:, length:] - running[:, :-length]
    ratio = np.square(sums).mean(axis=1) / length / np.square(sizes).mean(axis=1).clip(1e-9)
    return np.asarray((ratio - np.sqrt(4 * length / 3 / sizes.shape[1])).clip(1))  # less its error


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
