"""A table of participants, such as BIDS's participants.tsv: a row for each subject or file."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.errors import InputError, listed
from gccore.data.design import laid_over
from gccore.data.labels import folded
from gccore.data.series import Traits
from gccore.readers.damage import damage_refused
from gccore.readers.formats.catalog import WORKBOOKS
from gccore.readers.tables.cells import MISSING
from gccore.readers.tables.roles import SUBJECT_NAME
from gccore.readers.tables.table import Column
from gccore.readers.tables.text import Text

MOST_BYTES, MOST_CHARACTERS = 1 << 23, 255  # of the file, and of a cell
UNNAMED = "(first column)"
_FILE_NAME = re.compile(r"(file|recording) ?(name|path)?|path")
_PREFIX = re.compile(r"^(sub(j|ject)?|participant|s|pp?)[-_ ]?(?=\d)|^sub-")
# "none" or "-" may well be a group, as of those who had no drug.
_NOT_KNOWN = MISSING - {"none", "-"}

Rows = list[dict[str, str]]  # by column; a cell that is missing is not there


def tables_in(given: Any) -> list[Any]:
    """One table, or a list of them. Text that starts with a brace is a table in JSON."""
    several = isinstance(given, list | tuple) and all(map(_is_a_table, given))
    tables = given if several else [] if given is None else [given]
    try:
        return [
            json.loads(it) if isinstance(it, str) and it.startswith("{") else it for it in tables
        ]
    except ValueError as error:
        raise InputError(f"The table of participants is not valid JSON: {error}.") from None


def _is_a_table(given: Any) -> bool:
    """And not a row of one."""
    return isinstance(given, str | os.PathLike | pd.DataFrame) or is_by_subject(given)


def is_by_subject(given: Any) -> bool:
    return isinstance(given, Mapping) and all(isinstance(it, Mapping) for it in given.values())


def read_participants(given: Any) -> Rows:
    """From a path, a frame, columns by their names, or each subject's own traits by its name."""
    if given is None or (is_by_subject(given) and not given):
        return []
    if isinstance(given, str | os.PathLike):
        return _records(_cells(Path(given)))
    if is_by_subject(given):
        rows = [*map(dict, given.values())]
        given = pd.DataFrame(rows, pd.Index([*given], name="subject"), dtype=object)
    try:
        frame = pd.DataFrame(given)
    except (ValueError, TypeError):
        raise InputError("participants must be a file, a frame, or a dict of columns.") from None
    if frame.index.name or not isinstance(frame.index, pd.RangeIndex):
        frame = frame.rename_axis([it or UNNAMED for it in frame.index.names])
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.astype(object).where(frame.notna(), "").to_numpy().tolist()
    return _records([[*map(as_name, row)] for row in [[*frame.columns], *cells]])


def as_name(value: Any) -> str:
    """A subject's number is a name, so 3.0 is "3"."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()


def column_like(rows: Rows, pattern: re.Pattern[str]) -> str | None:
    names = dict.fromkeys(name for row in rows for name in row)
    return next((name for name in names if pattern.fullmatch(Column.key_of(name))), None)


def file_column(rows: Rows) -> str | None:
    return column_like(rows, _FILE_NAME)


def subject_column(rows: Rows) -> str:
    """The one that is named so, or one with a different word in each row, or else the first.

    So a count of the rows is the last choice: it would match any subjects that have numbers.
    """
    columns, files = [*dict.fromkeys(name for row in rows for name in row)], file_column(rows)
    names = [name for name in columns if name != files] or columns
    cells = {name: [row.get(name, "") for row in rows] for name in names}
    worded = [
        name
        for name, ours in cells.items()
        if all(re.search(r"[^\W\d]", it) for it in ours) and len({*ours}) > 0.8 * len(ours)
    ]
    coded = [name for name in worded if all(re.search(r"\d", it) for it in cells[name])]
    firsts = cells[names[0]]
    first_is_a_count = all(map(str.isdecimal, firsts)) and {*np.diff([*map(int, firsts)])} == {1}
    return column_like(rows, SUBJECT_NAME) or [*coded * first_is_a_count, *names][0]


def traits_of(rows: Rows) -> Traits:
    """With several rows for most subjects, a column that changes within them is no trait."""
    if not rows:
        return {}
    key, traits, varying = subject_column(rows), dict[str, dict[str, str]](), dict[str, str]()
    for row in (row for row in rows if key in row):
        ours = traits.setdefault(row[key], {})
        varying |= {name: row[key] for name, it in row.items() if ours.setdefault(name, it) != it}
    counts = {name for name in varying if len({row.get(name) for row in rows}) == len(rows)}
    if len(rows) < 1.5 * len(traits) and (odd := [it for it in varying if it not in counts]):
        raise InputError(
            f"The table of participants has two values of {odd[0]!r} for {varying[odd[0]]!r}. "
            "Keep one row for each subject."
        )
    idle = {key, file_column(rows), UNNAMED, *varying}
    return {
        subject: {name: value for name, value in ours.items() if name not in idle}
        for subject, ours in traits.items()
    }


def traits_in(table: Any) -> Traits:
    return traits_of(read_participants(table))


def corrected(traits: Traits, table: Any) -> Traits:
    """With a further table's traits in place of those of the same name. An empty one is removed."""
    later: Traits
    if is_by_subject(table):  # read as a table, it would lose its empty cells
        later = {
            as_name(subject): {as_name(name): _cell(value) for name, value in ours.items()}
            for subject, ours in table.items()
        }
    else:
        later = traits_in(table)
    rows = laid_over(rows_of(traits, [*later]), later)
    # An empty cell stays, to erase what the subject's own files say too.
    erased = {
        subject: {k: "" for k, it in ours.items() if not it} for subject, ours in later.items()
    }
    return {**traits, **{subject: {**erased[subject], **ours} for subject, ours in rows.items()}}


