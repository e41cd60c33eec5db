"""Chaotic maps with little or no noise, such as species that compete from one year to the next."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System

LOGISTIC, RICKER, BLENDED = range(3)
BURN_IN = 100


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 60, 2500, in_trials=0.1)
    nodes, kind = len(graph), int(rng.integers(3))
    growth = rng.uniform(2.7, 3.4, nodes) if kind == RICKER else rng.uniform(3.6, 3.95, nodes)
    coupling = graph * log_uniform(rng, 0.02, 0.3) * log_uniform(rng, 0.5, 1.5, graph.shape)
    coupling /= np.maximum(coupling.sum(axis=1, keepdims=True) / 0.45, 1)
    noise = log_uniform(rng, 1e-3, 0.04) if chance(rng, 0.5) else 0.0
    values = noise * rng.standard_normal((trials * length + BURN_IN, nodes))
    values[0] = rng.uniform(0.2, 0.8, nodes)
    _run(values, growth, coupling, kind)
    return System(values[BURN_IN:], graph, trials)


@kernel
def _run(values: Array, growth: Array, coupling: Array, kind: int) -> None:
    """Turn noise into the series, in place."""
    for now in range(1, len(values)):
        last = values[now - 1]
        for node in range(len(last)):
            own, pressure, share = last[node], 0.0, 0.0
            for source in range(len(last)):
                pressure += coupling[node, source] * last[source]
                share += coupling[node, source]
            if kind == LOGISTIC:
                size = own * (growth[node] * (1 - own) - pressure)
            elif kind == RICKER:
                size = own * np.exp(growth[node] * (1 - 4 * own) - 4 * pressure)
            else:
                blend = (1 - share) * own + pressure
                size = growth[node] * blend * (1 - blend)
            values[now, node] = min(max(size * (1 + values[now, node]), 1e-3), 0.999)
