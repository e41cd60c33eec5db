"""Channels whose values are not plain numbers: those with a few levels, and angles.

Such a channel is coded as several columns: one for each level, or its cosine and sine. The evidence
is 0 for a pair in which neither channel is coded.
"""

from typing import NamedTuple

import numpy as np

from gccore.base.algebra import as_normal, orthonormal, outside
from gccore.base.arrays import Array
from gccore.classifier.evidence.excerpt import Excerpt, unit_columns
from gccore.classifier.evidence.scales import Named, squashed

MOST_LEVELS, FEWEST_AT_A_LEVEL = 12, 5
LAGS, MOST_ROWS, MOST_COLUMNS = 3, 3000, 400


class Values(NamedTuple):
    """Each (sample, graph, channel), at the samples of an excerpt."""

    given: Array  # before anything was taken out of them
    radians: Array  # NaN unless the channel is an angle


def features(excerpt: Excerpt, values: Values) -> Named:
    rows = excerpt.some_rows(MOST_ROWS)
    ordered = np.sort(values.given[rows], axis=0)
    distinct = 1 + (np.diff(ordered, axis=0) > 0).sum(axis=0)
    is_angle = np.isfinite(values.radians[0])
    has_levels = (distinct > 2) & (distinct <= MOST_LEVELS) & ~is_angle
    has_levels &= np.vecdot(distinct, has_levels)[:, None] <= MOST_COLUMNS
    z = np.zeros((2, LAGS + 1, *distinct.shape, excerpt.channels))
    for graph in np.flatnonzero((is_angle | has_levels).any(axis=1)).tolist():
        its, theirs = excerpt.of_graph(graph), Values(*(it[:, graph] for it in values))
        z[0, :, graph] = _coded(its, theirs, rows, is_angle[graph], has_levels[graph])
        z[1, :, graph] = _phase_differences(its.surprises, theirs.radians, rows)
    found = {f"z at lag {lag}": each for lag, each in enumerate(squashed(z[0]))}
    return found | {
        "z of the phase difference": squashed(z[1, 1]),
        "z of the phase difference, later": squashed(z[1, 2:].max(axis=0)),
        "is an angle": is_angle * 1.0,
        "has levels": has_levels * 1.0,
        "distinct values": np.log(distinct / len(rows)) / 2,
        "share at one end": 2 * np.maximum(*((ordered == it).mean(0) for it in ordered[[0, -1]])),
    }


def _coded(
    excerpt: Excerpt, values: Values, rows: Array, is_angle: Array, has_levels: Array
) -> Array:
    """(lag from 0, target, source), in one graph: the z of the source's columns on the target's."""
    places = (rows - np.arange(LAGS + 1)[:, None]).clip(0)
    targets, sources = [], []
    for channel in range(excerpt.channels):
        left = excerpt.errors[None, rows, channel].astype(float)
        if is_angle[channel]:
            angles = values.radians[places, channel]
            columns = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        elif has_levels[channel]:
            levels, counts = np.unique(values.given[rows, channel], return_counts=True)
            common = levels[counts >= min(FEWEST_AT_A_LEVEL, counts.max())]
            columns = 1.0 * (values.given[places, channel][:, None] == common[:, None])
        else:
            columns = excerpt.values[places, channel][:, None].astype(float)
        columns -= columns.mean(axis=2, keepdims=True)
        if has_levels[channel]:
            left = outside(columns[0], orthonormal(columns[1:3].reshape(-1, len(rows))))
        targets.append(orthonormal(left))
        sources.append([targets[-1], *map(orthonormal, columns[1:])])
    z = np.array([_between(targets, each) for each in zip(*sources, strict=True)])
    coded = is_angle | has_levels
    return np.asarray(z * (coded | coded[:, None]))


def _between(targets: list[Array], sources: tuple[Array, ...]) -> Array:
    """Each is an orthonormal basis for a channel. Their squared products add up to a chi-square."""
    ours, theirs = (
        np.repeat(np.eye(len(it)), [*map(len, it)], axis=1) for it in (targets, sources)
    )
    products = np.square(np.vstack(targets) @ np.vstack(sources).T) * targets[0].shape[1]
    counts = np.outer(ours.sum(axis=1), theirs.sum(axis=1))
    return as_normal(ours @ products @ theirs.T, counts.clip(1)) * (counts > 0)


def _phase_differences(surprises: Array, radians: Array, rows: Array) -> Array:
    """(lag from 0, target, source): the z of a wave in the difference of two angles (Kuramoto)."""
    z = np.zeros((LAGS + 1, radians.shape[1], radians.shape[1]))
    angles, count = np.flatnonzero(np.isfinite(radians[0])), len(rows)
    left = unit_columns(surprises[rows][:, angles].T.astype(float))
    back = np.exp(-1j * radians[(rows - 1).clip(0)][:, angles]).T
    for lag in range(1, LAGS + 1):
        source = np.exp(1j * radians[(rows - lag).clip(0)][:, angles])
        mean, score = back @ source / count, (left * back) @ source / count
        # The wave is a complex regressor, with this variance and this pseudo-variance.
        variance, pseudo = 1 + 1e-6 - abs(mean) ** 2, back**2 @ source**2 / count - mean**2
        explained = variance * abs(score) ** 2 - (pseudo.conj() * score**2).real
        chi_square = 2 * count * explained / (variance**2 - abs(pseudo) ** 2)
        z[lag][np.ix_(angles, angles)] = as_normal(chi_square, 2)
    return z
