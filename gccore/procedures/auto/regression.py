"""The hierarchical Bayesian regression of `auto`, fitted from Gram matrices alone.

Each source and lag gives two features: the value, and a bend, sqrt(1 + x²) less its linear part.
A coefficient's prior variance is the product of a factor for its source, which finds hubs, one for
its lag and feature, and one for its edge. MacKay's evidence updates learn them and the noise.
The posterior is taken as independent between sources, so a round costs one product with the Gram.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gccore.base.arrays import Array
from gccore.data.lagged import Lagged, Split
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress, cut
from gccore.settings.recipe import Recipe

# Tuned on VAR(3) at T=100 and 200, seeds 0 to 5, and on DREAM3.
EVIDENCE_ROUNDS, SWEEPS_PER_ROUND = 16, 4
SOURCE_COUNTS, EDGE_COUNTS = 2.0, 3.0  # pseudo-counts that hold those factors to 1
FIRST_VARIANCE, FIRST_OWN_VARIANCE = 0.05, 0.1
UNPENALISED_VARIANCE = 10.0
CHUNK_VALUES = 4_000_000
SOURCES_PER_GROUP, TARGETS_AT_ONCE = 16, 128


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
    device: torch.device,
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

    def held_out_error(mean: Tensor) -> Tensor:
        weights = torch.cat([-mean.flatten(1).T, torch.eye(channels).to(mean)])
        weights = torch.cat([-explained @ weights, weights])
        chunks = _columns(lagged, bends, split[1], device)
        return torch.stack([(chunk @ weights).square().sum(dim=0) for chunk in chunks]).sum(
            dim=0
        ) / len(split[1])

    allowed = recipe.priors.allowed(targets)[:, :, None] & np.tile(
        np.isin(np.arange(1, lags + 1), recipe.lags), 2
    )
    mask = torch.as_tensor(allowed, device=device)
    weights = torch.as_tensor(recipe.priors.penalty_weights(targets), device=device)
    rows = len(split[0]) - fixed
    mean, noise = posterior(
        gram, rows, mask, weights, np.argsort(lagged.ranks()).tolist(), progress
    )
    energy = mean.square().view(channels, channels, 2, lags).sum(dim=2)  # (target, source, lag)
    scores = energy.sum(dim=2).sqrt()
    found = {
        "error": held_out_error(mean),
        "own_past_error": held_out_error(_own_past(gram, mask, noise)),
        "noise": noise,
        "scores": scores,
        "lag_scores": energy.sum(dim=1).sqrt(),
        "lags": energy.argmax(dim=2).add(1).short() * (scores > 0),
    }
    return Regression(**{key: value.cpu().numpy() for key, value in found.items()})


def posterior(
    gram: Tensor,
    rows: int,
    mask: Tensor,
    weights: Tensor,
    order: list[int],
    progress: Progress,
) -> tuple[Tensor, Tensor]:
    """The mean (target, source, feature) and the noise's variance (target,).

    gram is that of the features, source by source, followed by the targets. mask is shaped like
    the mean, and weights (target, source) scales each edge's prior precision. The sources are
    swept in `order`.
    """
    channels, _, width = mask.shape
    blocks = _diagonal_blocks(gram[:-channels, :-channels], channels)
    own = torch.eye(channels, dtype=torch.bool, device=gram.device)[:, :, None]
    free = (weights == 0)[:, :, None]
    pooled = mask & ~own & ~free
    by_source, by_edge = gram.new_ones(channels), gram.new_ones(channels, channels)
    by_lag = gram.new_full((width,), FIRST_VARIANCE / channels)
    by_own_lag = gram.new_full((width,), FIRST_OWN_VARIANCE)
    mean, noise = gram.new_zeros(mask.shape), gram.new_full((channels,), 0.5)
    for done in range(EVIDENCE_ROUNDS):
        variance = torch.where(own, by_own_lag, (by_edge * by_source)[:, :, None] * by_lag)
        variance = torch.where(free, UNPENALISED_VARIANCE, variance / weights[:, :, None] ** 2)
        ridge = noise[:, None, None] / (variance * mask).clamp(min=1e-30)
        settled, error = _update_means(gram, blocks, mean, ridge, mask, order)
        noise = (error / (rows - settled.sum(dim=(1, 2))).clamp(min=rows / 10)).clamp(min=1e-8)

        used = mean.square() * ridge / noise[:, None, None]  # of each prior variance
        by_own_lag = by_own_lag * _ratio(used * own, settled * own, (0, 1), 1e-3)
        used, settled = used * pooled, settled * pooled
        change = _ratio(used, settled, (0, 1), 1e-3)
        by_lag, used = by_lag * change, used / change
        updated = _ratio(used * by_source[:, None], settled, (0, 2), SOURCE_COUNTS)
        by_source, used = updated, used * (by_source / updated)[:, None]
        by_edge = _ratio(used * by_edge[:, :, None], settled, (2,), EDGE_COUNTS)
        progress((done + 1) / EVIDENCE_ROUNDS)
    return mean, noise


def _update_means(
    gram: Tensor, blocks: Tensor, mean: Tensor, ridge: Tensor, mask: Tensor, order: list[int]
) -> tuple[Tensor, Tensor]:
    """Sweep the sources, changing `mean` in place.

    Returns how far the data, and not the prior, have settled each coefficient, from 0 to 1; and
    each target's error.
    """
    channels, _, width = mask.shape
    features = gram[:-channels, :-channels]
    groups = torch.tensor(order, device=gram.device).split(SOURCES_PER_GROUP)
    columns = [
        (group[:, None] * width + torch.arange(width).to(group)).flatten() for group in groups
    ]

    def sweep(span: tuple[int, int], _: Progress) -> tuple[Tensor, Tensor]:
        ours = slice(*span)
        flat, cross = mean[ours].flatten(1), gram[-channels:, :-channels][ours]
        inverse = _inverse(blocks, ridge[ours])
        settled = (1 - inverse.diagonal(dim1=2, dim2=3) * ridge[ours]).clamp(min=0)
        inverse *= mask[ours, :, :, None]
        for group, at in [*zip(groups, columns, strict=True)] * SWEEPS_PER_ROUND:
            # One large product serves a group. Within it, each source's change is passed on.
            theirs = features[at]
            products, among = (cross[:, at] - flat @ theirs.T).T.contiguous(), theirs[:, at]
            means, inverses = flat.T[at], inverse.permute(1, 2, 3, 0)[group]
            pieces = zip(
                *(side.split(width) for side in (means, products, among)),
                inverses,
                blocks[group],
                strict=True,
            )
            for old, product, passed, solver, block in pieces:
                new = (solver * torch.addmm(product, block, old)).sum(dim=1)
                products.addmm_(passed.T, old - new)
                old.copy_(new)
            flat[:, at] = means.T
        return settled, gram.diagonal()[-channels:][ours] - (
            (2 * cross - flat @ features) * flat
        ).sum(dim=1)

    spans = cut(0, channels, channels if gram.is_cuda else TARGETS_AT_ONCE)
    settled, error = zip(*map_on_cores(sweep, spans), strict=True)
    return torch.cat(settled), torch.cat(error)


def _inverse(blocks: Tensor, ridge: Tensor) -> Tensor:
    """By Cholesky: MKL's batched LU fails on large blocks once the thread count has been set."""
    rounding = 1e-12 * blocks.max()
    return torch.cholesky_inverse(
        torch.linalg.cholesky(blocks + torch.diag_embed(ridge + rounding))
    )


