"""Dates that are split over columns: year, month and day, then hour, minute and second."""

import re
from itertools import product

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.readers.tables.date_order import start_of_day, with_century
from gccore.readers.tables.dates import DAY, parse_dates
from gccore.readers.tables.table import Column

# "mm" and "mn" may each be a month or a minute. They are a minute if they follow the hour.
_NAMES = {
    "hour": {"hour", "hr", "hh", "h"},
    "minute": {"minute", "min", "mm", "mn", "mi"},
    "second": {"second", "sec", "ss", "s"},
    "hour and minute": {"hhmm", "hrmn", "time hhmm"},
    "year": {"year", "yr", "yyyy", "yy"},
    "month": {"month", "mo", "mon", "mm", "mn", "period"},
    "quarter": {"quarter", "qtr"},
    "week": {"week", "wk"},
    "day": {"day", "dy", "dd"},
    "day of year": {"day of year", "doy", "yday"},
}
_RANGES = {
    "year": (1800, 2200),
    "month": (1, 12),
    "day": (1, 31),
    "day of year": (1, 366),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 60),
    "hour and minute": (0, 2400),
}
_LAYOUTS = (
    ["year", "day of year", "month", "day", "hour", "minute", "second"],
    ["year", "month", "day", "hour", "minute", "second"],
    ["year", "day of year", "hour", "minute", "second"],
    ["year", "day of year", "hour and minute", "second"],
    ["year", "month", "day", "hour and minute", "second"],
)
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
_PLAIN_NAMES = {"year", "yr", "month", "mo", "mon", "quarter", "qtr", "week", "wk", "day"}
_ZONE = re.compile(r" (utc|gmt|lst|local)$")  # as in "Hour (UTC)"
ROUNDING = 0.015  # of a year or an hour that is written with a fraction

Parts = dict[str, Column]


def names_a_part(column: Column) -> bool:
    return any(column.key in names for names in _NAMES.values())


def date_parts(columns: list[Column]) -> Parts:
    """The columns that hold parts of a date, told by their names, or else by their values."""
    named = _by_name(columns)
    is_whole = {"year", "month", "day"} <= named.keys() or {"year", "week"} <= named.keys()
    return named if is_whole else _by_value(columns) or named


def dates_of(parts: Parts) -> Array | None:
    """Seconds since 1970 at the start of each row's day or period; None if they spell no date."""
    if "year" not in parts:
        return None
    years = parts["year"].numbers
    if parts["year"].key == "yy" and np.nanmax(years) < 100:
        years = with_century(years)
    if not np.nanmin(years) > 1000:
        return None
    if {"month", "day"} <= parts.keys() and not parts["month"].is_text:
        return start_of_day(years, parts["month"].numbers, parts["day"].numbers)
    if "day of year" in parts:
        return np.asarray(start_of_day(years, 1, 1) + DAY * (parts["day of year"].numbers - 1))
    if not (period := period_of(parts)):
        return None
    rest = [period.text(), *([parts["day"].text()] if "day" in parts else [])]
    return parse_dates(Column("", years).text().str.cat(rest, sep="-"))


def period_of(parts: Parts) -> Column | None:
    """The column that divides the year."""
    return next((parts[part] for part in ("month", "quarter", "week") if part in parts), None)


