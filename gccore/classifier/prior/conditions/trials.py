"""What the trials of a study have, beside the system: their own offsets, and an evoked response."""

import numpy as np
from numpy.random import Generator

from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System


def trial_effects(rng: Generator, system: System) -> System:
    if system.trials == 1:
        return system
    trials, length, nodes = system.trials, system.length, system.values.shape[1]
    values, kind = system.values.reshape(trials, length, nodes), rng.integers(3)
    if kind != 0:
        offsets = rng.standard_normal((trials, 1, nodes))
        offsets += rng.uniform(0, 1.5) * rng.standard_normal((trials, 1, 1))
        values = values + log_uniform(rng, 0.3, 2) * offsets
    if kind != 1:
        if chance(rng, 0.5):
            response = draws.draw_background(rng, length, nodes)
        else:  # a wave that reaches the channels in turn
            late = np.arange(length)[:, None] - rng.uniform(0.2, 0.8, nodes) * length
            response = 2 * np.exp(-np.square(late / (length * log_uniform(rng, 0.04, 0.2))))
        sizes = 1 + rng.uniform(0, 0.4) * chance(rng, 0.4) * rng.standard_normal((trials, 1, 1))
        values = values + log_uniform(rng, 0.3, 2.5) * sizes * response
    return system.recorded_as(values.reshape(-1, nodes))
