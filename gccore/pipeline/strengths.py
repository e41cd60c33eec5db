"""Adding to a graph how strong its pairs are, and how its edges act."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gccore.data.lagged import Standardised
from gccore.mechanisms.responses import responses
from gccore.pipeline.edges import TestedEdges, over_all_targets
from gccore.pipeline.measuring import Measured
from gccore.results.graph import Graph
from gccore.settings.recipe import Recipe

MOST_RESPONSES = 500  # of the strongest edges of a graph


def with_strengths(
    graph: Graph, recipe: Recipe, data: Standardised, tests: Sequence[TestedEdges], linear: Measured
) -> Graph:
    """The graph of `with_edges`, with its strengths, its spectra and its edges' responses.

    The linear strength is the surer. The test's own replaces it where the target's model is clearly
    bent and reaches the edge's lag, or where there is no linear one.
    """
    blank = np.full(graph.scores.shape, np.nan)
    straight, lags = linear.measures.get("strengths", blank), graph.measures.get("lags", blank)
    bent = (over_all_targets(tests).get("bent", blank) == 1) & ~(lags > recipe.max_lag)
    curved = (bent | np.isnan(straight)) & np.isfinite(graph.measures.get("strengths", blank))
    measures = {
        name: np.where(curved, graph.measures.get(name, blank), values)
        for name, values in linear.measures.items()
    }
    listings = graph.listings
    if not recipe.blocks:
        leading = np.zeros(blank.shape, dtype=int)
        for edge in graph.edges[:MOST_RESPONSES]:
            pair = recipe.nodes.index(edge["target"]), recipe.nodes.index(edge["source"])
            leading[pair] = edge["lag"] or 1
        listings = listings | {"responses": [*responses(data, recipe.max_lag, leading)]}
    graph = graph.with_measures(**measures, **({"linear_strengths": straight} if measures else {}))
    return replace(
        graph.with_derived_measures(),
        spectrum=linear.spectrum,
        bands=linear.bands,
        listings=listings,
        notes=[*graph.notes, *linear.notes],
    )
