"""The Bayesian regression of `auto`: its features, and its errors on rows that are held out.

Each source and lag gives two features: the value, and a bend, sqrt(1 + x²) less its linear part.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, library, to_device, to_host
from gccore.data.lagged import Lagged, Split
from gccore.linear.hierarchical import FromGram, FromRows, Products, own_past, posterior
from gccore.runtime.devices import where_it_pays
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

CHUNK_VALUES = 4_000_000
FEATURES_PER_ROW = 3  # with more, the rows take less work than their Gram matrix


@dataclass(frozen=True, eq=False)
class Regression:
    error: Array  # (target,), on the held-out rows
    own_past_error: Array  # likewise, of a ridge regression on the target's own features
    noise: Array  # (target,): its variance
    scores: Array  # (target, source)
    lag_scores: Array  # (target, lag)
    lags: Array  # (target, source), with 0 for a source that is not used


def regress(
    lagged: Lagged, split: Split, recipe: Recipe, device: str, progress: Progress
) -> Regression:
    work = partial(_regress, lagged, split, recipe, progress)
    return where_it_pays(work, device, lagged.values.size)


def _regress(
    lagged: Lagged, split: Split, recipe: Recipe, progress: Progress, device: str
) -> Regression:
    channels, lags = len(recipe.nodes), recipe.max_lag
    targets, values = np.arange(channels), to_device(lagged.values, device)
    columns = partial(_columns, lagged, values, _bends(values))
    fixed = 1 + lagged.covariates.shape[1] * (lags + 1)
    products, explained = _products(columns(split[0]), len(split[0]), fixed, recipe)

    def held_out_error(mean: Array) -> Array:
        weights = np.vstack([-mean.reshape(channels, -1).T, np.eye(channels)])
        placed = beside(values, np.vstack([-explained @ weights, weights]))
        errors = sum(((chunk @ placed) ** 2).sum(axis=0) for chunk in columns(split[1]))
        return to_host(errors / len(split[1]))

    at_lag = np.tile(np.isin(np.arange(1, lags + 1), recipe.lags), 2)
    mask = recipe.priors.allowed(targets)[:, :, None] & at_lag
    weights, order = recipe.priors.penalty_weights(targets), np.argsort(lagged.ranks())
    mean, noise, *_ = posterior(products, len(split[0]) - fixed, mask, weights, order, progress)
    energy = np.square(mean).reshape(channels, channels, 2, lags).sum(axis=2)
    scores = np.sqrt(energy.sum(axis=2))
    return Regression(
        error=held_out_error(mean),
        own_past_error=held_out_error(own_past(products, mask, noise)),
        noise=noise,
        scores=scores,
        lag_scores=np.sqrt(energy.sum(axis=1)),
        lags=((energy.argmax(axis=2) + 1) * (scores > 0)).astype(np.int16),
    )


def _products(
    chunks: Iterator[Placed], rows: int, fixed: int, recipe: Recipe
) -> tuple[Products, Array]:
    """The first `fixed` columns have no prior, so what they explain is taken out of the rest.

    The second value is their weights for each of the rest.
    """
    channels = len(recipe.nodes)
    if 2 * channels * recipe.max_lag > FEATURES_PER_ROW * rows:
        known, rest = np.split(np.vstack([*map(to_host, chunks)]), [fixed], axis=1)
        explained = np.linalg.pinv(known.T @ known, 1e-12, True) @ (known.T @ rest)
        return FromRows(np.ascontiguousarray((rest - known @ explained).T), channels), explained
    total = (first := next(chunks)).T @ first
    for chunk in chunks:
        total += chunk.T @ chunk
    gram = to_host(total)
    explained = np.linalg.pinv(gram[:fixed, :fixed], 1e-12, True) @ gram[:fixed, fixed:]
    gram[fixed:, fixed:] -= gram[fixed:, :fixed] @ explained
    return FromGram(gram[fixed:, fixed:], channels), explained


def _bends(values: Placed) -> Placed:
    squares = values * values
    bends = library(values).sqrt(1 + squares)
    return bends - (bends * values).sum(axis=0) / squares.sum(axis=0).clip(1) * values


def _columns(lagged: Lagged, values: Placed, bends: Placed, rows: Array) -> Iterator[Placed]:
    """[1, covariates, features, targets], a chunk of rows at a time."""
    cells, join = len(rows) * values.shape[1] * lagged.max_lag, library(values).hstack
    for chunk in np.array_split(rows, 1 + cells // CHUNK_VALUES):
        past = chunk[:, None] - np.arange(1, lagged.max_lag + 1)
        features = join([values[past], bends[past]]).swapaxes(1, 2).reshape(len(chunk), -1)
        known = np.column_stack([np.ones(len(chunk)), lagged.conditions(chunk)])
        yield join([beside(values, known), features, values[chunk]])
