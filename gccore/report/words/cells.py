"""A table in words, and how its numbers are spelt. Every surface only places these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Row = Mapping[str, Any]


class Field(NamedTuple):
    """A column: the key of a row that it is sorted by, and how a row's cell is spelt."""

    key: str
    heading: str
    spell: Callable[[Row], str]


@dataclass(frozen=True)
class Summary:
    title: str
    header: list[str]
    rows: list[list[str]]
    count: int = 0  # of its rows before it was cut short
    file: str = "result.json"  # that has them all
    about: str = ""  # what a row claims
    kind: str = ""  # of finding, if it is a table of findings
    keys: list[str] = field(default_factory=list)  # of its columns, if it can be sorted by them
    sort: str = ""  # the key that its rows are in the order of, after a - if they fall

    @classmethod
    def of(cls, title: str, fields: Sequence[Field], rows: Sequence[Row], **rest: Any) -> "Summary":
        """With no column that would be empty."""
        cells = {it: [it.spell(row) for row in rows] for it in fields}
        kept = [it for it in fields if any(cells[it])]
        lines = [[*line] for line in zip(*(cells[it] for it in kept), strict=True)]
        return cls(title, [it.heading for it in kept], lines, keys=[it.key for it in kept], **rest)

    @property
    def rest(self) -> str:
        """Where the rows are that it leaves out. It is empty if there are none."""
        shown = f"{len(self.rows):,} of {self.count:,} rows are shown; {self.file} has them all."
        return shown * (self.count > len(self.rows))


def text(key: str, heading: str, spell: Callable[[Any], str] = str) -> Field:
    """The column of one value, which is empty in a row that lacks it."""
    return Field(key, heading, lambda row: "" if row.get(key) is None else spell(row[key]))


def number(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{value:.{digits}g}"


def with_interval(row: Row, key: str, ends: str | None = None) -> str:
    """ends is what leads "low" and "high" in their keys, unless that is the value's own key."""
    ends = f"{key}_" if ends is None else ends
    low, high = (number(row.get(f"{ends}{end}")) for end in ("low", "high"))
    return number(row.get(key)) + f" ({low} to {high})" * bool(low)


def shared_out(groups: Sequence[Sequence[Row]], most: int) -> list[Row]:
    """The first rows of each group in turn, so that a long one crowds out no other."""
    ranks = sorted((rank, at) for at, rows in enumerate(groups) for rank in range(len(rows)))
    return [groups[at][rank] for at, rank in sorted((at, rank) for rank, at in ranks[:most])]


Q = text("q_value", "q", "{:.2g}".format)
BAND = text("band", "Band")
