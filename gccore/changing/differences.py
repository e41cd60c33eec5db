"""Whether a source's effect on a target differs between states.

The null model is one graph for all states, non-linear terms included, so that a curve which the
states only visit in different places is no difference. Beside it every source gets, in each state
but the first, its own slope and bend at each lag. A source's are tested together, given all the
others, with errors that let each state have its own power.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from gccore.inference.algebra import NEGLIGIBLE, orthonormal, outside
from gccore.inference.diagnostics import own_memory
from gccore.inference.edge_tests import FILTERED, MOST_ROWS, NUISANCE_LEVEL
from gccore.inference.greedy import TargetModel
from gccore.inference.outliers import without_shared_outliers
from gccore.inference.sample import take
from gccore.inference.score_test import LENIENCE
from gccore.inference.terms import Inputs
from gccore.parallel import each
from gccore.parts import Output
from gccore.recipe import Recipe
from gccore.series import Array, Series

ROWS_PER_COEFFICIENT = 3  # in each state
MOST_CELLS = 20_000_000


def test(series: Series, recipe: Recipe, state: Array) -> Output:
    """state is (sample,), with -1 where it is not known. Gives p-values (target, source)."""
    channels, lags = len(recipe.channels), recipe.max_lag
    series = without_shared_outliers(series, recipe)
    own_lags, filtered = own_memory(series, recipe, lags + 1)
    blank = np.full((channels, channels), np.nan)
    if filtered.any():
        return {"p_values": blank, "notes": np.array([f"The states were not compared: {FILTERED}"])}
    usable = (series.history() >= own_lags) & (state >= 0)
    per_state = 2 * channels * lags
    counts = np.bincount(state[usable])
    most = min(MOST_ROWS, MOST_CELLS // (per_state * max(len(counts), 1)))
    thinned = counts / math.ceil(max(usable.sum(), 1) / most)
    compared = np.flatnonzero(thinned >= ROWS_PER_COEFFICIENT * per_state)
    if len(compared) < 2:
        note = "The states were not compared: that takes two, each with enough rows."
        return {"p_values": blank, "notes": np.array([note])}

    labelled = replace(series, labels=state.astype(str))
    sample = take(
        labelled,
        recipe,
        own_lags,
        most,
        NUISANCE_LEVEL,
        linear=False,
        among=np.isin(state, compared),
    )
    p_values = _p_values(Inputs(sample, lags), state[sample.rows] == compared[1:, None], own_lags)
    allowed = recipe.priors.allowed(np.arange(channels))
    return {"p_values": np.where(allowed, p_values, np.nan), "notes": np.array([], dtype=str)}


def _p_values(inputs: Inputs, member: Array, own_lags: int) -> Array:
    """member is (state, row), for every state but the first."""
    sample, lags, channels = inputs.sample, inputs.lags, len(inputs.sample.values)
    features = np.stack([inputs.raw, np.sqrt(1 + np.square(inputs.raw))], axis=1).reshape(
        channels, 2 * lags, -1
    )
    shared = orthonormal(sample.nuisance.remove(np.vstack([*features, member])))
    by_state = (features[:, None] * member[:, None]).reshape(-1, inputs.rows)
    by_state = outside(sample.nuisance.remove(by_state), shared)
    by_state_gram = by_state @ by_state.T

    def of_target(target: int, _: object) -> Array:
        model = TargetModel(inputs, target, own_lags)
        model.grow(LENIENCE)
        own = orthonormal(outside(model.directions, shared) * np.sqrt(inputs.rows))
        overlap = by_state @ own.T
        columns = by_state - overlap @ own
        gram = by_state_gram - overlap @ overlap.T + NEGLIGIBLE * inputs.rows * np.eye(len(columns))
        influence = np.linalg.inv(gram) @ columns  # of each row on each coefficient
        pooled = outside(outside(model.residual, shared), own)
        weights = influence @ pooled
        leverage = sum(np.square(basis).sum(axis=0) for basis in (shared, own)) + (
            influence * columns
        ).sum(axis=0)
        errors = (pooled - weights @ columns) / (
            1 - (leverage + sample.nuisance.leverage).clip(max=0.9)
        )
        pulls = (influence * errors).reshape(channels, -1, inputs.rows)
        spread = np.linalg.pinv(pulls @ pulls.swapaxes(1, 2), hermitian=True)
        weights = weights.reshape(channels, -1)
        chi_square = np.einsum("sa,sab,sb->s", weights, spread, weights) / sample.nuisance.inflation
        return np.asarray(special.chdtrc(weights.shape[1], chi_square))

    return np.array(each(of_target, range(channels)))
