"""The rows that a test works on, with the nuisance that it must remove."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from gccore.base.algebra import orthonormal
from gccore.base.arrays import Array
from gccore.base.splines import curves
from gccore.data.lagged import Standardised
from gccore.linear.moments import Moments, lagged_gram
from gccore.linear.order import past_first
from gccore.prepare import nuisance
from gccore.prepare.calendar import Calendar
from gccore.prepare.nuisance import LINEAR_NUISANCE_LEVEL, NUISANCE_LEVEL

TRENDS = "none", "constant", "linear"  # by their number of terms
MOST_NONLINEAR_ROWS = 20_000  # more would cost a non-linear test much time, for little power


@dataclass(frozen=True, eq=False)
class Sample:
    values: Array  # (node, sample), standardised
    rows: Array
    nuisance: nuisance.Nuisance
    stride: int  # the rows lie on a grid with this step

    @classmethod
    def evenly(cls, data: Standardised, history: int, most_rows: int, linear: bool) -> "Sample":
        """The rows with `history` samples before them, thinned evenly to at most `most_rows`."""
        rows = data.lagged(history).rows
        stride = ceil(len(rows) / max(1, most_rows))
        return cls.of_rows(data, history, rows[rows % stride == rows[0] % stride], stride, linear)

    @classmethod
    def of_rows(
        cls,
        data: Standardised,
        history: int,
        rows: Array,
        stride: int,
        linear: bool,
        labels: Array | None = None,
    ) -> "Sample":
        """Those rows, which are in order. labels (row,) take the place of the series' own.

        Unless the test is `linear`, it allows for curves of the covariates, and always for a trend
        if the data may be cleaned. The clock is searched for, unless that has been done.
        """
        lagged = data.lagged(history)
        calendar = Calendar.of(data.series, rows, stride, labels)
        known = lagged.conditions(rows).T
        if not linear:
            if 0 < len(known) < len(rows) / 40:
                known = np.vstack([known, *curves(known, 5)])
            if data.clean:
                known = np.vstack([known, (rows - rows.mean()) / rows.std()])
        if data.trend and linear:
            return cls._with_its_trend(data, rows, stride, known)
        level = (LINEAR_NUISANCE_LEVEL if linear else NUISANCE_LEVEL) * data.clean
        level = 0 if data.cleared else level
        found = nuisance.find(lagged.values, rows, history, known, calendar, level)
        if data.cleared:
            absorbed, per_trial = (round(share * len(rows)) for share in data.cleared)
            found = replace(found, absorbed=absorbed, per_trial=per_trial)
        return cls(np.ascontiguousarray(lagged.values.T), rows, found, stride)

    @classmethod
    def _with_its_trend(
        cls, data: Standardised, rows: Array, stride: int, known: Array
    ) -> "Sample":
        """The user has named the clock's terms, so no other is sought. With none, 0 stays 0."""
        values, (means, units) = data.lagged(0).values, data.units
        terms = [np.ones(len(rows)), (rows - rows.mean()) / rows.std()][
            : TRENDS.index(str(data.trend))
        ]
        basis = orthonormal(every) if len(every := np.vstack([*terms, known])) else every
        values = values if terms else values + means / units
        return cls(np.ascontiguousarray(values.T), rows, nuisance.Nuisance(basis), stride)

    def at(self, variables: Array, lags: Array | range) -> Array:
        """(..., sample) as (..., lag, row), where lag 0 is the present."""
        return np.asarray(variables.take(self.rows - np.asarray(lags)[:, None], axis=-1))

    def gram(self, longest: int, moments: Moments | None = None) -> Array:
        """Of lags 1 to `longest` and then the present, lag by lag, outside the nuisance.

        `moments` are those of its series, and are read if they are of the same rows.
        """
        if self.nuisance.is_the_mean and self.stride == 1:  # then no row need be formed
            if moments and len(moments.rows(longest)) == len(self.rows):
                return past_first(moments.gram(longest))
            return past_first(lagged_gram(self.values.T, self.rows, longest))
        both = self.nuisance.remove(self.at(self.values, np.r_[1 : longest + 1, 0]))
        columns = both.swapaxes(0, 1).reshape(-1, len(self.rows))
        return np.asarray(columns @ columns.T)
