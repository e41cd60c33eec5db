"""Channels that hold some of each other within the same sample."""

import numpy as np
from numpy.random import Generator

from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System, UnstableError


def leaks(rng: Generator, system: System) -> System:
    """Each sensor hears its neighbours, along a line or over a sheet."""
    nodes = system.values.shape[1]
    in_line = chance(rng, 0.5)
    places = np.arange(nodes)[:, None] if in_line else rng.random((nodes, rng.integers(1, 3)))
    apart = np.linalg.norm(places[:, None] - places, axis=2)
    apart /= np.median(np.sort(apart, axis=1)[:, 1])
    mixing = log_uniform(rng, 0.08, 0.55) ** (apart ** rng.uniform(0.8, 1.6))
    mixing *= 1 + rng.uniform(0, 0.2) * chance(rng, 0.5) * rng.standard_normal(mixing.shape)
    sizes = np.exp(rng.uniform(0, 0.5) * chance(rng, 0.5) * rng.standard_normal(nodes))
    return system.recorded_as(system.values * sizes @ mixing)


def common_reference(rng: Generator, system: System) -> System:
    """One or two signals that reach every channel at once."""
    (samples, nodes), count = system.values.shape, rng.choice([1, 1, 2])
    gains = 1 + rng.choice([0, 0.3, 2]) * rng.standard_normal((count, nodes))
    gains *= log_uniform(rng, 0.3, 1.6) / np.sqrt(np.square(gains).mean())
    return system.recorded_as(system.values + draws.draw_background(rng, samples, count) @ gains)


def average_reference(rng: Generator, system: System) -> System:
    if system.values.shape[1] < 5:
        raise UnstableError
    return system.recorded_as(system.values - system.values.mean(axis=1, keepdims=True))
