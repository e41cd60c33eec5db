"""How well scores and called edges match a truth. Every matrix is (target, source)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)

from gccore.base.arrays import Array
from gccore.results.graph import Graph
from gccore.results.result import Result

CURVE_POINTS = 1000
ADJUSTMENT_DISTANCES = ("parent_aid", "ancestor_aid", "oset_aid")


def scored(result: Result, truth: Array) -> Result:
    """The result with its metrics and curves. truth may have a first axis, for the states."""
    graph, fdr = result.graph, result.settings["fdr"]
    union = np.asarray(truth.any(axis=0)) if truth.ndim == 3 else truth
    called = None if graph.states or graph.windows else _called(graph, fdr)
    metrics = graph.metrics | _of_graph(union, graph, called)
    states = list(graph.states or ())
    matches = _match(states, truth, result.settings.get("labelled", True))
    for at, known in matches:
        called = _called(states[at], fdr)
        found = _of_graph(known, states[at], called) | _distances(known, called)
        states[at] = replace(states[at], metrics=found)
    if matches:
        metrics["mean_over_states"] = {
            key: _mean([states[at].metrics[key] for at, _ in matches])
            for key in ("auroc", "aupr", "f1", "best_f1", "shd", *ADJUSTMENT_DISTANCES)
        }
    graph = replace(graph, metrics=metrics, states=states or None)
    return replace(result, graph=graph, curves=_curves(union, graph.ranking))


def _of_graph(truth: Array, graph: Graph, called: Array | None) -> dict[str, Any]:
    """By the probabilities, where there are any. Self-edges have none, and go by the scores."""
    of_scores = against_truth(truth, graph.scores, called)
    if "probabilities" not in graph.measures:
        return of_scores
    self_edges = {"with_self_edges": of_scores.pop("with_self_edges")}
    return against_truth(truth, graph.ranking, called) | self_edges | {"of_scores": of_scores}


def _match(states: list[Graph], truth: Array, labelled: bool) -> list[tuple[int, Array]]:
    """The place of each fitted state that has a true graph, and that graph."""
    fitted = [at for at, state in enumerate(states) if state.fitted]
    graphs = [*truth] if truth.ndim == 3 else [truth] * len(states)
    if labelled or not fitted:
        return [(at, graphs[at]) for at in fitted if at < len(graphs)]
    # Hidden states come in no particular order.
    fits = [[against_truth(it, states[at].scores)["aupr"] or 0 for it in graphs] for at in fitted]
    matched = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
    return [(fitted[state], graphs[graph]) for state, graph in matched]


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _curves(truth: Array, scores: Array) -> dict[str, list[float]] | None:
    """As more and more of the pairs are taken, strongest first. None where there is no curve."""
    others = ~np.eye(len(scores), dtype=bool)
    edges = truth[others]
    if edges.all() or not edges.any():
        return None
    false_rate, recall, _ = roc_curve(edges, scores[others], drop_intermediate=False)
    found, wrong = recall * edges.sum(), false_rate * (~edges).sum()
    precision = found[1:] / (found + wrong)[1:]
    # Evenly along the curve, so that its steep start keeps its shape.
    kept = np.unique(np.searchsorted(recall + false_rate, np.linspace(0, 2, CURVE_POINTS)))
    points = {
        "false_positive_rate": false_rate,
        "recall": recall,
        "precision": np.r_[precision[0], precision],
    }
    return {name: values[kept].round(5).tolist() for name, values in points.items()}


def _called(graph: Graph, fdr: float) -> Array:
    """Self-edges are outside the adjusted family, so each counts at its own level."""
    called = graph.adjacency()
    if (p_values := graph.measures.get("p_values")) is not None:
        np.fill_diagonal(called, p_values.diagonal() <= fdr)
    return called


def _distances(truth: Array, called: Array) -> dict[str, float | None]:
    """The pairs that differ, and where both graphs are acyclic, the share of wrong adjustments."""
    import gadjid

    both = [(graph & ~np.eye(len(graph), dtype=bool)).astype(np.int8) for graph in (truth, called)]
    wrong = both[0] != both[1]
    distances: dict[str, float | None] = dict.fromkeys(ADJUSTMENT_DISTANCES)
    if all(connected_components(graph, connection="strong")[0] == len(graph) for graph in both):
        for name in distances:
            distances[name] = getattr(gadjid, name)(*both, edge_direction="from column to row")[0]
    return {"shd": int(np.triu(wrong | wrong.T).sum())} | distances


def against_truth(truth: Array, scores: Array, called: Array | None = None) -> dict[str, Any]:
    """Self-edges are easy, and would flatter every model: the figures with them come second."""
    others = ~np.eye(len(truth), dtype=bool)
    found = _measure(truth[others], scores[others], None if called is None else called[others])
    of_all = _measure(truth.ravel(), scores.ravel(), None if called is None else called.ravel())
    return {**found, "with_self_edges": of_all}


def _measure(truth: Array, scores: Array, called: Array | None) -> dict[str, float | None]:
    found: dict[str, float | None] = dict.fromkeys(["auroc", "aupr", "f1", "best_f1"])
    if not truth.any():
        return found
    precision, recall, _ = precision_recall_curve(truth, scores)
    found["aupr"] = float(average_precision_score(truth, scores))
    found["best_f1"] = float(np.max(2 * precision * recall / (precision + recall).clip(1e-12)))
    if not truth.all():
        found["auroc"] = float(roc_auc_score(truth, scores))
    if called is not None:
        found["f1"] = float(f1_score(truth, called))
    return found
