"""Naming statistics, and putting them on scales that a network can read."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import Placed, diagonal, double, identity, library

LAG_BINS = ((1, 5), (6, 8), (9, 13), (14, 21), (22, 200))  # the first and last lag of each
SINGLE_LAGS = 6  # lags 0 to 5 also each have a feature of their own

# Features by name. Each is (graph, target, source) or (graph, channel).
Named = dict[str, Array]


def under(heading: str, features: Named) -> Named:
    return {f"{heading}: {name}": values for name, values in features.items()}


def by_lag(name: str, values: Array, first: int = 0) -> Named:
    """values is (lag from `first`, graph, target, source)."""
    return {f"{name} at lag {lag}": each for lag, each in enumerate(values, first)}


def squashed(z: Array) -> Array:
    """arcsinh(z / 2): linear where evidence is doubtful, and logarithmic where it is overwhelming.

    NumPy's own arcsinh would be five times slower.
    """
    half = np.minimum(np.abs(z), 1e9).astype(np.float32) / 2
    return np.asarray(np.copysign(np.log(half + np.sqrt(half * half + 1)), z))


def correlation(covariance: Placed) -> Placed:
    """Of (..., channel, channel), real or complex."""
    scale = 1 / (library(covariance).sqrt(double(abs(diagonal(covariance)))) + 1e-20)
    return covariance * (scale[..., :, None] * scale[..., None, :])


def partial_correlation(covariance: Placed, ridge: float) -> Placed:
    """Of each pair, given all the other channels."""
    regular = correlation(covariance)
    regular += (ridge + 1e-3) * identity(regular)
    return -correlation(library(regular).linalg.inv(regular))


def binned(z: Array) -> Named:
    """From z's (lag from 0, graph, target, source): the first lags, then each bin's largest."""
    early, sizes = np.zeros((SINGLE_LAGS, *z.shape[1:])), np.abs(z)
    early[: len(z)] = z[:SINGLE_LAGS]
    largest = np.array([sizes[first : last + 1].max(axis=0, initial=0) for first, last in LAG_BINS])
    names = (f"largest z at lags {first} to {last}" for first, last in LAG_BINS)
    return by_lag("z", squashed(early)) | dict(zip(names, squashed(largest) - 0.7, strict=True))
