"""Give a table's columns their roles (time, trial, label, channel) and make the series."""

import re
from itertools import count

import numpy as np
import pandas as pd

from gccore.errors import InputError, listed
from gccore.readers.clock import find_clock
from gccore.readers.options import ReadOptions
from gccore.readers.table import Column, Table
from gccore.readers.timeline import lay_out
from gccore.series import Array, Series

_TRIAL_NAME = re.compile(
    r"(trial|epoch|replicate|rep|run|session|subject|participant|firm|country|entity|id)"
    r"( ?(id|no|number|index))?"
)
_LABEL_NAME = re.compile(r"labels?|condition|state|class")
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average|avg|median|std|sd|min|max|count)\W*")


def table_to_series(table: Table, options: ReadOptions) -> Series:
    table, notes = _without_footer(table)
    given = {
        role: table.column(name, role)
        for role in ("time", "trial", "label")
        if (name := getattr(options, role)) is not None
    }
    names = {column.name for column in table.columns}
    excluded = [table.column(name, "exclude") for name in options.exclude if any(names)]
    wanted = [table.column(name, "channels") for name in options.channels or () if any(names)]
    filled = [c for c in table.columns if c.name or c.words or np.isfinite(c.numbers).any()]
    free = [column for column in filled if column not in [*excluded, *wanted]]

    trial = given.get("trial") or _grouping(free, _TRIAL_NAME, given)
    label = given.get("label") or _grouping(free, _LABEL_NAME, given)
    free = [column for column in free if column not in (trial, label)]
    clock, keepers = find_clock(free, given.get("time"))
    if keepers:
        which = listed(column.name or f"column {filled.index(column) + 1}" for column in keepers)
        notes.append(f"Taken as time or a row count, not as channels: {which}.")
    for role, column in (("trial", trial), ("label", label)):
        if column is not None:
            notes.append(f"Column {column.name!r} gives each row's {role}.")
    if text := [column for column in free if column.is_text and column not in keepers]:
        notes.append(f"Left out, as text: {listed(column.name for column in text)}.")

    not_channels = [*keepers, *text, trial, label, *(column for column in excluded if column.words)]
    channels = [column for column in filled if column not in not_channels]
    if options.channels is not None:
        channels = [column for column in channels if column in wanted or not column.words]
    if not channels:
        raise InputError(
            " ".join(["The file has no column of numbers to take as a channel.", *notes])
        )
    for column in channels:
        for row, word in column.words.items():
            raise InputError(
                f"Line {table.lines[row]}, column {column.name or filled.index(column) + 1!r}: "
                f"{word[:40]!r} is not a number. Correct it, or if it marks a missing value, give "
                "it as the read option missing."
            )
    line = lay_out(table, clock, _trial_numbers(trial) if trial else None, options)
    values = np.empty((len(line.order), len(channels)))
    for at, column in enumerate(channels):
        values[:, at] = column.numbers[line.order]
    taken = {column.name for column in channels}
    spare = (name for at in count() if (name := f"x{at}") not in taken)
    return Series(
        values,
        tuple(column.name or next(spare) for column in channels),
        trial_starts=tuple(np.flatnonzero(line.starts).tolist()),
        gaps=tuple(np.flatnonzero(line.gaps).tolist()),
        sampling_rate=line.sampling_rate,
        labels=np.array(label.text())[line.order] if label else None,
        notes=(*notes, *line.notes),
    )


def _without_footer(table: Table) -> tuple[Table, list[str]]:
    """Drop the notes and totals below the data, and titles that stand between its blocks."""
    numbers = np.sum([np.isfinite(column.numbers) for column in table.columns], axis=0)
    stray = np.zeros(len(numbers), dtype=bool)
    for at, column in enumerate(table.columns):
        if at == 0 or not column.is_text:
            for row, word in column.words.items():
                if row >= len(numbers) - 10 and _SUMMARY.fullmatch(word):
                    stray[row] = True
                elif not column.is_text and not numbers[row]:
                    stray[row] = row in table.after_blank or not numbers[row:].any()
    data = np.flatnonzero((numbers > 0) & ~stray)
    stray[: data.min(initial=len(stray))] = True  # such as dashes for units
    stray[data.max(initial=0) + 1 :] = True
    if not stray.any() or stray.all():
        return table, []
    kept = np.flatnonzero(~stray)
    note = (
        f"Passed over {stray.sum()} line(s) of text or totals, from line {table.lines[stray][0]}."
    )
    return table.take(kept), [note]


def _grouping(
    columns: list[Column], name: re.Pattern[str], given: dict[str, Column]
) -> Column | None:
    """The column with such a name whose few values put the rows into groups."""
    found = [
        column
        for column in columns
        if name.fullmatch(column.key)
        and column not in given.values()
        and (column.is_text or not np.nan_to_num(column.numbers % 1).any())
        and len(set(column.text())) <= len(column.numbers) / 3
    ]
    if len(found) > 1 and name is _TRIAL_NAME:
        raise InputError(
            f"Any of {listed(column.name for column in found)} could name the trials. Choose one "
            "with the read option trial, and put the others in exclude."
        )
    return found[0] if found else None


def _trial_numbers(column: Column) -> Array:
    """An empty cell continues the trial above it, as under a merged cell."""
    names = pd.Series(column.text(), dtype=object).replace("", None).ffill()
    return np.asarray(pd.factorize(names)[0])
