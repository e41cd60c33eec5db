"""The files that a result is given as."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gccore.export import tables
from gccore.result import Result


@dataclass(frozen=True)
class Export:
    media_type: str
    write: Callable[[Result], Iterator[str]]


RESULT_FILE = "result.json"
EXPORTS = {
    RESULT_FILE: Export("application/json", Result.json_pieces),
    "edges.csv": Export("text/csv; charset=utf-8", tables.edges),
    "scores.csv": Export("text/csv; charset=utf-8", tables.scores),
}
