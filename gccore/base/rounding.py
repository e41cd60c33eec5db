"""How coarsely numbers were rounded when they were written down."""

import numpy as np

from gccore.base.arrays import Array

GLANCED_SAMPLES = 1000


def resolution(values: Array) -> Array:
    """The most that each channel can have been rounded to: a decimal place, or a few digits.

    values is (sample, channel), with none missing. The answer is (channel,), and 0 if unrounded.
    """
    largest, glance = np.abs(values).max(axis=0), values[:: 1 + len(values) // GLANCED_SAMPLES]

    def are_multiples(of: Array | float) -> Array:
        return np.asarray((np.abs(glance / of - (glance / of).round()) <= 1e-6).all(axis=0))

    found = np.zeros(values.shape[1])
    for place in 10.0 ** np.arange(-6, 4):
        found[are_multiples(place) & (place <= largest)] = place
    own, top = (10 ** np.floor(np.log10(np.abs(it) + (it == 0))) for it in (glance, largest))
    for digit in (0.001, 0.01, 0.1):
        found = np.maximum(found, are_multiples(own * digit) * top * digit)
    return found
