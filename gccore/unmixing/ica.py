"""Principal and independent components of values (sample, channel).

A filter is a row that makes one component from the channels.
"""

import warnings

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array

EMPTY = 1e-5  # of the mean eigenvalue; a direction with less holds only a file's rounding
MOST_ROWS = 20_000
# Gaussian directions never settle, so a tighter tolerance would only spend more steps on them.
MOST_STEPS, TOLERANCE = 20, 1e-3


def principal_axes(values: Array, most: int) -> Array:
    """(axis, channel): those that the centred values span, strongest first."""
    energies, axes = np.linalg.eigh(values.T @ values)
    return np.asarray(axes.T[energies > EMPTY * energies.mean()][::-1][:most])


def some_rows(values: Array) -> Array:
    return values[:: -(-len(values) // MOST_ROWS)]


def independent_filters(values: Array, rng: Generator) -> Array:
    """Picard-O (Ablin et al. 2018). The components are uncorrelated, with a variance of 1."""
    from picard import picard  # it loads scikit-learn, which takes long

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Picard did not converge")
        seed = int(rng.integers(2**31))
        white, turn, _ = picard(values.T, max_iter=MOST_STEPS, tol=TOLERANCE, random_state=seed)
    return np.asarray(turn @ white)
