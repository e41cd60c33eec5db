"""Adding to a graph how strong its pairs are. Each pair's strength has one origin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.pipeline.edges import TestedEdges, over_all_targets
from gccore.pipeline.explaining import Explained
from gccore.pipeline.measuring import Measured
from gccore.results.flows import Flows
from gccore.results.graph import Graph
from gccore.settings.recipe import Recipe


def forecasts_of(explained: Explained, recipe: Recipe) -> Graph:
    """The graph of a model that has only the mechanisms. `with_scores` fills in its scores."""
    measures = {"scores": np.diag(explained.own_gains), "lag_scores": explained.lag_scores}
    return Graph([*recipe.nodes], measures, metrics=error_metrics(*explained.errors))


def error_metrics(mse: Array, own_past_mse: Array) -> dict[str, list[float | None]]:
    """Each target's held-out error, with all the channels and with its own past alone."""
    return {"mse": as_lists(mse), "own_past_mse": as_lists(own_past_mse)}


def with_strengths(
    graph: Graph,
    recipe: Recipe,
    tests: Sequence[TestedEdges],
    linear: Measured,
    explained: Explained,
    by_mechanisms: bool,
) -> Graph:
    """Every pair has the linear strength, but a likely edge has that of its target's mechanism.

    Where the steps are uneven, the step test has strengths of its own, and those stand.
    """
    measures = linear.measures and {"linear_strengths": linear.measures["strengths"]}
    graph, notes = graph.with_measures(**linear.measures, **measures), [*graph.notes, *linear.notes]
    graph = replace(
        graph, spectrum=linear.spectrum, bands=linear.bands, flows=linear.flows, notes=notes
    )
    better = explained.strengths if by_mechanisms else over_all_targets(tests)
    return overlaid(graph, recipe, better)


def overlaid(graph: Graph, recipe: Recipe, measures: dict[str, Array]) -> Graph:
    """With those strengths and their intervals in the place of its own, where there are any."""
    if (known := np.isfinite(measures.get("strengths", np.nan))).any():
        ours = {name: values for name, values in measures.items() if name.startswith("strength")}
        graph = graph.with_measures_where(known, ours)
        flows = graph.flows.again(graph.measures) if graph.flows else None
        graph = replace(graph, flows=flows or Flows.of(graph.measures, None, None))
    return with_scores(graph, recipe)


def with_scores(graph: Graph, recipe: Recipe) -> Graph:
    """Unless the model has its own, the scores are the strengths, and 0 where there is none.

    The diagonal keeps each channel's gain from its own past. A channel that is absent stays NaN.
    """
    if recipe.has_own_scores or not graph.fitted:
        return graph
    strengths = np.nan_to_num(graph.measures.get("strengths", 0.0)).clip(0) + 0 * graph.scores
    return graph.with_measures(scores=np.where(np.eye(len(strengths)), graph.scores, strengths))
