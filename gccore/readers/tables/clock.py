"""Which columns keep time and are therefore not channels."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.readers.tables.date_parts import (
    Parts,
    date_parts,
    dates_of,
    period_of,
    restating,
    time_of_day,
)
from gccore.readers.tables.dates import (
    DAY,
    open_readings,
    parse_compact_times,
    parse_dates,
    parse_times_of_day,
    plain_dates,
)
from gccore.readers.tables.numbered import SAMPLE_NAME, are_times
from gccore.readers.tables.table import INDEX, TOP_ROW, Column

GLANCE = 2000  # rows
STRIDE = 64  # rows, over which a clock's jitter averages out
# A spreadsheet's numbers for the first days of 1970 and 2050. Outside that range, a count of days
# is as likely to be Stata's, R's or an astronomer's, which start from other dates.
SPREADSHEET_DAYS = 25_569, 54_789
_TIME_NAME = re.compile(
    r"(elapsed |observation )?(t|times?|time ?(stamp|point|step)s?|date ?(time)?|zeit|datum|temps"
    r"|tiempo|fecha|s|sec(ond)?s?|ms|minutes?|hours?|days?|weeks?|months?|quarter|years?|period"
    r"|yr|yyyymm(dd)?)"
    r"( in)?( (?P<unit>s|secs?|seconds|ms|msec|milliseconds|min|minutes|h|hours|d|days|utc))?"
)
# An age before the present grows as time goes back.
_STAMP = re.compile(r"stamp|^ts$|unix")
_AGE_NAME = re.compile(
    r".*(age|years?|yrs?|ka|cal) ?(cal ?)?(bp|b2k)\b.*|.*\bage (ka|kyr|ma|myr)\b.*"
)
_COUNTER_NAME = re.compile(r"|unnamed 0|index|idx|id|n|no|row|obs|step|(sample|frame)s?( \w+)?")
_SECONDS_PER = {
    **dict.fromkeys(["t", "time", "times", "s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1e-3),
    **dict.fromkeys(["min", "minutes"], 60.0),
}


@dataclass(frozen=True, eq=False)
class Clock:
    column: Column
    times: Array  # NaN where a row has none
    seconds_per_unit: float | None = None
    dated: bool = False
    counter: bool = False  # it counts rows, and says nothing of time
    note: str = ""  # on how it was read, where that was a judgement
    order: str | None = None  # of day, month and year, where its spelling leaves that open
    doubt: str = ""  # the refusal that is due if the rows go by this clock

    @property
    def is_time_of_day(self) -> bool:
        return bool(self.column.is_text and self.seconds_per_unit and not self.dated)


def find_clock(
    columns: list[Column], named: Column | None, date_order: str | None
) -> tuple[Clock | None, list[Column]]:
    """The best clock, and every column that keeps time, counts rows, or follows from the dates."""
    clocks = [it for column in columns if (it := _as_clock(column, column is named, date_order))]
    if dates := next((it for it in clocks if it.dated), None):
        clocks = [it for it in clocks if it.column is named or not _only_rises(it, dates)]
    clock, keepers = _best_clock(clocks, columns, named)
    if clock and clock.doubt:
        raise InputError(clock.doubt)
    if clock and clock.dated:
        keepers += restating([it for it in columns if it not in keepers], clock.times)
    return clock, keepers


def _only_rises(clock: Clock, dates: Clock) -> bool:
    """Beside dates, a "T" that does not keep pace with them is a temperature."""
    if clock.dated or clock.counter or clock.column.is_text or clock.column.key not in ("t", "s"):
        return False
    steps, ours = np.diff(dates.times), np.diff(clock.times)
    if repeats(dates) or not len(paces := ours[steps > 0] / steps[steps > 0]):
        return False
    return bool(np.isclose(paces, np.nanmedian(paces), rtol=0.05, atol=0).mean() <= 0.5)


def _best_clock(
    clocks: list[Clock], columns: list[Column], named: Column | None
) -> tuple[Clock | None, list[Column]]:
    keepers = [clock.column for clock in clocks]
    if named is not None:
        if named not in keepers:
            raise InputError(f"Column {named.name!r} holds neither dates nor numbers.")
        return clocks[keepers.index(named)], keepers
    parts = date_parts(columns)
    if not any(clock.dated for clock in clocks) and (split := _split_over_columns(parts)):
        best, keepers = split[0], [*keepers, *split[1]]
    elif clocks:
        best = min(clocks, key=lambda clock: (clock.counter, not clock.dated, repeats(clock)))
    else:
        return None, keepers
    seconds, used = time_of_day(parts)
    # Beside dates that each come once, a lone "H" or "HR" is a measurement.
    tells_time = repeats(best) or [it.key for it in used] not in (["h"], ["hr"])
    if best.dated and used and tells_time and not (np.nan_to_num(best.times) % DAY).any():
        return replace(best, times=best.times + seconds), [*keepers, *used]
    if best.dated and repeats(best):  # a date in one column, and the time of day in another
        for other in (clock for clock in clocks if clock.is_time_of_day):
            return replace(best, times=best.times + other.times), keepers
    if best.is_time_of_day:  # it starts again at midnight
        days = np.cumsum(np.diff(best.times, prepend=best.times[0]) < -0.9 * DAY)
        best = replace(best, times=best.times + DAY * days)
    return best, keepers


def _split_over_columns(parts: Parts) -> tuple[Clock, list[Column]] | None:
    """A year beside a month, quarter or week, and perhaps a day; and the columns that it uses."""
    if "year" not in parts:
        return None
    year, period = parts["year"], period_of(parts)
    used = [year, *filter(None, [period, parts.get("day"), parts.get("day of year")])]
    if (dates := dates_of(parts)) is not None:
        return Clock(year, dates, 1.0, dated=True), used
    if period is None or period.is_text:
        return None
    return Clock(year, year.numbers + period.numbers / np.nanmax(period.numbers)), used


def _counted(cells: pd.Series) -> Array | None:
    """The one number in cells such as "Week 12"."""
    numbers = cells.str.extract(r"^\D*(\d+(?:\.\d+)?)\D*$")[0].astype(float).to_numpy()
    return numbers if np.isfinite(numbers).mean() > 0.9 else None


def _coded_dates(column: Column, values: Array, likely: bool) -> Array | None:
    """Numbers that spell dates: 20240131 or 202401, or 1990.1 for a first quarter."""
    if not likely:
        return None
    if any(values.min() > 1800 * unit and values.max() < 2200 * unit for unit in (100, 10_000)):
        dates = parse_dates(column.text())
        return dates if dates is not None and np.isfinite(dates).sum() == len(values) else None
    for digits in (1, 2) if values.min() > 1800 and values.max() < 2200 else ():
        parts, quarters, months = values % 1 * 10**digits, {*range(1, 5)}, {*range(1, 13)}
        if np.allclose(parts, parts.round()) and {*parts.round()} in (quarters, months):
            return parse_dates(pd.Series([f"{number:.{digits}f}" for number in column.numbers]))
    return None


def is_named_like_time(column: Column) -> bool:
    return len(column.key) > 2 and _TIME_NAME.fullmatch(column.key) is not None


def repeats(clock: Clock) -> bool:
    return bool((np.diff(clock.times) == 0).sum() > len(clock.times) / 5)


def _may_count(first: Array) -> bool:
    """A glance that spares most channels a pass over all their values."""
    steps = np.diff(first[np.isfinite(first)])
    usual = np.median(steps) if len(steps) else 0
    is_usual = np.abs(steps - usual) <= 0.01 * abs(usual)
    return len(steps) < GLANCE / 2 or bool(is_usual.mean() > 0.3)


def _advances(values: Array) -> bool:
    """Whether it keeps a steady pace over many rows, however much its single steps jitter."""
    if len(strides := np.diff(values[::STRIDE])) < 4:
        return False
    usual = np.median(strides)
    return bool(np.mean(np.abs(strides - usual) < 0.25 * abs(usual)) > 0.8)


def _of_open_dates(column: Column, readings: dict[str, Array]) -> Clock:
    """Of several plausible readings, the first is taken only if the steps do not rest on it.

    So it is within one day. Where a few days each have many rows, it is the one in which they
    follow each other, and are not a month or a year apart.
    """
    (order, times), *rivals = readings.items()
    clock = Clock(column, times, 1.0, dated=True, order=order)
    if not rivals:
        return clock
    row = int(np.argmax(np.ptp([*readings.values()], axis=0) > 0))  # the first where they differ
    choices = ", or ".join(
        f"date_order={name} for {str(pd.to_datetime(each[row], unit='s'))[:10]}"
        for name, each in readings.items()
    )
    choice = f"For {column.text().iloc[row][:40]!r}, give the read option {choices}."
    days = np.unique(times[np.isfinite(times)] // DAY)
    if (np.diff(days) == 1).all() and np.mean(np.diff(times // DAY) == 0) > 0.5:
        return replace(clock, note=f"The dates in {column.name!r} were read as {order}. {choice}")
    doubt = f"The dates in {column.name!r} do not show the order of day, month and year. {choice}"
    return replace(clock, doubt=doubt)


def _runs_one_way(moves: Array) -> bool:
    """Whether it turns back only to start again, by a leap. A trend falls as little as it rises."""
    back, onward = sorted((moves[moves > 0], -moves[moves < 0]), key=len)
    if len(back) <= 0.01 * len(moves):
        return True
    return len(back) <= 0.3 * len(moves) and bool(np.median(back) > 2 * np.median(onward))


def _as_clock(column: Column, named: bool, date_order: str | None) -> Clock | None:
    name = _TIME_NAME.fullmatch(column.key)
    if column.is_text:
        cells = column.text()
        times = parse_times_of_day(cells)
        if times is not None and np.nanmax(times) <= DAY and "date" not in column.key:
            return Clock(column, times, 1.0)
        if readings := open_readings(cells, date_order):
            return _of_open_dates(column, readings)
        if date_order and open_readings(cells):
            raise InputError(
                f"The dates in {column.name!r} are not in the order {date_order}. Correct the read "
                "option date_order, or leave it out."
            )
        dates = plain_dates(cells)
        if dates is not None:
            return Clock(column, dates, 1.0, dated=True)
        names_times = SAMPLE_NAME.fullmatch(column.key) and are_times(cells.array)
        counted = _counted(cells) if named or names_times or is_named_like_time(column) else None
        return None if counted is None else Clock(column, counted)
    if (dates := parse_compact_times(column.numbers)) is not None:
        return Clock(column, dates, 1.0, dated=True)
    if _AGE_NAME.fullmatch(column.key) and abs(np.nanmean(np.sign(np.diff(column.numbers)))) > 0.9:
        note = f"{column.name!r} counts back from the present, so its times are taken as negative."
        return Clock(column, -column.numbers, note=note)
    named = named or column.name in (INDEX, TOP_ROW)
    if not (named or name or _may_count(column.numbers[:GLANCE])):
        return None
    values = column.numbers[np.isfinite(column.numbers)]
    steps = np.diff(values)
    if not steps.any():
        return None
    moves = steps[steps != 0]
    one_way = max((moves > 0).mean(), (moves < 0).mean())
    usual = np.quantile(moves, 0.5, method="lower")
    even = (np.abs(steps - usual) <= 1e-3 * abs(usual)).mean()
    # A name is not enough: "T" may be a temperature, "S" a stock, and "hours" the hours worked.
    short = len(column.key) <= 2
    runs = even > 0.5 or (one_way >= 0.99 and len(moves) > 2 if short else _runs_one_way(moves))
    timed = named or column.key in ("time", "timestamp", "date")
    timed = timed or bool(name and (runs or _advances(values)))
    if (dates := _coded_dates(column, values, bool(timed or even > 0.6))) is not None:
        return Clock(column, dates, 1.0, dated=True)
    first_day, last_day = SPREADSHEET_DAYS
    are_days = first_day <= values.min() <= values.max() < last_day
    if timed and are_days and "date" in column.key.split():
        note = f"The numbers in {column.name!r} were taken as a spreadsheet's dates."
        seconds = ((column.numbers - first_day) * DAY).round(3)
        return Clock(column, seconds, 1.0, dated=True, note=note)
    for per_second in (1, 1e3, 1e6, 1e9) if timed and _STAMP.search(column.key) else ():
        if 1e9 < values.min() / per_second <= values.max() / per_second < 4e9:  # since 1970
            return Clock(column, column.numbers / per_second, 1.0, dated=True)
    if timed:
        unit = name and (name["unit"] or column.unit.strip("[]() ").lower() or column.key)
        return Clock(column, column.numbers, _SECONDS_PER.get(unit or ""))
    are_years = len(steps) > 3 and 1000 < values.min() < values.max() < 2200
    if are_years and abs(usual) < 1 and (np.abs(steps / usual - 1) < 0.15).mean() > 0.9:
        return Clock(column, column.numbers)  # years with a fraction, whose steps are rounded
    if len(steps) > 3 and even >= (0.7 if _COUNTER_NAME.fullmatch(column.key) else 0.9):
        # Counting down from a year, or from a spreadsheet's number for a day, is time all the same.
        return Clock(column, column.numbers, counter=not (usual < 0 and values.min() > 1800))
    return None
