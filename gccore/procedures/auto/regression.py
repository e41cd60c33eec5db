"""The Bayesian regression of `auto`: its features, and its errors on rows that are held out.

Each source and lag gives two features: the value, and a bend, sqrt(1 + x²) less its linear part.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gccore.base.arrays import Array
from gccore.data.lagged import Lagged, Split
from gccore.inference.hierarchical import own_past, posterior
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

CHUNK_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Regression:
    error: Array  # (target,), on the held-out rows
    own_past_error: Array  # likewise, of a ridge regression on the target's own features
    noise: Array  # (target,): its variance
    scores: Array  # (target, source)
    lag_scores: Array  # (target, lag)
    lags: Array  # (target, source), with 0 for a source that is not used


def regress(
    lagged: Lagged,
    split: Split,
    recipe: Recipe,
    device: str,
    progress: Progress,
) -> Regression:
    channels, lags = len(recipe.nodes), recipe.max_lag
    targets, bends = np.arange(channels), _bends(lagged)
    gram = torch.zeros(
        2 * [1 + lagged.conditions(split[0][:1]).size + channels * (2 * lags + 1)],
        dtype=torch.float64,
        device=device,
    )
    for columns in _columns(lagged, bends, split[0], device):
        gram.addmm_(columns.T, columns)

    # The intercept and the covariates have no prior: take what they explain out of the rest.
    fixed = 1 + lagged.covariates.shape[1] * (lags + 1)
    explained = torch.linalg.pinv(gram[:fixed, :fixed], 1e-12, True) @ gram[:fixed, fixed:]
    gram = gram[fixed:, fixed:].addmm_(gram[fixed:, :fixed], explained, alpha=-1)

    def held_out_error(mean: Array) -> Array:
        weights = torch.as_tensor(np.vstack([-mean.reshape(channels, -1).T, np.eye(channels)]))
        weights = torch.cat([-explained @ weights.to(device), weights.to(device)])
        chunks = _columns(lagged, bends, split[1], device)
        errors = torch.stack([(chunk @ weights).square().sum(dim=0) for chunk in chunks])
        return np.asarray(errors.sum(dim=0).cpu().numpy() / len(split[1]))

    at_lag = np.tile(np.isin(np.arange(1, lags + 1), recipe.lags), 2)
    mask, moments = recipe.priors.allowed(targets)[:, :, None] & at_lag, gram.cpu().numpy()
    weights, order = recipe.priors.penalty_weights(targets), np.argsort(lagged.ranks())
    mean, noise, *_ = posterior(moments, len(split[0]) - fixed, mask, weights, order, progress)
    energy = np.square(mean).reshape(channels, channels, 2, lags).sum(axis=2)
    scores = np.sqrt(energy.sum(axis=2))
    return Regression(
        error=held_out_error(mean),
        own_past_error=held_out_error(own_past(moments, mask, noise)),
        noise=noise,
        scores=scores,
        lag_scores=np.sqrt(energy.sum(axis=1)),
        lags=((energy.argmax(axis=2) + 1) * (scores > 0)).astype(np.int16),
    )


def _bends(lagged: Lagged) -> Array:
    bends = np.sqrt(1 + np.square(lagged.values))
    slope = np.einsum("sc,sc->c", bends, lagged.values) / np.square(lagged.values).sum(axis=0).clip(
        1
    )
    return np.asarray(bends - slope * lagged.values)


def _columns(lagged: Lagged, bends: Array, rows: Array, device: str) -> Iterator[Tensor]:
    """[1, covariates, features, targets], a chunk of rows at a time."""
    cells = len(rows) * lagged.values.shape[1] * lagged.max_lag
    for chunk in np.array_split(rows, 1 + cells // CHUNK_VALUES):
        past = chunk[:, None] - np.arange(1, lagged.max_lag + 1)
        features = np.concatenate([lagged.values[past], bends[past]], axis=1).swapaxes(1, 2)
        parts = [np.ones(len(chunk)), lagged.conditions(chunk), features.reshape(len(chunk), -1)]
        yield torch.as_tensor(np.column_stack([*parts, lagged.values[chunk]]), device=device)
