"""The row of codes in FRED-MD and FRED-QD that says how each series is made stationary.

The codes are those of McCracken and Ng (2016).
"""

import re
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.notes import SeriesNote
from gccore.data.series import Series
from gccore.readers.tables.table import Table

_ROW = re.compile(r"(?i)(transform\w*|tcodes?)\W*")
# For each code, what is taken of the series first, and how often it is then differenced.
CODES = {
    1: ("level", 0),
    2: ("level", 1),
    3: ("level", 2),
    4: ("log", 0),
    5: ("log", 1),
    6: ("log", 2),
    7: ("growth", 1),
}


def without_codes(table: Table) -> tuple[Table, dict[str, int]]:
    """The table below that row, and each column's code. With no such row, there are no codes."""
    first, *columns = table.columns
    rows = [row for row, word in first.words.iloc[:3].items() if row < 3 and _ROW.fullmatch(word)]
    if not rows:
        return table, {}
    codes = {it.name: code for it in columns if np.isfinite(code := it.numbers[rows[0]])}
    if wrong := [name for name, code in codes.items() if code not in CODES]:
        raise InputError(
            f"Line {table.lines[rows[0]]} gives the transformations, and FRED-MD's codes are 1 to "
            f"7. Correct those of {listed(wrong)}, or delete the line."
        )
    below = table.at_rows(np.arange(rows[0] + 1, len(table.lines)))
    return below, {name: int(code) for name, code in codes.items()}


def transformed(series: Series, codes: dict[str, int]) -> Series:
    """A value whose log or growth does not exist is missing."""
    values, lost = series.values.copy(), []

    def before(column: Array) -> Array:
        earlier = np.roll(column, 1)
        earlier[[*series.trial_starts, *series.gaps]] = np.nan
        return earlier

    for name, column in zip(series.channels, values.T, strict=True):
        form, differences = CODES[codes.get(name, 1)]
        if form == "log":
            lost += [name] * bool((column <= 0).any())
            column[:] = np.log(np.where(column > 0, column, np.nan))
        elif form == "growth":
            column[:] = column / np.where(before(column) != 0, before(column), np.nan) - 1
        for _ in range(differences):
            column -= before(column)
    series = replace(series, values=values).noting(SeriesNote("transformed"))
    return series.noting_channels(SeriesNote("no logarithm", lost))
