"""What time itself does to many channels at once."""

import numpy as np
from numpy.random import Generator

from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.system import System


def trend(rng: Generator, system: System) -> System:
    """A random walk, a line, growth, or steps in level."""
    (samples, nodes), kind = system.values.shape, rng.integers(4)
    time = np.linspace(0, 1, samples)[:, None]
    if kind == 0:
        shared = rng.standard_normal((samples, 1))
        steps = shared + rng.random() * rng.standard_normal((samples, nodes))
        shape = np.cumsum(steps + rng.normal(0, 0.1), axis=0)
    elif kind == 3:
        changes = rng.random(rng.integers(1, 4))
        shape = ((time > changes) @ rng.standard_normal(len(changes)))[:, None]
    else:
        shape = time if kind == 1 else np.exp(rng.uniform(1, 5) * time)
    gains = log_uniform(rng, 0.3, 6) * log_uniform(rng, 0.5, 2, nodes)
    return system.recorded_as(system.values + standard(shape) * gains)


def season(rng: Generator, system: System) -> System:
    samples, nodes = system.values.shape
    period = rng.choice([4, 7, 12, 12, 24, 52, 96, int(log_uniform(rng, 5, 300))])
    period = min(period, samples // 4)
    angle = 2 * np.pi * np.arange(period)[:, None] / period
    shape = np.sin(angle + rng.uniform(0, 2 * np.pi, nodes) * rng.choice([0, 0.3, 1]))
    if chance(rng, 0.3):
        shape = np.sign(shape)
    shape = shape + rng.random() * chance(rng, 0.5) * rng.standard_normal((period, 1))
    cycle = shape[np.arange(samples) % period]
    if chance(rng, 0.3):  # some years are stronger than others
        wandering = standard(draws.smoothed(rng.standard_normal((samples, 1)), period))
        cycle = cycle * (1 + 0.2 * wandering)
    gains = log_uniform(rng, 0.3, 5) * log_uniform(rng, 0.5, 2, nodes)
    return system.recorded_as(system.values + gains * cycle)


def level_shifts(rng: Generator, system: System) -> System:
    """The channels' means jump, each at about the same time, though none moves another."""
    samples, nodes = system.values.shape
    values, time = system.values.copy(), np.arange(samples)[:, None]
    size, apart = log_uniform(rng, 1, 10), log_uniform(rng, 1, 25)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        when = rng.uniform(0.1, 0.9) * samples + apart * rng.standard_normal(nodes)
        jumps = size * log_uniform(rng, 0.6, 1.6, nodes) * draws.draw_signs(rng, nodes)
        values += (time > when) * jumps * (rng.random(nodes) < rng.uniform(0.6, 1.5))
    return system.recorded_as(values)
