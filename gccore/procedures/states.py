"""A result with a graph for each state, and the edges that differ between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.inference.diagnostics import diagnose
from gccore.inference.difference_test import DifferenceTest
from gccore.inference.edge_test import Hypothesis
from gccore.procedures.fit import Fit
from gccore.results.graph import Graph
from gccore.results.measures import benjamini_hochberg
from gccore.results.method import Method
from gccore.results.result import Result
from gccore.runtime.parts import Progress


@dataclass(frozen=True, eq=False)
class Comparison:
    p_values: Array  # (target, source)
    compared: list[str]  # the states
    method: Method
    notes: list[str]


def compare(fit: Fit[Any], state: Array, names: list[str], progress: Progress) -> Comparison:
    """state is (sample,): a place in `names`, or -1 where the state is not known."""
    recipe, targets = fit.recipe, np.arange(len(fit.recipe.nodes))
    diagnosis = diagnose(fit.data, recipe.max_lag)
    test = DifferenceTest(fit.data, recipe.max_lag, diagnosis, state, names)
    pairs = recipe.priors.allowed(targets) & (targets[:, None] != targets)
    evidence = test.run(Hypothesis(targets, pairs, recipe.lags), progress)
    compared = test.comparable & np.isfinite(evidence.p_values).any()
    return Comparison(
        evidence.p_values,
        np.array(names)[compared].tolist(),
        replace(evidence.method, outliers=fit.outliers.count(recipe.max_lag)),
        [*evidence.notes, *test.notes_on_omissions()],
    )


def with_states(whole: Result, states: list[Graph], comparison: Comparison) -> Result:
    """Each state gains its contrast: its scores less the others' mean, where that is positive."""
    fitted = [state for state in states if state.fitted]

    def with_contrast(state: Graph) -> Graph:
        others = [other.scores for other in fitted if other is not state]
        if not (state.fitted and others):
            return state
        return state.with_measures(contrast=np.maximum(state.scores - np.mean(others, axis=0), 0))

    p_values = comparison.p_values
    q_values = benjamini_hochberg(p_values)
    differences: list[dict[str, Any]] = [
        {
            "source": whole.channels[source],
            "target": whole.channels[target],
            "scores": {state.name: float(state.scores[target, source]) for state in fitted},
            "p_value": float(p_values[target, source]),
            "q_value": float(q_values[target, source]),
        }
        for target, source in np.argwhere(q_values <= whole.settings["fdr"])
    ]
    differences.sort(key=lambda difference: difference["p_value"])
    graph = replace(
        whole.graph,
        states=[*map(with_contrast, states)],
        method=comparison.method,
        notes=[*whole.notes, *comparison.notes],
    )
    return replace(
        whole,
        graph=graph,
        differences=differences if comparison.compared else None,
        not_compared=[str(state.name) for state in states if state.name not in comparison.compared],
    )


def label_notes(series: Series) -> list[str]:
    missing = 0 if series.labels is None else int((series.labels == "").sum())
    return [f"{missing} of {len(series.values)} samples have no label."] if missing else []
