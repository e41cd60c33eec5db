"""A result as CSV, line by line."""

import csv
import io
from collections.abc import Iterable, Iterator

from gccore.result import Edge, Result


def edges(result: Result) -> Iterator[str]:
    """The called edges, strongest first. A model with no test lists every pair."""
    yield _line(Edge.__annotations__)
    for edge in result.ranked() if result.edges is None else result.edges:
        yield _line(edge.values())


def scores(result: Result) -> Iterator[str]:
    yield _line(["target \\ source", *result.channels])
    for target, row in zip(result.channels, result.scores, strict=True):
        yield _line([target, *row.tolist()])


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith((*"=+-@\t\r",)) else cell
