"""Effects that are complete within one sample, between signals that may have memories."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import log_uniform
from gccore.classifier.prior.system import System

BURN_IN = 60


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 100, 5000)
    shocks = draws.draw_shocks(rng, trials * length + BURN_IN, len(graph))
    memories = draws.draw_memories(rng, len(graph)) * draws.chance(rng, 0.7)
    own = draws.remembering(memories, shocks)[BURN_IN:]
    spread = np.linalg.inv(np.eye(len(graph)) - draw_coupling(rng, graph))
    return System(draws.standard(own) @ spread.T, graph, trials)


def draw_coupling(rng: Generator, graph: Array, positive: float | None = None) -> Array:
    """(target, source): weights that are weak enough for every loop to settle."""
    signs = draws.draw_signs(rng, graph.size, positive).reshape(graph.shape)
    weights = graph * signs * rng.uniform(0.25, 0.7) * log_uniform(rng, 0.7, 1.4, graph.shape)
    return np.asarray(weights / max(1, np.abs(np.linalg.eigvals(weights)).max() / 0.8))
