"""From the tests' outputs to p-values, called edges, and what the user should know about them."""

from dataclasses import replace

import numpy as np
from scipy import stats

from gccore.data.series import Array
from gccore.inference.edge_test import method_of
from gccore.results import calling as fdr
from gccore.results.result import Result
from gccore.runtime.parts import Output
from gccore.settings.recipe import Recipe

NEARLY_ALL = 0.7  # of the pairs, where there are at least MANY_PAIRS
MANY_PAIRS = 12
SMALL_EFFECT = 0.25  # a partial correlation that a test should be able to find


def with_edges(
    result: Result, recipe: Recipe, rows: int, tests: list[Output], outliers: int
) -> Result:
    """tests are the outputs for all the targets, in order."""
    p_values, lags, signs, reversal = (
        np.concatenate([test[key] for test in tests])
        for key in ("p_values", "lags", "signs", "reversal")
    )
    notes = [*result.notes, *(str(note) for test in tests for note in test["notes"])]
    q_values, called = fdr.q_values(p_values), None
    if np.isfinite(q_values).any():
        result = replace(result, p_values=p_values, q_values=q_values, time_reversal=reversal)
        called = q_values <= recipe.fdr
    if recipe.spec.network != "linear":  # var's lags and signs are those of its coefficients
        shown = (p_values <= recipe.fdr) & np.isfinite(lags)
        assert result.lags is not None
        result = replace(
            result, lags=np.where(shown, lags, result.lags), signs=np.where(shown, signs, np.nan)
        )
    if recipe.threshold is not None:
        called = _min_max(result.scores, recipe.threshold)
        notes.append(
            "The edges come from the min-max rule, which has no error rate and can find edges in "
            "pure noise."
        )
    result = replace(result, edges=[] if called is None else list(result.ranked(called)))
    if result.p_values is not None and recipe.threshold is None:
        notes += _notes(
            result,
            recipe,
            rows,
            int(np.isfinite(q_values).sum()),
            plain=not any(len(test["notes"]) for test in tests),
        )
    used = result.settings | {"edge_test": "F" if tests[0].get("by_f") else "score"}
    method = method_of(tests, outliers)
    return replace(result, notes=list(dict.fromkeys(notes)), settings=used, method=method)


def _min_max(scores: Array, threshold: float) -> Array:
    """Equation 13."""
    above = scores - scores.min(axis=1, keepdims=True)
    return np.asarray((scores > 0) & (above >= threshold * above.max(axis=1, keepdims=True)))


def _notes(result: Result, recipe: Recipe, rows: int, tested: int, plain: bool) -> list[str]:
    """plain says that the test met nothing that costs it power."""
    notes, edges = [], result.edges
    # The partial correlation at which a lone edge is called four times in five.
    z = stats.norm.isf(recipe.fdr / tested / recipe.max_lag / 2) + stats.norm.ppf(0.8)
    visible = min(z / np.sqrt(rows), 1.0)
    if visible > SMALL_EFFECT:
        notes.append(
            f"With {rows} rows, the data are too few to tell of weaker edges, below a partial "
            f"correlation of about {visible:.1f}. A pair that is not called may well be one, and "
            "the scores still rank them."
        )
    elif not edges:
        found = f" A partial correlation above {visible:.2f} would probably have been called."
        notes.append(f"No edges at lags up to {recipe.max_lag}.{found if plain else ''}")
    if tested >= MANY_PAIRS and len(edges) >= NEARLY_ALL * tested:
        notes.append(
            f"Nearly every pair is called ({len(edges)} of {tested}). Mixing at the sensors, as in "
            "scalp EEG, or a hidden common driver makes such edges: predictive, but not causal."
        )
    if failing := sum(edge["passes_time_reversal"] is False for edge in edges):
        notes.append(
            f"{failing} of {len(edges)} edges are not clearly weaker in reversed time, so mixing "
            "at the sensors could explain them."
        )
    if recipe.max_lag > 1 and any(edge["lag"] == recipe.max_lag for edge in edges):
        notes.append(
            f"Some effects reach lag {recipe.max_lag}, the longest in this fit. If they could act "
            "later still, raise max_lag."
        )
    return notes
