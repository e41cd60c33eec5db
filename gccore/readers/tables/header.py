"""Which of a table's first rows hold its names and units, and where its data begin."""

import re
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.readers.tables.cells import Spelling
from gccore.readers.tables.text import Row, are_units

_DATE = re.compile(r"\s*\d+[-/:.]\w+[-/:.]\d")
MOST_WRAPPED_WORDS = 3  # in one cell of a name that runs over several rows; a title has more


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty if there are none
    first_line: int = 0  # of the data
    units: list[str] = field(default_factory=list)


def find_header(filled: list[Row], width: int, spelling: Spelling, header: bool | None) -> Header:
    """filled are the first rows that are not blank. `header` is the user's word, if given."""
    padded = [(line, cells + [""] * (width - len(cells))) for line, cells in filled]
    is_number = np.array([[spelling.is_number(c) for c in cells[:width]] for _, cells in padded])
    is_text = np.array([[spelling.is_text(c) for c in cells[:width]] for _, cells in padded])
    later = slice(len(filled) // 2, None)
    if not is_number[later].any():  # a list of events may have only dates and names
        is_number = np.array([[bool(_DATE.match(c)) for c in cells[:width]] for _, cells in padded])
        is_text &= ~is_number
    numeric = is_number[later].sum(axis=0) > is_text[later].sum(axis=0)
    if len(filled) == 1 and not numeric.any():
        raise InputError("The file has one line of text, and no rows of numbers below it.")
    if not numeric.any():
        raise InputError(
            f"The file has no table of numbers; it begins {' '.join(filled[0][1])[:40]!r}. "
            "Give a column per channel and a row per sample."
        )
    numbers, words = is_number[:, numeric].sum(axis=1), is_text[:, numeric].sum(axis=1)
    wordy = (words >= numbers) & (words > 0)
    # A line such as "Subject, 12" has a number too, but is narrower than the table.
    counts = np.array([sum(bool(c.strip()) for c in cells[:width]) for _, cells in padded])
    full = counts >= np.median(counts[later])
    first = int(np.argmax(~wordy & full & (numbers > 0)))
    above = [at for at in range(first) if words[at] and (is_text | is_number)[at].sum() > 1]
    # A title or a note is seldom as wide as the table.
    above = [at for at in above if abs(len(filled[at][1]) - width) <= 1] or above
    above = [at for at in above if 2 * len(filled[at][1]) > width]
    if header is False or not above:
        if first and not padded[first - 1][1][0].strip() and is_number[first - 1, 1:].all():
            # pandas numbers the columns, and leaves the index's name empty.
            first -= _looks_like_names(padded[first - 1][1], padded[first:], spelling)
        names_first = _looks_like_names(padded[first][1], padded[first + 1 :], spelling)
        if header or (header is None and names_first):
            above, first = [first], first + 1
        else:
            above = []
    if not above:
        while first and not wordy[first - 1] and not is_text[first - 1].any():
            first -= 1
        return Header([], filled[first][0])
    rows = [[cell.strip() for cell in filled[at][1]] for at in above]
    for place, at in enumerate(above):
        if names := _stacked_names(padded[: at + 1], numeric):
            units = rows[place + 1] if place + 1 < len(rows) else []
            return Header(names, filled[above[-1]][0] + 1, units)
    if len(rows[-1]) == width - 1 and is_number[later, -1].any():  # R omits the row names' header
        rows = [["", *row] for row in rows]
    names, units = _names_and_units(rows, np.flatnonzero(numeric))
    return Header(names, filled[above[-1]][0] + 1, units)


def _stacked_names(rows: list[Row], numeric: Array) -> list[str] | None:
    """Names that run down over several rows and end in the last, as "Wind" does over "Speed".

    The sign of them is that the column of dates, or else the first, is named in the last row
    alone. One row above that names only some columns holds the merged headings of groups.
    """
    line, last = rows[-1]
    stack = [[cell.strip() for cell in last]]
    named = [at for at, cell in enumerate(stack[0]) if cell]
    worded = [at for at in named if at < len(numeric) and not numeric[at]]
    others = [at for at in named if at != (worded or named)[0]]
    if len(others) < 2 or are_units([stack[0][at] for at in others]):
        return None
    for upper_line, upper in reversed(rows[:-1]):
        words = {at: cell.strip() for at, cell in enumerate(upper) if cell.strip()}
        if (
            upper_line != line - len(stack)
            or not all(at in others and stack[0][at] for at in words)
            or are_units([*words.values()])
            or (len(words) == 1 and len(" ".join(upper).split()) > MOST_WRAPPED_WORDS)
            or all(word.isdecimal() for word in words.values())
        ):
            break
        stack.insert(0, [words.get(at, "") for at in range(len(last))])
    if len(stack) < 2:
        return None
    nearest = [stack[-2][at] for at in others]
    if len({*nearest} - {""}) < 2 or (len(stack) == 2 and not all(nearest)):
        return None
    names = [" ".join(filter(None, words)) for words in zip(*stack, strict=True)]
    return names if len({names[at] for at in named}) == len(named) else None


def _names_and_units(rows: list[list[str]], numeric: Array) -> tuple[list[str], list[str]]:
    """Of rows of text, the names are the most varied: titles are short, and units repeat."""
    width = max(*map(len, rows), numeric.max() + 1)
    rows = [row + [""] * (width - len(row)) for row in rows]

    def variety(row: list[str]) -> int:
        return len({row[at] for at in numeric} - {""})

    best = max(
        range(len(rows)),
        key=lambda at: (
            variety(rows[at]),
            all(rows[at][column] for column in numeric),
            not any(rows[at][column].isdecimal() for column in numeric),  # a logger's serial number
        ),
    )
    names, units = rows[best], rows[best + 1] if best + 1 < len(rows) else []
    own = [names[at] for at in numeric if names[at]]
    if len({*own}) < len(own):  # names on several levels, of which the upper may be merged cells
        levels = [_spread(row) for row in rows if variety(row) > 1]
        names = [
            " ".join(level[at] for level in levels).strip() if at in numeric else names[at]
            for at in range(width)
        ]
    elif best and variety(rows[best - 1]) > 1:  # a name that stands a row higher than the rest
        names = [name or upper for name, upper in zip(names, rows[best - 1], strict=True)]
    return names, units


def _spread(row: list[str]) -> list[str]:
    """An empty cell continues the one before it."""
    return list(accumulate(row, lambda before, cell: cell or before, initial=""))[1:]


def _looks_like_names(cells: list[str], below: list[Row], spelling: Spelling) -> bool:
    """Whether a row that is mostly numbers is a header, such as "0,1,2" or "time,101,102"."""
    if not below or len(set(cells)) < len(cells):
        return False
    pairs = zip(cells, below[0][1], strict=False)
    if any(spelling.is_text(a) and spelling.is_number(b) for a, b in pairs):
        return True
    names = [cell.strip() for cell in cells if spelling.is_number(cell)]
    if len(names) < 2 or not all(name.isdecimal() for name in names):
        return False
    values = [cell.strip() for _, row in below[:20] for cell in row[1:] if spelling.is_number(cell)]
    counts_up = len(names) > 3 and int(names[0]) <= 1 and (np.diff([*map(int, names)]) == 1).all()
    largest = max((abs(spelling.number(value) or 0) for value in values), default=0)
    dwarfs_them = min(map(int, names)) > 5 * largest
    return bool(counts_up) or dwarfs_them or not any(it.lstrip("-").isdecimal() for it in values)