def _cell(value: Any) -> str:
    cell = as_name(value)[:MOST_CHARACTERS]
    return cell if value is not None and _is_known(cell) else ""


def rows_of(traits: Traits, subjects: Iterable[str]) -> Traits:
    """The traits of those subjects that the table has, by the subjects' own names.

    `sub-01`, `S01` and `1` are one subject, unless the table has more than one of them. So is
    `patients/sub-01`, unless another group has that number too.
    """
    loosely: dict[str, list[str]] = {}
    for name in traits:
        loosely.setdefault(subject_key(name), []).append(name)
    numbers = {name: subject_key(name.rpartition("/")[2]) for name in subjects}
    counts, found = Counter(numbers.values()), {}
    for name, number in numbers.items():
        alike = loosely.get(subject_key(name)) or loosely.get(number, []) * (counts[number] == 1)
        if name in traits or len(alike) == 1:
            found[name] = traits[name if name in traits else alike[0]]
    return found


def groups_of(traits: Traits, subjects: Sequence[str]) -> dict[str, str]:
    """Of those subjects that have a trait named group, in any letter case."""
    return {
        subject: value
        for subject, ours in rows_of(traits, subjects).items()
        for name, value in ours.items()
        if name.lower() == "group"
    }


def matched(traits: Traits, subjects: Sequence[str]) -> tuple[Traits, list[str]]:
    """As `rows_of`, with the subjects that the table lacks. It must not lack them all."""
    if not traits:
        return {}, []
    if not (known := rows_of(traits, subjects)):
        raise InputError(
            f"The table of participants names {listed(traits, 4)}, but the subjects are "
            f"{listed(dict.fromkeys(subjects), 4)}. Give it a column named subject, with those "
            "names."
        )
    return known, [name for name in subjects if name not in known]


def subject_key(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", _PREFIX.sub("", folded(name)))


def _cells(path: Path) -> list[list[str]]:
    if not path.is_file():
        raise InputError(f"There is no table of participants at {str(path)!r}.")
    if not 0 < path.stat().st_size <= MOST_BYTES:
        raise InputError(f"The table of participants is empty, or over {MOST_BYTES:,} bytes.")
    with damage_refused(path.suffix):
        if path.suffix.lower() in WORKBOOKS:
            from gccore.readers.formats.workbook import rows_of_first_sheet

            return rows_of_first_sheet(path)
        return [cells for _, cells in Text.open(path).rows()]


def _records(table: Iterable[list[str]]) -> Rows:
    """The header is the first row that is as full as any, so a title is passed over."""
    rows = [[cell.strip()[:MOST_CHARACTERS] for cell in row] for row in table if any(row)]
    sizes = [sum(map(bool, row)) for row in rows]
    widest = max(sizes, default=0)
    full = max(widest - 1, min(widest, 2))  # a table may hold the subjects' names alone
    first = next((at for at, size in enumerate(sizes) if size >= full), None)
    if first is None or first + 1 == len(rows):
        raise InputError("The table of participants needs a header, and a row for each subject.")
    header = [name or UNNAMED * (not at) for at, name in enumerate(rows[first])]
    records = (
        {name: it for name, it in zip(header, row, strict=False) if name and _is_known(it)}
        for row in rows[first + 1 :]
    )
    return [*filter(None, records)]


def _is_known(cell: str) -> bool:
    return cell.lower() not in _NOT_KNOWN
