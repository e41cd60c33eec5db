"""Forced, damped flows whose quadratic terms pass energy on without making any, as a fluid's do."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.integration import integrate
from gccore.classifier.prior.system import System, UnstableError

STEPS_PER_SAMPLE, BURN_IN = 14, 60


def draw(rng: Generator, graph: Array) -> System:
    if (nodes := len(graph)) < 4:
        raise UnstableError
    trials, length = draws.draw_size(rng, 70, 2200, in_trials=0.1)
    # Each node trades energy with a second, at a rate that a third sets.
    local, alike = chance(rng, 0.6), chance(rng, 0.4)
    offsets = np.array([-3, -2, -1, 1, 2, 3]) if local and nodes > 6 else np.arange(1, nodes)
    pattern, terms, weights = rng.choice(offsets, 2, replace=False), [], []
    graph, sign = np.zeros_like(graph), rng.choice([-1, 1])
    for node in range(nodes):
        apart = pattern if alike else rng.choice(offsets, 2, replace=False)
        other, third = (node + apart) % nodes
        rate = rng.uniform(0.8, 1.2) * (sign if alike else rng.choice([-1, 1]))
        terms += [(node, other, 0, third), (other, node, 0, third)]
        weights += [rate, -rate]
        graph[node, [other, third]] = graph[other, [node, third]] = True
    forcing, step = log_uniform(rng, 6, 50), log_uniform(rng, 0.03, 0.14) / STEPS_PER_SAMPLE
    own = np.stack([log_uniform(rng, 0.7, 1.4, nodes), np.full(nodes, forcing)])
    kicks = rng.standard_normal((1, (trials * length + BURN_IN) * STEPS_PER_SAMPLE, nodes))
    kicks *= log_uniform(rng, 0.1, 5) * step**0.5
    start, table = rng.standard_normal((1, nodes)), np.array(terms)
    values = integrate(start, kicks, own, table, np.array(weights), step, STEPS_PER_SAMPLE)[0]
    if np.abs(values).max() > 400:
        raise UnstableError
    return System(values[BURN_IN:], graph, trials)
