"""The time from one sample to the next, so that a lag can be said in the data's own terms."""

from dataclasses import dataclass

import numpy as np

from gccore.data.bins import DAY
from gccore.data.series import MOST_STEPS, Series

SECONDS = {
    "second": 1,
    "day": DAY,
    "trading day": DAY,
    "week": 7 * DAY,
    "month": 30.44 * DAY,
    "quarter": 91.31 * DAY,
    "year": 365.25 * DAY,
}
CALENDAR_SLACK = 0.1  # months differ in length by this share
YEARS = 1500, 2200  # whole numbers in a column of times that stay within these are years
SLOW_SECONDS = 60
ROUNDED_RATE = 0.005


@dataclass(frozen=True)
class Step:
    size: float
    unit: str  # one of SECONDS

    @property
    def is_slow(self) -> bool:
        """As an economy's figures, a river's gauges or a server's counters are, and EEG is not."""
        return self.size * SECONDS[self.unit] >= SLOW_SECONDS


def step_of(series: Series) -> Step | None:
    """None where the data have no clock, its unit is not known, or the steps are uneven."""
    if series.uneven:
        return None
    if series.sampling_rate:
        seconds = 1 / series.sampling_rate
        minutes = round(seconds / 60)  # a rate such as 0.0167 can only be typed rounded
        is_whole = abs(seconds - 60 * minutes) <= ROUNDED_RATE * seconds
        return Step(60 * minutes if is_whole else seconds, "second")
    if series.times is None:
        return None
    times = series.times[:MOST_STEPS]
    steps = np.diff(times)
    if not len(steps := steps[steps > 0]):
        return None
    usual = float(np.median(steps))
    if series.dated:
        return _of_dates(usual, skips_days=bool(np.mean(steps > 2.5 * DAY) > 0.15))
    are_years = YEARS[0] <= np.nanmin(times) <= np.nanmax(times) <= YEARS[1]
    return Step(usual, "year") if are_years and usual.is_integer() else None


def _of_dates(seconds: float, skips_days: bool) -> Step:
    for unit in ("year", "quarter", "month", "week", "day"):
        count = round(seconds / SECONDS[unit])
        if count and abs(seconds / SECONDS[unit] - count) <= CALENDAR_SLACK:
            return Step(
                count, "trading day" if (unit, count, skips_days) == ("day", 1, True) else unit
            )
    return Step(seconds, "second")
