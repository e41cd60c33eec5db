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
    if nodes > 3 and chance(rng, 0.15):  # a surface Laplacian takes the nearest ones' mean off
        nearest = apart.argsort(axis=0).argsort(axis=0) <= rng.integers(2, 5)
        np.fill_diagonal(nearest, False)
        mixing = mixing @ (np.eye(nodes) - rng.uniform(0.6, 1) * nearest / nearest.sum(axis=0))
    return system.recorded_as(system.values * sizes @ mixing)


def common_reference(rng: Generator, system: System) -> System:
    """One or two signals that reach every channel at once."""
    (samples, nodes), count = system.values.shape, rng.choice([1, 1, 2])
    gains = 1 + rng.choice([0, 0, 0.3, 2]) * rng.standard_normal((count, nodes))
    gains *= log_uniform(rng, 0.3, 1.6) / np.sqrt(np.square(gains).mean())
    return system.recorded_as(system.values + draws.draw_background(rng, samples, count) @ gains)


def average_reference(rng: Generator, system: System) -> System:
    if system.values.shape[1] < 5:
        raise UnstableError
    return system.recorded_as(system.values - system.values.mean(axis=1, keepdims=True))


def shares(rng: Generator, system: System) -> System:
    """Each channel as its share of their total, as with species, votes or a market."""
    nodes = system.values.shape[1]
    if nodes < 3:
        raise UnstableError
    sizes = rng.normal(0, rng.uniform(0, 1), nodes) + log_uniform(rng, 0.05, 0.8) * system.values
    amounts = np.exp(sizes.clip(-9, 9))
    return system.recorded_as(amounts / amounts.sum(axis=1, keepdims=True))
