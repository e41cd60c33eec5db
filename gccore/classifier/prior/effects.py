"""The shapes that an effect can have, for the families that step through time."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import helper
from gccore.classifier.prior.draws import chance

SHAPES = 8  # the first is a straight line
NO_PARTNER = -1


@helper
def effect(shape: int, value: float) -> float:
    """Each has about mean 0 and variance 1, if the value has."""
    bounded = min(max(value, -4.0), 4.0)
    if shape == 0:
        return value
    if shape == 1:
        return float(1.3 * np.tanh(1.6 * value))
    if shape == 2:
        return 1.6 * (abs(bounded) - 0.8)
    if shape == 3:
        return 1.7 * (max(bounded, 0.0) - 0.4)
    if shape == 4:
        return float(1.4 * np.sin(1.7 * value + 0.8))
    if shape == 5:
        return float(2.8 * np.exp(-value * value) - 1.6)
    if shape == 6:
        return 0.7 * (bounded * bounded - 1)
    return 1.7 if value > 0.6 else -0.6


def draw_shapes(rng: Generator, count: int) -> Array:
    """In some systems, some or all of the effects are curves, of one shape or of several."""
    if not chance(rng, 0.35):
        return np.zeros(count, dtype=np.int64)
    shapes = rng.integers(1, SHAPES, 1 if chance(rng, 0.35) else count)
    return np.asarray(shapes * (rng.random(count) < rng.uniform(0.3, 1.3)))
