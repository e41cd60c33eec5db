"""Find the table in a CSV or TSV file: its header, its body and its blank lines."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from gccore.errors import InputError
from gccore.limits import Limits
from gccore.readers.cells import MISSING, Spelling, decimal_mark
from gccore.readers.options import ReadOptions
from gccore.readers.table import Column, Table
from gccore.readers.text import Row, text_rows
from gccore.series import Array

HEAD_ROWS = 200
CHUNK_CELLS = 500_000
SPARE_COLUMNS = 10  # time, trial and the like, which are not channels


def read_table(path: Path, options: ReadOptions, limits: Limits) -> Table:
    rows = text_rows(path, options.encoding)
    transposed = options.axes == ["channels", "time"]
    if options.axes not in (None, ["time", "channels"], ["channels", "time"]):
        raise InputError("A table's axes are time,channels or channels,time.")
    if transposed:
        rows = _transposed(rows, limits)
    head = list(islice(rows, HEAD_ROWS))
    filled = [row for row in head if row[1]]
    if not filled:
        raise InputError("The file is empty: it has no rows of data.")
    width = Counter(len(cells) for _, cells in reversed(filled)).most_common(1)[0][0]
    limits.check_size(0, width if width > limits.channels + SPARE_COLUMNS else 0)
    spelling = Spelling(
        options.decimal or decimal_mark(cell for _, cells in filled for cell in cells),
        MISSING | {word.strip().lower() for word in options.missing},
    )
    header, first_line = _find_header(filled, width, spelling, options.header)
    body = (row for row in chain(head, rows) if row[0] >= first_line)
    table = _read_body(body, header, max(width, len(header)), spelling, limits)
    if not header and options.axes is None and width > len(table.lines):
        raise InputError(
            f"The table has {len(table.lines)} rows, {width} columns and no header. If each row "
            "is a channel, use the read option axes=channels,time; if not, axes=time,channels."
        )
    return table


def _transposed(rows: Iterator[Row], limits: Limits) -> Iterator[Row]:
    lines = []
    for _, cells in rows:
        if len(cells) > 1:
            lines.append(cells)
            limits.check_size(len(cells), len(lines) - 1)
    if len({len(cells) for cells in lines}) > 1:
        raise InputError("With axes=channels,time every row must have the same number of values.")
    return enumerate(map(list, zip(*lines, strict=True)), start=1)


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


def _read_body(
    body: Iterator[Row], header: list[str], width: int, spelling: Spelling, limits: Limits
) -> Table:
    pieces: list[list[Array]] = [[] for _ in range(width)]
    words: list[dict[int, str]] = [{} for _ in range(width)]
    lines: list[Array] = []
    after_blank: list[int] = []
    count = 0
    while chunk := list(islice(body, CHUNK_CELLS // width + 1)):
        rows: list[Row] = []
        for line, cells in chunk:
            if not cells or (header and cells[0].strip() == header[0] and cells[1:] == header[1:]):
                after_blank.append(count + len(rows))
            elif any(spelling.is_number(cell) for cell in cells[width:]):
                raise InputError(
                    f"Line {line} has {len(cells)} values, and the table has {width} columns."
                )
            else:
                rows.append((line, cells[:width] + [""] * (width - len(cells))))
        for at, column in enumerate(zip(*(cells for _, cells in rows), strict=True)):
            pieces[at].append(_numbers(column, spelling, words[at], count))
        lines.append(np.array([line for line, _ in rows], dtype=int))
        count += len(rows)
        limits.check_size(count, min(width, limits.channels))
    if not count:
        raise InputError("The file has a header but no rows of data.")
    names = header + [""] * (width - len(header))
    columns = [Column(name, np.concatenate(pieces.pop(0)), words.pop(0)) for name in names]
    return Table(columns, np.concatenate(lines), after_blank)


def _numbers(
    cells: tuple[str, ...], spelling: Spelling, words: dict[int, str], offset: int
) -> Array:
    """A column's values, with NaN for text, which goes into `words` by its row."""
    if spelling.decimal == "." and "_" not in "".join(cells):  # Python reads 1_2 as 12
        try:
            return np.array(cells, dtype=float)
        except ValueError:
            pass
    values = [spelling.number(cell) for cell in cells]
    words.update((offset + at, cells[at].strip()) for at, v in enumerate(values) if v is None)
    return np.array(values, dtype=float)
