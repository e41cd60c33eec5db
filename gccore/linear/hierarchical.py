"""A hierarchical Bayesian regression of every channel on the past of all, from its products alone.

A coefficient's prior variance is the product of a factor for its source, which finds hubs, one for
its lag and feature, and one for its edge. MacKay's evidence updates learn them and the noise.
The posterior is taken as independent between sources, so a round costs a few large products.
"""

from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.base.placement import diagonal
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
    mean: Array  # (graph, target, source, feature)
    noise: Array  # (graph, target): its variance
    by_source: Array  # (graph, source): the factors of the prior variance that were learned
    by_edge: Array  # (graph, target, source)


def posterior(gram: Array, rows: int, mask: Array, weights: Array, order: Array) -> Posterior:
    """Of each graph apart. Its sources are swept in its `order`, which is (graph, place).

    Each graph's gram is of the features, source by source, and then of the targets, all
    standardised. The graphs share the mask (target, source, feature) of what may be used, and the
    weights (target, source) that scale each edge's prior precision.
    """
    graphs, (channels, _, width) = len(gram), mask.shape
    own, free = np.eye(channels, dtype=bool)[:, :, None], (weights == 0)[:, :, None]
    pooled, precision = mask & ~own & ~free, np.where(free, 1, weights[:, :, None] ** 2)
    # Each factor has the mean's four axes, and is 1 long in those that it does not follow.
    by_source = np.ones((graphs, 1, channels, 1))
    by_edge = np.ones((graphs, channels, channels, 1))
    by_lag = np.full((graphs, 1, 1, width), FIRST_VARIANCE / channels)
    by_own_lag = np.full((graphs, 1, 1, width), FIRST_OWN_VARIANCE)
    mean, noise = np.zeros((graphs, *mask.shape)), np.full((graphs, channels, 1, 1), 0.5)
    gram, error = np.ascontiguousarray(gram), diagonal(gram)[:, -channels:].copy()
    for _ in range(EVIDENCE_ROUNDS):
        variance = np.where(own, by_own_lag, by_edge * by_source * by_lag)
        variance = np.where(free, UNPENALISED_VARIANCE, variance / precision)
        ridge = noise / np.maximum(variance * mask, 1e-30)
        settled = _update_means(gram, mean, error, ridge, mask, order)
        spare = np.maximum(rows - settled.sum(axis=(2, 3)), rows / 10)
        noise = np.maximum(error / spare, 1e-8)[..., None, None]

        used = np.square(mean) * ridge / noise  # of each prior variance
        by_own_lag = by_own_lag * _ratio(used * own, settled * own, (1, 2), 1e-3)
        used, settled = used * pooled, settled * pooled
        change = _ratio(used, settled, (1, 2), 1e-3)
        by_lag, used = by_lag * change, used / change
        updated = _ratio(used * by_source, settled, (1, 3), SOURCE_COUNTS)
        by_source, used = updated, used * (by_source / updated)
        by_edge = _ratio(used * by_edge, settled, (3,), EDGE_COUNTS)
    return Posterior(mean, noise[..., 0, 0], by_source[:, 0, :, 0], by_edge[..., 0])


def _update_means(
    gram: Array, mean: Array, error: Array, ridge: Array, mask: Array, order: Array
) -> Array:
    """Refit the groups of sources in turn, changing `mean` and each target's error in place.

    Returns how far the data, and not the prior, have settled each coefficient, from 0 to 1.
    """
    channels, settled = len(mask), np.empty(mean.shape)
    sweeps = SWEEPS_PER_ROUND if channels <= TARGETS_AT_ONCE else WIDE_SWEEPS

    def sweep(span: tuple[int, int], _: Progress | None = None) -> None:
        for graph, its_gram in enumerate(gram):
            ours = graph, slice(*span)
            cross, open_ways = its_gram[-channels:][ours[1]], mask[ours[1]]
            inverse = _invert(its_gram, ridge[ours], open_ways, settled[ours])
            flat = mean[ours].reshape(len(cross), -1)
            _sweep(its_gram, cross, flat, error[ours], inverse, order[graph], sweeps)

    if channels <= TARGETS_AT_ONCE:  # a thread would cost more than the work
        sweep((0, channels))
    else:
        map_on_cores(sweep, cut(0, channels, TARGETS_AT_ONCE))
    return settled


@kernel
def _sweep(
    gram: Array, cross: Array, mean: Array, error: Array, inverse: Array, order: Array, sweeps: int
) -> None:
    """Of some targets: cross has their rows of the Gram matrix, and mean is (target, column)."""
    width, groups = inverse.shape[-1], -(-len(order) // SOURCES_PER_GROUP)
    each, more = divmod(len(order), groups)
    for turn in range(sweeps * groups):
        at = turn % groups
        group = order[at * each + min(at, more) : (at + 1) * each + min(at + 1, more)]
        size = len(group) * width
        theirs, among = np.empty((size, mean.shape[1])), np.empty((size, size))
        columns = np.empty(size, np.int64)
        for place in range(size):
            columns[place] = group[place // width] * width + place % width
        for place in range(size):
            for column in range(mean.shape[1]):
                theirs[place, column] = gram[columns[place], column]
            for other in range(size):
                among[place, other] = theirs[place, columns[other]]
        left = np.dot(mean, theirs.T)  # one large product serves a group
        for target in range(len(mean)):
            for place in range(size):
                left[target, place] = cross[target, columns[place]] - left[target, place]
        _sweep_group(mean, error, left, among, inverse, group)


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
def _invert(gram: Array, ridge: Array, mask: Array, settled: Array) -> Array:
    """The inverse of each source's own block of the Gram matrix, under each target's ridge.

    It is by Gauss and Jordan's method: LAPACK spends most of its time entering so small a matrix.
    This fills in `settled`. All three arrays are (target, source, feature).
    """
    targets, sources, width = ridge.shape
    inverses, largest = np.empty((targets, sources, width, width)), 0.0
    for column in range(sources * width):
        largest = max(largest, gram[column, column])
    for target in range(targets):
        for source in range(sources):
            matrix, first = inverses[target, source], source * width
            for row in range(width):
                for column in range(width):
                    matrix[row, column] = gram[first + row, first + column]
                matrix[row, row] += ridge[target, source, row] + 1e-12 * largest
            for pivot in range(width):
                scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
                for column in range(width):
                    matrix[pivot, column] *= scale
                for row in range(width):
                    if row != pivot:
                        share, matrix[row, pivot] = matrix[row, pivot], 0.0
                        for column in range(width):
                            matrix[row, column] -= share * matrix[pivot, column]
            for row in range(width):
                by_the_prior = matrix[row, row] * ridge[target, source, row]
                settled[target, source, row] = max(1 - by_the_prior, 0)
                for column in range(width):
                    matrix[row, column] *= mask[target, source, row]
    return inverses


def _ratio(used: Array, settled: Array, over: tuple[int, ...], pseudo_counts: float) -> Array:
    above, below = (it.sum(over, keepdims=True) + pseudo_counts for it in (used, settled))
    return np.asarray(above / below)