def time_of_day(parts: Parts) -> tuple[Array | int, list[Column]]:
    """Seconds since midnight, and the columns that tell them."""
    both = parts.get("hour and minute")
    present = [part for part in (["second"] if both else _SECONDS) if part in parts]
    seconds = sum(_SECONDS[part] * parts[part].numbers for part in present)
    if both:
        seconds += 3600 * (both.numbers // 100) + 60 * (both.numbers % 100)
    return seconds, [*filter(None, [both]), *(parts[part] for part in present)]


def _by_name(columns: list[Column]) -> Parts:
    parts: Parts = {}
    for part, names in _NAMES.items():
        for before, column in zip([None, *columns], columns, strict=False):
            if _ZONE.sub("", column.key) in names and column not in parts.values():
                larger = {"minute": "hour", "second": "minute"}.get(part)
                follows = larger in parts and (column.key == part or before is parts[larger])
                if (follows or not larger) and _could_be(part, column):
                    parts.setdefault(part, column)
    return parts


def _could_be(part: str, column: Column) -> bool:
    """A short name is not enough: "mm" may be rainfall, and "HR" a heart rate."""
    if column.key == "period":  # a statistical office's M01 or Q1
        return column.is_text and bool(re.fullmatch(r"[MQ]\d\d?", column.words.iloc[0]))
    if column.is_text:
        return part in ("month", "quarter", "week") and column.key in _PLAIN_NAMES
    if column.key in _PLAIN_NAMES or (part == "year" and _holds(column, 0, 99)):
        return column.has_numbers
    return _is_in_range(part, column)


def _is_in_range(part: str, column: Column) -> bool:
    if not _holds(column, *_RANGES[part], whole=part != "second"):
        return False
    return part != "hour and minute" or not (column.numbers % 100 >= 60).any()


def _by_value(columns: list[Column]) -> Parts:
    """Neighbouring columns that count years, months, days and so on, with time running one way."""
    for first, layout in product(range(len(columns) - 1), _LAYOUTS):
        parts: Parts = {}
        for part, column in zip(layout, columns[first:], strict=False):
            if not _is_in_range(part, column):
                break
            parts[part] = column
            if len(parts) > 1 + (layout is _LAYOUTS[0]) and _keep_time(parts):
                return parts
    return {}


def _keep_time(parts: Parts) -> bool:
    """A month alone must go round the year, and a day of the year be that of any date beside it."""
    if {*parts} == {"year", "month"} and np.nanmax(parts["month"].numbers) not in (4, 12):
        return False
    if (dates := dates_of(parts)) is None:
        return False
    if days := parts.get("day of year"):
        in_year = np.asarray(pd.to_datetime(dates, unit="s").day_of_year, dtype=float)
        lacks_day = "month" in parts and "day" not in parts
        if lacks_day or np.nanmax(np.abs(in_year - days.numbers)) > 0:
            return False
    if (np.diff(parts["year"].numbers) == 0).mean() < 0.4:
        return False  # the year alone keeps time, so what follows it is a count of something
    steps = np.diff(dates + time_of_day(parts)[0])
    return bool(len(steps) > 3 and max((steps > 0).mean(), (steps < 0).mean()) > 0.9)


def restating(columns: list[Column], seconds: Array) -> list[Column]:
    """Those that only repeat the dates, as their month or a year with a fraction would."""
    rows = np.flatnonzero(np.isfinite(seconds))
    if len(rows := np.union1d(rows[:50], rows[:: 1 + len(rows) // 200])) < 8:
        return []
    dates, hours = pd.to_datetime(seconds[rows], unit="s"), seconds[rows] % DAY / 3600
    fields = [dates.year, dates.quarter, dates.month, dates.day, dates.hour, dates.minute, hours]
    fields += [dates.day_of_year, dates.day_of_year + hours / 24, dates.isocalendar().week]
    fields += [dates.day_of_week, (dates.day_of_week + 1) % 7]
    known = np.array([1970 + seconds[rows] / (365.2425 * DAY), *fields], dtype=float)
    known = known[np.ptp(known, axis=1) > 5 * ROUNDING]

    def restates(column: Column) -> bool:
        """It may count from 0 or from 1, or date a period by its middle."""
        apart = column.numbers[rows] - known
        return bool(((np.ptp(apart, axis=1) < ROUNDING) & (np.abs(apart[:, 0]) < 1.5)).any())

    return [column for column in columns if not column.is_text and restates(column)]


def _holds(column: Column, low: int, high: int, whole: bool = True) -> bool:
    """The first value is looked at alone, which spares most channels a pass over the rest."""
    if column.is_text or column.numbers[0] < low or column.numbers[0] > high:
        return False
    values = column.numbers[np.isfinite(column.numbers)]
    within = len(values) and low <= values.min() and values.max() <= high
    return bool(within and not (whole and (values % 1).any()))
