"""How samples are taken or reported: too slowly, as running totals, or filled in afterwards."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System, UnstableError


def slow_sampling(rng: Generator, system: System) -> System:
    """One sample in several: plainly, after a filter, or as the mean over its bin."""
    factor, kind, nodes = rng.choice([2, 2, 3, 3, 4, 6]), rng.random(), system.values.shape[1]
    if (length := system.length // factor) < 12 or length * system.trials < 60:
        raise UnstableError
    trials = system.values.reshape(system.trials, -1, nodes)[:, : length * factor]
    if kind < 0.35:
        kept = trials[:, ::factor]
    elif kind < 0.65:
        kept = signal.resample_poly(trials, 1, factor, axis=1)
    else:
        kept = trials.reshape(system.trials, length, factor, nodes).mean(axis=2)
    return system.recorded_as(kept.reshape(-1, nodes))


def running_totals(rng: Generator, system: System) -> System:
    values = np.cumsum(system.values + rng.uniform(0, 4) * chance(rng, 0.5), axis=0)
    return system.recorded_as(np.cumsum(values, axis=0) if chance(rng, 0.25) else values)


def interpolation(rng: Generator, system: System) -> System:
    """Some channels were seen less often, and joined by lines, which puts their future in them."""
    values, step = system.values.copy(), rng.choice([2, 3, 3, 4, 7, 12])
    time, nodes = np.arange(len(values)), values.shape[1]
    for node in rng.choice(nodes, rng.integers(1, max(nodes // 2, 1) + 1), replace=False):
        values[:, node] = np.interp(time, time[::step], values[::step, node])
    return system.recorded_as(values)


def holes(rng: Generator, system: System) -> System:
    """Scattered values were missing, and each was forecast from its channel's last."""
    values = system.values.copy()
    memory = (values[1:] * values[:-1]).mean(axis=0)
    shares = log_uniform(rng, 0.01, 0.2) * rng.uniform(0, 1.5, values.shape[1])
    at, node = np.nonzero(rng.random(values[1:].shape) < shares)
    for _ in range(5):  # for holes of several samples
        values[at + 1, node] = memory[node] * values[at, node]
    return system.recorded_as(values)


def long_holes(rng: Generator, system: System) -> System:
    """Some channels were missing for a long stretch, which was filled with their mean."""
    values, (samples, nodes) = system.values.copy(), system.values.shape
    for node in rng.choice(nodes, rng.integers(1, max(nodes // 3, 1) + 1), replace=False):
        length = int(samples * rng.uniform(0.05, 0.7))
        start = rng.choice([0, samples - length, rng.integers(samples - length)])
        values[start : start + length, node] = 0
    return system.recorded_as(values)
