"""Dates and times of day, as seconds."""

import re
import time
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from gccore.base.arrays import Array
from gccore.readers.tables.date_order import OPEN_DATE, days_by_order, most_regular, since_1970

DAY = 86_400.0
_DATE_LIKE = re.compile(r"\d[-/.:]\d|\d{4}\W?[QqMm]\d|[Qq]\d\W\d|[^\W\d]{3}\W+\d|\d\W*[^\W\d]{3}")
_PERIOD = r"^(\d{4})\D{0,3}(\d\d?)\D?$"  # a year, and a part of it
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[ ,.]+"
_ZONE = re.compile(r":\d\d(?:\.\d+)? ?([+-])(\d\d):?(\d\d)$")


def parse_dates(text: pd.Series) -> Array | None:
    """Seconds since 1970, NaN where a cell is no date; None if most are not.

    They go by the clock of the first cell's time zone.
    """
    readings = open_readings(text)
    return next(iter(readings.values())) if readings else plain_dates(text)


def open_readings(text: pd.Series, order: str | None = None) -> dict[str, Array]:
    """Dates such as 23/01/10 under each plausible order of their parts, with the likeliest first.

    It is empty if they are not such dates. order is the user's word, if given.
    """
    sample = [re.sub(_WEEKDAY, "", cell) for cell in _sample(text)]
    if sum(bool(re.match(OPEN_DATE, cell)) for cell in sample) <= len(sample) / 2:
        return {}
    text = text.str.replace(_WEEKDAY, "", regex=True)
    is_open = text.str.match(OPEN_DATE).to_numpy()
    cells, fixed = text[is_open], np.full(len(text), np.nan)
    # A spreadsheet turns only the cells that suit its own order into dates, and leaves the rest.
    fixed[~is_open] = _seconds(text[~is_open], format="mixed")
    time_of_day = _since_midnight(cells.str.replace(OPEN_DATE, r"\4", regex=True))
    dates = cells.str.replace(r"[ ,T_]+(?:\d.*)?$", "", regex=True)
    readings = {}
    for name, days in days_by_order(dates).items():
        seconds = fixed.copy()
        seconds[is_open] = days + time_of_day
        if order in (None, name) and np.isfinite(seconds).mean() > 0.5:
            readings[name] = _in_one_century(seconds) + (zone_of(text) or 0)
    return most_regular(readings) if readings else {}


def _since_midnight(cells: pd.Series) -> Array:
    """Each cell is what follows a date: nothing, or a time of day with any offset from UTC."""
    which, distinct = pd.factorize(cells)
    dotted = r"^(\d\d?)\.(\d\d)\.(\d\d)"
    times = pd.Series(distinct, dtype=str).str.replace(dotted, r"\1:\2:\3", regex=True)
    moments = "1970-01-01 " + times.replace("", "00:00")
    seconds = _calendar_dates(moments, _sample(moments))
    return np.full(len(cells), np.nan) if seconds is None else np.asarray(seconds[which])


def plain_dates(text: pd.Series) -> Array | None:
    """As `parse_dates`, for all forms but those of `open_readings`."""
    sample = _sample(text)
    if sum(bool(re.match(r"[Qq]\d\W\d{4}$", cell)) for cell in sample) > len(sample) / 2:
        return _periods(text.str.replace(r"^(..)\W(\d{4})$", r"\2\1", regex=True))
    if sum(bool(re.match(_PERIOD, cell)) for cell in sample) > len(sample) / 2:
        return _periods(text)
    seconds = _calendar_dates(text, sample)
    return None if seconds is None else _in_one_century(seconds) + (zone_of(text) or 0)


def zone_of(text: pd.Series) -> float | None:
    """The seconds by which the first cell's clock is ahead of UTC, if it says."""
    first = next(iter(_sample(text)), "")
    if zone := _ZONE.search(first):
        return int(f"{zone[1]}1") * (3600 * int(zone[2]) + 60 * int(zone[3]))
    return 0 if re.search(r":\d\d(\.\d+)? ?(Z|UTC|GMT)$", first) else None


def _in_one_century(seconds: Array) -> Array:
    """A year of two digits may be put a century late, so that time seems to leap back by that."""
    leaps = np.flatnonzero(np.abs(np.abs(np.diff(seconds)) / (365.25 * DAY) - 100) < 1.5)
    if not len(leaps):
        return seconds
    late = seconds > time.time()
    if not late[leaps[0] : leaps[0] + 2].any():
        return seconds
    seconds = seconds.copy()
    seconds[late] = since_1970(pd.to_datetime(seconds[late], unit="s") - pd.DateOffset(years=100))
    return seconds


