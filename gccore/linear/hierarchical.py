"""A hierarchical Bayesian regression of every channel on the past of all, from its products alone.

A coefficient's prior variance is the product of a factor for its source, which finds hubs, one for
its lag and feature, and one for its edge. MacKay's evidence updates learn them and the noise.
The posterior is taken as independent between sources, so a round costs a few large products.
"""

from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress, cut

# Tuned on VAR(3) at T=100 and 200, seeds 0 to 5, and on DREAM3.
EVIDENCE_ROUNDS, SWEEPS_PER_ROUND = 16, 4
WIDE_SWEEPS = 2  # for many channels, where sweeps take most of a fit. They ranked edges as well
SOURCE_COUNTS, EDGE_COUNTS = 2.0, 3.0  # pseudo-counts that hold those factors to 1
FIRST_VARIANCE, FIRST_OWN_VARIANCE = 0.05, 0.1
UNPENALISED_VARIANCE = 10.0
SOURCES_PER_GROUP, TARGETS_AT_ONCE = 16, 128


class Posterior(NamedTuple):
    mean: Array  # (target, source, feature)
    noise: Array  # (target,): its variance
    by_source: Array  # (source,): the factors of the prior variance that were learned
    by_edge: Array  # (target, source)


def posterior(
    gram: Array,
    rows: int,
    mask: Array,
    weights: Array,
    order: Array,
    progress: Progress = lambda share: None,
) -> Posterior:
    """The sources are swept in `order`.

    gram is of the features, source by source, and then of the targets, all standardised.
    mask is shaped like the mean, and weights (target, source) scales each edge's prior precision.
    """
    channels, _, width = mask.shape
    own, free = np.eye(channels, dtype=bool)[:, :, None], (weights == 0)[:, :, None]
    pooled, precision = mask & ~own & ~free, np.where(free, 1, weights[:, :, None] ** 2)
    by_source, by_edge = np.ones(channels), np.ones((channels, channels))
    by_lag = np.full(width, FIRST_VARIANCE / channels)
    by_own_lag = np.full(width, FIRST_OWN_VARIANCE)
    mean, noise = np.zeros(mask.shape), np.full(channels, 0.5)
    error = gram.diagonal()[-channels:].copy()
    sweeps = SWEEPS_PER_ROUND if channels <= TARGETS_AT_ONCE else WIDE_SWEEPS
    groups = np.array_split(order, -(-channels // SOURCES_PER_GROUP)) * sweeps
    for done in range(EVIDENCE_ROUNDS):
        variance = np.where(own, by_own_lag, (by_edge * by_source)[:, :, None] * by_lag)
        variance = np.where(free, UNPENALISED_VARIANCE, variance / precision)
        ridge = noise[:, None, None] / np.maximum(variance * mask, 1e-30)
        settled = _update_means(gram, mean, error, ridge, mask, groups)
        noise = np.maximum(error / np.maximum(rows - settled.sum(axis=(1, 2)), rows / 10), 1e-8)

        used = np.square(mean) * ridge / noise[:, None, None]  # of each prior variance
        by_own_lag = by_own_lag * _ratio(used * own, settled * own, (0, 1), 1e-3)
        used, settled = used * pooled, settled * pooled
        change = _ratio(used, settled, (0, 1), 1e-3)
        by_lag, used = by_lag * change, used / change
        updated = _ratio(used * by_source[:, None], settled, (0, 2), SOURCE_COUNTS)
        by_source, used = updated, used * (by_source / updated)[:, None]
        by_edge = _ratio(used * by_edge[:, :, None], settled, (2,), EDGE_COUNTS)
        progress((done + 1) / EVIDENCE_ROUNDS)
    return Posterior(mean, noise, by_source, by_edge)


def _update_means(
    gram: Array, mean: Array, error: Array, ridge: Array, mask: Array, groups: list[Array]
) -> Array:
    """Refit the groups of sources in turn, changing `mean` and each target's error in place.

    Returns how far the data, and not the prior, have settled each coefficient, from 0 to 1.
    """
    channels, _, width = mask.shape
    by_group = [(group[:, None] * width + np.arange(width)).ravel() for group in groups]
    features = gram[:-channels, :-channels]
    blocks = np.einsum("sasb->sab", features.reshape(2 * (channels, width))).copy()

    def sweep(span: tuple[int, int], _: Progress | None = None) -> Array:
        ours = slice(*span)
        flat, cross = mean[ours].reshape(-1, len(features)), gram[-channels:, :-channels][ours]
        ridges = (ridge[ours] + 1e-12 * blocks.max()).reshape(-1, width)
        inverse = _invert(blocks, ridges).reshape(-1, channels, width, width)
        settled = np.maximum(1 - np.einsum("tsff->tsf", inverse) * ridge[ours], 0)
        inverse *= mask[ours, :, :, None]
        for group, columns in zip(groups, by_group, strict=True):
            theirs = features[columns]  # one large product serves a group
            left = np.ascontiguousarray(cross[:, columns] - flat @ theirs.T)
            _sweep_group(flat, error[ours], left, theirs.take(columns, 1), inverse, group)
        return np.asarray(settled)

    if channels <= TARGETS_AT_ONCE:  # a thread would cost more than the work
        return sweep((0, channels))
    return np.concatenate(map_on_cores(sweep, cut(0, channels, TARGETS_AT_ONCE)))


@kernel
def _sweep_group(
    mean: Array, error: Array, left: Array, among: Array, inverse: Array, group: Array
) -> None:
    """Refit each source of a group in turn, and pass its change on to the others.

    mean is (target, column) for all the sources. left (target, column) has the products of the
    group's columns with the errors, and among is their Gram matrix.
    """
    width = inverse.shape[-1]
    alone = np.empty(width)  # the products with the errors, were the source left out
    for target in range(len(mean)):
        for place, source in enumerate(group):
            first, start = place * width, source * width
            for row in range(width):
                total = left[target, first + row]
                for other in range(width):
                    total += among[first + row, first + other] * mean[target, start + other]
                alone[row] = total
            for row in range(width):
                change = -mean[target, start + row]
                for other in range(width):
                    change += inverse[target, source, row, other] * alone[other]
                mean[target, start + row] += change
                at = first + row
                error[target] -= change * (2 * left[target, at] - change * among[at, at])
                later, theirs = left[target, first:], among[at, first:]  # the rest are done with
                for column in range(len(later)):
                    later[column] -= change * theirs[column]


@kernel
def _invert(blocks: Array, ridges: Array) -> Array:
    """The inverse of each source's own block of the Gram matrix, under each target's ridge.

    It is by Gauss and Jordan's method: LAPACK spends most of its time entering so small a matrix.
    """
    count, width = ridges.shape
    inverses = np.empty((count, width, width))
    for at in range(count):
        matrix, block = inverses[at], blocks[at % len(blocks)]
        for row in range(width):
            for column in range(width):
                matrix[row, column] = block[row, column]
            matrix[row, row] += ridges[at, row]
        for pivot in range(width):
            scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
            for column in range(width):
                matrix[pivot, column] *= scale
            for row in range(width):
                if row != pivot:
                    share, matrix[row, pivot] = matrix[row, pivot], 0.0
                    for column in range(width):
                        matrix[row, column] -= share * matrix[pivot, column]
    return inverses


def _ratio(used: Array, settled: Array, over: tuple[int, ...], pseudo_counts: float) -> Array:
    return np.asarray((used.sum(over) + pseudo_counts) / (settled.sum(over) + pseudo_counts))
