"""Testing a graph's edges, calling them, and saying what the user should know about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from gccore.base.arrays import Array
from gccore.inference.edge_test import Hypothesis
from gccore.inference.reversal import ReversibleTest
from gccore.results import calling
from gccore.results.graph import Graph
from gccore.results.method import Method
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

NEARLY_ALL = 0.7  # of the pairs, where there are at least MANY_PAIRS
MANY_PAIRS = 12
SMALL_EFFECT = 0.25  # a partial correlation that a test should be able to find
FORWARD_SHARE = 0.6  # of a test's progress; the rest is the check in reversed time


@dataclass(frozen=True, eq=False)
class TestedEdges:
    """The edges into some of the targets."""

    test: str  # its name
    rows: int  # that it could use
    measures: dict[str, Array]  # each (target, source), with NaN where there is no value
    method: Method
    notes: list[str]


def run_edge_test(
    test: ReversibleTest, recipe: Recipe, targets: Array, progress: Progress
) -> TestedEdges:
    """Test every edge into those targets that the user has not ruled out."""
    hypothesis = Hypothesis(targets, recipe.priors.allowed(targets), recipe.lags)
    evidence = test.run(hypothesis, lambda done: progress(FORWARD_SHARE * done))
    passes = test.check_in_reverse(
        hypothesis,
        evidence,
        recipe.fdr,
        lambda done: progress(FORWARD_SHARE + (1 - FORWARD_SHARE) * done),
    )
    measures = {
        "p_values": evidence.p_values,
        "lags": evidence.lags,
        "signs": evidence.signs,
        "time_reversal": passes,
    }
    rows, notes = test.data.count_rows(recipe.max_lag), [*test.diagnosis.notes, *evidence.notes]
    return TestedEdges(test.name, rows, measures, evidence.method, notes)


def with_edges(
    graph: Graph,
    recipe: Recipe,
    tests: Sequence[TestedEdges],
    outliers: int,
    keep_signs: bool = False,
) -> Graph:
    """The graph with its tests and called edges. `tests` cover all the targets, in order.

    outliers counts the samples that were left out first. Unless `keep_signs`, a pair whose test
    shows an effect takes that test's lag and sign.
    """
    blank = np.full(graph.scores.shape, np.nan)
    found = {
        name: np.concatenate([test.measures[name] for test in tests]) for name in tests[0].measures
    }
    p_values, lags, signs = (found.get(name, blank) for name in ("p_values", "lags", "signs"))
    if not keep_signs:
        shown = (p_values <= recipe.fdr) & np.isfinite(lags)
        graph = graph.with_measures(
            lags=np.where(shown, lags, graph.measures.get("lags", blank)),
            signs=np.where(shown, signs, np.nan),
        )
    if tested := int(np.isfinite(p_values[~np.eye(len(blank), dtype=bool)]).sum()):
        graph = graph.with_measures(
            **{k: v for k, v in found.items() if k not in ("lags", "signs")}
        )
    graph = graph.with_derived_measures()

    notes = [note for test in tests for note in test.notes]
    if recipe.threshold is not None:
        graph = calling.by_min_max(graph, recipe.threshold)
        notes.append(
            "The edges come from the min-max rule, which has no error rate and can find edges in "
            "pure noise."
        )
    elif tested:
        graph = calling.at_rate(graph, recipe.fdr)
        notes += _notes(graph, recipe, tests[0].rows, tested, plain=not notes)
    method = next((test.method for test in tests if test.method.test), Method())
    return replace(
        graph,
        notes=list(dict.fromkeys([*graph.notes, *notes])),
        method=replace(method, outliers=outliers),
    )


def _notes(graph: Graph, recipe: Recipe, rows: int, tested: int, plain: bool) -> list[str]:
    """plain says that the test met nothing that costs it power."""
    notes, edges = [], graph.edges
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
        every = len(recipe.lags) == recipe.max_lag
        lags = f"up to {recipe.max_lag}" if every else ", ".join(map(str, recipe.lags))
        notes.append(f"No edges at lags {lags}.{found if plain else ''}")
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
