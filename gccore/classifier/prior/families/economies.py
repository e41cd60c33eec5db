"""Short series of an economy or a survey, whose shocks are correlated within each long step."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import SHARED_INPUT, System

BURN_IN = 30


def draw(rng: Generator, graph: Array) -> System:
    nodes, length = len(graph), int(log_uniform(rng, 50, 600))
    every = int(rng.choice([1, 1, 1, 3]))  # months to a quarter
    shocks = draws.draw_shocks(rng, (length + BURN_IN) * every, nodes)
    if shared := chance(rng, 0.65):
        shocks = draws.with_shared_shocks(rng, shocks)
    if chance(rng, 0.2):  # calmer times
        shocks[rng.integers(len(shocks)) :] *= rng.uniform(0.3, 0.8)
    own = draws.within_a_range(rng, -0.2, 0.95, nodes)
    sizes = (
        log_uniform(rng, 0.2, 0.9) * log_uniform(rng, 0.7, 1.4, graph.shape) * (1 - own**2) ** 0.5
    )
    weights = graph * sizes * draws.draw_signs(rng, graph.size).reshape(graph.shape)
    later = rng.random(graph.shape) < rng.choice([0, 0, 0.4])  # these act after two steps
    while True:
        both = np.hstack([weights * ~later + np.diag(own), weights * later])
        companion = np.vstack([both, np.eye(nodes, 2 * nodes)])
        if np.abs(np.linalg.eigvals(companion)).max() < 0.99:
            break
        weights *= 0.8
    for now in range(2, len(shocks)):
        shocks[now] += both @ np.concatenate([shocks[now - 1], shocks[now - 2]])
    values = shocks.reshape(-1, every, nodes).mean(axis=1)[BURN_IN:]
    if chance(rng, 0.25):  # levels, and not their growth
        growing = np.cumsum(values + rng.uniform(0, 1.2) * values.std(axis=0), axis=0)
        values = np.where(rng.random(nodes) < rng.uniform(0.5, 1.5), growing, values)
    return System(values, graph).under(SHARED_INPUT, shared)
