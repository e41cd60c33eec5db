"""Chaotic maps with little or no noise, such as species that compete from one year to the next."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System

LOGISTIC, RICKER, BLENDED, HENON = range(4)


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 60, 2500, in_trials=0.1)
    nodes, kind = len(graph), int(rng.choice(4, p=[0.45, 0.2, 0.15, 0.2]))
    growth = rng.uniform(2.7, 3.4, nodes) if kind == RICKER else rng.uniform(3.5, 3.97, nodes)
    # Left alone, these targets would settle into a cycle or come to rest.
    growth -= rng.uniform(0.1, 0.8, nodes) * graph.any(axis=1) * chance(rng, 0.4)
    coupling = graph * log_uniform(rng, 0.02, 0.4) * log_uniform(rng, 0.5, 1.5, graph.shape)
    coupling /= np.maximum(coupling.sum(axis=1, keepdims=True) / 0.45, 1)
    noise = log_uniform(rng, 1e-3, 0.04) if chance(rng, 0.4) else 0.0
    burn_in = rng.choice([0, 100])
    values = noise * rng.standard_normal((trials * length + burn_in, nodes))
    values[0] = rng.uniform(0.2, 0.8, nodes)
    _run(values, growth, coupling, kind)
    if chance(rng, 0.35):  # some with no edge are no maps, but noise
        apart = ~(graph | graph.T).any(axis=0) & (rng.random(nodes) < 0.8)
        noises = draws.draw_shocks(rng, len(values), nodes)
        noises = draws.remembering(draws.draw_memories(rng, nodes) * chance(rng, 0.5), noises)
        values[:, apart] = noises[:, apart]
    return System(values[burn_in:], graph, trials)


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
            elif kind == BLENDED:
                blend = (1 - share) * own + pressure
                size = growth[node] * blend * (1 - blend)
            else:  # Hénon's map, moved to lie between 0 and 1
                blend, before = (1 - share) * own + pressure, values[max(now - 2, 0), node]
                size = 0.7 + growth[node] / 140 - 4 * (blend - 0.5) ** 2 + 0.3 * before - 0.03
            values[now, node] = min(max(size * (1 + values[now, node]), 1e-3), 0.999)
