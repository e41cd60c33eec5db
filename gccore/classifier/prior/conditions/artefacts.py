"""Large events that reach many channels: they add to them, or scale them."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from gccore.classifier.prior.draws import chance, draw_smooth, draw_spells, log_uniform
from gccore.classifier.prior.system import System


def blinks(rng: Generator, system: System) -> System:
    samples, nodes = system.values.shape
    onsets = (rng.random(samples) < log_uniform(rng, 0.001, 0.012)) * rng.uniform(0.6, 1.4, samples)
    bump = signal.windows.hann(int(log_uniform(rng, 4, min(130, samples / 3))))
    gains = log_uniform(rng, 2, 15) * rng.exponential(0.5, nodes)
    return system.recorded_as(system.values + np.convolve(onsets, bump, "same")[:, None] * gains)


def outliers(rng: Generator, system: System) -> System:
    """Single wild samples, in all the channels at once or in one at a time."""
    values, count = system.values.copy(), int(log_uniform(rng, 1, 15))
    samples, nodes = rng.integers(len(values), size=count), values.shape[1]
    sizes = log_uniform(rng, 4, 40) * rng.uniform(0.3, 1.5, count)
    if chance(rng, 0.7):
        values[samples] += sizes[:, None] * rng.uniform(rng.choice([-1, 0.3]), 1.5, nodes)
    else:
        values[samples, rng.integers(nodes, size=count)] += sizes
    return system.recorded_as(values)


def shared_gain(rng: Generator, system: System) -> System:
    """Every channel is scaled alike: in bursts, as by movement, or slowly, as by bleaching."""
    samples, nodes = system.values.shape
    length = log_uniform(rng, 2, max(samples / 15, 3))
    if chance(rng, 0.7):
        bursts = draw_spells(
            rng, samples, length, min(length * log_uniform(rng, 2, 40), samples / 2)
        )
        log_gains = bursts[:, None] * rng.uniform(0.7, 3.2)
    else:
        log_gains = draw_smooth(rng, samples, 1, length) * rng.uniform(0.3, 1.2)
    level = rng.uniform(0, 5) * chance(rng, 0.25)  # which is scaled too
    gains = np.exp(log_gains * (1 + rng.choice([0, 0.3]) * rng.uniform(-1, 1, nodes)))
    return system.recorded_as((system.values + level) * gains)
