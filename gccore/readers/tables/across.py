"""Tables with a series in each row, as statistical offices and some imaging tools write them."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.readers.tables.cells import Spelling
from gccore.readers.tables.courses import find_course
from gccore.readers.tables.dates import parse_dates, parse_times_of_day
from gccore.readers.tables.numbered import SAMPLE_NAME, by_numbers, numbers_in
from gccore.readers.tables.table import TOP_ROW, Column, Table
from gccore.readers.tables.text import Row

SAMPLE = 60  # cells of a row that are looked at
MOST_DESCRIPTIONS = 30  # columns before the first time
_WORDED = re.compile(
    r"(?i)(?:zt|ct|tp?|time|day|d|week|h|hour|yr|year)[ _]?(\d+(?:\.\d+)?)"
    r"|[xy]((?:18|19|20)\d\d)"  # R puts an X before a name that is a number
    r"|(\d+(?:\.\d+)?)[ _]?(?:h|hrs?|hours?|min|d|days?|weeks?|\[YR\d+\])"
)
_TIME = re.compile(r"(?i)(time|year|date|period|t|day|month|frame|sample)s?\b.*")
_FLAGGED = r"^(-?[\d.]+|:) [a-z]{1,3} *$"  # Eurostat puts letters after a value: p for provisional


def has_times_on_top(head: list[Row], spelling: Spelling) -> bool:
    """Whether a row of times heads the columns, and no column of times the rows.

    Dates on top can be nothing else. Plain numbers may name channels, so then the rows need names.
    """
    if (top := time_row(head, spelling)) is None:
        return False
    times = next(cells for line, cells in head if line == top)
    rows = [cells for line, cells in head if line > top and _numbers(cells, spelling) > 1]
    if len(rows) < 1:
        return False
    first = max(_first_time(times, spelling), 1)
    sides = [
        pd.Series([cells[at].strip() if at < len(cells) else "" for cells in rows], dtype=str)
        for at in range(first)
    ]
    worded = [side for side in sides if any(map(spelling.is_text, side))]
    if any(map(_are_times, worded)):
        return False
    if _are_worded(times) and any(side.str.fullmatch(SAMPLE_NAME).all() for side in worded):
        return False  # D1 may as well be a detector as a day
    last = _time(next(cell for cell in reversed(times) if cell.strip()))
    named = len(rows) > 1 and bool(worded) and not pd.concat(sides, axis=1).duplicated().any()
    return named or spelling.is_text(last) or find_course(times) is not None


def are_names(cells: pd.Series) -> bool:
    return len(cells) > 1 and cells.is_unique and not _are_times(cells)


def time_row(head: list[Row], spelling: Spelling) -> int | None:
    """The line that holds years, dates or a count of samples, above the first of the series."""
    for line, cells in head:
        if find_course(cells) or _are_worded(cells):
            return line
        filled = [_time(cell) for cell in cells[1:][-20 * SAMPLE :] if cell.strip()][-SAMPLE:]
        times = _as_times(filled, spelling)
        steps = np.diff(times[np.isfinite(times)])
        unbroken = len(steps) > 2 and np.isfinite(times[np.isfinite(times).argmax() :]).mean() > 0.8
        if unbroken and ((steps > 0).all() or (steps < 0).all()):
            even = np.mean(np.abs(steps - np.median(steps)) <= 0.1 * np.abs(steps)) > 0.7
            worded = all(map(_WORDED.fullmatch, map(str.strip, cells[-3:])))
            if even or worded or spelling.is_text(filled[-1]) or _TIME.fullmatch(cells[0].strip()):
                return line
        if _numbers(cells, spelling) > 3:
            break
    return None


def turned(
    head: list[Row], rows: Iterable[tuple[int, Any]], spelling: Spelling, limits: Limits
) -> Table:
    """With a series in each column, less the titles, footnotes and flags.

    rows are all of them, the head's too, with their cells as a list or in pyarrow.
    """
    top, times, first = time_row(head, spelling), None, None
    series, descriptions = [], []
    for line, given in rows:
        cells = pa.array(given, pa.string())
        start, end = cells[: SAMPLE + 1].to_pylist(), cells[-SAMPLE:].to_pylist()
        marks = sum(bool(it.strip()) and not spelling.is_text(it) for it in start[1:])
        if line == top:
            times = cells.to_pylist()
            first = _first_time(times, spelling)
        elif line > (top or 0) and (marks > 1 or _numbers(["", *end], spelling) > 1):
            if first is None:  # with no times, the first row shows where the numbers begin
                begins = [not spelling.is_text(cell) for cell in start]
                first = begins.index(True, 0 if start[0].strip() else 1)
            lacking = pa.array([""] * (len(times or ()) - len(cells)), pa.string())
            cells = pa.concat_arrays([cells, lacking])[: len(times)] if times else cells
            descriptions.append([it.strip() for it in cells[:first].to_pylist()])
            series.append(_column(cells[first:], spelling))
            limits.check_size(len(cells) - first, len(series))
    if not series:
        raise InputError("With axes=channels,time the rows must hold series, and none has numbers.")
    if len({len(column.numbers) for column in series}) > 1:
        raise InputError("With axes=channels,time every row must have the same number of values.")
    names = _names(descriptions, spelling)
    columns = [replace(column, name=name) for name, column in zip(names, series, strict=True)]
    table = Table(columns, np.arange(len(columns[0].numbers)) + 1 + (first or 0))
    if times is None:
        above = (cells[-len(table.lines) :] for _, cells in head[:MOST_DESCRIPTIONS])
        numbered = next((it for it in above if numbers_in(it) is not None), [])
        return by_numbers(table, numbered) or table
    if course := find_course(times):
        design = [Column("replicate", course.replicates), Column(TOP_ROW, course.times)]
        whole = Table([*design[not np.ptp(course.replicates) :], *columns], table.lines)
        return whole.at_rows(np.lexsort((course.times, course.replicates)))
    heading = times[0].strip()
    name = heading if _TIME.fullmatch(heading) and heading.lower() != "time" else TOP_ROW
    clock = spelling.parse(times[first:])
    if len(clock[1]):
        clock = spelling.parse([*map(_time, times[first:])])
    timed = np.flatnonzero([bool(cell.strip()) for cell in times[first:]])
    whole = Table([Column(name, *clock), *columns], table.lines).at_rows(timed)
    if not _are_worded(times):
        return whole
    return by_numbers(whole, [times[first:][at] for at in timed]) or whole


def _are_worded(cells: list[str]) -> bool:
    """Whether the row ends in times such as D1, D10 and D2, in whatever order."""
    last = [*takewhile(_WORDED.fullmatch, filter(None, map(str.strip, reversed(cells))))]
    return numbers_in(last) is not None


def _column(cells: Any, spelling: Spelling) -> Column:
    numbers, words = spelling.parse(cells)
    if len(words) and words.str.match(_FLAGGED).any():
        unflagged = pd.Series(cells, dtype=str).str.replace(_FLAGGED, r"\1", regex=True)
        numbers, words = spelling.column(unflagged)
    return Column("", numbers, words)


def _names(descriptions: list[list[str]], spelling: Spelling) -> list[str]:
    """The first column of words that tells the rows apart, or else the fewest that do together."""
    columns = [*zip(*descriptions, strict=True)]
    worded = [it for it in columns if any(map(spelling.is_text, it))] or columns
    varied = [it for it in worded if len({*it}) > 1] or worded
    choices = [[it] for it in varied if all(it)]
    choices += [varied[:count] for count in range(2, len(varied) + 1)]
    names = [""] * len(descriptions)
    for choice in choices:
        names = [" ".join(filter(None, words)) for words in zip(*choice, strict=True)]
        if len({*names}) == len(names):
            break
    return names


def _first_time(cells: list[str], spelling: Spelling) -> int:
    """The place in a row of times where they begin. The columns before it describe the series."""
    if course := find_course(cells):
        return course.first
    start = [*map(_time, cells[: MOST_DESCRIPTIONS + SAMPLE])]
    last = max((at for at, cell in enumerate(start) if cell), default=0)
    return int(np.isfinite(_as_times(start, spelling, last)).argmax())


def _as_times(cells: list[str], spelling: Spelling, telling: int = -1) -> Array:
    """Numbers, or dates if the cell at `telling` is text. Words such as "Lat" are NaN."""
    times = np.array([spelling.number(cell) for cell in cells], dtype=float)
    if len(cells) > 3 and spelling.is_text(cells[telling]):
        dated = np.flatnonzero([bool(re.search(r"\d\d|\d\W\d", cell)) for cell in cells])
        dates = parse_dates(pd.Series(cells, dtype=str).iloc[dated]) if len(dated) > 3 else None
        if dates is not None:
            times = np.full(len(cells), np.nan)
            times[dated] = dates
    return times


def _are_times(cells: pd.Series) -> bool:
    return parse_dates(cells) is not None or parse_times_of_day(cells) is not None


def _numbers(cells: list[str], spelling: Spelling) -> int:
    return sum(spelling.is_number(re.sub(_FLAGGED, r"\1", it)) for it in cells[1 : SAMPLE + 1])


def _time(cell: str) -> str:
    """Without the words around it: the World Bank's "1960 [YR1960]", or "ZT4", or "12h"."""
    found = _WORDED.fullmatch(cell.strip())
    return found[found.lastindex or 0] if found else cell.strip()
