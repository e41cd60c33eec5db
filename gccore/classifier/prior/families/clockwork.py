"""Channels that run by themselves, and are anything but noise: waves, counters, ramps and steps.

Two of them forecast each other by mere chance, and most have no edge.
"""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, delayed, log_uniform, standard
from gccore.classifier.prior.graphs import without_loops
from gccore.classifier.prior.system import System

SHAPES = 9


def draw(rng: Generator, graph: Array) -> System:
    graph, order = without_loops(graph & chance(rng, 0.4))
    nodes, samples = len(graph), int(log_uniform(rng, 60, 4000))
    shapes = rng.integers(SHAPES, size=1 if chance(rng, 0.6) else nodes) * np.ones(nodes, int)
    period, spread = log_uniform(rng, 3, samples / 3), rng.choice([0, 0.1, 1, 1])
    noise, odd = log_uniform(rng, 1e-3, 0.5) * chance(rng, 0.6), rng.uniform(0.3, 2)
    values = draws.draw_background(rng, samples, nodes)
    for node in order:
        for source in np.flatnonzero(graph[node]):
            push = delayed(values[:, source], int(rng.integers(1, 6)))
            values[:, node] += rng.choice([-1, 1]) * log_uniform(rng, 0.5, 3) * push
        if not graph[node].any() and chance(rng, odd):
            own = _signal(rng, samples, shapes[node], period * np.exp(spread * rng.uniform(-1, 1)))
            values[:, node] = standard(own) + noise * values[:, node]
    return System(values, graph)


def _signal(rng: Generator, samples: int, shape: int, period: float) -> Array:
    time = np.arange(samples)
    cycles, course = time / max(period, 2) + rng.random(), time / samples
    spell = np.cumsum(rng.random(samples) < 1 / period + 2 / samples)
    signals = (
        lambda: np.sin(2 * np.pi * cycles),
        lambda: cycles % 1,
        lambda: 1.0 * (cycles % 1 < rng.uniform(0.1, 0.6)),
        lambda: np.sin(2 * np.pi * cycles * (1 + rng.uniform(-0.3, 1) * course)),  # a chirp
        lambda: np.sin(2 * np.pi * cycles) + np.sin(2 * np.pi * cycles * rng.uniform(0.2, 0.9)),
        lambda: np.tanh((course - rng.uniform(0.1, 0.9)) * log_uniform(rng, 2, 200)),
        lambda: np.exp(rng.uniform(-8, 8) * course) * np.cos(cycles * chance(rng, 0.5)),
        lambda: rng.standard_normal(samples + 1)[spell],
        lambda: time - np.searchsorted(spell, spell),  # a counter that is reset
    )
    return np.asarray(signals[shape](), dtype=float)
