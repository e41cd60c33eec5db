"""Whether a source's effect on a target differs between states.

The null model is one graph for all states, non-linear terms included, so that a curve which the
states only visit in different places is no difference. Beside it every source gets, in each state
but the largest, its own slope at each lag, and its own bend too if that state has rows enough. A
source's are tested together, given all the others, with errors that let each state have its own
power.
"""

import json
from dataclasses import replace

import numpy as np
from scipy import special

from gccore.base.errors import listed
from gccore.data.series import Array, Series
from gccore.inference.algebra import NEGLIGIBLE, orthonormal, outside
from gccore.inference.diagnostics import own_memory
from gccore.inference.edge_test import FILTERED, MOST_ROWS, NUISANCE_LEVEL, described
from gccore.inference.greedy import TargetModel
from gccore.inference.outliers import without_shared_outliers
from gccore.inference.sample import on_rows
from gccore.inference.score_test import LENIENCE
from gccore.inference.terms import Inputs
from gccore.runtime.parallel import each
from gccore.runtime.parts import Output
from gccore.settings.recipe import FEWEST_ROWS, Recipe

# A state's rows for each channel and lag: to be compared, and to have its bends compared too.
# The first is tuned on states that differ only in power, seeds 0 to 99.
ROWS_FOR_SLOPES, ROWS_FOR_BENDS = 1.5, 6
USUAL_CELLS = 20_000_000  # rows × coefficients; past this, the larger states are thinned
MOST_SLOPES = 6_000  # states × channels × lags


def test(series: Series, recipe: Recipe, state: Array, names: list[str]) -> Output:
    """state is (sample,), a place in `names`, or -1 where it is not known.

    Gives the p-values (target, source), which states were compared, and notes on what was not.
    """
    channels, lags = len(recipe.channels), recipe.max_lag
    series = without_shared_outliers(series, recipe)
    own_lags, filtered = own_memory(series, recipe, lags + 1)
    state = np.where(series.history() >= own_lags, state, -1)
    counts = np.bincount(state[state >= 0], minlength=len(names))
    needed = max(FEWEST_ROWS, int(np.ceil(ROWS_FOR_SLOPES * channels * lags)))
    compared = counts >= needed
    notes = [
        f"State {listed([names[at]])} was not compared with the others: it has {counts[at]} usable "
        f"rows, and that takes {needed}."
        for at in np.flatnonzero(~compared)
    ]
    if obstacle := _obstacle(recipe, compared, filtered):
        return {
            "p_values": np.full((channels, channels), np.nan),
            "compared": np.zeros(len(names), dtype=bool),
            "notes": np.array([f"The states were not compared: {obstacle}", *notes]),
        }

    rows, stride = _thinned(state, np.flatnonzero(compared), channels * lags)
    labelled = replace(series, labels=state.astype(str))
    sample = on_rows(labelled, recipe, own_lags, rows, stride, NUISANCE_LEVEL, linear=False)
    counts = np.bincount(state[rows], minlength=len(names))
    bends = counts >= ROWS_FOR_BENDS * channels * lags
    order = np.argsort(-counts, kind="stable")[: compared.sum()]
    p_values = _p_values(
        Inputs(sample, lags), state[rows] == order[:, None], bends[order], recipe.lags, own_lags
    )
    if (straight := compared & ~bends).any():
        notes.append(
            f"In state {listed(np.array(names)[straight])}, the rows were enough to compare the "
            "slopes of effects, but not their curves."
        )
    if filtered.any():
        untested = listed(np.array(recipe.channels)[filtered])
        notes.append(f"No edge of {untested} was compared between the states: {FILTERED}")
    tested = recipe.priors.allowed(np.arange(channels)) & ~filtered & ~filtered[:, None]
    return {
        "p_values": np.where(tested, p_values, np.nan),
        "compared": compared,
        "method": np.array(json.dumps(described("Wald", sample) | {"hc3": True})),
        "notes": np.array(notes, dtype=str),
    }


def _obstacle(recipe: Recipe, compared: Array, filtered: Array) -> str | None:
    """Why no comparison can be made, if that is so."""
    if len(compared) < 2:
        return "there is only one."
    if compared.sum() < 2:
        return "that takes two, each with enough rows."
    if (~filtered).sum() < 2:
        return FILTERED
    if (slopes := compared.sum() * len(recipe.channels) * recipe.max_lag) > MOST_SLOPES:
        return (
            f"states × channels × lags are {slopes:,}, and the limit is {MOST_SLOPES:,}. "
            + recipe.how_to_shrink()
        )
    return None


