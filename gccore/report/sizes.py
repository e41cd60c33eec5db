"""Which number says how large an edge is, and which of an edge's numbers are worth a column."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.models.catalog import MODELS
from gccore.results.graph import Graph
from gccore.results.measures import Column, edge_columns
from gccore.results.result import Result


def is_blended(result: Result) -> bool:
    """Whether it is of `auto` as formats 1 and 2 had it: a network, weighed with a regression."""
    used = result.settings
    had_network = used.get("family_weights") or used.get("hidden_units")
    return used.get("model") == "auto" and bool(had_network)


def scores_are_strengths(result: Result) -> bool:
    """They are, in nats, unless the model has scores of its own."""
    model = MODELS.get(result.settings.get("model", ""))
    return not (model is None or model.has_own_scores or is_blended(result))


def score_label(result: Result) -> str:
    """For an axis."""
    return "strength (nats)" if scores_are_strengths(result) else "score"


def listed_by(result: Result) -> str:
    """The key by which its edges are in order. A stored result keeps its own."""
    graphs = [graph for _, graph in result.graphs()]
    has_strengths = any("strengths" in graph.measures for graph in graphs)
    stored_so = any(graph.listed_by_scores for graph in graphs)
    return "strength" if has_strengths and not stored_so else "score"


def sizes(graph: Graph, key: str) -> Array:
    """(target, source): the values of that key of `listed_by`, with 0 where there is none."""
    blank = np.zeros(graph.scores.shape)
    return np.nan_to_num(graph.measures.get(f"{key}s", blank))


def commonest(calls: Array, sizes: Array) -> tuple[int, ...]:
    """The place that the most graphs call; of several, the strongest. Both are (graph, ...)."""
    totals, counts = np.where(calls, sizes, 0).sum(axis=0), calls.sum(axis=0)
    first = np.lexsort((-totals.ravel(), -counts.ravel()))[0]
    return tuple(map(int, np.unravel_index(first, counts.shape)))


def columns(result: Result, edges: Sequence[Mapping[str, Any]], brief: bool = True) -> list[Column]:
    """For a table of those edges. None is empty, and none only repeats the strength.

    If `brief`, they are only those that a row of edges has a cell of its own for.
    """
    alike = ("score", "linear_strength")
    repeated = {key for key in alike if all(edge[key] == edge["strength"] for edge in edges)}
    if scores_are_strengths(result):  # but for a 0 where there is no strength
        repeated.add("score")
    return [
        column
        for _, _, column in edge_columns()
        if (column.brief or not brief)
        and column.key not in repeated
        and any(edge[column.key] is not None for edge in edges)
    ]
