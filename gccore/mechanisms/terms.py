"""The terms that a mechanism is a weighted sum of, and their values in the rows of a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.data.lagged import Standardised

NO_PARTNER = -1
# The quantiles at which a curve may bend. They are evenly spaced for a normal channel, since even
# quantiles would leave its tails straight.
KNOT_SHARES = ndtr(np.linspace(-2.4, 2.4, 17))
GRID_SHARES = np.linspace(0.02, 0.98, 19)  # those at which a response is traced
MOST_SORTED = 5000  # samples that the quantiles are taken of


class Term(NamedTuple):
    """A channel's value `lag` samples ago, or a function of it. Lag 0 is the same sample.

    With a knot it is a hinge, which is flat below that value, or a jump from 0 to 1 there. With a
    partner it is multiplied by that.
    """

    channel: int
    lag: int
    knot: float = -inf
    partner: int = NO_PARTNER
    partner_lag: int = 0
    span: int = 1  # it is the mean of so many lags, from `lag` on
    is_jump: bool = False

    def lags_of(self, channel: int) -> set[int]:
        """The lags at which it reads that channel. There are none if it does without it."""
        inputs = (self.channel, self.lag), (self.partner, self.partner_lag)
        return {lag for theirs, lag in inputs if theirs == channel}

    @property
    def is_additive(self) -> bool:
        """Whether it is a function of one value: a line, a hinge, a jump or a square."""
        return self.partner == NO_PARTNER or self[:2] == (self.partner, self.partner_lag)

    def of_value(self, values: Array) -> Array:
        """An additive term, at those values of its channel."""
        if self.is_jump:
            return np.asarray(values > self.knot, float)
        return np.asarray(np.maximum(values, self.knot) * (values if self.partner >= 0 else 1))


@dataclass(frozen=True, eq=False)
class Channels:
    """The nodes of a series and then its covariates, in standard units."""

    values: Array  # (channel, sample)
    totals: Array  # (channel, sample + 1): the sum of the values before each sample
    knots: Array  # (channel, knot)
    grid: Array  # (channel, point)
    floor: float  # the variance of white noise that is taken to be added, as in Passband

    @classmethod
    def of(cls, data: Standardised, floor: float = 0.0) -> Self:
        lagged = data.lagged(0)
        values = np.vstack([lagged.values.T, lagged.covariates.T])
        values = np.ascontiguousarray(values)
        totals = np.zeros((len(values), values.shape[1] + 1))
        np.cumsum(values, axis=1, out=totals[:, 1:])
        ordered = np.sort(values[:, lagged.rows[:: 1 + len(lagged.rows) // MOST_SORTED]])
        knots, grid = (
            ordered[:, (shares * ordered.shape[1]).astype(int)]
            for shares in (KNOT_SHARES, GRID_SHARES)
        )
        two_valued = grid[:, 0] == grid[:, -1]  # a rare event would have a grid of one point
        grid[two_valued, 0], grid[two_valued, -1] = ordered[two_valued][:, [0, -1]].T
        return cls(values, totals, knots, grid, floor)

    def columns(self, terms: Sequence[Term], rows: Array) -> tuple[Array, Array]:
        """Each term in those rows less its mean, as (term, row), and those means."""
        columns: tuple[Array, Array] = _columns(
            self.values, self.totals, np.array(terms, dtype=float).reshape(-1, 7), rows
        )
        return columns


@kernel
def _at(values: Array, rows: Array, lag: int) -> Array:
    """Rows that are unbroken need no copy."""
    first, last = rows[0] - lag, rows[-1] - lag
    return values[first : last + 1] if last - first + 1 == len(rows) else values[rows - lag]


@kernel
def _columns(values: Array, totals: Array, terms: Array, rows: Array) -> tuple[Array, Array]:
    columns, means = np.empty((len(terms), len(rows))), np.empty(len(terms))
    for at, column in enumerate(columns):
        channel, lag, knot = int(terms[at, 0]), int(terms[at, 1]), terms[at, 2]
        partner, partner_lag, span = int(terms[at, 3]), int(terms[at, 4]), int(terms[at, 5])
        own = _at(totals[channel, 1:] if span > 1 else values[channel], rows, lag)
        if span > 1:
            before = _at(totals[channel], rows, lag + span - 1)
            for row in range(len(rows)):
                column[row] = (own[row] - before[row]) * (1 / span)
        elif partner != NO_PARTNER:
            other = _at(values[partner], rows, partner_lag)
            for row in range(len(rows)):
                column[row] = max(own[row], knot) * other[row]
        else:
            is_jump = terms[at, 6] > 0
            for row in range(len(rows)):
                column[row] = own[row] > knot if is_jump else max(own[row], knot)
        means[at] = column.sum() / len(rows)
        column -= means[at]
    return columns, means
