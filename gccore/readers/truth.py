"""A truth as users have it: an edge list or a matrix, in a file or in memory."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from gccore.base.errors import InputError
from gccore.evaluation.truth import Truth
from gccore.readers.formats.arrays import as_numbers
from gccore.readers.inputs import existing
from gccore.readers.tables.cells import Spelling, decimal_mark
from gccore.readers.tables.text import Text

SOURCE_WORDS = {"source", "from", "cause", "regulator", "driver", "parent", "src"}
TARGET_WORDS = {"target", "to", "effect", "child", "dst"}


def as_truth(given: Any) -> Truth | None:
    if given is None or isinstance(given, Truth | Mapping):
        return given if given is None else Truth.parse(given)
    if isinstance(given, str | os.PathLike):
        return _read(existing(Path(given)))
    if isinstance(given, pd.DataFrame) and not all(isinstance(it, int) for it in given.columns):
        with tempfile.TemporaryDirectory() as folder:  # by its names, as its CSV would be read
            path = Path(folder) / "truth.csv"
            given.replace({True: 1, False: 0}).to_csv(path, index=given.index.dtype.kind != "i")
            return _read(path)
    if isinstance(given, list | tuple | set) and all(
        isinstance(name, str) for edge in given for name in np.ravel(np.array(edge, dtype=object))
    ):
        return Truth.parse({"edges": list(given)})
    return Truth.parse({"matrix": as_numbers(given, "truth").tolist()})


def _read(path: Path) -> Truth:
    if path.suffix.lower() in (".npy", ".npz"):
        try:
            with path.open("rb") as file:
                saved = np.load(file, allow_pickle=False)
                matrix = saved if isinstance(saved, np.ndarray) else saved["graphs"]
        except (ValueError, EOFError, KeyError, BadZipFile) as error:
            raise InputError(f"The truth is not a NumPy matrix: {error}") from None
        return Truth.parse({"matrix": as_numbers(matrix, "truth").tolist()})
    rows = [[cell.strip() for cell in cells] for _, cells in Text.open(path).rows()]
    rows = [row for row in rows if sum(map(bool, row)) > 1]  # a lone cell is a title
    if not rows:
        raise InputError("The truth file has no edges. Give lines of 'source target', or a matrix.")
    spelling = Spelling(decimal_mark(rows))
    words = [cell.lower() for cell in rows[0][:2]]
    if words[0] in SOURCE_WORDS and words[1] in TARGET_WORDS:
        return _edge_list(rows[1:], spelling)
    if words[0] in TARGET_WORDS and words[1] in SOURCE_WORDS:
        return _edge_list([[row[1], row[0], *row[2:]] for row in rows[1:]], spelling)
    if all(spelling.is_number(cell) for row in rows for cell in row):
        square = all(len(row) == len(rows) for row in rows)
        if square or len(rows[0]) > 3:
            return Truth.parse({"matrix": [[*map(spelling.number, row)] for row in rows]})
    elif len(rows) > 2 and all(spelling.is_number(cell) for row in rows[1:] for cell in row[1:]):
        return _named_matrix(rows, spelling)
    return _edge_list(rows, spelling)


def _named_matrix(rows: list[list[str]], spelling: Spelling) -> Truth:
    """Sources along the top; targets down the side, or in the same order."""
    size = len(rows) - 1
    sources = rows[0][-size:]
    if len(sources) < size or any(len(row) not in (size, size + 1) for row in rows):
        raise InputError("The truth matrix is not square.")
    edges = [
        (source, row[0] if len(row) > size else in_order)
        for row, in_order in zip(rows[1:], sources, strict=True)
        for source, cell in zip(sources, row[-size:], strict=True)
        if spelling.number(cell)
    ]
    return Truth(edges=edges)


def _edge_list(rows: list[list[str]], spelling: Spelling) -> Truth:
    """Lines of "source target", with a 0 after those that are not edges, as in DREAM."""
    marks = [row[2].lower() if len(row) > 2 else "" for row in rows]
    present = [mark != "false" and spelling.number(mark) != 0 for mark in marks]
    return Truth(edges=[(row[0], row[1]) for row, yes in zip(rows, present, strict=True) if yes])
