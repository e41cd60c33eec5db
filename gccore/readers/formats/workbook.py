"""A sheet of an Excel or OpenDocument workbook."""

import datetime
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.lookup import find_name
from gccore.readers.formats import archives
from gccore.readers.options import ReadOptions
from gccore.readers.tables import layout
from gccore.readers.tables.body import Body
from gccore.readers.tables.cells import Spelling, decimal_mark
from gccore.readers.tables.table import Column, Table
from gccore.readers.tables.text import COMMENT, HEAD_LINES, Row

ROWS_AT_ONCE = 5000
FEWEST_NUMBERS, LEAST_SHARE = 20, 0.25  # of a sheet's first cells, for it to count as data


def read_workbook(path: Path, options: ReadOptions, limits: Limits) -> Table:
    with _opened(path) as book:
        name, notes = _choose(book, options.sheet)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        limits.check_size(sheet.height * sheet.width, 1)
        cells = sheet.to_python(skip_empty_area=False)
    # Only numbers typed as text can have a decimal comma. The true numbers are spelled to match.
    by_column = zip(*cells[:HEAD_LINES], strict=True)
    typed = ([cell for cell in column if isinstance(cell, str)] for column in by_column)
    mark = options.decimal or decimal_mark(typed)
    options = options.changed(decimal=mark)
    head = [*_rows(cells[:HEAD_LINES], 1, mark)]
    if layout.runs_across(head, options):
        return layout.table_across(head, _rows(cells, 1, mark), options, limits, notes)
    body = layout.start_body(head, options, limits)
    body.reserve(len(cells))
    for start in range(HEAD_LINES, len(cells), ROWS_AT_ONCE):
        some = cells[start : start + ROWS_AT_ONCE]
        if columns := _plain_columns(some, body):
            body.add(columns, np.arange(len(some)) + start + 1, [])
        else:
            body.add_rows(_rows(some, start + 1, mark))
    return layout.finish(body, options, notes)


def _rows(cells: list[list[Any]], first_line: int, mark: str) -> Iterator[Row]:
    for line, row in enumerate(([_spell(cell, mark) for cell in it] for it in cells), first_line):
        if not (row and COMMENT.match(row[0]) and not any(row[1:])):
            yield line, row if any(map(str.strip, row)) else []


def _plain_columns(rows: list[list[Any]], body: Body) -> list[Column] | None:
    """Numbers need not be spelled and read again. None unless some column has one in every row."""
    columns, whole = [], False
    for cells in zip(*rows, strict=True):
        if (kinds := {*map(type, cells)}) <= {float, int}:
            columns.append(Column("", np.array(cells, dtype=float)))
            whole = True
        elif kinds <= {float, int, str} and not any(it for it in cells if type(it) is str):
            columns.append(Column("", np.array([np.nan if it == "" else it for it in cells])))
        else:
            spelled = [_spell(cell, body.spelling.decimal) for cell in cells]
            columns.append(Column("", *body.spelling.parse(spelled)))
    return columns if whole and len(columns) == body.width else None


def rows_of_first_sheet(path: Path) -> list[list[str]]:
    with _opened(path) as book:
        return [[_spell(it, ".") for it in row] for row in book.get_sheet_by_index(0).to_python()]


@contextmanager
def _opened(path: Path) -> Iterator[CalamineWorkbook]:
    if zipfile.is_zipfile(path):
        archives.check(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        yield book


def _choose(book: CalamineWorkbook, wanted: str | None) -> tuple[str, tuple[str, ...]]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        if wanted not in names and wanted.isdecimal() and 0 < int(wanted) <= len(names):
            return names[int(wanted) - 1], ()
        return names[find_name(wanted, names, "sheet", "sheets")], ()
    if len(names) == 1:
        return names[0], ()
    shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    heads = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD_LINES)
        for name in shown
    }
    filled = [name for name in shown if heads[name]]
    tables = [name for name in shown if _holds_data(heads[name])] or filled
    if len(tables) != 1:
        raise InputError(
            f"Say which sheet to read with the read option sheet: {listed(tables or names, 30)}."
        )
    return tables[0], (f"Read the sheet {tables[0]!r}, the only one with a table of numbers.",)


def _holds_data(head: list[list[Any]]) -> bool:
    filled = [_spell(cell, ".") for row in head for cell in row[:100] if cell != ""]
    numbers = sum(Spelling(".").is_number(cell) or Spelling(",").is_number(cell) for cell in filled)
    return numbers >= max(FEWEST_NUMBERS, LEAST_SHARE * len(filled))


def _spell(cell: Any, mark: str) -> str:
    match cell:
        case bool():
            return str(int(cell))
        case float():
            return repr(cell).removesuffix(".0").replace(".", mark)
        case datetime.timedelta():
            return _spell(cell.total_seconds(), mark)
    return str(cell)
