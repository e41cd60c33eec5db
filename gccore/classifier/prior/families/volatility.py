"""Effects on the variance: spillover between markets, and a rhythm that sets another's size."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, delayed, log_uniform, standard
from gccore.classifier.prior.graphs import without_loops
from gccore.classifier.prior.system import SHARED_INPUT, System

BURN_IN = 100


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 250, 8000, in_trials=0.08)
    shocks = draws.draw_shocks(rng, trials * length + BURN_IN, len(graph))
    if shared := chance(rng, 0.3):
        shocks = draws.with_shared_shocks(rng, shocks)
    values, graph = (_spillover if chance(rng, 0.55) else _modulated)(rng, shocks, graph)
    return System(values[BURN_IN:], graph, trials).under(SHARED_INPUT, shared)


def _spillover(rng: Generator, shocks: Array, graph: Array) -> tuple[Array, Array]:
    """A GARCH in which each variance also follows its sources' last squares (Engle et al. 1990)."""
    nodes, parents = len(graph), graph.sum(axis=1).clip(1)[:, None]
    kept = rng.uniform(0, 0.92) * chance(rng, 0.75) * rng.uniform(0.9, 1, nodes)
    own = (1 - kept) * rng.uniform(0, 0.85) * chance(rng, 0.75) * rng.uniform(0.5, 1, nodes)
    room = np.minimum(1 - kept - own, 1)[:, None]
    weights = graph * log_uniform(rng, 0.3, 3) * log_uniform(rng, 0.7, 1.4, graph.shape) * room
    weights /= parents**0.5
    weights /= max(1, np.abs(np.linalg.eigvals(weights / room)).max() / 0.9)
    floor = room[:, 0] * np.where(graph.any(axis=1), rng.uniform(0.15, 1), 1)
    _run(shocks, floor, kept, weights + np.diag(own), int(rng.choice([1, 1, 1, 2, 3])))
    if chance(rng, 0.3):  # the level follows too
        on_level = graph * rng.normal(0, 0.15, graph.shape) * (rng.random(graph.shape) < 0.5)
        shocks[1:] += standard(shocks)[:-1] @ on_level.T * shocks.std(axis=0)
    memories = draws.draw_memories(rng, nodes) * chance(rng, 0.4)
    return draws.remembering(memories, shocks), graph


def _modulated(rng: Generator, shocks: Array, graph: Array) -> tuple[Array, Array]:
    """A source's value or envelope scales the target, or the shocks that drive it."""
    (graph, order), nodes = without_loops(graph), len(graph)
    memories = draws.draw_memories(rng, nodes)
    if chance(rng, 0.6):  # rhythms, of which the sources are the slower
        is_slow = np.where(graph.any(axis=0), True, ~graph.any(axis=1) & (rng.random(nodes) < 0.5))
        slow, fast = log_uniform(rng, 0.008, 0.06), rng.uniform(0.1, 0.4)
        cycles = np.where(is_slow, slow, fast) * log_uniform(rng, 0.8, 1.2, nodes)
        radius = np.where(is_slow, rng.uniform(0.9, 0.99), rng.uniform(0.5, 0.95))
        memories = np.column_stack([2 * radius * np.cos(2 * np.pi * cycles), -(radius**2)])
    depth, longest = log_uniform(rng, 0.12, 0.9), rng.choice([1, 1, 3, 8])
    kind, afterwards = rng.choice(3, p=[0.65, 0.15, 0.2]), chance(rng, 0.4)
    values = np.zeros(shocks.shape)
    for node in order:
        gain = np.ones(len(values))
        for source in np.flatnonzero(graph[node]):
            drive = delayed(values[:, source], rng.integers(1, longest + 1))
            drive = standard([drive, abs(drive), abs(signal.hilbert(drive))][kind]).clip(-3, 3)
            gain *= np.exp(depth * rng.choice([1, 1, -1]) * drive / graph[node].sum() ** 0.5)
        before, after = (1, gain) if afterwards else (gain, 1)
        own = draws.remembering(memories[[node]], (shocks[:, node] * before)[:, None])[:, 0]
        values[:, node] = standard(own * after)
    return values, graph


@kernel
def _run(shocks: Array, floor: Array, kept: Array, weights: Array, delay: int) -> None:
    """Scale the shocks by their volatilities, in place."""
    variances = np.ones(len(floor))
    for now in range(delay, len(shocks)):
        for target in range(len(floor)):
            variance = floor[target] + kept[target] * variances[target]
            for source in range(len(floor)):
                last = shocks[now - (1 if source == target else delay), source]
                variance += weights[target, source] * last**2
            variances[target] = min(variance, 1e3)
            shocks[now, target] *= np.sqrt(variances[target])
