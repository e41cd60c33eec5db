"""A first sight of the states: one small regression each, and which fits each stretch best.

With labels the regressions are simply fitted. Without, they and the assignment are found in turn.
Their recent errors are also what the state model of `redcliff` reads.
"""

import numpy as np
from scipy import ndimage

from gccore.base.arrays import Array
from gccore.data.lagged import Lagged

MOST_FEATURE_VALUES = 3_000_000  # rows × features in the search for states
MOST_STATES = 8
SMOOTHING = 25  # rows; tuned on the switching system, seeds 0 and 1
ROUNDS, STARTS, FIRST_STRETCH = 15, 4, 60
RIDGE = 5.0
LEAST_STATE_GAIN = 0.005  # of the held-out error, for one more state
CHUNK_ROWS = 20_000

Regressions = list[Array]  # each state's weights, (feature, target)


def regress(features: Array, present: Array, shares: Array) -> Regressions:
    """shares is (row, state). Each state is shrunk towards the fit to all rows."""
    ridge = RIDGE * np.eye(features.shape[1])
    pooled = np.linalg.solve(features.T @ features + 1e-3 * ridge, features.T @ present)
    left, weights = present - features @ pooled, []
    for share in shares.T:
        ours, root = share > 0, np.sqrt(share[share > 0, None])
        scaled = features[ours] * root
        change = np.linalg.solve(scaled.T @ scaled + ridge, scaled.T @ (left[ours] * root))
        weights.append(pooled + change)
    return weights


def _errors(regressions: Regressions, features: Array, present: Array, noise: Array) -> Array:
    """(row, state): the squared errors, in units of each target's noise, averaged."""
    left = (present - features @ weights for weights in regressions)
    return np.column_stack([np.square(ours / noise).mean(axis=1) for ours in left])


def features(lagged: Lagged, rows: Array) -> Array:
    past = lagged.inputs(rows).reshape(len(rows), -1)
    return np.column_stack(
        [np.ones(len(rows)), past, np.sqrt(1 + past * past), lagged.conditions(rows)]
    )


def recent(values: Array, depth: Array, memory: int) -> Array:
    """The mean of (row, column) over the `memory` rows before each; depth is how many there are."""
    sums = np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
    count, now = np.minimum(depth, memory), np.arange(len(values))
    means = (sums[now] - sums[now - count]) / np.maximum(count, 1)[:, None]
    return np.asarray(np.where(count[:, None] > 0, means, values.mean(axis=0)))


def errors_of(regressions: Regressions, lagged: Lagged, noise: Array) -> Array:
    """For all the rows, a chunk at a time."""
    chunks = np.array_split(lagged.rows, 1 + len(lagged.rows) // CHUNK_ROWS)
    return np.vstack(
        [
            _errors(regressions, features(lagged, rows), lagged.values[rows], noise)
            for rows in chunks
        ]
    )


def from_labels(lagged: Lagged, rows: Array, shares: Array) -> Regressions:
    """shares is (row, state) for those rows."""
    step = 1 + len(rows) * lagged.max_lag * lagged.values.shape[1] // (2 * MOST_FEATURE_VALUES)
    rows, shares = rows[::step], shares[::step]
    return regress(features(lagged, rows), lagged.values[rows], shares)


def assign(errors: Array) -> Array:
    """(row, state), one-hot: the least error over the rows around."""
    smooth = ndimage.uniform_filter1d(np.log(errors + 1e-12), SMOOTHING, axis=0)
    return np.asarray(np.eye(errors.shape[1])[smooth.argmin(axis=1)])


def discover(
    lagged: Lagged, trained: Array, depth: Array, noise: Array, states: int | None, seed: int
) -> Regressions:
    """trained is (row,), false for those held out. With no number of states, they choose it."""
    block = np.arange(len(lagged.rows)) // 2000  # whole stretches, since neighbours share a state
    step = 1 + len(block) * 2 * lagged.max_lag * lagged.values.shape[1] // MOST_FEATURE_VALUES
    kept = block % step == 0
    rows, trained, rng = lagged.rows[kept], trained[kept], np.random.default_rng(seed)
    past, present = features(lagged, rows), lagged.values[rows]
    depth = np.minimum(depth[kept], np.arange(len(rows)))
    inputs, answers = past[trained], present[trained]

    def alternate(count: int) -> tuple[float, Regressions]:
        stretch = np.arange(len(inputs)) // FIRST_STRETCH
        shares = np.eye(count)[rng.integers(count, size=stretch[-1] + 1)[stretch]]
        for _ in range(ROUNDS):
            regressions = regress(inputs, answers, shares)
            errors = _errors(regressions, inputs, answers, noise)
            shares, before = assign(errors), shares
            if np.abs(shares - before).mean() < 1e-3:
                break
        return float((np.log(errors + 1e-12) * shares).sum()), regressions

    def best(count: int) -> Regressions:
        return min((alternate(count) for _ in range(STARTS)), key=lambda found: found[0])[1]

    def held_out_error(regressions: Regressions) -> float:
        """With each row given to the state that did best just before it."""
        errors = _errors(regressions, past, present, noise)
        state = recent(errors, depth, SMOOTHING).argmin(axis=1)
        return float(errors[np.arange(len(rows)), state][~trained].mean())

    if states is not None:
        return best(states)
    chosen = best(1)
    for count in range(2, MOST_STATES + 1) if not trained.all() else ():
        more = best(count)
        if held_out_error(more) > (1 - LEAST_STATE_GAIN) * held_out_error(chosen):
            break
        chosen = more
    return chosen
