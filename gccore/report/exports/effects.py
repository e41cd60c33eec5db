"""Tidy tables of every pair: its measures, its spectrum, its bands and its coefficients.

Each is a header and then rows. With windows or states, a row starts with where it belongs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.results.graph import Graph
from gccore.results.measures import edge_columns
from gccore.results.result import Result
from gccore.results.spectra import BAND_MEASURES, SPECTRUM_ARRAYS

Row = list[Any]
Table = Callable[[Result], Iterator[Row]]


def _table(header: Sequence[str], rows: Callable[[Graph], Iterable[Row]]) -> Table:
    def table(result: Result) -> Iterator[Row]:
        for number, (place, graph) in enumerate(result.graphs()):
            if not number:
                yield [*place, *header]
            yield from ([*place.values(), *row] for row in (rows(graph) if graph.fitted else ()))

    return table


def _cells(graph: Graph, arrays: Sequence[Array], along: Sequence[Any] = ()) -> Iterator[Row]:
    """The source, the target, the place on any third axis, and a value from each array.

    A row with no value is left out.
    """
    for source, name in enumerate(graph.channels):
        for target, ours in enumerate(as_lists(np.stack([it[:, source] for it in arrays], -1))):
            ends = name, graph.channels[target]
            rows = zip(([it] for it in along), ours, strict=True) if along else [([], ours)]
            yield from ([*ends, *at, *row] for at, row in rows if row.count(None) < len(row))


def _along(graph: Graph, names: Sequence[str], first: int = 0) -> Iterable[Row]:
    """The rows of measures that have a third axis, which counts from `first`."""
    if names[0] not in graph.measures:
        return ()
    arrays = [graph.measures[name] for name in names]
    return _cells(graph, arrays, range(first, first + arrays[0].shape[2]))


def pairs(result: Result) -> Iterator[Row]:
    """Called or not, with each column of an edge, the F test's, and its q-value as a predictor."""

    def rows(graph: Graph) -> Iterator[Row]:
        place, called = {name: at for at, name in enumerate(graph.channels)}, graph.adjacency()
        test = np.full((*called.shape, 3), np.nan)
        if "statistics" in graph.measures:
            test = np.dstack([graph.measures[it] for it in ("statistics", "degrees_of_freedom")])
        of_predictors = np.array(as_lists(graph.predictor_q_values), object)
        for edge in graph.ranked():
            pair = place[edge["target"]], place[edge["source"]]
            yield [*edge.values(), *as_lists(test[pair]), bool(called[pair]), of_predictors[pair]]

    keys = [column.key for _, _, column in edge_columns()]
    header = ["source", "target", *keys, "statistic", "df_numerator", "df_denominator", "called"]
    return _table([*header, "predictor_q_value"], rows)(result)


def _spectrum_rows(graph: Graph) -> Iterable[Row]:
    """A population's spectrum is the mean of its subjects', and has no interval."""
    if (found := graph.spectrum) is None:
        return ()
    arrays, blank = found.arrays(), np.full_like(found.values, np.nan)
    columns = [arrays.get(name, blank) for name in SPECTRUM_ARRAYS]
    return _cells(graph, columns, found.frequencies.tolist())


def _band_rows(graph: Graph) -> Iterator[Row]:
    blank = np.full(graph.scores.shape, np.nan)
    for band in graph.bands or ():
        called = {(edge["source"], edge["target"]) for edge in band.edges(graph.channels)}
        arrays = [band.measures.get(name, blank) for name, key in BAND_MEASURES.items() if key]
        for row in _cells(graph, arrays):
            yield [band.name, band.low, band.high, *row, (row[0], row[1]) in called]


def _coefficient_rows(graph: Graph) -> Iterator[Row]:
    yield from _along(graph, ("coefficients", "standard_errors"), first=1)
    terms = {
        "(constant)": ("intercepts", "intercept_errors"),
        "(trend)": ("trend_slopes", "trend_errors"),
    }
    for term, names in terms.items():
        if names[0] in graph.measures:
            columns = (as_lists(graph.measures[name]) for name in names)
            yield from (
                [term, it[0], None, *it[1:]] for it in zip(graph.channels, *columns, strict=True)
            )


def _history_rows(graph: Graph) -> Iterator[Row]:
    if found := graph.listings.get("history"):
        for target, baseline, parts in zip(
            graph.channels, found["baselines"], found["contributions"], strict=True
        ):
            for source, values in zip(
                ["(baseline)", *graph.channels], [baseline, *parts], strict=True
            ):
                yield from (
                    [source, target, *it] for it in zip(found["times"], values, strict=True)
                )


def _relation_rows(graph: Graph) -> Iterator[Row]:
    if found := graph.listings.get("cointegration"):
        keys = "relations", "relation_errors", "adjustments", "adjustment_errors"
        for number, columns in enumerate(zip(*(found[key] for key in keys), strict=True), 1):
            yield from ([number, *it] for it in zip(graph.channels, *columns, strict=True))


_IMPULSES = [
    f"{it}{end}" for it in ("impulse_responses", "variance_shares") for end in ("", "_low", "_high")
]
spectrum = _table(["source", "target", "frequency", "value", *SPECTRUM_ARRAYS[1:]], _spectrum_rows)
bands = _table(
    ["band", "low", "high", "source", "target", *filter(None, BAND_MEASURES.values()), "called"],
    _band_rows,
)
coefficients = _table(
    ["source", "target", "lag", "coefficient", "standard_error"], _coefficient_rows
)
impulses = _table(["source", "target", "step", *_IMPULSES], partial(_along, names=_IMPULSES))
history = _table(["source", "target", "time", "contribution"], _history_rows)
relations = _table(
    ["relation", "channel", "weight", "weight_error", "adjustment", "adjustment_error"],
    _relation_rows,
)
