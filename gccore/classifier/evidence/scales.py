"""Putting statistics on scales that a network can read."""

import numpy as np

from gccore.base.arrays import Array

LAG_BINS = ((6, 9), (9, 14), (14, 22), (22, 64))  # lags 0 to 5 each have their own
SINGLE_LAGS = LAG_BINS[0][0]


def squashed(z: Array) -> Array:
    """Linear where evidence is doubtful, and logarithmic where it is overwhelming."""
    return np.asarray(np.arcsinh(z / 2))


def correlation(covariance: Array) -> Array:
    """Of (..., channel, channel), real or complex."""
    spread = np.sqrt(np.abs(np.einsum("...cc->...c", covariance))) + 1e-20
    return np.asarray(covariance / (spread[..., :, None] * spread[..., None, :]))


def partial_correlation(covariance: Array, ridge: float) -> Array:
    """Of each pair, given all the other channels."""
    regular = correlation(covariance) + (ridge + 1e-3) * np.eye(covariance.shape[-1])
    return -correlation(np.linalg.inv(regular))


def binned(z: Array) -> list[Array]:
    """From z's (lag from 0, target, source): the first lags, then the largest in each bin."""
    padded = np.zeros((LAG_BINS[-1][1], *z.shape[1:]))
    padded[: len(z)] = z[: len(padded)]
    largest = [
        np.abs(padded[start:stop]).max(axis=0) for start, stop in [(1, SINGLE_LAGS), *LAG_BINS]
    ]
    return [*squashed(padded[:SINGLE_LAGS]), *(squashed(np.array(largest)) - 0.7)]
