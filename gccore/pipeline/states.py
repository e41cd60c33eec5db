"""A result with a graph for each state, and the edges that differ between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data import slicing
from gccore.data.series import Series
from gccore.granger import relabelling
from gccore.granger.difference_test import DifferenceTest
from gccore.granger.edge_test import Hypothesis
from gccore.granger.repeats import Blocks, firsts_of
from gccore.linear.intervals import unequal
from gccore.pipeline import leader_contrasts
from gccore.pipeline.blocks import least_p_values
from gccore.pipeline.explaining import Likely, likely_edges
from gccore.pipeline.fit import Fit
from gccore.pipeline.relabelled import Relabelled, relabel
from gccore.prepare.diagnostics import diagnose
from gccore.prepare.steady import steady
from gccore.results.graph import Graph
from gccore.results.measures import benjamini_hochberg
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.results.result import LOOSEST_RATE, Result
from gccore.runtime.parts import Progress


@dataclass(frozen=True, eq=False)
class Comparison:
    p_values: Array  # (target, source)
    # By relabelling alone. The states' own strengths and flows give the other half.
    relabelled: Relabelled | None
    compared: list[str]  # the states that had the rows
    method: Method
    notes: list[Note]


def compare(fit: Fit[Any], state: Array, names: list[str], progress: Progress) -> Comparison:
    """state is (sample,): a place in `names`, or -1 where the state is not known.

    A difference must pass two tests, so it has the larger of their p-values. The test on rows tells
    which pair differs, and is not misled by a change of power. Relabelling is not misled by drift.
    """
    recipe, targets = fit.recipe, np.arange(len(fit.recipe.nodes))
    diagnosis = diagnose(fit.data, recipe.max_lag, fit.prepared.steady)
    test = DifferenceTest(fit.data, recipe.max_lag, diagnosis, state, names)
    pairs = recipe.priors.allowed(targets) & (targets[:, None] != targets)
    evidence = test.run(Hypothesis(targets, pairs, recipe.lags), progress)
    p_values, blocks, linear = evidence.p_values, test.blocks, None
    if evidence.method.test:
        pulls = relabelling.Pulls(*(evidence.measures[it] for it in relabelling.Pulls._fields))
        p_values = np.maximum(p_values, relabelling.p_values(pulls, blocks, recipe.seed))
    if test.comparable.sum() > 1:
        compared = slicing.only(fit.data.series, blocks.of_sample >= 0)
        data, _ = steady(replace(fit.data, series=compared))
        filtered = bool(diagnosis.filtered.any())
        linear = relabel(data, recipe, fit.frequencies, blocks, filtered, lambda _: progress(1.0))
    tested = np.isfinite(p_values).any() or bool(linear and np.isfinite(linear.bands).any())
    method = replace(evidence.method, outliers=len(fit.prepared.outliers))
    notes = [*evidence.notes, *test.notes_on_omissions()]
    if tested:
        method = replace(method, relabelled="repeats" if blocks.has_enough_repeats else "blocks")
        notes += _on_few_repeats(blocks, names)
    p_values = least_p_values(p_values, recipe.groups) if recipe.blocks else p_values
    compared = np.array(names)[test.comparable & tested].tolist()
    return Comparison(p_values, linear, compared, method, notes)


def _on_few_repeats(blocks: Blocks, names: list[str]) -> Iterator[Note]:
    if blocks.has_enough_repeats:
        return
    states, counts = np.unique(blocks.states[firsts_of(blocks.repeats)], return_counts=True)
    yield Note.of("few repeats", condition=[names[states[counts.argmin()]]], times=counts.min())


def lacking_sources(states: Sequence[Graph | None], fdr: float) -> tuple[list[int], list[Likely]]:
    """The states whose mechanisms lack a source that another's have, and the sources of them all.

    States that are contrasted must share these. A strength that came from a mechanism in one state
    and from the linear model in another would look like a difference.
    """
    own = {
        at: likely_edges(state.measures, fdr)
        for at, state in enumerate(states)
        if state and state.method and state.method.mechanisms
    }
    shared: dict[tuple[int, int], Likely] = {}
    for _, edge in sorted(ranked for edges in own.values() for ranked in enumerate(edges)):
        first = shared.setdefault(edge[:2], edge)
        shared[edge[:2]] = (*first[:3], max(first[3], edge[3]))
    return [at for at, edges in own.items() if len(edges) < len(shared)], [*shared.values()]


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
    """The pairs, over all frequencies and in each band, are one family of tests."""
    compared = [state for state in states if state.fitted and state.name in comparison.compared]
    p_values, bands = comparison.p_values[:, :, None], [None]
    if (linear := comparison.relabelled) and (banded := [it for it in compared if it.bands]):
        by_band = np.maximum(linear.bands, _unequal_in_bands(banded))
        p_values, bands = np.dstack([p_values, by_band]), [None, *range(by_band.shape[2])]
    q_values, fitted = benjamini_hochberg(p_values), [it for it in states if it.fitted]
    differences = [
        difference
        for at, band in enumerate(bands)
        for difference in _differences(whole, fitted, p_values[..., at], q_values[..., at], band)
    ]
    notes, method = [*whole.graph.notes, *comparison.notes], comparison.method
    graph = replace(whole.graph, states=with_contrasts(states), method=method, notes=notes)
    rest = [str(state.name) for state in states if state.name not in comparison.compared]
    leaders = leader_contrasts.between_states(compared, linear.nets) if linear else None
    result = replace(whole, graph=graph, not_compared=rest, leader_contrasts=leaders)
    return result.with_differences(differences if comparison.compared else None)


def _differences(
    whole: Result, states: list[Graph], p_values: Array, q_values: Array, band: int | None
) -> Iterator[dict[str, Any]]:
    """The pairs that may differ: in the band with that place, or else over all frequencies."""
    strengths, where = {state.name: state.measures.get("strengths") for state in states}, {}
    if bands := whole.graph.bands:
        where = {"band": None if band is None else bands[band].name}
    if band is not None:
        strengths = {it.name: it.bands[band].measures["strengths"] for it in states if it.bands}
    for pair in map(tuple, np.argwhere(q_values <= max(whole.settings["fdr"], LOOSEST_RATE))):
        yield where | {
            "source": whole.channels[pair[1]],
            "target": whole.channels[pair[0]],
            "scores": {state.name: float(state.scores[pair]) for state in states},
            "strengths": {
                name: float(values[pair])
                for name, values in strengths.items()
                if values is not None and np.isfinite(values[pair])
            },
            "p_value": float(p_values[pair]),
            "q_value": float(q_values[pair]),
        }


def _unequal_in_bands(states: list[Graph]) -> Array:
    """(target, source, band): the p-value of the states' strengths, by their rows' errors."""
    arrays = (
        np.array([np.dstack([it.measures[name] for it in state.bands or ()]) for state in states])
        for name in ("strengths", "strength_biases", "strength_errors")
    )
    return unequal(*arrays)


def label_notes(series: Series) -> list[Note]:
    missing = 0 if series.labels is None else int((series.labels == "").sum())
    return [Note.of("unlabelled", missing=missing, samples=len(series.values))] if missing else []
