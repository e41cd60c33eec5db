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
    r"(trial|epoch|sweep|block|replicate|rep|run|session|subject|participant|patient|animal|firm"
    r"|country|entity|id)( ?(id|no|nr|num|number|idx|index))?"
)
_LABEL_NAME = re.compile(r"labels?|condition|state|class")
_SUMMARY = re.compile(r"(?i)(grand )?(totals?|sum|mean|average|avg|median|std|sd|min|max|count)\W*")


def table_to_series(table: Table, options: ReadOptions) -> Series:
    table, notes = _without_footer(table)
    named = any(column.name for column in table.columns)
    excluded = [table.column(name, "exclude") for name in options.exclude if named]
    wanted = [table.column(name, "channels") for name in options.channels or () if named]
    time = table.column(options.time, "time") if options.time else None
    trials = [table.column(name, "trial") for name in options.trial]
    label = table.column(options.label, "label") if options.label else None
    filled = [c for c in table.columns if c.name or c.words or np.isfinite(c.numbers).any()]

    def free(*taken: Column | None) -> list[Column]:
        return [c for c in filled if c not in (*excluded, *wanted, *trials, label, *taken)]

    def names(columns: list[Column]) -> str:
        return listed(column.name or f"column {filled.index(column) + 1}" for column in columns)

    trials = trials or [c for c in free(time) if _TRIAL_NAME.fullmatch(c.key) and _groups(c)]
    label = label or next(
        (c for c in free(time) if _LABEL_NAME.fullmatch(c.key) and (_few(c) or "label" in c.key)),
        None,
    )
    clock, keepers = find_clock(free(), time)
    trials = trials or [column for column in free(*keepers) if _numbers_blocks(column)]
    text = [column for column in free(*keepers) if column.is_text]
    for what, columns in {
        "Taken as time or a row count, not as channels": list(dict.fromkeys(keepers)),
        "Taken as naming the trials": trials,
        "Taken as labels": [label] if label else [],
        "Left out, as text": text,
    }.items():
        notes += [f"{what}: {names(columns)}."] if columns else []

    channels = [c for c in filled if c in wanted] if wanted else free(*keepers, *text)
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
    line = lay_out(table, clock, _trial_numbers(trials) if trials else None, options)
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
        times=None
        if clock is None or clock.counter
        else clock.times[line.order] * (clock.seconds_per_unit or 1),
        dated=clock is not None and clock.dated,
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


def _few(column: Column) -> bool:
    """Whether it has few values, each a word or a whole number."""
    whole = column.is_text or not np.nan_to_num(column.numbers % 1).any()
    return whole and len(set(column.text())) <= len(column.numbers) / 3


def _groups(column: Column) -> bool:
    """Whether its values stand in blocks or take turns, as a channel of counts would not."""
    if not _few(column):
        return False
    trial = _trial_numbers([column])
    in_blocks = np.count_nonzero(np.diff(trial)) < len(trial) / 3
    return column.is_text or bool(in_blocks or np.ptp(np.bincount(trial)) <= 1)


def _numbers_blocks(column: Column) -> bool:
    """Whatever its name: a word for each block of rows, or a count of three or more blocks."""
    if column.is_text:
        return _few(column) and set(np.diff(_trial_numbers([column])).tolist()) == {0, 1}
    steps = np.diff(column.numbers)
    counts = np.isin(steps, (0, 1)).all() and steps.sum() > 1 and column.numbers[0] in (0, 1)
    return bool(counts) and _few(column)


def _trial_numbers(columns: list[Column]) -> Array:
    """An empty cell continues the trial above it, as under a merged cell."""
    names = pd.DataFrame({at: column.text() for at, column in enumerate(columns)}, dtype=object)
    names = names.where(names != "").ffill()
    return np.asarray(names.groupby(list(names), sort=False, dropna=False).ngroup())