def _ratio(used: Tensor, settled: Tensor, over: tuple[int, ...], pseudo_counts: float) -> Tensor:
    return (used.sum(dim=over) + pseudo_counts) / (settled.sum(dim=over) + pseudo_counts)


def _diagonal_blocks(features: Tensor, channels: int) -> Tensor:
    """(source, feature, feature)."""
    by_source = features.unflatten(1, (channels, -1)).unflatten(0, (channels, -1))
    return torch.diagonal(by_source, dim1=0, dim2=2).permute(2, 0, 1)


def _own_past(gram: Tensor, mask: Tensor, noise: Tensor) -> Tensor:
    """The mean of a ridge regression on each target's own features alone."""
    channels, size = len(mask), mask[0].numel()
    own = torch.arange(channels, device=gram.device)
    ridge = noise[:, None] / (FIRST_OWN_VARIANCE * mask[own, own].to(gram)).clamp(min=1e-30)
    inverse = _inverse(_diagonal_blocks(gram[:size, :size], channels), ridge)
    mean = gram.new_zeros(mask.shape)
    cross = gram[size:, :size].reshape(mask.shape)[own, own]
    mean[own, own] = (inverse * cross[:, None]).sum(dim=2)
    return mean


def _bends(lagged: Lagged) -> Array:
    bends = np.sqrt(1 + np.square(lagged.values))
    slope = np.einsum("sc,sc->c", bends, lagged.values) / np.square(lagged.values).sum(axis=0).clip(
        1
    )
    return np.asarray(bends - slope * lagged.values)


def _columns(lagged: Lagged, bends: Array, rows: Array, device: torch.device) -> Iterator[Tensor]:
    """[1, covariates, features, targets], a chunk of rows at a time."""
    cells = len(rows) * lagged.values.shape[1] * lagged.max_lag
    for chunk in np.array_split(rows, 1 + cells // CHUNK_VALUES):
        past = chunk[:, None] - np.arange(1, lagged.max_lag + 1)
        features = np.concatenate([lagged.values[past], bends[past]], axis=1).swapaxes(1, 2)
        parts = [np.ones(len(chunk)), lagged.conditions(chunk), features.reshape(len(chunk), -1)]
        yield torch.as_tensor(np.column_stack([*parts, lagged.values[chunk]]), device=device)
