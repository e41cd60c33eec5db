"""The terms of a system that depend on the time alone, and the times that follow a series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import tau
from typing import Self

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.data.step import SECONDS, Step, step_of
from gccore.mechanisms.system.stored import Floats
from gccore.prepare import calendar
from gccore.prepare.calendar import Kind

MONTHS = {"month": 1, "quarter": 3, "year": 12}
MOST_WAVES = 24  # the strongest harmonics of the seasons
MOST_HARMONICS = 200  # that they are chosen from, for each season
SAME_PERIOD = 0.02  # a period this near a day, a week or a year is that
TRENDING = calendar.TREND, calendar.SLOW_DRIFT, calendar.WANDERING_DRIFT


@dataclass(frozen=True, eq=False)
class Clock:
    """Its terms are a constant, a trend, and a sine and a cosine of each frequency.

    A tick is a count of steps: since 1970 if there are dates, and otherwise on the series' clock.
    """

    dated: bool
    step: Step | None
    row_step: float  # in the unit of the series' own clock
    middle: float  # the tick at which the trend is 0
    slope: float  # of the trend, for each tick. It is 0 if the series has none
    frequencies: Floats  # in cycles a tick

    @classmethod
    def of(cls, series: Series, kinds: Sequence[Kind], values: Array, rows: Array) -> Self:
        """With the kinds of term that were found in a series. values is (column, sample)."""
        plain = cls(series.dated, step_of(series), series.row_step, 0, 0, np.empty(0))
        ticks = plain.ticks(series)[rows]
        span = max(np.ptp(ticks), 1)
        # A cycle that is about as long as the series is only its trend.
        trends = any(it in TRENDING or it.period > span / 3 for it in kinds)
        steps = values[:, rows] - values[:, rows - 1]
        found = [
            plain._frequencies(it, series, ticks, steps) for it in kinds if it.period <= span / 3
        ]
        frequencies = np.unique(np.concatenate([[], *found]).round(12))
        strongest = np.argsort(-_power(frequencies, ticks, steps))[:MOST_WAVES]
        return replace(
            plain, middle=ticks.mean(), slope=trends / span, frequencies=frequencies[strongest]
        )

    @property
    def size(self) -> int:
        return 2 + 2 * len(self.frequencies)

    def terms(self, ticks: Array) -> Array:
        """(term, ...) at those ticks."""
        phases = tau * (np.multiply.outer(self.frequencies, ticks) % 1)
        trend = (ticks - self.middle) * self.slope
        return np.concatenate([[np.ones(ticks.shape), trend], np.sin(phases), np.cos(phases)])

    def ticks(self, series: Series) -> Array:
        """(sample,). A sample that has no time lies between its neighbours."""
        every, times = np.arange(len(series.values)), series.clock()
        times = np.interp(every, every[np.isfinite(times)], times[np.isfinite(times)])
        if not (self.dated and series.dated and (step := self.step)):
            return np.asarray(times / series.row_step)
        dates = times.astype("datetime64[s]")
        if step.unit in MONTHS:
            return np.asarray(
                dates.astype("datetime64[M]").astype(int) / MONTHS[step.unit] // step.size
            )
        if step.unit == "trading day":
            return np.asarray(np.busday_count("1970-01-01", dates.astype("datetime64[D]")), float)
        return np.asarray(times / SECONDS[step.unit] / step.size)

    def times(self, last: float, steps: Array, dated: bool, row_step: float) -> Array:
        """Those so many steps after the time `last`, on a clock with dates or with that step."""
        if not dated:
            return np.asarray(last + steps * row_step).round(9)
        moment = pd.Timestamp(last, unit="s").round("us")
        step = self.step or Step(row_step, "second")
        if step.unit in MONTHS:
            months = (steps * int(step.size) * MONTHS[step.unit]).tolist()
            dates = pd.DatetimeIndex([moment + pd.DateOffset(months=it) for it in months])
            dates += pd.offsets.MonthEnd(0) if moment.is_month_end else pd.Timedelta(0)
        elif step.unit == "trading day":
            dates = pd.DatetimeIndex(
                [moment + pd.offsets.BDay(it) if it else moment for it in steps.tolist()]
            )
        else:
            dates = moment + pd.to_timedelta(steps * step.size * SECONDS[step.unit], "s")
        return np.asarray(dates.as_unit("us"))

    def _frequencies(self, kind: Kind, series: Series, ticks: Array, steps: Array) -> Array:
        if kind in (calendar.EVOKED_RESPONSE, calendar.LABEL_RESPONSE):
            period: float = series.trial_lengths().max()
        elif not kind.period:
            return np.empty(0)
        elif (known := self._of_the_calendar(kind.period)) or kind == calendar.SEASON:
            period = known or kind.period
        else:  # it was found on a grid, and its phase would soon drift from there
            near = 1 / kind.period + np.linspace(-1, 1, 21) / (8 * np.ptp(ticks))
            period = 1 / near[_power(near, ticks, steps).argmax()]
        count = 1 if kind == calendar.CYCLE else min(int(period / 2), MOST_HARMONICS)
        return np.arange(1, count + 1) / period

    def _of_the_calendar(self, period: float) -> float | None:
        """A year has no whole number of days or weeks."""
        if not self.dated or not (step := self.step) or step.unit == "trading day":
            return None
        year = SECONDS["year"] / SECONDS[step.unit] / step.size
        periods = (
            [12 / MONTHS[step.unit] / step.size]
            if step.unit in MONTHS
            else [year, year / 365.25, year / 365.25 * 7]
        )
        return next((it for it in periods if abs(it / period - 1) < SAME_PERIOD), None)


def _power(frequencies: Array, ticks: Array, steps: Array) -> Array:
    """(frequency,): in the steps (column, row) of all columns, since levels that wander hide it."""
    phases = (tau * (np.outer(ticks, frequencies) % 1)).astype(np.float32)
    steps = (steps / steps.std(axis=1, keepdims=True).clip(1e-12)).astype(np.float32)
    return np.asarray(
        (np.square(steps @ np.sin(phases)) + np.square(steps @ np.cos(phases))).sum(0)
    )
