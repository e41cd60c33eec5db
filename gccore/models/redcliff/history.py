"""What `redcliff` works from: each row's innovation, its label, and its recent history."""

from dataclasses import dataclass

import numpy as np

from gccore.base.algebra import NEGLIGIBLE
from gccore.base.arrays import Array, since
from gccore.data.labels import Labels
from gccore.data.lagged import Lagged
from gccore.models.redcliff import segments
from gccore.models.redcliff.protocol import FactorProtocol
from gccore.networks.recipe import TrainingRecipe


@dataclass(frozen=True, eq=False)
class Prepared:
    trained: Array  # (row,): false for those held out
    own: Array  # (lag, channel): each channel's autoregression
    noise: Array  # (channel,): the spread of what that leaves
    innovation: Array  # (row, channel): what it leaves, in units of that spread
    shares: Array  # (row, state): the labels or, with none, the states that were discovered
    features: Array  # (row, feature): for the state model, from earlier rows alone


def prepare(
    lagged: Lagged, trained: Array, labels: Labels | None, recipe: TrainingRecipe
) -> Prepared:
    """trained is (row,), false for those held out."""
    own, innovation = _own_autoregressions(lagged, trained)
    noise = innovation[trained].std(axis=0).clip(1e-6)
    innovation /= noise
    depth = since(np.r_[True, np.diff(lagged.rows) > 1])
    if labels is None:
        regressions = segments.discover(lagged, trained, depth, noise, recipe.n_states, recipe.seed)
        errors = segments.errors_of(regressions, lagged, noise)
        shares = segments.assign(errors)
    else:
        shares = labels.shares[lagged.rows]
        taught = trained & np.isfinite(shares[:, 0])
        regressions = segments.from_labels(lagged, lagged.rows[taught], shares[taught])
        errors = segments.errors_of(regressions, lagged, noise)
    features = _history(lagged, innovation, errors, depth, FactorProtocol.of(recipe).memories)
    return Prepared(trained, own, noise, innovation, shares, features)


def _own_autoregressions(lagged: Lagged, trained: Array) -> tuple[Array, Array]:
    """Each channel's weights (lag, channel), and what they leave, (row, channel)."""
    weights, left = [], []
    for channel in lagged.values.T:
        past = channel[lagged.rows[:, None] - np.arange(1, lagged.max_lag + 1)]
        gram = past[trained].T @ past[trained] + NEGLIGIBLE * len(past) * np.eye(lagged.max_lag)
        weights.append(np.linalg.solve(gram, past[trained].T @ channel[lagged.rows[trained]]))
        left.append(channel[lagged.rows] - past @ weights[-1])
    return np.column_stack(weights), np.column_stack(left)


def _history(
    lagged: Lagged, innovation: Array, errors: Array, depth: Array, memories: tuple[int, ...]
) -> Array:
    """The recent power of each channel and its innovation, and each state's recent error."""
    columns = [np.minimum(depth, memories[-1])[:, None]]
    for memory in memories:
        powers = (np.square(signal) for signal in (lagged.values[lagged.rows], innovation))
        columns += [np.log(segments.recent(power, depth, memory).clip(1e-8)) for power in powers]
        misfit = np.log(segments.recent(errors, depth, memory).clip(1e-8))
        columns.append(misfit - misfit.mean(axis=1, keepdims=True))
    history = np.hstack(columns)
    return np.asarray((history - history.mean(axis=0)) / history.std(axis=0).clip(1e-9))
