"""The last step of a graph's fit: keeping its mechanisms, for the questions that come after it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.system.fit_direct import LEAST_CHANCE
from gccore.mechanisms.system.fitting import Setting, fit_system
from gccore.mechanisms.system.offered import Chosen
from gccore.mechanisms.terms import NO_PARTNER, Term
from gccore.pipeline.preparing import Prepared
from gccore.prepare.calendar import TREND, TRIAL_DRIFT, TRIAL_OFFSET
from gccore.results.measures import USUAL_RATE, benjamini_hochberg
from gccore.settings.recipe import Recipe

MOST_SOURCES, FIRST_LAGS = 20, 3
WORTH_EVERY_LAG = 0.3  # a source with a lower probability has its strongest lag alone

# An edge that may be direct: its target, its source, its strongest lag, and its probability.
Possible = tuple[int, int, int, float]


def possible_edges(measures: Mapping[str, Array]) -> list[Possible]:
    """Likeliest first: by the classifier's measures, or where it was not asked, by a test's."""
    if (chances := measures.get("probabilities")) is None:
        if "p_values" not in measures:
            return []
        chances = _as_probabilities(measures["p_values"])
    pairs = (chances > LEAST_CHANCE) & ~np.eye(len(chances), dtype=bool)
    lags = np.nan_to_num(measures.get("lags", 0 * chances)).clip(1).astype(int)
    found = zip(
        *np.argwhere(pairs).T.tolist(), lags[pairs].tolist(), chances[pairs].tolist(), strict=True
    )
    return sorted(found, key=lambda edge: -edge[3])


def _as_probabilities(p_values: Array) -> Array:
    """By Sellke et al.'s (2001) bound on a Bayes factor, at the odds of a pair being called."""
    called = np.count_nonzero(benjamini_hochberg(p_values) <= USUAL_RATE)
    odds = (called + 1) / (np.isfinite(p_values).sum() - called + 1)
    bounded = p_values.clip(1e-300, 1 / np.e)
    return np.where(p_values < USUAL_RATE, odds / (odds - np.e * bounded * np.log(bounded)), 0)


def kept_mechanisms(
    prepared: Prepared,
    recipe: Recipe,
    channels: Channels,
    terms: Sequence[Sequence[Term]],
    edges: Sequence[Possible],
    affordable: int,
) -> dict[str, Any] | None:
    """`terms` are each node's, and `affordable` is the longest lag that costs few rows.

    A block has no mechanism of its own, and uneven steps cannot be run forward.
    """
    if recipe.blocks or prepared.series.uneven:
        return None
    into: list[list[Possible]] = [[] for _ in terms]
    for edge in edges:
        into[edge[0]].append(edge)
    chosen = [
        _chosen(recipe, at, it, into[at][:MOST_SOURCES], affordable) for at, it in enumerate(terms)
    ]
    for (
        total,
        parts,
    ) in prepared.totals.items():  # no edge was looked for, as each part acts at once
        at, places = recipe.nodes.index(total), [*map(recipe.nodes.index, parts)]
        chosen[at] = Chosen([], dict.fromkeys(places, 1.0), {it: [0] for it in places}, {})
    lines = [TRIAL_OFFSET, TRIAL_DRIFT] if len(prepared.series.trial_starts) > 1 else [TREND]
    kinds = [*prepared.clock, *lines * recipe.detrend]
    is_closed = {*recipe.assume} >= {"complete", "separate_sensors"}
    setting = Setting(kinds, recipe.max_lag, affordable, is_closed)
    return fit_system(prepared.series, prepared.data, channels, chosen, setting).to_dict()


def _chosen(
    recipe: Recipe, target: int, terms: Sequence[Term], edges: Sequence[Possible], affordable: int
) -> Chosen:
    first = (
        recipe.lags[:FIRST_LAGS]
        if recipe.only_its_lags
        else range(1, min(FIRST_LAGS, affordable) + 1)
    )
    lags: dict[int, list[int]] = {}
    if recipe.priors.allowed(np.array([target]))[0, target]:
        lags[target] = sorted({*first, *range(1, recipe.max_lag + 1)})
    sources = {source: probability for _, source, _, probability in edges}
    strongest = {}
    for _, source, lag, probability in edges:
        lags[source] = [0, lag := lag if lag <= affordable else 1]
        if probability > WORTH_EVERY_LAG:
            lags[source], strongest[source] = sorted({0, lag, *first}), lag
    # A mechanism may have read a source's cause, which is no source of its own.
    read = {it for term in terms for it in (term.channel, term.partner)} - {NO_PARTNER, target}
    others = dict.fromkeys(sorted(it for it in read if it < len(recipe.nodes)), 0.0)
    return Chosen(terms, others | sources, lags, strongest)
