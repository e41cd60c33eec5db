"""What the trials of a study have, beside the system: their own offsets, and an evoked response."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System


def trial_effects(rng: Generator, system: System) -> System:
    if system.trials == 1:
        return system
    trials, length, nodes = system.trials, system.length, system.values.shape[1]
    values, kind = system.values.reshape(trials, length, nodes), rng.choice([0, 0, 1, 2, 2])
    if kind != 0:
        offsets = rng.standard_normal((trials, 1, nodes))
        offsets += rng.uniform(0, 1.5) * rng.standard_normal((trials, 1, 1))
        values = values + log_uniform(rng, 0.3, 2) * offsets
    if kind != 1:
        values = values + log_uniform(rng, 0.3, 4) * draw_responses(rng, trials, length, nodes)
    return system.recorded_as(values.reshape(-1, nodes))


def draw_responses(rng: Generator, trials: int, length: int, nodes: int) -> Array:
    """(trial, sample, node). Its size and timing may vary by trial, alike in all the channels."""
    width = max(length * log_uniform(rng, 0.02, 0.2), 1)
    jitter = width * log_uniform(rng, 0.2, 2) * chance(rng, 0.5)
    time = np.arange(length)[:, None] + jitter * rng.standard_normal((trials, 1, 1))
    if chance(rng, 0.3):
        course = draws.draw_background(rng, length, nodes)
        response = course[time[..., 0].round().astype(int).clip(0, length - 1)]
    else:  # a wave that reaches the channels in turn
        apart = rng.choice([width, 2 * width, 0.3 * length])
        late = (time - rng.uniform(0.3, 0.6) * length - apart * rng.uniform(-1, 1, nodes)) / width
        response = 2 * np.exp(-(late**2) / 2) * np.cos(late * rng.uniform(0, 2) * chance(rng, 0.3))
    variety = rng.uniform(0.1, 0.8) * chance(rng, 0.65) * rng.standard_normal((trials, 1, 1))
    return np.asarray(response * np.exp(variety))
