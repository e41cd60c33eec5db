"""Results and simulations as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gccore.result import Edge, Result
from gccore.series import Array, Series


def edges(result: Result) -> Iterator[str]:
    """The called edges, strongest first; with windows or states, those of each in turn."""
    for number, (place, graph) in enumerate(result.graphs()):
        if not number:
            yield _line([*place, *Edge.__annotations__])
        for edge in graph["edges"]:
            yield _line([*place.values(), *edge.values()])


def scores(result: Result) -> Iterator[str]:
    yield _line(["target \\ source", *result.channels])
    for target, row in zip(result.channels, result.scores, strict=True):
        yield _line([target, *row.tolist()])


def write_simulation(series: Series, truth: Array, path: Path, truth_path: Path) -> None:
    """The series, and its truth as an edge list or, with states, an array."""
    names = series.channels
    if series.labels is not None:
        starts = np.array(series.trial_starts)
        trial = np.searchsorted(starts, np.arange(len(series.values)), "right")
        frame = pd.DataFrame(series.values, columns=names).assign(trial=trial, label=series.labels)
        frame.to_csv(path, index=False)
        np.save(truth_path, truth)
        return
    with path.open("w", newline="") as file:
        file.write(_line(names))
        csv.writer(file).writerows(row.tolist() for row in series.values)
    with truth_path.open("w", newline="") as file:
        file.write(_line(["source", "target"]))
        file.writelines(
            _line([names[source], names[target]]) for target, source in np.argwhere(truth)
        )


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith((*"=+-@\t\r",)) else cell
