"""Limit cycles and chaotic oscillators that push each other. One variable of each is recorded."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import helper, kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System, UnstableError

RELAXATION, ROESSLER, LORENZ, PREDATION = range(4)
STEP, BURN_IN = 0.04, 40  # in units of which a cycle takes about six; in samples


def draw(rng: Generator, graph: Array) -> System:
    nodes, samples = len(graph), int(log_uniform(rng, 200, 4000))
    every = int(6 / STEP / log_uniform(rng, 6, 40))
    spread = log_uniform(rng, 0.03, 0.5)
    # For each node, its pace and how far it is from a plain wave.
    own = np.stack([np.exp(spread * rng.uniform(-1, 1, nodes)), rng.uniform(0.7, 1.3, nodes)])
    own[1] *= log_uniform(rng, 0.3, 2)
    targets, sources = np.nonzero(graph)
    weights = log_uniform(rng, 0.03, 0.5) * log_uniform(rng, 0.6, 1.6, len(targets))
    weights /= graph.sum(axis=1)[targets] ** 0.5
    if not (diffusive := chance(rng, 0.6)):
        weights *= draws.draw_signs(rng, len(targets))
    noise = log_uniform(rng, 0.005, 0.4) * chance(rng, 0.85) * (every * STEP) ** 0.5
    values = noise * rng.standard_normal((samples + BURN_IN, nodes))
    state, pairs = rng.uniform(0.1, 1, (nodes, 3)), np.column_stack([targets, sources])
    _run(values, state, own, pairs, weights, int(rng.integers(4)), diffusive, every)
    if not np.abs(values).max() < 50:
        raise UnstableError
    return System(values[BURN_IN:], graph)


@helper
def _move(state: Array, kind: int, bend: float, push: float, step: float) -> None:
    """Each has a size of about 1. A variable uses the others' newest values, for stability."""
    x, y, z = state[0], state[1], state[2]
    if kind == RELAXATION:  # van der Pol's, which is FitzHugh's neuron too
        x += step * (bend * (x - x**3) - y + push)
        y += step * x
    elif kind == ROESSLER:
        x += step * (push - y - z)
        y += step * (x + 0.17 * y)
        z = (z + step * 0.03) * np.exp(step * min(7 * x - 8, 20.0))
    elif kind == LORENZ:
        x += step * (1.25 * (y - x) + push)
        y += step * (x * (3.5 - z) - y / 8)
        z += step * (x * y - z / 3)
    else:  # the logs of prey, which crowd each other, and of its predator (Lotka and Volterra)
        x += step * (1.1 - np.exp(y) - 0.1 * bend * np.exp(x) + push)
        y += step * (np.exp(x) - 1)
    state[0], state[1], state[2] = x, y, z


@kernel
def _run(
    values: Array,
    state: Array,
    own: Array,
    pairs: Array,
    weights: Array,
    kind: int,
    diffusive: bool,
    every: int,
) -> None:
    """Turn each sample's noise into the series, in place."""
    pushes = np.zeros(len(state))
    for now in range(len(values)):
        for _ in range(every):
            for node in range(len(state)):
                pushes[node] = values[now, node] / (every * STEP)
            for at in range(len(pairs)):
                target, source = pairs[at, 0], pairs[at, 1]
                pushes[target] += weights[at] * (state[source, 0] - diffusive * state[target, 0])
            for node in range(len(state)):
                _move(state[node], kind, own[1, node], pushes[node], STEP * own[0, node])
        values[now] = state[:, 0]
