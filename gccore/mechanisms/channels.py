"""A series as its mechanisms read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import pi, tau
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from gccore.base.arrays import Array
from gccore.data.lagged import Standardised
from gccore.mechanisms.codings import Angle, Coding, Levels, coded
from gccore.mechanisms.terms import LEVEL, PULL, SINE, Term, columns_of

# The quantiles at which a curve may bend. They are evenly spaced for a normal channel, since even
# quantiles would leave its tails straight.
KNOT_SHARES = ndtr(np.linspace(-2.4, 2.4, 17))
# A hinge with fewer samples past its knot fits their noise, with a slope that wrecks a forecast.
FEWEST_BEYOND = 10
GRID_SHARES = np.linspace(0.02, 0.98, 19)  # those at which a response is traced
AROUND = np.linspace(-pi, pi, 25)  # and for an angle
MOST_SORTED = 5000  # samples that the quantiles are taken of


class Axis(NamedTuple):
    """The points at which a source's effect is traced. Each array is (point,)."""

    kind: Literal["value", "level", "angle", "angle difference", "step", "innovation"]
    x: Array  # in the channel's unit
    values: Array  # and as its terms read them
    codes: Array
    is_ordered: bool = True  # so that an effect along it can have a sign


@dataclass(frozen=True, eq=False)
class Channels:
    """The nodes of a series and then its covariates."""

    values: Array  # (channel, sample), in standard units
    totals: Array  # (channel, sample + 1): the sum of the values before each sample
    codes: Array  # (channel, sample), for those that have a coding
    codings: dict[int, Coding]
    means: Array  # (node,): what was taken off the values
    units: Array  # (node,): and what they were divided by
    knots: Array  # (channel, knot)
    grid: Array  # (channel, point)
    floor: float  # the variance of white noise that is taken to be added, as in Passband

    @classmethod
    def of(cls, data: Standardised, floor: float = 0.0, raw: Standardised | None = None) -> Self:
        """Levels and angles are read from `raw`, which still has what the clock explains.

        Without it, every channel is a plain number.
        """
        lagged, (means, units) = data.lagged(0), data.units
        values = np.ascontiguousarray(np.vstack([lagged.values.T, lagged.covariates.T]))
        codes, codings = np.zeros(values.shape), dict[int, Coding]()
        names = [*data.nodes, *(it for it in data.series.channels if it in data.covariates)]
        for at, name in enumerate(names):
            if raw and (found := coded(raw, name)):
                codings[at], codes[at] = found
                if isinstance(angle := codings[at], Angle):
                    values[at], mean, spread = _steps(codes[at], data.series.history() > 0)
                    if at < len(units):
                        means[at], units[at] = mean * angle.turn / tau, spread * angle.turn / tau
        totals = np.zeros((len(values), values.shape[1] + 1))
        np.cumsum(values, axis=1, out=totals[:, 1:])
        ordered = np.sort(values[:, lagged.rows[:: 1 + len(lagged.rows) // MOST_SORTED]])
        least = min(FEWEST_BEYOND / ordered.shape[1], 1 / 4)
        knots, grid = (
            ordered[:, (shares * ordered.shape[1]).astype(int)]
            for shares in (KNOT_SHARES.clip(least, 1 - least), GRID_SHARES)
        )
        two_valued = grid[:, 0] == grid[:, -1]  # a rare event would have a grid of one point
        grid[two_valued, 0], grid[two_valued, -1] = ordered[two_valued][:, [0, -1]].T
        return cls(values, totals, codes, codings, means, units, knots, grid, floor)

    def columns(self, terms: Sequence[Term], rows: Array) -> tuple[Array, Array]:
        """Each term in those rows less its mean, as (term, row), and those means."""
        return columns_of(terms, rows, self.values, self.totals, self.codes)

    def lines(self, channel: int, lag: int) -> list[Term]:
        """The terms that stand for a channel at a lag. A plain number has one."""
        coding = self.codings.get(channel)
        return coding.lines(channel, lag) if coding else [Term(channel, lag)]

    def extras(self, channel: int, lag: int) -> list[Term]:
        """The further terms that its coding allows."""
        coding = self.codings.get(channel)
        return coding.extras(channel, lag) if coding else []

    def levels(self, channel: int) -> Levels | None:
        coding = self.codings.get(channel)
        return coding if isinstance(coding, Levels) else None

    def is_angle(self, channel: int) -> bool:
        return isinstance(self.codings.get(channel), Angle)

    def axis(self, node: int, shape: int) -> Axis:
        """For an effect that rests on terms of that shape."""
        coding, mean, unit = self.codings.get(node), self.means[node], self.units[node]
        if isinstance(coding, Levels) and (shape == LEVEL or coding.names):
            # Common levels are there several times, so that a rare one does not decide a sign.
            usual = np.searchsorted(coding.counts.cumsum() / coding.counts.sum(), GRID_SHARES)
            codes = np.sort(np.r_[np.arange(len(coding.values)), usual])
            x = coding.values[codes]
            return Axis("level", x, (x - mean) / unit, codes, not coding.is_unordered)
        if isinstance(coding, Angle) and shape in (SINE, PULL):
            codes = AROUND + pi * (shape == SINE)
            x = codes * coding.turn / tau
            return Axis("angle" if shape == SINE else "angle difference", x, 0 * x, codes, False)
        grid = self.grid[node]
        return Axis("step" if self.is_angle(node) else "value", grid * unit + mean, grid, 0 * grid)


def _steps(angles: Array, follows: Array) -> tuple[Array, float, float]:
    """Standardised, with their mean and spread. `follows` is false at the start of each run."""
    steps = np.diff(angles, prepend=0)
    mean, spread = steps[follows].mean(), max(steps[follows].std(), 1e-9)
    return np.where(follows, (steps - mean) / spread, 0), mean, spread
