"""A grid with a row for each year and a column for each month or quarter, which is one series."""

import calendar
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.readers.tables.table import Column, Table

FEWEST_YEARS, MOST_YEARS = 2, 1500
_MONTHS = [
    rf"{name[:3]}\w*|(m|month )?0?{number}"
    for number, name in enumerate(map(str.lower, calendar.month_name))
    if number
]
_INITIALS = "jfmamjjasond"
_QUARTERS = [rf"(q|qtr ?|quarter ?){number}" for number in range(1, 5)]


def unrolled(table: Table) -> Table | None:
    """With a date and a value in each row. None if it is no such grid.

    Other columns, such as each year's mean, and rows with no year are passed over.
    """
    for at, column in enumerate(table.columns[:3] if len(table.lines) < MOST_YEARS else ()):
        numbers = column.numbers
        is_year = (numbers.round() == numbers) & (numbers > 1000) & (numbers < 2200)
        # Of two rows for one year, the first gives the range of the years.
        rows = np.flatnonzero(is_year & (numbers != np.r_[numbers[1:], np.nan]))
        years = numbers[rows].astype(int)
        in_order = len(years) >= FEWEST_YEARS and np.median(np.abs(np.diff(years))) == 1
        are_most = len(rows) > 0.8 * len(is_year) - 3
        if in_order and are_most and (periods := _periods(table.columns[at + 1 :])):
            return _in_one_column(table, rows, years, periods)
    return None


def _in_one_column(table: Table, rows: Array, years: Array, periods: list[Column]) -> Table:
    offsets = _first_month(periods) + np.arange(0, 12, 12 // len(periods))
    months = ((years[:, None] - 1970) * 12 + offsets).ravel()
    order = np.argsort(months, kind="stable")
    dates = np.datetime_as_string(months[order].astype("datetime64[M]"), "D")
    cells = [period.at_rows(rows) for period in periods]
    by_period = [it.words.set_axis(it.words.index * len(cells) + at) for at, it in enumerate(cells)]
    words, grid = pd.concat(by_period), np.column_stack([it.numbers for it in cells])
    means = table.columns[table.columns.index(periods[-1]) + 1 :]
    if len(means) > 1 and np.isnan([it.numbers[rows[-1]] for it in (periods[-1], *means)]).all():
        # In an unfinished year of padded columns, the seasons' means slide into the months.
        grid[-1, np.flatnonzero(np.isfinite(grid[-1]))[-len(means) :]] = np.nan
    note = (
        f"Each row was read as a year of one series, with {len(periods)} values. "
        "If the columns are channels, use the read option axes=time,channels."
    )
    columns = [
        Column("date", np.full(len(dates), np.nan), pd.Series(dates, dtype=str)),
        Column(
            "value",
            grid.ravel()[order],
            words.set_axis(np.argsort(order)[words.index]).sort_index(),
        ),
    ]
    lines = table.lines[rows].repeat(len(periods))[order]
    return replace(table.noting(note), columns=columns, lines=lines, after_blank=[], storage=None)


def _periods(columns: list[Column]) -> list[Column] | None:
    """The columns of the months or the quarters. With no names, there must be twelve."""
    for patterns in (_MONTHS, _QUARTERS):
        for first in range(len(columns[:2])):
            ours = columns[first : first + len(patterns)]
            keys = [column.key for column in ours]
            if len(ours) == len(patterns) and all(map(re.fullmatch, patterns, keys)):
                return ours
    if _turn(columns[:12]) is not None:
        return columns[:12]
    if any(column.name for column in columns) or len(columns) not in (12, 13):
        return None
    if len(columns) == 13:  # the last must be the year's mean or sum
        sums, last = sum(column.numbers for column in columns[:12]), columns[12].numbers
        known = np.isfinite(sums + last)
        if known.sum() < 3 or not np.corrcoef(np.array([sums, last])[:, known])[0, 1] > 0.99:
            return None
    return columns[:12]


def _turn(columns: list[Column]) -> int | None:
    """The month, from 0, with which their initials begin. So names in many languages will do."""
    initials = [column.key[:1] for column in columns]
    for turn in range(12) if len(columns) == 12 else ():
        if sum(a == b for a, b in zip(initials, (2 * _INITIALS)[turn:], strict=False)) >= 9:
            return turn
    return None


def _first_month(periods: list[Column]) -> int:
    """From January of the row's year. A water year begins in the autumn before."""
    turn = _turn(periods) or 0
    if turn == 11 and periods[0].key in ("djf", "decjan"):  # overlapping seasons, by their middle
        return 0
    return turn - 12 * (turn >= 9)
