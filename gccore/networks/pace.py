"""The numbers that every way of taking a step shares. They need no torch."""

import math
from typing import NamedTuple

TINY = 1e-16  # under a root, which keeps its slope finite
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Pace(NamedTuple):
    """All that changes from step to step, besides the batch."""

    size: float  # the learning rate's factor, with Adam's corrections for its start at zero
    epsilon: float
    warmth: float

    @classmethod
    def at(cls, step: int, decay: float, warmth: float) -> "Pace":
        """step counts from 1."""
        correction = math.sqrt(1 - BETA2**step)
        return cls(decay * correction / (1 - BETA1**step), EPSILON * correction, warmth)
