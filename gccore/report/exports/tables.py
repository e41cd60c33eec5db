"""Results and simulations as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.report.exports import effects
from gccore.results.measures import edge_columns
from gccore.results.result import Result


def edges(result: Result) -> Iterator[str]:
    """The called edges, strongest first; with windows or states, those of each in turn."""
    for number, (place, graph) in enumerate(result.graphs()):
        if not number:
            yield line([*place, "source", "target", *_column_types()])
        for edge in graph.edges:
            yield line([*place.values(), *edge.values()])


def to_pandas(result: Result) -> pd.DataFrame:
    graphs, types = list(result.graphs()), _column_types()
    rows = [place | edge for place, graph in graphs for edge in graph.edges]
    return pd.DataFrame(rows, columns=[*graphs[0][0], "source", "target", *types]).astype(types)


def _column_types() -> dict[str, str]:
    """Each measure's key in an edge, and a type of pandas' that allows for a missing value."""
    types = {float: "float", int: "Int64", bool: "boolean"}
    return {
        column.key: "string" if measure.labels else types[measure.kind]
        for _, measure, column in edge_columns()
    }


def as_csv(table: effects.Table, result: Result) -> Iterator[str]:
    return map(line, table(result))


def scores(result: Result) -> Iterator[str]:
    yield line(["target \\ source", *result.channels])
    for target, row in zip(result.channels, result.scores, strict=True):
        yield line([target, *row.tolist()])


def write_simulation(series: Series, truth: Array, path: Path, truth_path: Path) -> None:
    """The series, and its truth as an edge list or, with states, an array."""
    _write_series(series, path)
    _write_truth(series.channels, truth, truth_path)


def write_example_study(
    recordings: Iterable[tuple[str, dict[str, str], Series]],
    truth: Array,
    folder: Path,
    truth_path: Path,
) -> None:
    """Each recording under its name, with a table of participants made of their rows."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for name, row, series in recordings:
        _write_series(series, folder / f"{name}.csv")
        rows.append(row)
    pd.DataFrame(rows).drop_duplicates().to_csv(folder / "participants.tsv", sep="\t", index=False)
    _write_truth(series.channels, truth, truth_path)


def _write_series(series: Series, path: Path) -> None:
    frame = pd.DataFrame(series.values, columns=series.channels)
    if series.times is not None and series.dated:
        frame.insert(0, "date", pd.to_datetime(series.times, unit="s"))
    elif series.times is not None:
        frame.insert(0, "time", series.times)
    if len(series.trial_starts) > 1 or series.labels is not None:
        frame["trial"] = series.trial_of(np.arange(len(frame))) + 1
    if series.labels is not None:
        frame["label"] = series.labels
    if series.events:
        frame["event"] = pd.Series(dict(series.events))
    frame.to_csv(path, index=False)


def _write_truth(names: Sequence[str], truth: Array, truth_path: Path) -> None:
    if truth.ndim == 3:
        np.save(truth_path, truth)
        return
    rows = [[names[source], names[target]] for target, source in np.argwhere(truth)]
    truth_path.write_text("".join(map(line, [["source", "target"], *rows])), newline="")


def line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_inert, cells))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith((*"=+-@\t\r",)) else cell
