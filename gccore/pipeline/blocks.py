"""Blocks of channels as the nodes of a graph: from what was found of channels to blocks."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array, by_block
from gccore.pipeline.classifying import JudgedEdges
from gccore.results.result import Result
from gccore.settings.recipe import Recipe


def least_p_values(p_values: Array, groups: Sequence[Array]) -> Array:
    """That any pair of channels of two blocks has an effect, by Bonferroni's rule."""
    tested = by_block(np.isfinite(p_values) * 1.0, groups, np.add)
    return np.asarray(np.minimum(by_block(p_values, groups, np.fmin) * tested, 1))


def scores_of_blocks(result: Result, recipe: Recipe) -> Result:
    """A score is the root of the sum of its pairs' squares, and the lag is the strongest pair's."""
    groups, graph = recipe.groups, result.graph
    measures = {"scores": np.sqrt(by_block(np.square(graph.scores), groups, np.add))}
    if (lags := graph.measures.get("lags")) is not None:
        measures["lags"] = _of_the_leading_pair(graph.scores, groups)(lags)
    if (by_lag := graph.measures.get("lag_scores")) is not None:
        measures["lag_scores"] = np.array([np.linalg.norm(by_lag[it], axis=0) for it in groups])
    metrics = {
        name: [float(np.nanmean(np.array(values, float)[group])) for group in groups]
        for name, values in graph.metrics.items()
    }
    return replace(
        result,
        graph=replace(graph, channels=recipe.names, measures=measures, metrics=metrics),
        path=result.path and result.path | {"scores": None},
    )


def judgement_of_blocks(judged: JudgedEdges, groups: Sequence[Array]) -> JudgedEdges:
    """A block acts on another if any channel does, so that is as sure as the likeliest pair."""
    of_likeliest = _of_the_leading_pair(judged.measures["probabilities"], groups)
    blank = np.full((len(groups), len(groups)), np.nan)
    measures = {"lags": of_likeliest(judged.measures["lags"]), "signs": blank}
    for name in ("probabilities", "link_probabilities"):
        measures[name] = by_block(judged.measures[name], groups, np.fmax)
        np.fill_diagonal(measures[name], np.nan)
    return replace(judged, measures=measures | {"signs_at_once": blank})


def _of_the_leading_pair(by: Array, groups: Sequence[Array]) -> Callable[[Array], Array]:
    """What gives each two blocks the value of their pair of channels that is highest in `by`."""
    order = np.argsort(np.nan_to_num(by, nan=-1), axis=None)
    ranks = by_block(np.argsort(order).reshape(by.shape), groups, np.maximum)
    return lambda matrix: np.asarray(matrix.ravel()[order[ranks]])
