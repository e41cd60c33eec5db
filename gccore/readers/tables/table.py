"""A table as it stands in a file, before its columns have roles."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.data.lookup import find_name

# Names for times that came with none: a frame's index, and the top of a table that runs across.
INDEX, TOP_ROW = "(index)", "(top row)"


@cache
def no_words() -> pd.Series:
    return pd.Series([], dtype=str)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: Array  # NaN where a cell is missing or is text
    words: pd.Series = field(default_factory=no_words)  # the cells that are text, by row
    unit: str = ""  # from the row below the names
    value_labels: Mapping[float, str] = field(default_factory=dict)  # the names of its codes

    @property
    def key(self) -> str:
        return self.key_of(self.name)

    @staticmethod
    def key_of(name: str) -> str:
        """A name's words in lower case: "Time_(s)" gives "time s"."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
        return " ".join(re.findall(r"[^\W_]+", spaced.lower()))

    @cached_property
    def is_text(self) -> bool:
        return len(self.words) > 0 and len(self.words) > int(np.isfinite(self.numbers).sum())

    @property
    def has_numbers(self) -> bool:
        """The first is looked at alone, which spares most channels a pass over the rest."""
        return bool(np.isfinite(self.numbers[:1]).any() or np.isfinite(self.numbers).any())

    def text(self) -> pd.Series:
        """Every cell as text: empty where it is missing, and a code's label where it has one."""
        if len(self.words) == len(self.numbers):
            return self.words.reset_index(drop=True)
        which, distinct = pd.factorize(self.numbers)
        names = (self.value_labels.get(number, f"{number:.15g}") for number in distinct)
        spelled = pd.array([*names, ""], dtype=str)
        return self.words.reindex(range(len(which))).fillna(pd.Series(spelled[which]))

    def at_rows(self, rows: Array) -> "Column":
        """The rows are in order."""
        words = self.words
        if len(words):
            words = words.reindex(rows).reset_index(drop=True).dropna()
        unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1  # then no copy is needed
        numbers = self.numbers[slice(rows[0], rows[-1] + 1) if unbroken else rows]
        return replace(self, numbers=numbers, words=words)


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    lines: Array  # each row's line in the file
    after_blank: list[int] = field(default_factory=list)  # the rows that follow a blank line
    notes: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()  # the columns that it had before it was reshaped
    stated_rate: float | None = None  # in Hz, if a comment gives it
    storage: Array | None = None  # (column, room for rows): where the columns' numbers lie
    spares: tuple[str, ...] = ()  # the constant columns that shared a name, and were dropped

    def stacked(self, columns: list[Column], order: Array | slice) -> Array:
        """(row, column). A large table is not held twice: this uses it up, in place."""
        shape = len(columns), len(self.lines)
        if self.storage is None or 2 * len(columns) < len(self.storage):
            values = np.empty(shape)
        else:
            values = self.storage.reshape(-1)[: shape[0] * shape[1]].reshape(shape)
        for row, column in zip(values, columns, strict=True):  # each moves towards the start
            row[:] = column.numbers[order]
        return values.T

    def at_rows(self, rows: Array) -> "Table":
        blanks_before = np.searchsorted(self.after_blank, rows, "right")
        after_blank = (np.flatnonzero(np.diff(blanks_before)) + 1).tolist()
        columns = [column.at_rows(rows) for column in self.columns]
        return replace(self, columns=columns, lines=self.lines[rows], after_blank=after_blank)

    def in_order(self, order: Array) -> "Table":
        """With all its rows in that order, and without any column that merely counted them."""
        columns = [
            replace(
                it,
                numbers=it.numbers[order],
                words=it.words.reindex(order).reset_index(drop=True).dropna(),
            )
            for it in self.columns
            if not (np.diff(it.numbers) == 1).all()
        ]
        return replace(self, columns=columns, lines=self.lines[order], after_blank=[], storage=None)

    def noting(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    def column(self, name: str, option: str) -> Column:
        return self.columns[find_name(name, [column.name for column in self.columns], option)]
