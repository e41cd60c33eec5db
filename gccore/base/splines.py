"""Natural cubic splines with knots at quantiles."""

import numpy as np

from gccore.base.arrays import Array

FLAT = 1e-9  # a direction with less of the variance than this is rounding


def curves(values: Array, knots: int, among: Array | slice = slice(None)) -> Array:
    """(..., sample) to (..., knots - 2, sample): the part of the basis that is not a line.

    Over the samples `among`, the curves have mean 0 and variance 1 and are uncorrelated with the
    values and each other. Where the values take too few levels, the spare curves are 0.
    """
    places = np.quantile(values[..., among], np.linspace(0.04, 0.96, knots), axis=-1)
    places = np.moveaxis(places, 0, -1)[..., None]
    past = np.maximum(values[..., None, :] - places, 0)
    cubes = past * past * past
    span = places[..., -1:, :] - places[..., :-1, :]
    ramps = (cubes[..., :-1, :] - cubes[..., -1:, :]) / np.where(span > 0, span, np.inf)
    basis = ramps[..., :-1, :] - ramps[..., -1:, :]
    line = values[..., None, :] - values[..., None, among].mean(axis=-1, keepdims=True)
    basis -= basis[..., among].mean(axis=-1, keepdims=True)
    energy = np.square(line[..., among]).sum(axis=-1, keepdims=True).clip(1e-300)
    basis -= basis[..., among] @ line[..., among].swapaxes(-1, -2) / energy * line
    fitted = basis[..., among]
    spread, axes = np.linalg.eigh(fitted @ fitted.swapaxes(-1, -2) / fitted.shape[-1])
    scale = np.where(spread > FLAT, spread, np.inf) ** -0.5
    return np.asarray((axes * scale[..., None, :]).swapaxes(-1, -2) @ basis)
