"""The rows below a table's header, gathered into columns."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.readers.tables.cells import Spelling
from gccore.readers.tables.header import Header
from gccore.readers.tables.table import Column, Table, no_words
from gccore.readers.tables.text import Row

CHUNK_CELLS = 500_000
MOST_BLANK_LINES = 1_100_000  # beyond one for each row; a spreadsheet can save a million


class Body:
    def __init__(
        self, header: Header, width: int, spelling: Spelling, limits: Limits, labels: set[int]
    ) -> None:
        """labels are the places of the columns in which a word may follow any run of numbers."""
        self._labels = labels
        self.width, self.spelling, self._header, self._limits = width, spelling, header, limits
        self._start()

    def _start(self) -> None:
        self._numbers = np.empty((self.width, 0))
        self._words: list[list[pd.Series]] = [[] for _ in range(self.width)]
        self._lines: list[Array] = []
        self._after_blank: set[int] = set()
        self._rows = self._blanks = 0

    @property
    def text_columns(self) -> list[bool]:
        """Judged on the rows so far."""
        return [
            at in self._labels or sum(map(len, words)) > self._rows / 4
            for at, words in enumerate(self._words)
        ]

    def reserve(self, rows: int) -> None:
        """Room that is never filled costs no memory."""
        if rows > self._numbers.shape[1]:
            before, self._numbers = self._numbers, np.empty((self.width, rows))
            self._numbers[:, : self._rows] = before[:, : self._rows]

    def add_rows(self, rows: Iterable[Row]) -> None:
        width, header, left = self.width, self._header.names, iter(rows)
        while chunk := list(islice(left, CHUNK_CELLS // width + 1)):
            kept: list[Row] = []
            after_blank = []
            for line, cells in chunk:
                is_header = header and cells[1:2] == header[1:2] and cells == header[: len(cells)]
                if not cells or is_header:
                    after_blank.append(len(kept))
                elif any(self.spelling.is_number(cell) for cell in cells[width:]):
                    raise InputError(
                        f"Line {line} has {len(cells)} values, and the table has {width} columns."
                    )
                else:
                    kept.append((line, cells[:width] + [""] * (width - len(cells))))
            by_column = zip(*(cells for _, cells in kept), strict=True)
            columns = [Column("", *self.spelling.parse(cells)) for cells in by_column]
            self.add(columns, np.array([line for line, _ in kept], dtype=int), after_blank)

    def add(self, columns: list[Column], lines: Array, after_blank: list[int]) -> None:
        """Rows count from the first of these."""
        if (rows := self._rows + len(lines)) > self._numbers.shape[1]:
            self.reserve(2 * rows)
        for column, numbers, words in zip(columns, self._numbers, self._words, strict=False):
            numbers[self._rows : rows] = column.numbers
            if len(column.words):
                words.append(column.words.set_axis(column.words.index + self._rows))
        self._after_blank.update(self._rows + row for row in after_blank)
        self._lines.append(lines)
        self._rows = rows
        self._limits.check_size(self._rows, min(self.width, self._limits.channels))
        self._blanks += len(after_blank)
        self.allow_blanks(0)

    def allow_blanks(self, more: int) -> None:
        if self._blanks + more > self._rows + MOST_BLANK_LINES:
            raise InputError("The file has more than a million blank lines. Remove them.")

    def emptied(self) -> Table | None:
        """The rows so far, if there are any, which it then forgets."""
        table = self.table() if self._rows else None
        self._labels = {at for at, is_text in enumerate(self.text_columns) if is_text}
        self._start()
        return table

    def table(self, notes: tuple[str, ...] = ()) -> Table:
        if not self._rows:
            raise InputError("The file has a header but no rows of data.")
        padding = [""] * self.width
        names, units = self._header.names + padding, self._header.units + padding
        columns = [
            Column(names[at], numbers[: self._rows], pd.concat(words or [no_words()]), units[at])
            for at, (numbers, words) in enumerate(zip(self._numbers, self._words, strict=True))
        ]
        lines, after_blank = np.concatenate(self._lines), sorted(self._after_blank)
        return Table(columns, lines, after_blank, notes, storage=self._numbers)
