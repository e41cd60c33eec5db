"""Counts that breed counts: cases in districts, posts, trades or alarms. Many may be zero."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import SHARED_INPUT, System

BURN_IN = 60


def draw(rng: Generator, graph: Array) -> System:
    nodes, samples = len(graph), int(log_uniform(rng, 60, 4000 if chance(rng, 0.5) else 400))
    usual = log_uniform(rng, max(0.05, 25 / samples), 3 if chance(rng, 0.6) else 300)
    means = usual * np.exp(rng.uniform(0.3, 1.5) * rng.uniform(-1, 1, nodes))
    # Of a district's cases, the shares that it breeds itself and that it gets from its sources.
    own = rng.uniform(0, 0.9) * chance(rng, 0.8) * rng.uniform(0.4, 1, nodes)
    shares = graph * log_uniform(rng, 0.6, 1.6, graph.shape) / graph.sum(axis=1).clip(1)[:, None]
    shares *= rng.uniform(0.3, 0.95) / max(shares.sum(axis=1).max(), 1)
    own *= np.where(graph.any(axis=1), rng.random(), 1)
    weights = shares * ((1 - own) * means)[:, None] / means + np.diag(own)
    imported = (1 - own) * (1 - shares.sum(axis=1)) * means
    population = np.full(nodes, np.inf)
    if chance(rng, 0.25):  # waves, which end when too few are left to catch it
        weights[np.diag_indices(nodes)] = rng.uniform(1.1, 2.5) * rng.uniform(0.85, 1.15, nodes)
        population, imported = means * log_uniform(rng, 20, 300), imported * rng.uniform(0.01, 0.3)
    time = np.arange(samples + BURN_IN)[:, None]
    season = np.sin(2 * np.pi * time / rng.choice([7, 12, 24, 52, 365]) + rng.normal(0, 0.3, nodes))
    contact = rng.uniform(0, 0.5) * chance(rng, 0.35) * season
    if shared := chance(rng, 0.2):
        pressure = draws.draw_smooth(rng, len(time), 1, log_uniform(rng, 1, 50))
        contact = contact + rng.uniform(0.05, 0.4) * pressure
    if chance(rng, 0.45):  # each district also has times of its own, when more or fewer fall ill
        moods = draws.draw_smooth(rng, len(time), nodes, log_uniform(rng, 1, 10))
        sizes = rng.uniform(0.2, 0.9) * rng.uniform(0.3, 1, nodes) * (1 - shares.sum(axis=1))
        contact, weights = contact + sizes * moods, weights / np.exp(sizes / 2)[:, None]
    spread = log_uniform(rng, 0.02, 1) * chance(rng, 0.5) + 1e-6
    gains = np.exp(contact) * rng.gamma(1 / spread, spread, contact.shape)
    delays = rng.integers(1, rng.choice([2, 2, 3, 5, 9]), graph.shape)
    np.fill_diagonal(delays, 1)
    kept, waning = rng.uniform(0, 0.8) * chance(rng, 0.5), log_uniform(rng, 0.003, 0.05)
    seed = int(rng.integers(2**31))
    counts = _run(gains, imported, weights, delays, population, kept, waning, seed)[BURN_IN:]
    return System(_reported(rng, counts), graph).under(SHARED_INPUT, shared)


def _reported(rng: Generator, counts: Array) -> Array:
    """Only some are seen, perhaps fewer at weekends; and people often take the log."""
    if chance(rng, 0.3):
        week = rng.uniform(0.3, 1, 7 if chance(rng, 0.4) else 1)
        counts = 1.0 * rng.binomial(counts.astype(int), np.resize(week, len(counts))[:, None])
    return np.log1p(counts) if chance(rng, 0.15) else counts


@kernel
def _run(
    gains: Array,
    imported: Array,
    weights: Array,
    delays: Array,
    population: Array,
    kept: float,
    waning: float,
    seed: int,
) -> Array:
    """`kept` of the infectious stay so for another sample, and `waning` of the immune do not."""
    np.random.seed(seed)
    counts, infectious = np.zeros(gains.shape), np.zeros(gains.shape)
    immune = np.zeros(len(imported))
    for now in range(9, len(counts)):
        for target in range(len(imported)):
            rate = imported[target]
            for source in range(len(imported)):
                rate += weights[target, source] * infectious[now - delays[target, source], source]
            rate *= gains[now, target] * max(1 - immune[target] / population[target], 0.01)
            cases = np.random.poisson(min(rate, 1e5))
            counts[now, target], immune[target] = cases, (1 - waning) * immune[target] + cases
            infectious[now, target] = kept * infectious[now - 1, target] + (1 - kept) * cases
    return counts
