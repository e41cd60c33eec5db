"""From a graph's measures to the pairs that are taken to be edges or predictors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.results.graph import Graph, Link
from gccore.results.measures import MEAN, VARIANCE, false_shares


def at_rate(graph: Graph, fdr: float) -> Graph:
    """Call the pairs whose q-value is `fdr` or less, in this graph and in each that it holds."""
    q_values = graph.measures.get("q_values")
    called = None if q_values is None else q_values <= fdr
    graph = replace(
        graph,
        bands=graph.bands and [band.at_rate(fdr) for band in graph.bands],
        called=called,
        links=None if called is None else _links(graph, called, fdr),
        windows=graph.windows and [at_rate(window, fdr) for window in graph.windows],
        states=graph.states and [at_rate(state, fdr) for state in graph.states],
        subjects=graph.subjects and [at_rate(subject, fdr) for subject in graph.subjects],
    )
    if inner := [each.bands for each in graph.windows or graph.states or () if each.bands]:
        by_band = zip(graph.bands or (), *inner, strict=True)
        graph = replace(graph, bands=[mean.as_most_of(each) for mean, *each in by_band])
    return _with_predictors(graph, fdr)


def _with_predictors(graph: Graph, fdr: float) -> Graph:
    if "predictor_p_values" not in graph.measures:
        return graph
    return replace(graph, predicting=graph.predictor_q_values <= fdr)


def _links(graph: Graph, called: Array, fdr: float) -> list[Link] | None:
    """Among the pairs with no edge called either way. They keep to the rate by themselves."""
    if (chances := graph.measures.get("link_probabilities")) is None:
        return None
    q_values = false_shares(np.where(np.triu(~called & ~called.T, 1), chances, np.nan))
    links: list[Link] = [
        {
            "channels": [graph.channels[first], graph.channels[second]],
            "probability": float(chances[first, second]),
            "q_value": float(q_values[first, second]),
        }
        for first, second in np.argwhere(q_values <= fdr)
    ]
    return sorted(links, key=lambda link: -link["probability"])


def by_min_max(graph: Graph, threshold: float, fdr: float) -> Graph:
    """Scale each target's scores from 0 to 1, and cut them (Horváth et al. 2022, equation 13).

    The rate is for the predictors.
    """
    above = graph.scores - graph.scores.min(axis=1, keepdims=True)
    called = (graph.scores > 0) & (above >= threshold * above.max(axis=1, keepdims=True))
    return _with_predictors(replace(graph, called=called), fdr)


def by_majority(graphs: Sequence[Graph]) -> Graph:
    """The graphs' mean, with the edges that most of them call, each as it usually acts."""
    mean, fitted = Graph.mean_of(graphs), [graph for graph in graphs if graph.fitted]
    if not fitted:
        return mean
    calls, signs = np.zeros((2, *mean.scores.shape))
    for graph in fitted:
        calls += graph.adjacency()
        of_the_mean = graph.adjacency() & (graph.measures.get("acts_on", np.nan) != VARIANCE)
        signs += of_the_mean * np.nan_to_num(graph.measures.get("signs", 0.0))
    usual_signs = np.where(2 * np.abs(signs) > calls, np.sign(signs), np.nan)
    mean = with_usual_action(mean.with_measures(signs=usual_signs), fitted)
    return replace(mean, called=2 * calls > len(fitted))


def with_usual_action(whole: Graph, graphs: Sequence[Graph]) -> Graph:
    """A pair that acts in one way in most of the graphs that call it does so in the whole.

    Unless that is simply on the mean, its lag and signs are their usual ones too. So they are
    if most of the graphs call it and give it no sign, as for a category or an angle.
    """
    if not (graphs := [it for it in graphs if "acts_on" in it.measures]):
        return whole
    calls = np.sum([it.adjacency() for it in graphs], axis=0)

    def usual(name: str) -> Array:
        """A value that most of them have is their median too."""
        each = ((it.adjacency(), it.measures.get(name, np.nan)) for it in graphs)
        values = np.array([np.where(called, ours, np.nan) for called, ours in each])
        middle = np.take_along_axis(np.sort(values, axis=0), (calls[None] // 2), axis=0)[0]
        return np.where(2 * (values == middle).sum(axis=0) > calls, middle, np.nan)

    whole = whole.with_measures(acts_on=(acts_on := usual("acts_on")))
    unsigned = sum(it.adjacency() & np.isnan(it.measures.get("signs", np.nan)) for it in graphs)
    if not (theirs := (acts_on > MEAN) | (2 * unsigned > len(graphs))).any():
        return whole
    names = "lags", "signs", "variance_follows", "variance_signs"
    return whole.with_measures_where(theirs, {name: usual(name) for name in names})
