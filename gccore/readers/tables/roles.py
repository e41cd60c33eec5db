"""What each of a table's columns is: time, trial, label, trigger or channel."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.labels import folded
from gccore.readers.auxiliary import TRIGGER_NAME
from gccore.readers.options import ReadOptions
from gccore.readers.tables.cells import MAY_BE_NAMES
from gccore.readers.tables.clock import Clock, find_clock, repeats
from gccore.readers.tables.table import Column, Table

_NUMBERED = r"( ?(id|code|no|nr|num|number|idx|index|name))?"
SUBJECT_NAME = re.compile(rf"(sub|subj|subjects?|participant|patient|animal|mouse|rat){_NUMBERED}")
TRIAL_NAME = re.compile(
    rf"(trial|epoch|sweep|block|replicate|rep|run|session|firm|well|country|entity|id){_NUMBERED}"
    rf"|{SUBJECT_NAME.pattern}"
)
_GROUP_NAME = re.compile(r"group|genotype|strain|cohort|diagnosis|sex|site")
LABEL_NAME = re.compile(r"labels?|condition|state|class")
LONG_PAUSE = 5  # steps


@dataclass(frozen=True)
class Roles:
    channels: list[Column]
    clock: Clock | None
    keepers: list[Column]  # all that keep time or count rows
    trials: list[Column]
    label: Column | None
    triggers: list[Column]
    text: list[Column]
    subject: list[Column]  # those that name it together; they are among the trials too
    traits: list[Column]  # those with one value for each subject, such as its group or age


def find_roles(table: Table, options: ReadOptions) -> Roles:
    named = sum(bool(column.name) for column in table.columns) > 1
    excluded = [table.column(name, "exclude") for name in options.exclude if named]
    wanted = [table.column(name, "channels") for name in options.channels or () if named]
    time = table.column(options.time, "time") if options.time else None
    trials = [table.column(name, "trial") for name in options.trial]
    label = table.column(options.label, "label") if options.label else None
    subject = table.column(options.subject, "subject") if options.subject else None
    filled = [c for c in table.columns if c.name or len(c.words) or c.has_numbers]

    def free(*taken: Column | None) -> list[Column]:
        used = {*excluded, *wanted, *trials, label, subject, *taken}
        return [column for column in filled if column not in used]

    def named_like(pattern: re.Pattern[str], columns: list[Column]) -> Iterator[Column]:
        return (column for column in columns if pattern.fullmatch(column.key))

    trials = trials or [*filter(groups_rows, named_like(TRIAL_NAME, free(time)))]
    subjects = filter(groups_rows, named_like(SUBJECT_NAME, [*trials, *free(time)]))
    subject = subject or next(subjects, None)
    trials = [*dict.fromkeys([subject, *trials])] if subject else trials
    labels = (
        c for c in named_like(LABEL_NAME, free(time)) if has_few_values(c) or "label" in c.key
    )
    label = label or next(labels, None)
    triggers = [*filter(_mostly_at_rest, named_like(TRIGGER_NAME, free(time)))]
    clock, keepers = find_clock(free(*triggers), time, options.date_order)
    if label and not (trials or options.label) and clock and repeats(clock):
        trials, label = [label], None  # a "state" for each of which the same years come round
    trials = trials or [c for c in free(*keepers, *triggers) if _names_blocks(c, clock)]
    # Groups often number their subjects each from 1, so a subject is known by both.
    groups = filter(has_few_values, named_like(_GROUP_NAME, free(*keepers)))
    numbered = [c for c in groups if _changes_within(subject, c)] if subject else []
    identity = [*numbered, subject] if subject else []
    trials = [*dict.fromkeys([*identity, *trials])]
    traits = _one_for_each(identity, [*numbered, *free(*keepers, *triggers)]) if subject else []
    text = [column for column in free(*keepers, *triggers, *traits) if column.is_text]
    others = free(*keepers, *triggers, *text, *traits)
    channels = [c for c in filled if c in wanted] if wanted else others
    keepers = list(dict.fromkeys(keepers))
    return Roles(channels, clock, keepers, trials, label, triggers, text, identity, traits)


def _changes_within(subject: Column, column: Column) -> bool:
    cells = column.text()
    return bool(cells.groupby(trial_numbers([subject])).nunique().max() > 1 + (cells == "").any())


def _one_for_each(subject: list[Column], columns: list[Column]) -> list[Column]:
    """Those whose value never changes within a subject, where there are several subjects."""
    whose = trial_numbers(subject)

    def is_trait(column: Column) -> bool:
        cells = column.text().replace("", None) if column.is_text else pd.Series(column.numbers)
        if not column.name or cells.iloc[:2].nunique() > 1 + (whose[0] != whose[1]):
            return False  # as for nearly every channel, at no cost
        return bool(cells.groupby(whose).nunique().max() == 1)

    return [*filter(is_trait, columns)] if whose.any() else []


def is_named_as_labels(name: str, options: ReadOptions) -> bool:
    if options.label:
        return folded(name) == folded(options.label)
    return LABEL_NAME.fullmatch(Column.key_of(name)) is not None


def has_few_values(column: Column) -> bool:
    """Whether it has few values, each a word or a whole number."""
    whole = column.is_text or not (np.nan_to_num(column.numbers) % 1).any()
    return whole and column.text().nunique() <= len(column.numbers) / 3


def _mostly_at_rest(column: Column) -> bool:
    """Whether most of its cells hold no event, and the rest are words or whole numbers."""
    return bool(at_rest(column).mean() > 0.5) and not (np.nan_to_num(column.numbers) % 1).any()


def at_rest(column: Column) -> Array:
    """(row,): where a column of events has none, since it is empty, 0, or a word such as "none"."""
    rest = np.nan_to_num(column.numbers) == 0
    rest[column.words.index] = column.words.str.lower().isin(MAY_BE_NAMES)
    return np.asarray(rest)


def groups_rows(column: Column) -> bool:
    """Whether its values stand in blocks or take turns, as a channel of counts would not."""
    if not has_few_values(column):
        return False
    trial = trial_numbers([column])
    in_blocks = np.count_nonzero(np.diff(trial)) < len(trial) / 3
    return column.is_text or bool(in_blocks or np.ptp(np.bincount(trial)) <= 1)


def _names_blocks(column: Column, clock: Clock | None) -> bool:
    """Whatever its name: a word for each block of rows, or a count of three or more blocks.

    A running total of rare cases counts up too, so the blocks must also look like trials.
    """
    if column.is_text:
        if len(column.words) < len(column.numbers) / 2 or column.words.nunique() < 2:  # a flag
            return False
        return has_few_values(column) and set(np.diff(trial_numbers([column])).tolist()) == {0, 1}
    if column.value_labels and clock and _names_a_panel(column, clock):
        return True
    if column.numbers[0] not in (0, 1):
        return False
    steps = np.diff(column.numbers)
    if not (np.isin(steps, (0, 1)).all() and steps.sum() > 1 and has_few_values(column)):
        return False
    lengths = np.diff(np.flatnonzero(np.r_[1, steps, 1]))
    return not np.ptp(lengths) or bool(clock and _breaks(clock)[steps == 1].all())


def _breaks(clock: Clock) -> Array:
    """(row - 1,): where time starts again, or jumps by more than it does over a weekend."""
    steps = np.diff(clock.times)
    usual = np.nanmedian(steps)
    return np.asarray((steps * usual < 0) | (np.abs(steps) > LONG_PAUSE * abs(usual)))


def _names_a_panel(column: Column, clock: Clock) -> bool:
    """Whether the same times come round for each of its values, and none twice for one value."""
    rows = pd.DataFrame({"unit": column.numbers, "time": clock.times})
    return bool(rows["time"].duplicated().mean() > 1 / 3 and not rows.duplicated().any())


def trial_numbers(columns: list[Column]) -> Array:
    """An empty cell continues the trial above it, as under a merged cell."""
    names = pd.DataFrame({at: column.text() for at, column in enumerate(columns)})
    names = names.where(names != "").ffill()
    return np.asarray(names.groupby(list(names), sort=False, dropna=False).ngroup())


def refuse_words(table: Table, column: Column) -> None:
    for row, word in column.words.iloc[:1].items():
        raise InputError(
            f"Line {table.lines[row]}, column {column.name or table.columns.index(column) + 1!r}: "
            f"{word[:40]!r} is not a number. Correct it, or if it marks a missing value, give "
            "it as the read option missing."
        )
