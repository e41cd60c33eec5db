"""A long list of events, kept as numbers while it is read, since its text would fill the memory."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.readers.options import ReadOptions
from gccore.readers.tables.dates import plain_dates, zone_of
from gccore.readers.tables.events import EventColumns, event_columns
from gccore.readers.tables.table import Column, Table


class LongList:
    def __init__(self, first: Table, columns: EventColumns) -> None:
        self._first, self._columns = first, columns
        self._pieces: dict[int, list[Array]] = {first.columns.index(it): [] for it in columns.used}
        self._codes: dict[int, dict[str, int]] = {at: {} for at in self._pieces}
        clock = columns.clock
        self._dates = first.columns.index(clock.column) if clock.column.is_text else None
        self._zone = zone_of(clock.column.text()) or 0 if clock.column.is_text else 0
        self.add(first)

    @classmethod
    def starting_with(cls, first: Table, options: ReadOptions) -> "LongList | None":
        """None unless it is such a list, with times that each block can read by itself."""
        if (columns := event_columns(first, options)) is None or len(columns.keepers) > 1:
            return None
        time = columns.clock.column
        is_iso = time.is_text and time.words.str.match(r"\d{4}-\d\d-\d\d").all()
        is_plain = is_iso or columns.clock.times is time.numbers
        return cls(first, columns) if is_plain else None

    def add(self, table: Table) -> None:
        for at, pieces in self._pieces.items():
            column, known = table.columns[at], self._codes[at]
            if at == self._dates:
                seconds = plain_dates(text := column.text())
                shift = self._zone - (zone_of(text) or 0)
                pieces.append(column.numbers.copy() if seconds is None else seconds + shift)
            elif self._first.columns[at].is_text:
                codes, words = pd.factorize(column.text())
                own = np.array([known.setdefault(word, len(known)) for word in words], np.float32)
                pieces.append(own[codes])
            else:
                pieces.append(column.numbers.copy())

    def whole(self) -> EventColumns:
        """This uses it up."""
        joined = {}
        while self._pieces:
            at, pieces = self._pieces.popitem()
            words = {float(code): word for word, code in self._codes[at].items()}
            column = self._first.columns[at]
            joined[column] = Column(column.name, np.concatenate(pieces), value_labels=words)
        before, time = self._columns, joined[self._columns.clock.column]
        return replace(
            before,
            kind=joined[before.kind],
            clock=replace(before.clock, column=time, times=time.numbers),
            trials=[joined[it] for it in before.trials],
            subject=before.subject and joined[before.subject],
            label=before.label and joined[before.label],
        )
