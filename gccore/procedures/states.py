"""A result with a graph for each state, and the edges that differ between them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.inference.diagnostics import diagnose
from gccore.inference.difference_test import DifferenceTest
from gccore.inference.edge_test import Hypothesis
from gccore.inference.intervals import unequal
from gccore.procedures.blocks import least_p_values
from gccore.procedures.fit import Fit
from gccore.results.graph import Graph
from gccore.results.measures import benjamini_hochberg
from gccore.results.method import Method
from gccore.results.result import LOOSEST_RATE, Result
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
    p_values = evidence.p_values
    return Comparison(
        least_p_values(p_values, recipe.groups) if recipe.blocks else p_values,
        np.array(names)[compared].tolist(),
        replace(evidence.method, outliers=len(fit.outliers.removed(recipe.max_lag))),
        [*evidence.notes, *test.notes_on_omissions()],
    )


def with_contrasts(states: list[Graph]) -> list[Graph]:
    """Each state gains its contrast: its scores less the others' mean, where that is positive."""
    fitted = [state for state in states if state.fitted]

    def with_contrast(state: Graph) -> Graph:
        others = [other.scores for other in fitted if other is not state]
        if not (state.fitted and others):
            return state
        return state.with_measures(contrast=np.maximum(state.scores - np.mean(others, axis=0), 0))

    return [*map(with_contrast, states)]


def with_states(whole: Result, states: list[Graph], comparison: Comparison) -> Result:
    fitted = [state for state in states if state.fitted]
    differences = [*_differences(whole, fitted, comparison.p_values)]
    if banded := [state for state in fitted if state.bands]:
        differences = [{"band": None} | difference for difference in differences]
        differences += _by_band(whole, banded)
    compared = comparison.compared or len(banded) > 1
    graph = replace(
        whole.graph,
        states=with_contrasts(states),
        method=comparison.method,
        notes=[*whole.notes, *comparison.notes],
    )
    return replace(
        whole,
        graph=graph,
        not_compared=[str(state.name) for state in states if state.name not in comparison.compared],
    ).with_differences(differences if compared else None)


def _differences(
    whole: Result, states: list[Graph], p_values: Array, band: int | None = None
) -> Iterator[dict[str, Any]]:
    """The pairs that may differ, surest first. `band` picks from a last axis of p_values."""
    q_values = benjamini_hochberg(p_values)
    if band is not None:
        p_values, q_values = p_values[:, :, band], q_values[:, :, band]
    strengths = [
        (state.measures if band is None else (state.bands or [])[band].measures).get("strengths")
        for state in states
    ]
    pairs = [*map(tuple, np.argwhere(q_values <= max(whole.settings["fdr"], LOOSEST_RATE)))]
    for pair in sorted(pairs, key=p_values.__getitem__):
        yield {
            "source": whole.channels[pair[1]],
            "target": whole.channels[pair[0]],
            "scores": {state.name: float(state.scores[pair]) for state in states},
            "strengths": {
                state.name: float(values[pair])
                for state, values in zip(states, strengths, strict=True)
                if values is not None and np.isfinite(values[pair])
            },
            "p_value": float(p_values[pair]),
            "q_value": float(q_values[pair]),
        }


def _by_band(whole: Result, states: list[Graph]) -> Iterator[dict[str, Any]]:
    """The pairs whose strength in a band differs. All the bands are one family of tests."""
    if len(states) < 2:
        return
    blank = np.full(whole.scores.shape, np.nan)
    arrays = (
        np.array(
            [
                np.dstack([it.measures.get(name, blank) for it in state.bands or ()])
                for state in states
            ]
        )
        for name in ("strengths", "strength_biases", "strength_errors")
    )
    p_values = unequal(*arrays)
    for at, band in enumerate(states[0].bands or ()):
        yield from ({"band": band.name} | it for it in _differences(whole, states, p_values, at))


def label_notes(series: Series) -> list[str]:
    missing = 0 if series.labels is None else int((series.labels == "").sum())
    return [f"{missing} of {len(series.values)} samples have no label."] if missing else []
