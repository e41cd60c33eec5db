"""A narrow line that every channel picks up: mains hum, a heartbeat or a steady cycle."""

import numpy as np
from numpy.random import Generator

from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System


def hum(rng: Generator, system: System) -> System:
    samples, nodes = system.values.shape
    cycles = rng.uniform(0.04, 0.45) if chance(rng, 0.7) else log_uniform(rng, 0.006, 0.1)
    wander = log_uniform(rng, 0.002, 0.1) * chance(rng, 0.75)
    phase = np.cumsum(2 * np.pi * cycles + wander * rng.standard_normal((samples, 1)), axis=0)
    offsets = rng.uniform(0, 2 * np.pi, nodes) * rng.choice([0, 0.2, 1, 1])
    wave = np.sin(phase + offsets)
    if chance(rng, 0.2):
        wave += rng.uniform(0, 0.5) * np.sin(rng.integers(2, 4) * (phase + offsets))
    gains = log_uniform(rng, 0.2, 2.5) * log_uniform(rng, 0.35, 2, nodes)
    return system.recorded_as(system.values + gains * wave)
