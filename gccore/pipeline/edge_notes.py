"""What the user should know about the edges of a graph, by the way in which they were called."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.pipeline.classifying import JudgedEdges, target_ranges
from gccore.results.graph import Graph
from gccore.settings.recipe import Recipe

NEARLY_ALL = 0.7  # of the pairs, where there are at least MANY_PAIRS
MANY_PAIRS = 12
SMALL_EFFECT = 0.25  # a partial correlation that a test should be able to find
LIKELY = 0.75  # a condition is named from this probability on
NOTABLE_DOUBT = 1.0  # in log odds
FEW_ROWS_PER_CHANNEL = 50
SURE_P = 1e-9
MOST_NAMED, MOST_COUNTED = 3, 20

# For each condition that the classifier tells: what it is, and what would help.
SEEN = {
    "mixing": (
        "sources that are mixed at the sensors",
        "fit sources, or sensors that are further apart",
    ),
    "reference": ("one signal in every channel, such as a reference", "take bipolar differences"),
    "average reference": ("an average reference", "use a quiet reference"),
    "hum": ("a narrow line, such as mains hum", "shield the recording from the hum"),
    "filter": ("a filter", "give the data as they were before filtering"),
    "slow sampling": ("sampling that is slower than the effects", "sample faster"),
    "interpolation": ("interpolated values", "keep only the samples that were measured"),
    "hidden driver": ("a driver that was not recorded", "add it, as a channel or a covariate"),
}


def on_probabilities(graph: Graph, recipe: Recipe, judged: JudgedEdges) -> Iterator[str]:
    seen = [SEEN[name] for name, chance in judged.conditions.items() if chance >= LIKELY]
    if not graph.edges:
        yield _on_calling_nothing(graph, recipe, judged, [remedy for _, remedy in seen])
    if seen:
        yield (
            f"The recording shows signs of {'; '.join(what for what, _ in seen)}. The "
            "probabilities allow for that, and the strengths and p-values do not."
        )
    if judged.doubt > NOTABLE_DOUBT:
        yield (
            "The classifier found edges even between channels that were shifted apart in time, "
            "where there can be none. So these data are unlike those that it knows, and all its "
            f"odds were divided by {np.exp(judged.doubt):,.0f}."
        )
    if judged.strangeness > NOTABLE_DOUBT:
        yield (
            "These data are unlike nearly all that the classifier was trained on, so all its odds "
            f"were divided by {np.exp(judged.strangeness):,.0f}."
        )
    if links := graph.links:
        named = ", ".join(" and ".join(link["channels"]) for link in links[:MOST_NAMED])
        yield (
            f"{len(links)} more pair(s) are linked directly, but the data do not settle which way: "
            f"{named}{', and those in links' * (len(links) > MOST_NAMED)}."
        )
    others = ~np.eye(len(graph.channels), dtype=bool) & ~graph.adjacency()
    if count := int(((graph.measures.get("p_values", np.nan) < SURE_P) & others).sum()):
        yield (
            f"{count} pair(s) that are not called do help a forecast, with p below {SURE_P:g}. The "
            "classifier is not sure that they are direct. call_by=test calls such pairs."
        )
    if len(target_ranges(recipe)) > 1:
        yield (
            "With so many channels, each target was judged among its likeliest sources, by lagged "
            "correlation. Its other pairs have a probability of 0."
        )
    lags = [edge["lag"] or 0 for edge in graph.edges if edge["p_value"] is not None]
    if late := [lag for lag in lags if lag > recipe.max_lag]:
        yield (
            f"{len(late)} edge(s) act past lag {recipe.max_lag}, the longest in the test, "
            f"so their p-values understate them. For those, set max_lag={max(late)}."
        )


def _on_calling_nothing(
    graph: Graph, recipe: Recipe, judged: JudgedEdges, remedies: list[str]
) -> str:
    flows = [
        f"{edge['source']} → {edge['target']}"
        for edge in islice(graph.strongest(), MOST_NAMED)
        if edge["score"] and (edge["p_value"] or 0) < recipe.fdr / len(graph.channels) ** 2
    ]
    if judged.rows < FEW_ROWS_PER_CHANNEL * len(graph.channels):
        remedies = [*remedies, "give more samples"]
    best, delays = next(graph.ranked()), _lags_tried(recipe, judged.horizon)
    sentences = {
        f"No edge is sure enough to call at a rate of {recipe.fdr:g}, at lags {delays}.": True,
        f"The likeliest is {best['source']} → {best['target']}, with a probability of "
        f"{best['probability'] or 0:.4g}.": (best["probability"] or 0) > 0.5,
        f"The forecasts rest most on {', '.join(flows)}.": flows,
        f"It may help to {', or to '.join(remedies)}.": remedies,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def on_tests(graph: Graph, recipe: Recipe, rows: int, tested: int, plain: bool) -> list[str]:
    """plain says that the test met nothing that costs it power."""
    notes, edges = [], graph.edges
    # The partial correlation at which a lone edge is called four times in five.
    z = special.ndtri(0.8) - special.ndtri(recipe.fdr / tested / recipe.max_lag / 2)
    visible = min(z / np.sqrt(rows), 1.0)
    if visible > SMALL_EFFECT:
        notes.append(
            f"With {rows} rows, the data are too few to tell of weaker edges, below a partial "
            f"correlation of about {visible:.1f}. A pair that is not called may well be one, and "
            "the scores still rank them."
        )
    elif not edges:
        found = f" A partial correlation above {visible:.2f} would probably have been called."
        lags = _lags_tried(recipe, recipe.max_lag)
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


def on_the_clock(terms: Sequence[str]) -> str:
    return (
        f"Removed first: {', '.join(terms)}. An effect that the clock alone explains is not seen."
    )


def on_holes(filled: int, names: Sequence[str], rows: Array) -> str:
    order = np.argsort(rows, kind="stable")[:MOST_COUNTED]
    counts = ", ".join(f"{names[at]} {rows[at]:,.0f}" for at in order)
    if len(rows) > len(order):
        counts += f", and the rest up to {rows.max():,.0f}, as target_rows has it"
    return (
        f"{filled:,} missing values were filled, each from its own channel's past; nothing is "
        f"interpolated. Each target was tested on the rows where it was seen: {counts}."
    )


def _lags_tried(recipe: Recipe, longest: int) -> str:
    every = len(recipe.lags) == recipe.max_lag
    return f"up to {longest}" if every else ", ".join(map(str, recipe.lags))