def _periods(text: pd.Series) -> Array | None:
    """Halves, quarters, months or weeks, by how far they count; or years such as 2019/20."""
    year, part = text.str.extract(_PERIOD).astype(float).to_numpy().T
    known = np.isfinite(year)
    years, parts = (year[known] - 1970).astype(int).astype("datetime64[Y]"), part[known].astype(int)
    if np.mean(parts == (year[known] + 1) % 100) > 0.9:
        starts = years
    elif parts.max() > 53 or not 1000 < year[known].min() <= year[known].max() < 2200:
        return None
    elif parts.max() > 12:
        starts = years.astype("datetime64[D]") + 7 * (parts - 1)
    else:
        starts = years.astype("datetime64[M]") + (parts - 1) * {2: 6, 4: 3}.get(parts.max(), 1)
    seconds = np.full(len(text), np.nan)
    seconds[known] = starts.astype("datetime64[s]").astype(float)
    return seconds


def _calendar_dates(text: pd.Series, sample: list[str]) -> Array | None:
    """Whether the day or the month comes first is settled by which reading steps more evenly."""
    if any("年" in cell for cell in sample):
        text = text.str.replace("[年月]", "-", regex=True).str.replace("日", "")
        sample = _sample(text)
    if sum(bool(_DATE_LIKE.search(cell) or cell.isdecimal()) for cell in sample) <= len(sample) / 2:
        return None
    if re.match(r"\d{4}-\d\d-\d\d", sample[0]):
        with suppress(pa.ArrowInvalid):  # far quicker, and there is but one reading
            microseconds = pa.array(text).cast(pa.timestamp("us")).cast(pa.int64())
            return np.asarray(microseconds.to_numpy() / 1e6)
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each guess
        first = text[text != ""].iloc[0]
        guesses = [guess_datetime_format(first, dayfirst=day) for day in (False, True)]
        formats = ["ISO8601", *dict.fromkeys(filter(None, guesses)), "%b-%y"]
        readings = [_seconds(text, format=form) for form in formats]
        if all(np.isnan(seconds[text != ""]).any() for seconds in readings):
            readings += [_seconds(text, format="mixed", dayfirst=day) for day in (False, True)]
    best = min(readings, key=lambda seconds: (np.isnan(seconds).sum(), _unevenness(seconds)))
    return best if np.isfinite(best).mean() > 0.5 else None


def parse_times_of_day(text: pd.Series) -> Array | None:
    """Seconds since midnight, for cells such as 18:00, 6:00:00 PM or 18.00.00."""
    pattern = r"(?i)^(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))? ?(?:([ap])m)?$"
    if not any(re.match(pattern, cell) for cell in _sample(text)):
        return None
    parts = text.str.extract(pattern)
    hours, minutes, seconds = (parts[at].astype(float) for at in range(3))
    if hours.notna().mean() <= 0.5:
        return None
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * parts[3].isin(["p", "P"]))
    return np.asarray(3600 * hours + 60 * minutes + seconds.fillna(0))


def parse_compact_times(numbers: Array) -> Array | None:
    """Seconds since 1970, if every number spells an hour, minute or second, as 202401311830 does.

    A count of seconds since 1970 has as many digits, but soon spells a 32nd day or a 25th hour.
    """
    for unit, form in ((1e6, "%Y%m%d%H"), (1e8, "%Y%m%d%H%M"), (1e10, "%Y%m%d%H%M%S")):
        if len(numbers) and 1800 < numbers[0] / unit < 2200:
            known = np.isfinite(numbers)
            spelled = numbers[known]
            if (spelled % 1).any() or np.ptp(spelled) > 400 * unit or not np.ptp(spelled):
                return None
            seconds = np.full(len(numbers), np.nan)
            seconds[known] = _seconds(pd.Series(spelled.astype(np.int64).astype(str)), format=form)
            return seconds if np.isfinite(seconds[known]).all() else None
    return None


def _sample(text: pd.Series) -> list[str]:
    return [cell for cell in text.iloc[:: max(1, len(text) // 50)] if cell]


def _seconds(text: pd.Series, **how: object) -> Array:
    return since_1970(pd.to_datetime(text, errors="coerce", utc=True, **how).dt.tz_localize(None))


def _unevenness(seconds: Array) -> tuple[int, float]:
    """The number of odd steps and, to break a tie between two dates or so, the usual step."""
    steps = np.diff(seconds[np.isfinite(seconds)])
    steps = steps[steps != 0]
    usual = float(np.median(steps)) if len(steps) else 0.0
    return int((np.abs(steps - usual) > 0.2 * np.abs(steps)).sum()), abs(usual)
