"""The lag that a Gram matrix of lagged rows calls for."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, special

from gccore.base.arrays import Array

OWN_LEVEL = 1e-4  # of all the channels' own weights at one lag

# What a criterion charges for each coefficient, given the rows and one target's coefficients.
Charge = Callable[[int, int], float]


def past_first(gram: Array) -> Array:
    """A Gram matrix by lag as a plain one, whose columns are lags 1 on and then the present."""
    return np.roll(gram, (-1, -1), axis=(0, 2)).reshape(gram[:, :, 0, 0].size, -1)


def best_lag(gram: Array, channels: int, rows: int, charge: Charge, sparse: bool = True) -> int:
    """The lag with the least criterion. gram is as `past_first` gives it.

    A criterion charges a whole lag for channels² coefficients, and so overlooks a sparse one. With
    `sparse`, a longer lag is taken if a few of its coefficients clearly matter.
    """
    longest = len(gram) // channels - 1
    triangle = linalg.cholesky(gram + 1e-9 * rows * np.eye(len(gram)), check_finite=False)
    present, single_cost = triangle[:, -channels:], np.log(rows) + 2 * np.log(channels**2 * longest)
    criteria, needed = [], 1
    for lag in range(1, longest + 1):
        used, last = lag * channels, slice((lag - 1) * channels, lag * channels)
        if lag > 1 and rows < 2 * (used + channels):
            break
        errors = present[used:].T @ present[used:]
        criteria.append(rows * np.linalg.slogdet(errors)[1] + charge(rows, used) * used * channels)
        inverse = np.linalg.inv(triangle[last, last])
        gains = np.square(inverse @ present[last]) / np.square(inverse).sum(axis=1)[:, None]
        evidence = (rows - used) * np.log1p(gains / errors.diagonal())
        if evidence.max() > single_cost or special.chdtrc(channels, evidence.trace()) < OWN_LEVEL:
            needed = lag
    return max(int(np.argmin(criteria)) + 1, needed if sparse else 1)
