"""Testing a graph's edges, calling them, and giving each the form that its mechanism found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.granger.edge_test import EdgeTest, Evidence, Hypothesis
from gccore.granger.f_test import FTest
from gccore.granger.reversal import ReversibleTest
from gccore.pipeline.classifying import JudgedEdges, joined
from gccore.pipeline.explaining import LIKELY_PROBABILITY, Explained
from gccore.pipeline.measuring import Measured
from gccore.results import calling
from gccore.results.graph import Graph
from gccore.results.measures import CHANGING_MEAN, USUAL_RATE, VARIANCE, false_shares
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

TRACE_LAGS = 2
UNMIXED = 0.75  # mixed sensors seldom get this probability from the classifier
MOST_RESPONSES = 500  # of the strongest edges of a graph
TEST_MEASURES = ("p_values", "time_reversal", "statistics", "degrees_of_freedom", "target_rows")


@dataclass(frozen=True, eq=False)
class TestedEdges:
    """The edges into some of the targets."""

    test: str  # its name
    rows: int  # that it could use
    measures: dict[str, Array]  # each (target, source), with NaN where there is no value
    method: Method
    notes: list[Note]
    removed: list[dict[str, Any]] = field(default_factory=list)


def run_edge_test(
    test: ReversibleTest, recipe: Recipe, targets: Array, calls_edges: bool, progress: Progress
) -> TestedEdges:
    """Test every edge into those targets that the user has not ruled out.

    A test that calls the edges is checked in reversed time too. The classifier needs no such check.
    """
    hypothesis = Hypothesis(targets, recipe.priors.allowed(targets), recipe.lags)
    if not calls_edges:
        return _tested(test, test.run(hypothesis, progress), {})
    evidence = test.run(hypothesis, lambda done: progress(done / 2))
    passes = test.check_in_reverse(
        hypothesis, evidence, recipe.fdr, lambda done: progress((1 + done) / 2)
    )
    return _tested(test, evidence, {"time_reversal": passes})


def run_block_test(test: FTest, recipe: Recipe) -> TestedEdges:
    """Test each block on each other as a whole, so that channels cannot hide behind their like."""
    return _tested(test, test.of_blocks(recipe.groups, recipe.open_pairs, recipe.lags), {})


def _tested(test: EdgeTest, evidence: Evidence, more: dict[str, Array]) -> TestedEdges:
    measures = {"p_values": evidence.p_values, "lags": evidence.lags, "signs": evidence.signs}
    rows, notes = test.data.count_rows(test.max_lag), [*test.diagnosis.notes, *evidence.notes]
    measures |= evidence.measures | more
    return TestedEdges(test.name, rows, measures, evidence.method, notes, evidence.removed)


def deciding(tests: Sequence[TestedEdges], judged: Sequence[JudgedEdges]) -> dict[str, Array]:
    """The measures that choose the sources: the classifier's, or else the test's."""
    return joined(judged).measures if judged else over_all_targets(tests)


def with_edges(
    graph: Graph,
    recipe: Recipe,
    tests: Sequence[TestedEdges],
    judged: JudgedEdges | None,
    linear: Measured,
    explained: Explained,
    by_mechanisms: bool,
    is_linear: bool = False,
) -> Graph:
    """The graph with its tests, its called edges, and how those act.

    `tests` cover all the targets, in order. `judged` is None if the classifier was not asked.
    A pair has the lag and sign of its mechanism, if `by_mechanisms`; or else of the classifier, if
    it is likely; or else of the test, if that shows an effect or the model `is_linear`.
    """
    blank = np.full(graph.scores.shape, np.nan)
    found = over_all_targets(tests)
    p_values, lags, signs = (found.get(name, blank) for name in ("p_values", "lags", "signs"))
    if is_linear:  # its penalty can shrink a coefficient to nothing, or past it
        graph = graph.with_measures_where(np.isfinite(signs), {"lags": lags, "signs": signs})
    else:
        shown = _shows_an_effect(p_values, recipe) & np.isfinite(lags)
        graph = graph.with_measures(
            lags=np.where(shown, lags, graph.measures.get("lags", lags)),
            signs=np.where(shown, signs, np.nan),
        )
    if tested := int(np.isfinite(p_values[~np.eye(len(blank), dtype=bool)]).sum()):
        graph = graph.with_measures(**{key: found[key] for key in TEST_MEASURES if key in found})
    graph = graph.with_derived_measures()
    if judged:
        graph = with_probabilities(graph, judged, recipe, lags)
    if by_mechanisms:
        known = np.isfinite(explained.forms["lags"]) & (not judged or _is_likely(judged))
        graph = graph.with_measures_where(known, explained.forms)
    graph = without_traces(graph, judged) if judged else graph
    graph = with_predictor_p_values(graph, linear.passband_p_values)
    if recipe.threshold is not None:
        return calling.by_min_max(graph, recipe.threshold, recipe.fdr)
    if judged or tested or "predictor_p_values" in graph.measures:
        return calling.at_rate(graph, recipe.fdr)
    return graph


def with_responses(graph: Graph, explained: Explained, own_lags: bool) -> Graph:
    """With those of its likely edges, and the changes of every pair that it says changes."""
    changing = graph.measures.get("acts_on", graph.scores * np.nan) >= CHANGING_MEAN
    pairs = {(graph.channels[it[1]], graph.channels[it[0]]) for it in np.argwhere(changing)}
    listings = {
        "responses": [*_responses(graph, explained, own_lags)],
        "changes": [it for it in explained.changes if (it["source"], it["target"]) in pairs],
    }
    return replace(graph, listings=graph.listings | listings)


def with_predictor_p_values(graph: Graph, in_passband: Array | None = None) -> Graph:
    """A pair that is too filtered for the graph's test takes the p-value within its band.

    Where sensors mix it must pass time reversal too, unless the classifier has already told it
    from mixing. That leaves a loop, or an effect in a short series, a way to be found.
    """
    blank = np.full(graph.scores.shape, np.nan)
    p_values, measures = graph.measures.get("p_values", blank), graph.measures
    if in_passband is not None:
        p_values = np.where(np.isnan(p_values), in_passband, p_values)
    if "reversal_p_values" in measures:
        guarded = np.maximum(p_values, measures["reversal_p_values"])
        p_values = np.where(measures.get("probabilities", blank) >= UNMIXED, p_values, guarded)
    p_values = np.where(np.eye(len(blank), dtype=bool), np.nan, p_values)
    return (
        graph.with_measures(predictor_p_values=p_values) if np.isfinite(p_values).any() else graph
    )


def _responses(graph: Graph, explained: Explained, own_lags: bool) -> Iterator[dict[str, Any]]:
    """The called edges come first, and then the other likely ones, which a looser rate may call.

    A linear model has its `own_lags`, so each of its lines is drawn at its edge's.
    """
    places = {name: at for at, name in enumerate(graph.channels)}
    pairs = [(it["source"], it["target"]) for it in (*graph.edges, *explained.responses)]
    lags = {
        (source, target): np.nan_to_num(graph.measures["lags"][places[target], places[source]])
        for source, target in [*dict.fromkeys(pairs)][:MOST_RESPONSES]
    }
    for response in explained.responses:
        if (pair := (response["source"], response["target"])) not in lags:
            continue
        if own_lags and 0 < (lag := int(lags[pair])) <= len(response["weights"]):
            line = response["weights"][lag - 1] * (response["x"] - np.mean(response["x"]))
            response = response | {"lag": lag, "y": line.tolist()}
        yield response


def _is_likely(judged: JudgedEdges) -> Array:
    return np.asarray(judged.measures["probabilities"] > LIKELY_PROBABILITY)


def _shows_an_effect(p_values: Array, recipe: Recipe) -> Array:
    """A stricter rate calls fewer edges, but takes nothing from what is known of their form."""
    return p_values <= max(recipe.fdr, USUAL_RATE)


def over_all_targets(tests: Sequence[TestedEdges]) -> dict[str, Array]:
    """Each measure that any of the tests gave, over all their targets."""
    known = {name: values for test in tests for name, values in test.measures.items()}

    def of(test: TestedEdges, name: str) -> Array:
        shape = len(test.measures["p_values"]), *known[name].shape[1:]
        return test.measures.get(name, np.full(shape, np.nan))

    return {name: np.concatenate([of(test, name) for test in tests]) for name in known}


def with_probabilities(graph: Graph, judged: JudgedEdges, recipe: Recipe, tested: Array) -> Graph:
    """A likely edge takes the classifier's lag and sign, unless the test saw it and reached it.

    tested holds the test's lags.
    """
    found, blank = judged.measures, np.full(graph.scores.shape, np.nan)
    seen = _shows_an_effect(graph.measures.get("p_values", blank), recipe) & np.isfinite(tested)
    late = (found["lags"] > recipe.max_lag) & (not recipe.only_its_lags)
    timed = late | (np.isin(found["lags"], recipe.lags) & ~seen)
    likely = found["probabilities"] > 0.5
    graph = graph.with_measures_where(timed & likely, {it: found[it] for it in ("lags", "signs")})
    chances = {name: found[name] for name in ("probabilities", "link_probabilities")}
    return graph.with_measures(**chances, q_values=false_shares(found["probabilities"]))


def without_traces(graph: Graph, judged: JudgedEdges) -> Graph:
    """An effect within one sample leaves a trace of the opposite sign on the next lags."""
    lags, signs = graph.measures["lags"], graph.measures["signs"]
    trace = (lags <= TRACE_LAGS) & (signs == -judged.measures["signs_at_once"])
    trace &= graph.measures.get("acts_on", np.nan) != VARIANCE
    return graph.with_measures(signs=np.where(trace & _is_likely(judged), np.nan, signs))
