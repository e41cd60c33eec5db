"""The rows and columns of a table that hold no data."""

import re
from collections import Counter
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.text import counted
from gccore.readers.options import ReadOptions
from gccore.readers.tables.cells import MAY_BE_NAMES, MISSING_AMONG_NUMBERS
from gccore.readers.tables.date_parts import names_a_part
from gccore.readers.tables.roles import has_few_values, is_named_as_labels
from gccore.readers.tables.table import Column, Table, no_words

MOST_UNTIMED = 20
MOST_PERIODS = 100_000
_YEAR = r"(18|19|20)\d\d"
# How months, quarters and years are spelled, in a column of dates or in one beside the year.
_FREQUENCIES = {
    "months": rf"{_YEAR}(\W?M?(0[1-9]|1[0-2])|\W[A-Za-z]{{3}})|M(0[1-9]|1[0-2])",
    "quarters": rf"{_YEAR}\W?Q[1-4]|Q0?[1-4]",
    "years": rf"{_YEAR}|M13|Q05",
}
_TWO_CAPITALS = re.compile("[A-Z]{2}")
_SUMMARY = re.compile(
    r"(?i)(grand )?(totals?|sum|mean|average|avg|median|stdev|std|sd|sem|se|n|min|max|count)\W*"
)


def trimmed(table: Table, options: ReadOptions) -> Table:
    table = replace(table, columns=[_without_missing_marks(it, options) for it in table.columns])
    return _at_one_frequency(_without_spares(_without_footer(table)))


def without_untimed_ends(table: Table, times: Array) -> Table | None:
    """Rows with no time, before or after all the rest, hold codes or totals. None if none do."""
    timed = np.flatnonzero(np.isfinite(times))
    spare = len(times) - (timed[-1] + 1 - timed[0])
    if not 0 < spare <= MOST_UNTIMED or len(timed) < 0.9 * (len(times) - spare):
        return None
    line = table.lines[0 if timed[0] else timed[-1] + 1]
    note = f"Passed over {counted(spare, 'line')} with no time, from line {line}."
    return table.at_rows(np.arange(timed[0], timed[-1] + 1)).noting(note)


def _at_one_frequency(table: Table) -> Table:
    """Statistical offices put the means of quarters and years among the months, or below them."""
    for column in table.columns[:4] if len(table.lines) < MOST_PERIODS else ():
        if column is not table.columns[0] and column.key != "period":
            continue
        if not (len(column.words) or (column.numbers > 1800).all()):
            continue
        cells = column.text()
        found = {name: cells.str.fullmatch(it).to_numpy() for name, it in _FREQUENCIES.items()}
        kinds = [name for name, rows in found.items() if rows.sum() > 2]
        if len(kinds) > 1 and np.any([*found.values()], axis=0).mean() > 0.95:
            others = f"{(~found[kinds[0]]).sum()} rows of {' and '.join(kinds[1:])}"
            note = f"Read the {kinds[0]}, and passed over {others}."
            kept = table.at_rows(np.flatnonzero(found[kinds[0]]))
            return replace(kept.noting(note), after_blank=[])
    return table


def _without_missing_marks(column: Column, options: ReadOptions) -> Column:
    """A word such as "none" or "MM" means missing among numbers. Among names it is a name."""
    words = column.words
    if not len(words):
        return column
    doubtful = words.str.lower().isin(MAY_BE_NAMES)
    marks, others = {*words[doubtful].unique()}, words[~doubtful]
    holds_labels = is_named_as_labels(column.name, options) and has_few_values(column)
    if not holds_labels and _are_all(others, MISSING_AMONG_NUMBERS):
        return replace(column, words=no_words())
    if holds_labels or len(others) > np.isfinite(column.numbers).sum():
        marks = {mark for mark in marks if not _is_a_name(mark, others, holds_labels)}
    return replace(column, words=words[~words.isin(marks)]) if marks else column


def _is_a_name(mark: str, others: pd.Series, holds_labels: bool) -> bool:
    """Programs write NA or a dash for a missing word too, so those need their like beside them."""
    if mark == "NA":  # Namibia or North America
        return not holds_labels and _are_all(others, _TWO_CAPITALS)
    return mark != "-" or bool((others == "+").any())


def _are_all(words: pd.Series, form: re.Pattern[str]) -> bool:
    """The first is looked at alone, which spares a column of dates a pass over the rest."""
    return all(map(form.fullmatch, words.iloc[:1])) and all(map(form.fullmatch, words.unique()))


def _without_spares(table: Table) -> Table:
    """Drop constant columns that share a name, as a recorder's unused ones do."""
    counts = Counter(column.name for column in table.columns)
    alike = (c for c in table.columns if c.name and counts[c.name] > 1 and not c.is_text)
    spares = [c for c in alike if not (names_a_part(c) or np.ptp(np.nan_to_num(c.numbers)))]
    if not spares:
        return table
    kept = [column for column in table.columns if column not in spares]
    return replace(table, columns=kept, spares=tuple(column.name for column in spares))


def _names_rows(column: Column, word: str) -> bool:
    """Whether it is as common as the column's other words, if those repeat."""
    counts = column.words.value_counts()
    return bool(counts[word] > max(1, counts.median() / 2)) and counts.median() > 1


def _without_footer(table: Table) -> Table:
    """Drop the notes and totals below the data, and titles that stand between its blocks."""
    has_number = reduce(np.logical_or, (np.isfinite(column.numbers) for column in table.columns))
    if not has_number.any():
        return table
    stray, last = np.zeros(len(has_number), dtype=bool), np.flatnonzero(has_number)[-1]
    for at, column in enumerate(table.columns):
        rows = column.words.index.to_numpy()
        if at == 0 or not column.is_text:
            for row, word in column.words[rows >= last - 9].items():
                # One that names many rows, as SE does for Sweden, is no summary.
                if _SUMMARY.fullmatch(word) and not (column.is_text and _names_rows(column, word)):
                    stray[row] = True
        if not column.is_text:
            stray[np.intersect1d(rows[~has_number[rows]], table.after_blank).astype(int)] = True
    data = np.flatnonzero(has_number & ~stray)
    stray[: data.min(initial=len(stray))] = True  # such as dashes for units
    stray[data.max(initial=0) + 1 :] = True
    if not stray.any() or stray.all():
        return table
    first = table.lines[stray][0]
    note = f"Passed over {counted(stray.sum(), 'line')} of text or totals, from line {first}."
    return table.at_rows(np.flatnonzero(~stray)).noting(note)
