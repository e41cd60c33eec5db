"""Plants and control loops: each effect passes a dead time and a slow response.

Channels with no source are often inputs that someone sets: binary noise, steps or ramps.
"""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, smoothed, standard
from gccore.classifier.prior.effects import draw_shapes, effect
from gccore.classifier.prior.graphs import shuffled
from gccore.classifier.prior.system import SHARED_INPUT, System, UnstableError

BURN_IN, LONGEST_DEAD_TIME = 150, 30
TARGET, SOURCE, DELAY, SHAPE = range(4)  # the columns of a table of terms


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 200, 6000, in_trials=0.05)
    samples, nodes = trials * length + BURN_IN, len(graph)
    if under_test := graph.any() and chance(rng, 0.5):
        graph = shuffled(rng, _rig(rng, nodes))
    pace = log_uniform(rng, 1, min(60, samples / 25))  # a usual time constant, in samples
    is_input = ~graph.any(axis=1) & (rng.random(nodes) < (1 if under_test else rng.random()))
    own = draws.draw_smooth(rng, samples, nodes, pace * log_uniform(rng, 0.3, 10))
    if shared := chance(rng, 0.45):  # the room, the supply or the feed disturbs them all
        common = draws.draw_smooth(rng, samples, 2, pace * log_uniform(rng, 0.3, 10))
        own = standard(own + common @ rng.normal(0.5, 0.5, (2, nodes)) * log_uniform(rng, 0.3, 10))
    own *= np.where(graph.any(axis=1), log_uniform(rng, 0.05, 1.5), 1)
    kind, hold = rng.integers(4), pace * log_uniform(rng, 0.1, 5)
    for node in np.flatnonzero(is_input):
        ours = int(kind if chance(rng, 0.7) else rng.integers(4))
        own[:, node] = _input(rng, samples, ours, max(hold * log_uniform(rng, 0.5, 2), 1))
    values = standard(_respond(rng, own, graph, pace)[BURN_IN:])
    noise = log_uniform(rng, 0.003, 0.4) * log_uniform(rng, 0.3, 3, nodes) * ~is_input
    errors = smoothed(rng.standard_normal(values.shape), log_uniform(rng, 0.1, 3))
    return System(values + noise * standard(errors), graph, trials).under(SHARED_INPUT, shared)


def _rig(rng: Generator, nodes: int) -> Array:
    """A few inputs, each of which reaches many of the outputs."""
    inputs = int(rng.integers(1, min(nodes // 2, 6) + 1))
    among_outputs = rng.uniform(0, 1.5) / nodes * chance(rng, 0.5)
    graph = np.tril(rng.random((nodes, nodes)) < among_outputs, -1)
    graph[:, :inputs] = rng.random((nodes, inputs)) < rng.uniform(0.3, 1.3)
    graph[:inputs] = False
    return graph


def _input(rng: Generator, samples: int, kind: int, hold: float) -> Array:
    spell = np.cumsum(rng.random(samples) < 1 / min(hold, samples / 8))
    levels = rng.standard_normal(spell[-1] + 1)
    if kind == 0:
        return standard(1.0 * (levels > 0)[spell])
    return standard(levels[spell] if kind == 1 else smoothed(levels[spell], hold * rng.random()))


def _respond(rng: Generator, own: Array, graph: Array, pace: float) -> Array:
    targets, sources = np.nonzero(graph)
    count = len(targets)
    dead_times = pace * log_uniform(rng, 0.03, 1) * rng.uniform(0, 2, count)
    at_once = ~graph[sources].any(axis=1) & (rng.random(count) < rng.choice([0, 0, 0.5]))
    delays = np.ceil(dead_times).clip(1, LONGEST_DEAD_TIME).astype(int) * ~at_once
    shapes = draw_shapes(rng, count) % 2  # a valve may saturate
    terms = np.column_stack([targets, sources, delays, shapes])
    # The poles of each response: two real ones, or a pair that rings.
    constants = pace * np.exp(rng.uniform(0.1, 2) * rng.uniform(-1, 1, count))
    slow, quick = np.exp(-1 / constants / [np.ones(count), log_uniform(rng, 0.01, 1, count)])
    rings = rng.random(count) < 0.15
    first = np.where(rings, 2 * slow * np.cos(np.minimum(1.5 / constants, 2)), slow + quick)
    poles = np.column_stack([first, -slow * np.where(rings, slow, quick)])
    sizes = 0.8 * np.exp(rng.uniform(0.1, 1.2) * rng.uniform(-1, 1, count))
    sizes /= np.sqrt(graph.sum(axis=1)[targets])
    signs = draws.draw_signs(rng, count)
    closes_a_loop = graph[sources, targets] & (sources > targets)  # as a controller does
    signs = np.where(graph[sources, targets], np.where(closes_a_loop, -1, 1), signs)
    weights, most = signs * sizes, 4.0
    for attempt in range(10):
        values = own.copy()
        spreads = _run(values, terms, poles, weights)
        if not np.isfinite(values).all() or values.std(axis=0).max() > 5:
            weights, most = 0.7 * weights, 1.0
        elif (attempt and most == 1) or attempt > 1:
            return values
        else:  # a slow response passes little of a quick input, so its gain is raised
            weights *= (sizes / (spreads + 1e-9)).clip(0.3, most)
    raise UnstableError


@kernel
def _run(values: Array, terms: Array, poles: Array, weights: Array) -> Array:
    """Add the responses to the disturbances, in place. Gives each term's root mean square."""
    last, before, energy = np.zeros(len(terms)), np.zeros(len(terms)), np.zeros(len(terms))
    for now in range(LONGEST_DEAD_TIME, len(values)):
        for at in range(len(terms)):
            push = effect(terms[at, SHAPE], values[now - terms[at, DELAY], terms[at, SOURCE]])
            response = poles[at, 0] * last[at] + poles[at, 1] * before[at]
            response += (1 - poles[at, 0] - poles[at, 1]) * weights[at] * push
            before[at], last[at] = last[at], min(max(response, -1e6), 1e6)
            values[now, terms[at, TARGET]] += last[at]
            energy[at] += response**2
    return np.sqrt(energy / len(values))
