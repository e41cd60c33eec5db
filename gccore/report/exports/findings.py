"""Tidy tables of the predictors, the edges' changes, the leaders, their contrasts, and sources.

A row starts with where it belongs. Its subject, window or condition is empty if it is of them all.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from gccore.report.exports.effects import Row
from gccore.report.exports.studies import ALL_FREQUENCIES
from gccore.results.flows import LEADER_KEYS
from gccore.results.graph import PREDICTOR_KEYS, Graph, Place
from gccore.results.result import Result

CHANGE_KEYS = (
    "source",
    "target",
    "trial",
    "sample",
    "time",
    "reverses",
    "sign_before",
    "sign_after",
    "weight_before",
    "weight_after",
)


def predictors(result: Result) -> Iterator[Row]:
    """Strongest first in each graph. A band's edges are predictors, so they are here too."""

    def found(graph: Graph) -> Iterator[dict[str, Any]]:
        yield from graph.predictors
        for band in graph.bands or ():
            yield from (edge | {"band": band.name} for edge in band.edges(graph.channels))

    graphs = [*result.graphs(), *result.graph.of_subjects()]
    return _table(result, graphs, found, [*PREDICTOR_KEYS, "p_value", "q_value"])


def changes(result: Result) -> Iterator[Row]:
    """Of the called edges."""
    graphs = [*result.graphs(), *result.graph.of_subjects()]
    return _table(result, graphs, Graph.changes_of_edges, CHANGE_KEYS)


def leaders(result: Result) -> Iterator[Row]:
    """Every channel, called or not, by falling net flow in each graph."""

    def found(graph: Graph) -> Iterator[dict[str, Any]]:
        by_band = {ALL_FREQUENCIES: graph.flows} | {it.name: it.flows for it in graph.bands or ()}
        for band, flows in by_band.items():
            if flows:
                called = dict(zip(graph.channels, flows.leading(fdr).tolist(), strict=True))
                for leader in flows.leaders(graph.channels):
                    yield leader | {"band": band, "called": called[leader["channel"]]}

    fdr, graphs = result.settings["fdr"], [*_with_their_mean(result.graph)]
    for subject in result.graph.subjects or ():
        ours = _with_their_mean(replace(subject, name=None))
        graphs += [({"subject": subject.name} | place, graph) for place, graph in ours]
    return _table(result, graphs, found, [*LEADER_KEYS, "called"])


def leader_contrasts(result: Result) -> Iterator[Row]:
    """Called or not, surest first. Each condition's or group's net flow has a column."""
    rows = result.leader_contrasts or []
    keys = ["channel", "band"]
    if result.contrasts:
        keys += ["contrast", "kind", *["start", "stop"] * bool(result.graph.windows)]
        keys += ["effect", "effect_low", "effect_high", "n_subjects"]
    keys += ["p_value", "q_value", "direction"]
    sides = [*dict.fromkeys(side for row in rows for side in row["nets"])]
    yield [*keys, "called", *(f"net: {side}" for side in sides)]
    for row in rows:
        cells = row | {"band": row["band"] or ALL_FREQUENCIES}
        called = row["q_value"] <= result.settings["fdr"]
        yield [*map(cells.get, keys), called, *map(row["nets"].get, sides)]


def components(result: Result) -> Iterator[Row]:
    """A row for each component at each sensor."""
    about = "kind", "share", "agreement"
    yield ["component", *about, "sensor", "pattern", "filter"]
    for it in result.components or ():
        for row in zip(result.sensors or (), it["pattern"], it["filter"], strict=True):
            yield [it["name"], *map(it.get, about), *row]


def _with_their_mean(whole: Graph) -> Iterator[tuple[Place, Graph]]:
    if whole.windows or whole.states:
        yield {}, whole
    yield from whole.leaves()


def _table(
    result: Result,
    graphs: Sequence[tuple[Place, Graph]],
    found: Callable[[Graph], Iterable[dict[str, Any]]],
    keys: Sequence[str],
) -> Iterator[Row]:
    known = {key for place, _ in graphs for key in place}
    places = [key for key in ("subject", "start", "stop", "state") if key in known]
    header = [*places, *["band"] * bool(result.graph.bands), *keys]
    yield header
    for place, graph in graphs:
        for row in found(graph) if graph.fitted else ():
            yield [*map(({"band": ALL_FREQUENCIES} | place | row).get, header)]
