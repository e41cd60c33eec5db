"""Things with seasons that force each other: at once or soon, and through a store such as heat."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, delayed, log_uniform, smoothed, standard
from gccore.classifier.prior.graphs import without_loops
from gccore.classifier.prior.system import SHARED_INPUT, System

BURN_IN = 60
# In samples: the year in months, weeks and days; the day with the week and year in hours; a day.
SEASONS = ((12,), (12,), (52.18,), (365.25,), (365.25,), (365.25, 7), (24, 168, 8766), (48,), ())


def draw(rng: Generator, graph: Array) -> System:
    (graph, order), nodes = without_loops(graph), len(graph)
    periods = SEASONS[rng.integers(len(SEASONS))]
    samples = int(log_uniform(rng, max([120, *periods[:1]]), 10_000)) + BURN_IN
    shocks = draws.draw_shocks(rng, samples, nodes)
    if shared := chance(rng, 0.25):
        shocks = draws.with_shared_shocks(rng, shocks)
    own = _anomalies(rng, shocks)
    seasons = sum((_season(rng, samples, nodes, it) for it in periods), np.zeros(own.shape))
    if chance(rng, 0.4):  # its weather is rougher in one season
        own *= np.exp(rng.uniform(0, 0.6, nodes) * standard(seasons))
    strength, latest = log_uniform(rng, 0.2, 1.5), rng.choice([0, 0, 1, 1, 2, 6])
    stores = log_uniform(rng, 0.2, 8) * log_uniform(rng, 0.3, 3, nodes)
    anomalies, bent, quick = own.copy(), chance(rng, 0.2), rng.uniform(-0.8, 1.4)
    inherited = rng.random() * chance(rng, 0.7)  # how much of a target's season its sources bring
    for node in order:
        size = seasons[:, node].std()
        seasons[:, node] *= 1 - inherited * graph[node].any()
        for source in np.flatnonzero(graph[node]):
            delay, at_once = latest * rng.random(), np.clip(rng.normal(quick, 0.2), 0, 1)
            push, cycle = (delayed(it[:, source], delay) for it in (anomalies, seasons))
            if bent:  # it matters in one season, or above a threshold
                push = standard(np.logaddexp(0, 2 * (push + cycle).clip(-9, 9)))
            both = np.column_stack([push, inherited * cycle])
            stored = smoothed(both, stores[node])
            both = at_once * both + (1 - at_once) * stored / (stored[:, 0].std() + 1e-12)
            both *= strength * log_uniform(rng, 0.6, 1.6) * rng.choice([-1, 1])
            anomalies[:, node] += both[:, 0]
            seasons[:, node] += both[:, 1]
        anomalies[:, node] = standard(anomalies[:, node])
        seasons[:, node] = size * standard(seasons[:, node])
    drift = draws.draw_smooth(rng, samples, nodes, samples / log_uniform(rng, 1, 30))
    values = anomalies + seasons + drift * log_uniform(rng, 0.1, 2, nodes) * chance(rng, 0.45)
    values += log_uniform(rng, 0.03, 0.8, nodes) * chance(rng, 0.6) * rng.standard_normal(own.shape)
    return System(values[BURN_IN:], graph).under(SHARED_INPUT, shared)


def _anomalies(rng: Generator, shocks: Array) -> Array:
    """Each has a memory of its own, and some swing over many samples, as El Niño does."""
    nodes = shocks.shape[1]
    kept = np.exp(-1 / (log_uniform(rng, 0.5, 10) * log_uniform(rng, 0.3, 3, nodes)))
    second = rng.uniform(-0.2, 0.6, nodes) * chance(rng, 0.5)
    memories = np.column_stack([kept + second, -kept * second])
    swings = rng.random(nodes) < rng.choice([0, 0, 0.4])
    period = log_uniform(rng, 15, 150, nodes)
    radius = np.exp(-log_uniform(rng, 0.5, 8, nodes) / period)
    rhythms = np.column_stack([2 * radius * np.cos(2 * np.pi / period), -(radius**2)])
    return standard(draws.remembering(np.where(swings[:, None], rhythms, memories), shocks))


def _season(rng: Generator, samples: int, nodes: int, period: float) -> Array:
    angle = 2 * np.pi * (np.arange(samples)[:, None] / period + rng.random())
    angle = angle + rng.normal(0, rng.choice([0.3, 2]), nodes)
    shape = np.sin(angle) + rng.normal(0, 0.3, nodes) * np.sin(2 * angle + rng.uniform(0, 6, nodes))
    return np.asarray(shape * log_uniform(rng, 0.4, 4) * log_uniform(rng, 0.3, 2, nodes))
