"""Least squares and tail areas, as the tests use them. A variable is a row: (..., row)."""

import numpy as np
from scipy import special

from gccore.base.arrays import Array

NEGLIGIBLE = 1e-11  # of a standardised variable's variance
SMALLEST_P = 1e-300
Z = float(special.ndtri(0.975))  # standard errors, to either end of a 95% interval


def orthonormal(variables: Array) -> Array:
    """An orthonormal basis of standardised variables, without the directions that have vanished."""
    energy, axes = np.linalg.eigh(variables @ variables.T)
    kept = energy > NEGLIGIBLE * max(variables.shape[1], energy.max(initial=0))
    return np.asarray((axes[:, kept] / np.sqrt(energy[kept])).T @ variables)


def outside(variables: Array, basis: Array) -> Array:
    """What is left of the variables outside an orthonormal basis."""
    flat = variables.reshape(-1, variables.shape[-1])
    inside = np.dot(flat @ basis.T, basis)  # `@` is several times slower for a basis of one
    return np.asarray(np.subtract(flat, inside, out=inside)).reshape(variables.shape)


def residuals(present: Array, past: Array) -> Array:
    """Each of (series, row) after its own regressors, (series, regressor, row)."""
    gram = past @ past.swapaxes(-1, -2) + NEGLIGIBLE * past.shape[-1] * np.eye(past.shape[-2])
    weights = np.linalg.solve(gram, past @ present[..., None])
    return np.asarray(present - (weights.swapaxes(-1, -2) @ past)[..., 0, :])


def f_tail(
    explained: Array | float,
    count: Array | int,
    left: Array | float,
    degrees_of_freedom: Array | float,
) -> Array:
    """The p-value of `count` columns that explain one sum of squares and leave another."""
    ratio = (
        np.maximum(explained, 0) / count / np.maximum(left, SMALLEST_P**0.5) * degrees_of_freedom
    )
    return np.asarray(special.fdtrc(count, degrees_of_freedom, ratio))


def as_normal(chi_square: Array, count: Array | float) -> Array:
    """Wilson and Hilferty's z for a chi-square. It still ranks where p-values underflow."""
    variance = 2 / (9 * count)
    return np.asarray((np.cbrt(chi_square / count) - 1 + variance) / np.sqrt(variance))


def autoregress(gram: Array, rows: int) -> tuple[Array, Array]:
    """From Gram matrices of lags 0 on: each channel's error, and the filter that leaves it."""
    ridge = NEGLIGIBLE * rows * np.eye(gram.shape[1] - 1)
    weights = np.linalg.solve(gram[:, 1:, 1:] + ridge, gram[:, 1:, :1])[..., 0]
    filters = np.column_stack([np.ones(len(gram)), -weights])
    return (gram[:, 0] * filters).sum(axis=1).clip(NEGLIGIBLE * rows), filters
