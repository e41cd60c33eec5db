"""Tables with a series in each row, as statistical offices and some imaging tools write them."""

import re
from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd

from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.readers.tables.cells import Spelling
from gccore.readers.tables.dates import parse_dates, parse_times_of_day
from gccore.readers.tables.table import TOP_ROW
from gccore.readers.tables.text import Row

SAMPLE = 60  # cells of a row that are looked at
_WORDED = re.compile(
    r"(?i)(?:zt|ct|tp?|time|day|d|week|h|hour)[ _]?(\d+(?:\.\d+)?)"
    r"|(\d+(?:\.\d+)?)[ _]?(?:h|hrs?|hours?|min|d|days?|weeks?|\[YR\d+\])"
)
_TIME = re.compile(r"(?i)(time|year|date|period|t|day|month|frame|sample)s?\b.*")


def has_named_rows(head: list[Row], spelling: Spelling) -> bool:
    """Whether each row of numbers starts with a name of its own, which is no date."""
    names = pd.Series(
        [cells[0].strip() for _, cells in head if _numbers(cells, spelling) > 1][1:], dtype=str
    )
    return all(map(spelling.is_text, names)) and are_names(names)


def are_names(cells: pd.Series) -> bool:
    return (
        len(cells) > 1
        and cells.is_unique
        and parse_dates(cells) is None
        and parse_times_of_day(cells) is None
    )


def time_row(head: list[Row], spelling: Spelling) -> int | None:
    """The line that holds years, dates or a count of samples, above the first of the series."""
    for line, cells in head:
        filled = [_time(cell) for cell in cells[1:] if cell.strip()][-SAMPLE:]
        times = np.array([spelling.number(cell) for cell in filled], dtype=float)
        if len(filled) > 3 and np.isnan(times).mean() > 0.5:
            dates = parse_dates(pd.Series(filled, dtype=str))
            times = times if dates is None else dates
        steps = np.diff(times[np.isfinite(times)])
        if len(steps) > 2 and ((steps > 0).all() or (steps < 0).all()):
            even = np.mean(np.abs(steps - np.median(steps)) <= 0.1 * np.abs(steps)) > 0.7
            if even or _TIME.fullmatch(cells[0].strip()):
                return line
        if _numbers(cells, spelling) > 3:
            break
    return None


def turned(head: list[Row], rest: Iterable[Row], spelling: Spelling, limits: Limits) -> list[Row]:
    """The same table with a series in each column, less its titles, footnotes and flags."""
    top = time_row(head, spelling)
    times = next(([*map(_time, cells)] for line, cells in head if line == top), None)
    series = []
    for line, cells in chain(head, rest):
        marks = sum(
            bool(cell.strip()) and not spelling.is_text(cell) for cell in cells[1:][:SAMPLE]
        )
        if line > (top or 0) and (marks > 1 or _numbers(cells[:1] + cells[:0:-1], spelling) > 1):
            series.append(
                [cells[0], *(_unflagged(cell) if " " in cell else cell for cell in cells[1:])]
            )
            limits.check_size(len(cells), len(series))
    if not series:
        raise InputError("With axes=channels,time the rows must hold series, and none has numbers.")
    if times is None and len({*map(len, series)}) > 1:
        raise InputError("With axes=channels,time every row must have the same number of values.")
    width = len(times or series[0])
    columns = [*zip(*((cells + [""] * width)[:width] for cells in series), strict=True)]
    first = next(
        (
            at
            for at, column in enumerate(columns)
            if not any(map(spelling.is_text, column))
            and (at or any(map(spelling.is_number, column)))
        ),
        1,
    )
    distinct = [column for column in columns[:first] if len({*column}) == len(column)]
    naming = distinct[:1] or columns[:first]
    names = [" ".join(words).strip() for words in zip(*naming, strict=True)] or [""] * len(series)
    if times is None:
        return list(enumerate([names, *map(list, columns[first:])], start=1))
    name = times[0] if _TIME.fullmatch(times[0]) and times[0].lower() != "time" else TOP_ROW
    body = [(at + 1, [times[at], *columns[at]]) for at in range(first, width) if times[at]]
    return [(0, [name, *names]), *body]


def _numbers(cells: list[str], spelling: Spelling) -> int:
    return sum(spelling.is_number(_unflagged(cell)) for cell in cells[1:][:SAMPLE])


def _time(cell: str) -> str:
    """Without the words around it: the World Bank's "1960 [YR1960]", or "ZT4", or "12h"."""
    found = _WORDED.fullmatch(cell.strip())
    return found[1] or found[2] if found else cell.strip()


def _unflagged(cell: str) -> str:
    """Eurostat puts letters after a value, such as p for provisional."""
    return re.sub(r"^(-?[\d.]+|:) [a-z]{1,3} *$", r"\1", cell)