def _thinned(state: Array, compared: Array, inputs: int) -> tuple[Array, int]:
    """The rows to use, and the step of the grid that they lie on.

    Each state is thinned on its own, so that a large one never costs a small one its rows.
    """
    by_state = sorted((np.flatnonzero(state == each) for each in compared), key=len)
    room = min(MOST_ROWS, USUAL_CELLS // (2 * inputs * len(compared)))
    fewest = max(FEWEST_ROWS, 2 * inputs)
    kept, stride = [], 0
    for done, rows in enumerate(by_state):
        share = max(room // (len(by_state) - done), 1)
        step = max(min(-(-len(rows) // share), len(rows) // fewest), 1)
        stride = stride or step
        # The smallest state sets the grid, and the others take as many of its points as they may.
        on_grid = rows[rows % stride == 0]
        if len(on_grid) < min(fewest, len(rows)) * 0.9:  # its samples keep step with the grid
            on_grid, stride = rows, 1
        kept.append(on_grid[:: max(step // stride, 1)])
        room -= len(kept[-1])
    return np.sort(np.concatenate(kept)), stride


def _p_values(
    inputs: Inputs, member: Array, bends: Array, tested_lags: tuple[int, ...], own_lags: int
) -> Array:
    """member is (state, row), with the largest state first. bends (state,) says which have any.

    Each state has its own terms at every lag, so that a difference at a lag which the user ruled
    out is not put down to its neighbours. Only those at `tested_lags` are tested.
    """
    sample, lags, channels = inputs.sample, inputs.lags, len(inputs.sample.values)
    slopes = inputs.raw.reshape(channels, lags, -1)
    both = np.concatenate([slopes, np.sqrt(1 + np.square(slopes))], axis=1)
    features = [both if bent else slopes for bent in bends]
    shared = orthonormal(sample.nuisance.remove(np.vstack([*features[0], member[1:]])))
    by_state = np.concatenate(
        [ours * inside for ours, inside in zip(features[1:], member[1:], strict=True)], axis=1
    )
    tested = np.isin(np.arange(by_state.shape[1]) % lags + 1, tested_lags)
    by_state = outside(sample.nuisance.remove(by_state.reshape(-1, inputs.rows)), shared)
    inverse = np.linalg.inv(
        by_state @ by_state.T + NEGLIGIBLE * inputs.rows * np.eye(len(by_state))
    )
    common = inverse @ by_state  # each row's influence on each coefficient, before any target
    common_leverage = np.einsum("cr,cr->r", common, by_state) + np.square(shared).sum(axis=0)
    # A variance from a small state's few rows is itself uncertain, which an F allows for and a
    # chi-square does not. Satterthwaite's rule pools the states; two rows count as one, since the
    # variance is estimated from products.
    shares = (1 + bends[1:]) / (1 + bends[1:]).sum()
    degrees_of_freedom = 1 / (np.square(shares) / (member[1:].sum(axis=1) / 2)).sum()

    def of_target(target: int, _: object) -> Array:
        model = TargetModel(inputs, target, own_lags)
        model.grow(LENIENCE)
        own = orthonormal(outside(model.directions, shared) * np.sqrt(inputs.rows))
        # The target's own few directions change the common solution by a term of low rank.
        taken = common @ own.T
        apart = own - taken.T @ by_state
        own_influence = np.linalg.pinv(apart @ apart.T, 1e-9, hermitian=True) @ apart
        influence = common - taken @ own_influence
        pooled = outside(outside(model.residual, shared), own)
        left = pooled - (common @ pooled) @ by_state - (own_influence @ pooled) @ apart
        leverage = common_leverage + (own_influence * apart).sum(axis=0) + sample.nuisance.leverage
        influence = influence.reshape(channels, -1, inputs.rows)[:, tested]
        weights = influence @ pooled
        influence *= left / (1 - leverage.clip(max=0.9))
        spread = np.linalg.pinv(influence @ influence.swapaxes(1, 2), hermitian=True)
        chi_square = np.einsum("sa,sab,sb->s", weights, spread, weights) / sample.nuisance.inflation
        return np.asarray(
            special.fdtrc(tested.sum(), degrees_of_freedom, chi_square / tested.sum())
        )

    return np.array(each(of_target, range(channels)))
