"""A table as it stands in a file, before its columns have roles."""

import re
from dataclasses import dataclass

import numpy as np

from gccore.errors import InputError, listed
from gccore.series import Array


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    numbers: Array  # NaN where a cell is missing or is text
    words: dict[int, str]  # the cells that are text, by row

    @property
    def key(self) -> str:
        """The name's words in lower case: "Time_(s)" gives "time s"."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name)
        return " ".join(re.findall(r"[^\W_]+", spaced.lower()))

    @property
    def is_text(self) -> bool:
        return len(self.words) > int(np.isfinite(self.numbers).sum())

    def text(self) -> list[str]:
        """Every cell as text, empty where it is missing."""
        return [
            self.words.get(row, "" if np.isnan(number) else f"{number:.15g}")
            for row, number in enumerate(self.numbers.tolist())
        ]

    def take(self, rows: Array) -> "Column":
        words = self.words and {
            new: self.words[old] for new, old in enumerate(rows.tolist()) if old in self.words
        }
        return Column(self.name, self.numbers[rows], words)


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    lines: Array  # each row's line in the file
    after_blank: list[int]  # the rows that follow a blank line

    def take(self, rows: Array) -> "Table":
        blanks_before = np.searchsorted(self.after_blank, rows, "right")
        after_blank = (np.flatnonzero(np.diff(blanks_before)) + 1).tolist()
        return Table([column.take(rows) for column in self.columns], self.lines[rows], after_blank)

    def column(self, name: str, option: str) -> Column:
        return self.columns[find_name(name, [column.name for column in self.columns], option)]


def find_name(name: str, names: list[str], option: str) -> int:
    """Where a name that the user typed stands: as it is, or else in another letter case."""
    if name in names:
        return names.index(name)
    folded = [other.casefold() for other in names]
    if folded.count(name.strip().casefold()) != 1:
        raise InputError(f"{option} names {name!r}, but the columns are {listed(names)}.")
    return folded.index(name.strip().casefold())
