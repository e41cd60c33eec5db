"""Testing a graph's edges, calling them, and saying what the user should know about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.granger.edge_test import EdgeTest, Evidence, Hypothesis
from gccore.granger.f_test import FTest
from gccore.granger.reversal import ReversibleTest
from gccore.pipeline import edge_notes
from gccore.pipeline.classifying import JudgedEdges, joined
from gccore.results import calling
from gccore.results.graph import Graph
from gccore.results.measures import false_shares
from gccore.results.method import Method
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

TRACE_LAGS = 2
USUAL_RATE = 0.05
FORWARD_SHARE = 0.6  # of a test's progress; the rest is the check in reversed time


@dataclass(frozen=True, eq=False)
class TestedEdges:
    """The edges into some of the targets."""

    test: str  # its name
    rows: int  # that it could use
    measures: dict[str, Array]  # each (target, source), with NaN where there is no value
    method: Method
    notes: list[str]
    removed: list[dict[str, Any]] = field(default_factory=list)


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
    return _tested(test, evidence, {"time_reversal": passes})


def run_block_test(test: FTest, recipe: Recipe) -> TestedEdges:
    """Test each block on each other as a whole, so that channels cannot hide behind their like."""
    return _tested(test, test.of_blocks(recipe.groups, recipe.open_pairs, recipe.lags), {})


def _tested(test: EdgeTest, evidence: Evidence, more: dict[str, Array]) -> TestedEdges:
    measures = {"p_values": evidence.p_values, "lags": evidence.lags, "signs": evidence.signs}
    return TestedEdges(
        test.name,
        test.data.count_rows(test.max_lag),
        measures | evidence.measures | more,
        evidence.method,
        [*test.diagnosis.notes, *evidence.notes],
        evidence.removed,
    )


def with_edges(
    graph: Graph,
    recipe: Recipe,
    tests: Sequence[TestedEdges],
    judged: Sequence[JudgedEdges],
    outliers: list[dict[str, Any]],
    keep_signs: bool = False,
) -> Graph:
    """The graph with its tests and called edges. `tests` cover all the targets, in order.

    So does `judged`, unless the classifier was not asked. outliers are the samples that were
    left out first. Unless `keep_signs`, a pair whose test shows an effect takes that test's lag and
    sign.
    """
    blank = np.full(graph.scores.shape, np.nan)
    found = over_all_targets(tests)
    p_values, lags, signs = (found.get(name, blank) for name in ("p_values", "lags", "signs"))
    if not keep_signs:
        shown = _shows_an_effect(p_values, recipe) & np.isfinite(lags)
        graph = graph.with_measures(
            lags=np.where(shown, lags, graph.measures.get("lags", blank)),
            signs=np.where(shown, signs, np.nan),
        )
    if tested := int(np.isfinite(p_values[~np.eye(len(blank), dtype=bool)]).sum()):
        graph = graph.with_measures(
            **{k: v for k, v in found.items() if k not in ("lags", "signs", "bent")}
        )
    graph = graph.with_derived_measures()

    notes = [note for test in tests for note in test.notes]
    if recipe.threshold is not None:
        graph = calling.by_min_max(graph, recipe.threshold)
        notes.append(
            "The edges come from the min-max rule, which has no error rate and can find edges in "
            "pure noise."
        )
    elif judged:
        whole = joined(judged)
        graph = calling.at_rate(with_probabilities(graph, whole, recipe, lags), recipe.fdr)
        graph = replace(
            graph, notes=[*edge_notes.on_probabilities(graph, recipe, whole), *graph.notes]
        )
        notes = [f"For the p-values: {note}" for note in notes]
    elif tested:
        graph = calling.at_rate(graph, recipe.fdr)
        if recipe.call_by == "probability":
            notes.append("The runs are too short for the classifier, so the test called the edges.")
        notes += edge_notes.on_tests(graph, recipe, tests[0].rows, tested, plain=not notes)
    if "target_rows" in found:
        filled = max(test.method.filled for test in tests)
        notes.insert(0, edge_notes.on_holes(filled, recipe.nodes, found["target_rows"]))
    removed = next((test.removed for test in tests if test.method.test), [])
    method = next((test.method for test in tests if test.method.test), Method())
    return replace(
        graph,
        notes=list(dict.fromkeys([*graph.notes, *notes])),
        method=replace(
            method, outliers=len(outliers), horizon=judged[0].horizon if judged else None
        ),
        listings=graph.listings | {"removed": [*outliers, *removed]},
    )


def _shows_an_effect(p_values: Array, recipe: Recipe) -> Array:
    """A stricter rate calls fewer edges, but takes nothing from what is known of their form."""
    return p_values <= max(recipe.fdr, USUAL_RATE)


def over_all_targets(tests: Sequence[TestedEdges]) -> dict[str, Array]:
    """Each measure that any of the tests gave, over all their targets."""
    known = {name: values for test in tests for name, values in test.measures.items()}
    return {
        name: np.concatenate(
            [
                test.measures.get(
                    name, np.full((len(test.measures["p_values"]), *like.shape[1:]), np.nan)
                )
                for test in tests
            ]
        )
        for name, like in known.items()
    }


def with_probabilities(graph: Graph, judged: JudgedEdges, recipe: Recipe, tested: Array) -> Graph:
    """A likely edge takes the classifier's lag and sign, unless the test saw it and reached it.

    tested holds the test's lags.
    """
    found, blank = judged.measures, np.full(graph.scores.shape, np.nan)
    seen = _shows_an_effect(graph.measures.get("p_values", blank), recipe) & np.isfinite(tested)
    late = (found["lags"] > recipe.max_lag) & (not recipe.only_its_lags)
    timed = late | (np.isin(found["lags"], recipe.lags) & ~seen)
    likely = found["probabilities"] > 0.5
    lags, signs = (
        np.where(timed & likely, found[name], graph.measures.get(name, blank))
        for name in ("lags", "signs")
    )
    # An effect within one sample leaves a trace of the opposite sign on the next lags.
    signs[likely & (lags <= TRACE_LAGS) & (signs == -found["signs_at_once"])] = np.nan
    return graph.with_measures(
        probabilities=found["probabilities"],
        link_probabilities=found["link_probabilities"],
        q_values=false_shares(found["probabilities"]),
        lags=lags,
        signs=signs,
        time_reversal=np.where(late & likely, np.nan, graph.measures.get("time_reversal", blank)),
    )
