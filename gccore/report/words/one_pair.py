"""All that is known of one pair, in words: a row for each fact, and a column for each graph."""

from collections.abc import Iterator, Sequence

import numpy as np

from gccore.base.arrays import Array
from gccore.base.text import with_and
from gccore.report.shown import Kind, Shown, nouns
from gccore.report.sizes import columns, scores_are_strengths
from gccore.report.words import acting
from gccore.report.words.cells import number, with_interval
from gccore.report.words.lags import lag_of
from gccore.results.graph import Edge, Graph
from gccore.results.measures import Column, edge_columns
from gccore.results.result import Result

Pair = tuple[int, int]  # the target and the source
FAINT_SCORE = 0.02
IN_ANOTHER_ROW = (
    "first_lag",
    "last_lag",
    "strength_low",
    "strength_high",
    "variance_follows",
    "variance_sign",
)
AS_A_PREDICTOR = "The least false discovery rate at which it is called a predictor"
REVERSAL_P = "The p-value that a shared signal, such as mixing, would alone give its lead"
NET_STRENGTH = "Its strength, less what a shared signal, such as mixing, would alone give"


def facts(result: Result, shown: Sequence[Shown], pair: Pair) -> list[list[str]]:
    """Each row is a heading, a cell for each graph, and what the row means. None is empty."""
    only = _only(result, pair)
    edges = [next(it.graph.ranked(only)) if it.graph.fitted else None for it in shown]
    # Where reversed time decides something, it has a row below.
    left_out = [*IN_ANOTHER_ROW, "passes_time_reversal"]
    if all(edge is None or edge["acts_on"] == acting.PLAIN for edge in edges):
        left_out.append("acts_on")
    kept = columns(result, [*filter(None, edges)], brief=False)
    rows = [["Found to be", *(_kinds(result, it, pair) for it in shown), ""]]
    for _, measure, column in edge_columns():
        if column in kept and column.key not in left_out:
            cells = [
                _cell(result, it.graph, edge, column) if edge else ""
                for it, edge in zip(shown, edges, strict=True)
            ]
            is_of_edges = column.key == "q_value" and result.has("probabilities")
            rows.append(
                [column.heading + " as a direct edge" * is_of_edges, *cells, measure.description]
            )
    as_predictor = [dict(_as_a_predictor(it, pair)) for it in shown]
    for heading, meaning in dict.fromkeys(key for ours in as_predictor for key in ours):
        rows.append([heading, *(it.get((heading, meaning), "") for it in as_predictor), meaning])
    return rows


def remarks(result: Result, shown: Sequence[Shown], pair: Pair) -> Iterator[str]:
    """Where two of a pair's measures may seem to contradict each other."""
    graphs = [it.graph for it in shown if it.graph.fitted]
    is_faint = any(it.adjacency()[pair] and it.scores[pair] < FAINT_SCORE for it in graphs)
    if is_faint and not scores_are_strengths(result):
        yield "It is called by its q. The sparse model that gives the scores hardly uses it."


def _only(result: Result, pair: Pair) -> Array:
    only = np.zeros(result.scores.shape, dtype=bool)
    only[pair] = True
    return only


def _kinds(result: Result, shown: Shown, pair: Pair) -> str:
    if not shown.graph.fitted:
        return "not fitted"
    kinds = [noun for kind, noun in nouns(result).items() if shown.pairs[kind][pair]]
    return with_and([f"{'an' if it[0] == 'e' else 'a'} {it}" for it in kinds]) or "not called"


def _cell(result: Result, graph: Graph, edge: Edge, column: Column) -> str:
    if edge[column.key] is None:
        return ""
    if column.key == "lag":
        return lag_of(result, edge)
    if column.key == "acts_on":
        return acting.cell(result, graph, edge)
    if column.key == "strength":
        return with_interval(edge, "strength")
    return column.spell(edge[column.key])


def _as_a_predictor(shown: Shown, pair: Pair) -> Iterator[tuple[tuple[str, str], str]]:
    """The numbers that decide whether a pair is a predictor, which an edge is not asked to be."""
    graph = shown.graph
    if not graph.fitted or shown.pairs[Kind.EDGE][pair]:
        return
    in_band = shown.band.measures if shown.band else {}
    arrays = {
        ("q as a predictor", AS_A_PREDICTOR): graph.predictor_q_values,
        ("Time reversal", REVERSAL_P): graph.measures.get("reversal_p_values"),
        ("Time reversal", NET_STRENGTH): in_band.get("net_strengths"),
    }
    for row, values in arrays.items():
        if values is not None and np.isfinite(values[pair]):
            yield row, number(values[pair], 2)
