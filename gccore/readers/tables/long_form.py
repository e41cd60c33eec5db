"""Tables with one column of values, and another that says which channel each belongs to."""

import re

import numpy as np
import pandas as pd

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.readers.tables.roles import Roles, groups_rows, refuse_words
from gccore.readers.tables.table import Column, Table

CHANNEL_NAME = re.compile(
    r"(variable|var|channel|chan|series|indicator|measure|signal|sensor|electrode|gene|neuron|roi"
    r"|probe|transcript|ticker|symbol|key|name)( ?(id|name|code|no|symbol))?|id ref"
)
TURNS = 0.9  # of the rows, that follow the usual order of the names
_REPETITION = re.compile(r"trial|epoch|sweep|block|rep|run|session|take")


def widened(table: Table, roles: Roles, variable: list[str], limits: Limits) -> Table | None:
    """With a column for each channel. None if the table has that already."""
    names = table.column(variable[0], "variable") if variable else None
    named = [
        c for c in (*roles.channels, *roles.text, *roles.trials) if CHANNEL_NAME.fullmatch(c.key)
    ]
    numbered = [c for c in roles.channels if c is names or (c in named and groups_rows(c))]
    values = [c for c in roles.channels if c not in numbered and c.has_numbers]
    named_rows = names or any(c in named for c in (*numbered, *roles.text, *roles.trials))
    if named_rows:  # beside its errors or flags, the value is the one so named
        values = [c for c in values if c.key in ("value", "values", "obs value")] or values
    if names and len(values) != 1:
        raise InputError(
            "With variable, a table must have one column of values, not "
            f"{listed(c.name for c in values) or 'none'}. Leave the others out with the read "
            "option exclude."
        )
    if len(values) != 1 or any(c.is_text for c in roles.channels if c not in numbered):
        return None
    entities = [column for column in roles.trials if not _REPETITION.match(column.key)]
    names = names or _naming_column([*numbered, *filter(groups_rows, roles.text), *entities])
    if not names:
        return None
    refuse_words(table, values[0])
    clocks = [c for c in roles.keepers if c.text().nunique() <= 0.6 * len(table.lines)]
    if not (clocks or named_rows or _is_orderly(names)):
        return None
    keys = [c for c in roles.trials if c is not names and _grouping(c) != _grouping(names)]
    traits = [it for it in roles.traits if names not in roles.subject and it not in keys]
    kept = [*filter(None, [roles.label]), *traits]
    return _pivot(table, names, values[0], [*keys, *clocks], bool(clocks), kept, limits)


def _is_orderly(names: Column) -> bool:
    """Whether its names take turns or stand in blocks. Words that come as they will, as the
    weather's do beside one column of sales, name no channels."""
    which = pd.factorize(names.text())[0]
    counts, runs = np.bincount(which), 1 + np.count_nonzero(np.diff(which))
    if runs == len(counts) or np.ptp(counts) <= 1:
        return True
    follows = pd.Series(which[1:]).groupby(which[:-1]).agg(lambda it: it.value_counts().max())
    return bool(runs > TURNS * len(which) and follows.sum() > TURNS * len(which))


def _grouping(column: Column) -> bytes:
    return bytes(pd.factorize(column.text())[0].tobytes())


def _naming_column(candidates: list[Column]) -> Column | None:
    """Of the columns that group the rows, the one that names the channels."""
    alike = {_grouping(c): c for c in reversed(candidates) if c.text().nunique() > 1}
    distinct = list(alike.values())[::-1]  # a code beside its name says nothing new
    named = [column for column in distinct if CHANNEL_NAME.fullmatch(column.key)] or distinct
    if len(named) > 1:
        raise InputError(
            "The table has one column of values. Say which column names their channels with the "
            f"read option variable: {listed(column.name for column in named)}. If each row is an "
            "event, name it with the read option kind."
        )
    return named[0] if named else None


def _pivot(
    table: Table,
    names: Column,
    values: Column,
    keys: list[Column],
    timed: bool,
    kept: list[Column],
    limits: Limits,
) -> Table:
    """A row for each of the `keys`, such as trial and time, with the `kept` columns beside them."""
    channel, channels = pd.factorize(names.text())
    frame = pd.DataFrame({at: column.text() for at, column in enumerate([names, *keys])})
    if not timed:  # each channel's values are in order
        frame["turn"] = frame.groupby(list(frame)).cumcount()
    row = frame.groupby(list(frame)[1:], sort=False).ngroup().to_numpy()
    if (twice := pd.Series(row * len(channels) + channel).duplicated().to_numpy()).any():
        raise InputError(
            f"Line {table.lines[twice][0]} gives {channels[channel[twice][0]]!r} a second value at "
            "one time. If they belong to different trials, name that column with the read option "
            "trial."
        )
    limits.check_size(row.max() + 1, len(channels))
    wide = np.full((len(channels), row.max() + 1), np.nan)
    wide[channel, row] = values.numbers
    first = np.unique(row, return_index=True)[1]
    note = f"The table is in long form: {names.name!r} names the channel of each {values.name!r}."
    columns = [*(column.at_rows(first) for column in (*keys, *kept)), *map(Column, channels, wide)]
    gone = tuple(column.name for column in table.columns if column not in (*keys, *kept))
    return Table(columns, table.lines[first], [], (*table.notes, note), gone, table.stated_rate)
