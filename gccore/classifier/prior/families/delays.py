"""Autoregressions that act on each other after whole delays: linearly, by curves or in products."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.effects import NO_PARTNER, draw_shapes, effect
from gccore.classifier.prior.system import SHARED_INPUT, System, UnstableError

BURN_IN = 250
LONGEST_DELAYS = (1, 1, 1, 2, 3, 3, 3, 5, 5, 5, 8, 12, 20, 32, 40)
TARGET, SOURCE, DELAY, SHAPE, PARTNER, PARTNER_DELAY = range(6)  # the columns of a table of terms


def draw(
    rng: Generator, graph: Array, memory: float = 1.0, size: tuple[int, int] | None = None
) -> System:
    """With a memory of 0, no node has one of its own. size is the trials and their length."""
    trials, length = size or draws.draw_size(rng, 60, 9000)
    samples, nodes, graph = trials * length + BURN_IN, len(graph), graph.copy()
    memories, shocks = draws.draw_memories(rng, nodes), draws.draw_shocks(rng, samples, nodes)
    memories *= memory
    if shared := chance(rng, 0.15):
        shocks = draws.with_shared_shocks(rng, shocks)
    if chance(rng, 0.07):
        stimulus = int(graph.sum(axis=0).argmax())
        graph[stimulus], memories[stimulus], shocks[:, stimulus] = False, 0, _stimulus(rng, samples)
    terms, weights = _draw_terms(rng, graph, length)
    partnered = terms[terms[:, PARTNER] != NO_PARTNER]
    graph[partnered[:, TARGET], partnered[:, PARTNER]] = True
    alone = draws.remembering(memories, shocks[:2000]).std(axis=0) + 1e-9
    if chance(rng, 0.3):  # weights in proportion to the target's size, and not to its shocks
        weights *= np.sqrt(alone[terms[:, TARGET]])
    gates = _gates(rng, samples, length)
    for _ in range(16):
        values = shocks.copy()
        stays_finite = _run(values, memories, terms, weights, alone, gates)
        if stays_finite and _settles(values[BURN_IN:], alone):
            return System(values[BURN_IN:], graph, trials).under(SHARED_INPUT, shared)
        weights *= 0.8
    raise UnstableError


def _draw_terms(rng: Generator, graph: Array, length: int) -> tuple[Array, Array]:
    targets, sources = np.nonzero(graph)
    count = len(targets)
    longest = min(rng.choice(LONGEST_DELAYS), max(length // 25, 3))
    shortest = 1 if chance(rng, 0.72) else rng.integers(1, longest + 1)
    delays, partner_delays = rng.integers(shortest, longest + 1, (2, count))
    shapes, partners = draw_shapes(rng, count), np.full(count, NO_PARTNER)
    if chance(rng, 0.45 if shapes.any() else 0.04) and longest <= 5:
        paired = rng.random(count) < rng.uniform(0.2, 1)
        partners = np.where(paired, rng.integers(len(graph), size=count), NO_PARTNER)
        shapes = np.where(paired, 0, shapes)
    terms = np.column_stack([targets, sources, delays, shapes, partners, partner_delays])
    weights = draws.draw_signs(rng, count) * log_uniform(rng, 0.14, 1.5)
    spread = rng.uniform(0, 0.6) if chance(rng, 0.65) else rng.uniform(0.6, 1.3)  # of their logs
    weights *= np.exp(spread * (rng.uniform(-1, 1, count) - 0.4 * (spread > 0.6)))
    if chance(rng, 0.3):  # each effect lasts for a few samples
        span = rng.integers(2, 4)
        if chance(rng, 0.4):
            terms[:, DELAY] = 1
        terms = np.vstack([terms + np.eye(6, dtype=int)[DELAY] * later for later in range(span)])
        profile = 1 if chance(rng, 0.6) else rng.standard_normal(span * count)
        weights = np.tile(weights, span) * rng.uniform(0.3, 0.7) * profile
    return terms, weights


def _gates(rng: Generator, samples: int, length: int) -> Array:
    """(sample, state): by how much the effects of each state are multiplied. Mostly by 1.

    Otherwise effects come and go, or change their sign: at random, once, in a slow swing, or from
    one trial or subject to the next. Others beside them may hold steady.
    """
    if not chance(rng, 0.17):
        return np.ones((samples, 1))
    states, kind = int(rng.integers(1, 4)), rng.choice(3, p=[0.45, 0.4, 0.15])
    time = (np.arange(samples)[:, None] - BURN_IN) / (samples - BURN_IN)
    if samples - BURN_IN > 3 * length and chance(rng, 0.6):
        by_trial = np.tanh(
            rng.normal(0, log_uniform(rng, 0.5, 10), (samples // length + 1, states))
        )
        swing = by_trial[(np.arange(samples) - BURN_IN).clip(0) // length]
    elif kind == 0:
        slow = draws.draw_smooth(rng, samples, states, log_uniform(rng, 10, 300))
        swing = np.tanh(slow * log_uniform(rng, 0.5, 5))
    elif kind == 1:
        swing = np.sign(time - rng.uniform(0.25, 0.75, states)) * rng.choice([-1, 1], states)
    else:
        swing = np.sin(2 * np.pi * (time * log_uniform(rng, 0.5, 4) + rng.random(states)))
    gates = swing if chance(rng, 0.55) else 0.7 * (1 + swing)
    return rng.permutation(np.hstack([gates, np.ones((samples, rng.choice([0, 1, 2, 3])))]), axis=1)


def _stimulus(rng: Generator, samples: int) -> Array:
    """What an experimenter sets: blocks on a fixed schedule, blocks at random, or a few pulses."""
    time, kind = np.arange(samples), rng.integers(3)
    if kind == 0:
        period = int(log_uniform(rng, 8, max(samples / 10, 10)))
        on = time % period < max(period * rng.uniform(0.05, 0.5), 1)
    elif kind == 1:
        on = np.cumsum(rng.random(samples) < log_uniform(rng, 0.02, 0.2)) % 2 == 1
    else:
        on = np.isin(time, rng.integers(BURN_IN, samples, int(log_uniform(rng, 4, 40))))
    return draws.standard(on * 1.0)


def _settles(values: Array, alone: Array) -> bool:
    early, late = values[: len(values) // 4].std(), values[-len(values) // 4 :].std()
    return bool((values.std(axis=0) / alone).max() < 12 and late < 3 * (early + alone.max()))


@kernel
def _run(
    values: Array, memories: Array, terms: Array, weights: Array, scales: Array, gates: Array
) -> bool:
    """Turn shocks into the series, in place. False if it runs away."""
    nodes = values.shape[1]
    for now in range(45, len(values)):
        for node in range(nodes):
            for lag in range(3):
                values[now, node] += memories[node, lag] * values[now - lag - 1, node]
        for at in range(len(terms)):
            source, partner = terms[at, SOURCE], terms[at, PARTNER]
            push = effect(terms[at, SHAPE], values[now - terms[at, DELAY], source] / scales[source])
            if partner != NO_PARTNER:
                other = values[now - terms[at, PARTNER_DELAY], partner] / scales[partner]
                push *= min(max(other, -3.0), 3.0)
            values[now, terms[at, TARGET]] += (
                weights[at] * push * gates[now, source % gates.shape[1]]
            )
        if abs(values[now, now % nodes]) > 1e6:
            return False
    return True
