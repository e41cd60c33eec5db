"""CSV, TSV and their kin. pyarrow parses the stretches that hold nothing but regular rows."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.options import ReadOptions
from gccore.readers.tables import layout
from gccore.readers.tables.body import Body
from gccore.readers.tables.events import counted_events
from gccore.readers.tables.long_lists import LongList
from gccore.readers.tables.table import Column, Table
from gccore.readers.tables.text import COMMENT, LONG_LINE, Text

LONG_LIST_BYTES = 1 << 25
SPACE = ord(" ")
PIECES, SMALLEST_BYTES = 16, 1 << 16  # how a block with an odd line is cut, to find that line


def read_delimited(path: Path, options: ReadOptions, limits: Limits) -> Table | Series:
    text = Text.open(path, options.encoding)
    head, line = text.glance(), len(text.head) + 1
    if layout.runs_across(head, options):
        table = layout.table_across(head, text.long_rows(), options, limits)
    else:
        head = [*text.split(text.head)] if max(map(len, text.head)) >= LONG_LINE else head
        body = layout.start_body(head, options, limits)
        line_bytes = 1 + np.mean([len(row) for row in text.head[len(text.head) // 2 :]])
        body.reserve(int(min(1.3 * path.stat().st_size / line_bytes, limits.values / body.width)))
        for count, block in enumerate(text.rest):
            line += _add(body, text, block, line)
            is_long = not count and path.stat().st_size > LONG_LIST_BYTES
            if is_long and (events := LongList.starting_with(body.table(), options)):
                return _events(events, body, text, line, options, limits)
        pa.default_memory_pool().release_unused()
        table = layout.finish(body, options)
    return replace(table, stated_rate=text.stated_rate(), notes=(*text.notes(), *table.notes))


def _events(
    events: LongList, body: Body, text: Text, line: int, options: ReadOptions, limits: Limits
) -> Series:
    body.emptied()
    for block in text.rest:
        line += _add(body, text, block, line)
        limits.check_size(line, 2)
        if table := body.emptied():
            events.add(table)
    pa.default_memory_pool().release_unused()
    return counted_events(events.whole(), options, limits).noting(*text.notes())


def _add(body: Body, text: Text, block: bytes, line: int) -> int:
    """Returns the number of lines in the block."""
    if not block[: 1 << 16].strip():  # before each blank line takes a whole row's memory
        body.allow_blanks(block.count(b"\n") - block.count(text.separator.encode()))
    with suppress(pa.ArrowInvalid):
        tidy = _unpadded(block) if text.separator == " " else block
        return _add_regular(body, text.separator, tidy, line)
    if len(block) <= SMALLEST_BYTES or b"\n" not in block[:-1]:
        body.add_rows(text.split(lines := text.lines(block), line))
        return len(lines)
    count = start = 0
    while start < len(block):
        stop = (
            block.find(b"\n", start + len(block) // PIECES, -1) + 1
            or block.rfind(b"\n", start, -1) + 1
            or len(block)
        )
        count += _add(body, text, block[start:stop], line + count)
        start = stop
    return count


def _unpadded(block: bytes) -> bytes:
    """With one space between cells and none around them, unless a cell is quoted."""
    if b'"' in block:
        return block
    if b"\t" in block or b"\r" in block:
        block = block.replace(b"\t", b" ").replace(b"\r\n", b"\n")
    # A space stays only if a cell follows it, and then only if a cell came before it.
    marks = np.frombuffer(block, np.uint8)
    marks = marks[(marks != SPACE) | np.r_[marks[1:] > SPACE, False]]
    return bytes(marks[(marks != SPACE) | np.r_[False, marks[:-1] > SPACE]].tobytes())


def _add_regular(body: Body, separator: str, block: bytes, line: int) -> int:
    """Raises ArrowInvalid, having added nothing, unless it reads the block as `add_rows` would."""
    names, missing = [*map(str, range(body.width))], body.spelling.missing
    types = [pa.string() if is_text else pa.float64() for is_text in body.text_columns]
    # After a bad cell, pyarrow's threads let go of their input late. If that were Python's own
    # bytes, they would need the interpreter for it, and abort a program that is already ending.
    (copy := pa.BufferOutputStream()).write(block)
    found = csv.read_csv(
        pa.BufferReader(copy.getvalue()),
        csv.ReadOptions(column_names=names),
        csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=[*missing, *map(str.upper, missing), *map(str.title, missing)],
            decimal_point=body.spelling.decimal,
        ),
    )
    columns = [
        Column("", *body.spelling.column(cells.to_pandas()))
        if cells.type == pa.string()
        else Column("", cells.to_numpy())
        for cells in found.columns
    ]
    marked = columns[0].words[columns[0].words.str.startswith(("#", "%", "//"))]
    if any(map(COMMENT.match, marked)) or (b'"' in block and len(block.splitlines()) != len(found)):
        raise pa.ArrowInvalid
    empty = np.arange(len(found))
    for column in columns:
        if len(empty):
            empty = np.setdiff1d(empty[np.isnan(column.numbers[empty])], column.words.index, True)
    kept, blank = np.arange(len(found)), []
    if len(empty):
        body.allow_blanks(len(empty) - len(found) // 2)
        lines, padding = block.splitlines(), b' \t"' + separator.encode()
        blank = [row for row in empty.tolist() if not lines[row].strip(padding)]
        kept = np.delete(kept, blank)
        columns = [column.at_rows(kept) for column in columns]
    body.add(columns, line + kept, [row - at for at, row in enumerate(blank)])
    return len(found)
