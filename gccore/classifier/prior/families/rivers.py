"""Transport down a tree, as in a river: shared rain, local stores, and delays of any fraction."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, delayed, log_uniform, smoothed
from gccore.classifier.prior.system import SHARED_INPUT, System

BURN_IN = 200


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 300, 16_000, in_trials=0.25)
    gauges, samples = len(graph), trials * length + BURN_IN
    graph, places = np.zeros_like(graph), np.zeros((gauges, 2))
    straightness, apart = rng.random(), rng.uniform(0, 0.3)
    for gauge in range(1, gauges):  # gauge 0 is the mouth
        below = gauge - 1 if chance(rng, straightness) else rng.integers(gauge)
        places[gauge] = places[below] + rng.standard_normal(2)
        graph[below, gauge] = not chance(rng, apart)
    pace = log_uniform(rng, 0.7, 40)  # the samples in which a catchment drains
    rain = _rain(rng, samples, places, pace)
    travel, flows = pace * log_uniform(rng, 0.06, 1.5), np.zeros((samples, gauges))
    melt = np.sin(2 * np.pi * np.arange(samples) / (pace * log_uniform(rng, 60, 300)))
    snow = rng.random() * chance(rng, 0.4) * rain.mean()
    for gauge in reversed(range(gauges)):
        water = rain[:, gauge] + snow * rng.random() * (1 + melt)
        quick = smoothed(water, pace * log_uniform(rng, 0.3, 2))
        slow = smoothed(water, pace * log_uniform(rng, 3, 40)) * rng.uniform(0, 2)
        area = log_uniform(rng, 0.03, 1) if graph[gauge].any() else log_uniform(rng, 0.2, 2)
        flows[:, gauge] = area * delayed(quick + slow, 0.3 * pace * rng.random())
        for above in np.flatnonzero(graph[gauge]):
            delay = travel * log_uniform(rng, 0.3, 2.5)
            arriving = smoothed(flows[:, above], delay * rng.uniform(0.05, 0.8))
            flows[:, gauge] += delayed(arriving, delay)
    return System(_gauged(rng, flows[BURN_IN:]), graph, trials).under(SHARED_INPUT)


def _rain(rng: Generator, samples: int, places: Array, pace: float) -> Array:
    """Dry most of the time, and alike at places that are near each other."""
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    likeness = np.exp(-distances / log_uniform(rng, 1, 30)) + 1e-6 * np.eye(len(places))
    weather = rng.standard_normal((samples, len(places))) @ np.linalg.cholesky(likeness).T
    weather = draws.standard(smoothed(weather, pace * log_uniform(rng, 0.1, 1.5)))
    return np.asarray((weather - rng.uniform(0, 1.5)).clip(0) ** rng.uniform(1, 2))


def _gauged(rng: Generator, flows: Array) -> Array:
    """A rating curve is a little off, and its errors grow with the flow and persist."""
    gauges, sizes = flows.shape[1], flows.std(axis=0) + 1e-9
    errors = rng.standard_normal(flows.shape)
    if chance(rng, 0.5):
        errors = draws.standard(smoothed(errors, log_uniform(rng, 0.5, 20)))
    scale = np.hypot(flows, 0.2 * sizes) if chance(rng, 0.5) else sizes
    flows = sizes * (flows / sizes) ** (1 + rng.uniform(0, 0.08) * rng.uniform(-1, 1, gauges))
    errors *= log_uniform(rng, 0.002, 0.1) * log_uniform(rng, 0.3, 3, gauges)
    return np.asarray(flows + scale * errors)
