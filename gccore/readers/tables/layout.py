"""Find the table among rows of cells: which way it runs, and how its numbers are spelled."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.readers.options import ReadOptions
from gccore.readers.tables import across
from gccore.readers.tables.body import Body
from gccore.readers.tables.cells import MAY_BE_NAMES, MISSING, Spelling, decimal_mark
from gccore.readers.tables.header import find_header
from gccore.readers.tables.roles import is_named_as_labels
from gccore.readers.tables.table import Table
from gccore.readers.tables.text import HEAD_LINES, Row

DOWN, ACROSS = ["time", "channels"], ["channels", "time"]
SPARE_COLUMNS = 10  # time, trial and the like, which are not channels
JUDGED_CELLS, FEWEST_JUDGED = 20_000, 40  # of a wide table, fewer rows are looked at


def runs_across(head: list[Row], options: ReadOptions) -> bool:
    """Whether each row is a series. It is if the user says so, or if the columns are times."""
    if options.axes not in (None, DOWN, ACROSS):
        raise InputError("A table's axes are time,channels or channels,time.")
    if options.axes or options.time:
        return options.axes == ACROSS
    return across.has_times_on_top(_judged(head), spelling_of(head, options))


def table_across(
    head: list[Row],
    rows: Iterable[tuple[int, Any]],
    options: ReadOptions,
    limits: Limits,
    notes: tuple[str, ...] = (),
) -> Table:
    table = across.turned(head, rows, spelling_of(head, options), limits)
    guessed = ["Each row was read as a channel."] * (options.axes is None)
    return table.noting(*notes, *guessed)


def start_body(head: list[Row], options: ReadOptions, limits: Limits) -> Body:
    """With the rows of the head in it."""
    filled, spelling = _judged(head), spelling_of(head, options)
    width = _width(filled)
    limits.check_size(0, width if width > limits.channels + SPARE_COLUMNS else 0)
    header = find_header(filled, width, spelling, options.header)
    labels = {at for at, name in enumerate(header.names) if is_named_as_labels(name, options)}
    body = Body(header, max(width, len(header.names)), spelling, limits, labels)
    body.add_rows(row for row in head if row[0] >= header.first_line)
    return body


def finish(body: Body, options: ReadOptions, notes: tuple[str, ...] = ()) -> Table:
    table = body.table(notes)
    if options.axes or options.time:
        return table
    if body.width > len(table.lines) and not any(column.name for column in table.columns):
        raise which_way(len(table.lines), body.width, "no header")
    return table


def spelling_of(head: list[Row], options: ReadOptions) -> Spelling:
    rows = [cells[: JUDGED_CELLS // FEWEST_JUDGED] for _, cells in _judged(head)]
    given = {word.strip().lower() for word in options.missing}
    mark = options.decimal or decimal_mark(zip_longest(*rows, fillvalue=""))
    return Spelling(mark, MISSING | given, MAY_BE_NAMES - given)


def _judged(head: list[Row]) -> list[Row]:
    if not (filled := [row for row in head[:HEAD_LINES] if row[1]]):
        raise InputError("The file is empty: it has no rows of data.")
    return filled[: max(FEWEST_JUDGED, JUDGED_CELLS // _width(filled))]


def _width(filled: list[Row]) -> int:
    return Counter(len(cells) for _, cells in reversed(filled)).most_common(1)[0][0]


def which_way(rows: int, width: int, sign: str) -> InputError:
    return InputError(
        f"The table has {rows} rows, {width} columns and {sign}. If each row is a channel, use "
        "the read option axes=channels,time; if not, axes=time,channels."
    )
