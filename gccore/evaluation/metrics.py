"""How well scores and called edges match a truth. Every matrix is (target, source)."""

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

from gccore.data.series import Array
from gccore.results.result import Result

CURVE_POINTS = 1000
ADJUSTMENT_DISTANCES = ("parent_aid", "ancestor_aid", "oset_aid")


def score_against(result: Result, truth: Array) -> None:
    """Add the metrics to a result. truth may have a graph for each state, on a first axis."""
    union = np.asarray(truth.any(axis=0)) if truth.ndim == 3 else truth
    called = None if result.states or result.windows else _called(result, vars(result))
    result.metrics.update(against_truth(union, result.scores, called))
    states = [state for state in result.states or () if state["scores"] is not None]
    if not states:
        return
    graphs = truth if truth.ndim == 3 else np.repeat(truth[None], len(result.states or ()), axis=0)
    if result.settings.get("labelled", True):
        pairs = [
            (state, graph)
            for state, graph in zip(result.states or (), graphs, strict=False)
            if state["scores"] is not None
        ]
    else:  # hidden states come in no particular order
        fits = [
            [against_truth(graph, state["scores"])["aupr"] or 0 for graph in graphs]
            for state in states
        ]
        matched = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
        pairs = [(states[state], graphs[graph]) for state, graph in matched]
    for state, graph in pairs:
        called = _called(result, state)
        state["metrics"] = against_truth(graph, state["scores"], called) | _distances(graph, called)
    result.metrics["mean_over_states"] = {
        key: float(np.mean(known))
        if (known := [s["metrics"][key] for s, _ in pairs if s["metrics"][key] is not None])
        else None
        for key in ("auroc", "aupr", "f1", "best_f1", "shd", *ADJUSTMENT_DISTANCES)
    }


def curves(truth: Array, scores: Array) -> dict[str, list[float]] | None:
    """As more and more of the pairs are taken, strongest first. None where there is no curve."""
    others = ~np.eye(len(scores), dtype=bool)
    edges = (np.asarray(truth.any(axis=0)) if truth.ndim == 3 else truth)[others]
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


def _called(result: Result, graph: dict[str, Any]) -> Array:
    """Self-edges are outside the adjusted family, so each counts at its own level."""
    called = result.marked(graph["edges"])
    if graph["p_values"] is not None:
        np.fill_diagonal(called, graph["p_values"].diagonal() <= result.settings["fdr"])
    return called


def _distances(truth: Array, called: Array) -> dict[str, float | None]:
    """The pairs that differ, and where both graphs are acyclic, the share of wrong adjustments."""
    import gadjid

    both = [(graph & ~np.eye(len(graph), dtype=bool)).astype(np.int8) for graph in (truth, called)]
    wrong = both[0] != both[1]
    acyclic = all(
        connected_components(graph, connection="strong")[0] == len(graph) for graph in both
    )
    return {"shd": int(np.triu(wrong | wrong.T).sum())} | {
        name: getattr(gadjid, name)(*both, edge_direction="from column to row")[0]
        if acyclic
        else None
        for name in ADJUSTMENT_DISTANCES
    }


def against_truth(truth: Array, scores: Array, called: Array | None = None) -> dict[str, Any]:
    """Self-edges are easy, and would flatter every model: the figures with them come second."""
    others = ~np.eye(len(truth), dtype=bool)
    return {
        **_measure(truth[others], scores[others], None if called is None else called[others]),
        "with_self_edges": _measure(
            truth.ravel(), scores.ravel(), None if called is None else called.ravel()
        ),
    }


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
