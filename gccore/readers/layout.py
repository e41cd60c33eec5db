"""Find the table among rows of cells: which way it runs, its header, and where its body begins."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np

from gccore.errors import InputError
from gccore.limits import Limits
from gccore.readers import across
from gccore.readers.body import Body
from gccore.readers.cells import MISSING, Spelling, decimal_mark
from gccore.readers.options import ReadOptions
from gccore.readers.table import Table
from gccore.readers.text import HEAD_LINES, Row

DOWN, ACROSS = ["time", "channels"], ["channels", "time"]
SPARE_COLUMNS = 10  # time, trial and the like, which are not channels
JUDGED_CELLS, FEWEST_JUDGED = 20_000, 40  # of a wide table, fewer rows are looked at


def table_of(
    rows: Iterable[Row], options: ReadOptions, limits: Limits, notes: tuple[str, ...] = ()
) -> Table:
    head = list(islice(rest := iter(rows), HEAD_LINES))
    if runs_across(head, options):
        return table_across(head, rest, options, limits, notes)
    body = start_body(head, options, limits)
    body.add_rows(rest)
    return finish(body, options, notes)


def runs_across(head: list[Row], options: ReadOptions) -> bool:
    """Whether each row is a series. It is if the user says so, or if the columns are times."""
    if options.axes not in (None, DOWN, ACROSS):
        raise InputError("A table's axes are time,channels or channels,time.")
    if options.axes or options.time:
        return options.axes == ACROSS
    filled, spelling = _judged(head), spelling_of(head, options)
    return across.has_named_rows(filled, spelling) and across.time_row(filled, spelling) is not None


def table_across(
    head: list[Row],
    rest: Iterable[Row],
    options: ReadOptions,
    limits: Limits,
    notes: tuple[str, ...] = (),
) -> Table:
    spelling = spelling_of(head, options)
    (_, header), *rows = across.turned(head, rest, spelling, limits)
    body = Body(header if any(header) else [], len(header), spelling, limits)
    body.add_rows(rows)
    return body.table(
        (*notes, "Each row was read as a channel.") if options.axes is None else notes
    )


def start_body(head: list[Row], options: ReadOptions, limits: Limits) -> Body:
    """With the rows of the head in it."""
    filled, spelling = _judged(head), spelling_of(head, options)
    width = _width(filled)
    limits.check_size(0, width if width > limits.channels + SPARE_COLUMNS else 0)
    header, first_line = _find_header(filled, width, spelling, options.header)
    body = Body(header, max(width, len(header)), spelling, limits)
    body.add_rows(row for row in head if row[0] >= first_line)
    return body


def finish(body: Body, options: ReadOptions, notes: tuple[str, ...] = ()) -> Table:
    table = body.table(notes)
    if options.axes is None and body.width > len(table.lines):
        first = table.columns[0]
        if not any(column.name for column in table.columns):
            raise _which_way(len(table.lines), body.width, "no header")
        if first.is_text and not options.time and across.are_names(first.text()):
            raise _which_way(len(table.lines), body.width, "a name on each row")
    return table


def spelling_of(head: list[Row], options: ReadOptions) -> Spelling:
    return Spelling(
        options.decimal
        or decimal_mark(
            cell for _, cells in _judged(head) for cell in cells[: JUDGED_CELLS // FEWEST_JUDGED]
        ),
        MISSING | {word.strip().lower() for word in options.missing},
    )


def _judged(head: list[Row]) -> list[Row]:
    if not (filled := [row for row in head[:HEAD_LINES] if row[1]]):
        raise InputError("The file is empty: it has no rows of data.")
    return filled[: max(FEWEST_JUDGED, JUDGED_CELLS // _width(filled))]


def _width(filled: list[Row]) -> int:
    return Counter(len(cells) for _, cells in reversed(filled)).most_common(1)[0][0]


def _which_way(rows: int, width: int, sign: str) -> InputError:
    return InputError(
        f"The table has {rows} rows, {width} columns and {sign}. If each row is a channel, use "
        "the read option axes=channels,time; if not, axes=time,channels."
    )


def _find_header(
    filled: list[Row], width: int, spelling: Spelling, header: bool | None
) -> tuple[list[str], int]:
    """The names, if there are any, and the line on which the data begin."""
    padded = [(line, cells + [""] * (width - len(cells))) for line, cells in filled]
    is_number = np.array([[spelling.is_number(c) for c in cells[:width]] for _, cells in padded])
    is_text = np.array([[spelling.is_text(c) for c in cells[:width]] for _, cells in padded])
    later = slice(len(filled) // 2, None)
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
    full = (is_number | is_text).sum(axis=1) >= np.median((is_number | is_text)[later].sum(axis=1))
    first = int(np.argmax(~wordy & full & (numbers > 0)))
    above = [at for at in range(first) if words[at] and (is_text | is_number)[at].sum() > 1]
    if header is False or not above:
        names_first = _looks_like_names(padded[first][1], padded[first + 1 :], spelling)
        if header or (header is None and names_first):
            above, first = [first], first + 1
        else:
            above = []
    if not above:
        while first and not wordy[first - 1] and not is_text[first - 1].any():
            first -= 1
        return [], filled[first][0]
    # Of several rows of text, the names are the most varied: titles are short, and units repeat.
    at = max(above, key=lambda at: len({cell for cell in filled[at][1] if cell.strip()}))
    names = [" ".join(name.split("\n")).strip() for name in filled[at][1]]
    if len(names) == width - 1 and is_number[later, -1].any():  # R omits the row names' header
        names.insert(0, "")
    return names, filled[above[-1]][0] + 1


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
    return (
        bool(counts_up)
        or min(map(int, names)) > 5 * largest
        or not any(value.lstrip("-").isdecimal() for value in values)
    )
