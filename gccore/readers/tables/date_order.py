"""Dates such as 23/01/10, which do not say which part is the day, the month and the year."""

import calendar
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gccore.base.arrays import Array

ORDERS = ("mdy", "dmy", "ymd")
CENTURY_TURNS = 69  # as in POSIX, a two-digit year from this one on is of the 1900s
ODD_STEP = 0.2  # a step that is off the usual one by this share; months differ by less
CLEARLY_FEWER = 2 / 3
_MONTHS = {name.lower(): str(number) for number, name in enumerate(calendar.month_abbr) if name}
# Its groups are the three parts of the date, and then any time of day.
OPEN_DATE = rf"(?i)^(\d\d?)[-/.](\d\d?|{'|'.join(_MONTHS)})[-/.](\d{{4}}|\d\d?)(?:[ ,T_]+(.*))?$"


class Faults(NamedTuple):
    """How far a reading is from a regular clock. A cell that it cannot read counts in both."""

    setbacks: int  # rows that go against the way in which time runs
    odd_steps: int  # between the dates once they are sorted


def days_by_order(dates: pd.Series) -> dict[str, Array]:
    """Under each order, the seconds since 1970 at which each day begins; NaN where it is no day."""
    which, distinct = pd.factorize(dates)
    parts = pd.Series(distinct, dtype=str).str.lower().str.extract(OPEN_DATE).iloc[:, :3]
    readings = {}
    for order in ORDERS:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        years = year.where(year.str.len() > 1).astype(float).to_numpy()
        months = month.replace(_MONTHS).astype(float).to_numpy()
        days = pd.to_numeric(day, errors="coerce").to_numpy(float)
        readings[order] = start_of_day(with_century(years), months, days)[which]
    return readings


def with_century(years: Array) -> Array:
    return np.asarray(years + (years < 100) * np.where(years < CENTURY_TURNS, 2000, 1900))


def start_of_day(years: Array, months: Array | int, days: Array | int) -> Array:
    """In seconds since 1970, or NaN where there is no such day."""
    frame = pd.DataFrame({"year": years, "month": months, "day": days})
    frame = frame.where((frame["day"] <= 31) & (frame["month"] <= 12))  # pandas would carry over
    return since_1970(pd.to_datetime(frame, errors="coerce"))


def since_1970(dates: Any) -> Array:
    """pandas' dates as seconds, with NaN for one that is missing."""
    return np.asarray((dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def most_regular(readings: dict[str, Array]) -> dict[str, Array]:
    """The reading that gives the most regular clock, and after it any other that is as plausible.

    A wrong order shuffles the rows, so the fewest setbacks decide. Rows that were sorted as text
    have setbacks under the right order too, and then only its even steps tell.
    """
    faults = {order: _faults(seconds) for order, seconds in readings.items()}

    def rank(order: str) -> tuple[int, int]:
        return faults[order] if faults[order].odd_steps else (0, 0)

    best, *others = sorted(readings, key=lambda order: (rank(order), _span(readings[order])))
    plausible = {best: readings[best]}
    for order in others:
        has_evener_steps = faults[order].odd_steps < CLEARLY_FEWER * faults[best].odd_steps
        is_new = not any(np.array_equal(readings[order], it, True) for it in plausible.values())
        if is_new and (rank(order) == rank(best) or has_evener_steps):
            plausible[order] = readings[order]
    return plausible


def _faults(seconds: Array) -> Faults:
    known = seconds[np.isfinite(seconds)]
    unread, moves, steps = len(seconds) - len(known), np.diff(known), np.diff(np.unique(known))
    usual = np.median(steps) if len(steps) else 0.0
    return Faults(
        unread + int(min((moves > 0).sum(), (moves < 0).sum())),
        unread + int((np.abs(steps - usual) > ODD_STEP * steps).sum()),
    )


def _span(seconds: Array) -> float:
    return round(float(np.nanmax(seconds) - np.nanmin(seconds)), 3)
