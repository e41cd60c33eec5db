"""How well scores and called edges match a truth. Every matrix is (target, source)."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, precision_recall_curve, roc_auc_score

from gccore.series import Array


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
