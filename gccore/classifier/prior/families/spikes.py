"""Neurons that fire in bins, with a refractory period or bursts, and input that they all share."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.classifier.prior import draws
from gccore.classifier.prior.conditions.trials import draw_responses
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import SHARED_INPUT, System

MOST_RATE = 0.6  # the chance of a spike in a bin


def draw(rng: Generator, graph: Array) -> System:
    (targets, sources), neurons = np.nonzero(graph), len(graph)
    trials, length = 1, int(log_uniform(rng, 1500, 100_000))
    if chance(rng, 0.35):
        trials, length = int(log_uniform(rng, 15, 100)), int(log_uniform(rng, 50, 300))
    bins, count, has_input = trials * length, len(targets), False
    rates = log_uniform(rng, max(0.002, 30 / bins), 0.2) * log_uniform(rng, 0.4, 2.5, neurons)
    log_rates = np.tile(np.log(rates), (bins, 1))
    # Slow arousal, and quick input from neurons that are not recorded.
    for time_constant in (log_uniform(rng, 5, 200), log_uniform(rng, 0.3, 6)):
        shared = draws.standard(draws.smoothed(rng.standard_normal((bins, 1)), time_constant))
        size = rng.uniform(0, 1.4) * chance(rng, 0.65) * rng.uniform(0.6, 1.2, neurons)
        log_rates += shared * size - size**2 / 2
        has_input |= bool(size.any())
    if chance(rng, 0.4):  # volleys from elsewhere, which reach each neuron a little apart
        for _ in range(rng.integers(1, 5)):
            volleys = 1.0 * (rng.random(bins) < log_uniform(rng, 0.002, 0.05))
            volleys = draws.smoothed(volleys, log_uniform(rng, 0.3, 4))
            reach = rng.uniform(0, 2.5, neurons) * (rng.random(neurons) < rng.uniform(0.3, 1.3))
            for neuron, late in enumerate(rng.integers(3, size=neurons)):
                log_rates[:, neuron] += reach[neuron] * np.roll(
                    volleys / (volleys.max() + 1e-9), late
                )
        has_input = True
    if trials > 1:
        responses = draw_responses(rng, trials, length, neurons).reshape(bins, neurons)
        log_rates += np.log1p(log_uniform(rng, 1, 15) * responses.clip(0))
    latencies = rng.integers(1, rng.choice([2, 2, 3, 4, 6]), count)
    weights = np.where(rng.random(neurons) < 0.85, 1, -1.5)[sources] * log_uniform(rng, 0.5, 2.5)
    weights *= log_uniform(rng, 0.6, 1.6, count)
    early = rng.uniform(0.3, 1.2) * chance(rng, 0.5)  # a synapse may be quicker than a bin
    terms = np.column_stack([targets, sources, latencies])
    if early:
        quick = terms[latencies == 1] * [1, 1, 0]
        terms, weights = np.vstack([terms, quick]), np.r_[weights, early * weights[latencies == 1]]
    kept, rest = rng.uniform(0, 0.7), rng.uniform(-1.5, 3)
    spikes = _fire(log_rates, rng.random((bins, neurons)), terms, weights, kept, rest)
    if trials > 1 and chance(rng, 0.5):  # bins so wide that they hold many spikes of a response
        spikes += rng.poisson((np.exp(log_rates.clip(max=3)) - MOST_RATE).clip(0))
    if chance(rng, 0.2):  # as calcium imaging sees them
        spikes = draws.standard(draws.smoothed(spikes, log_uniform(rng, 2, 40)))
        spikes += log_uniform(rng, 0.02, 0.5) * rng.standard_normal(spikes.shape)
    return System(spikes, graph, trials).under(SHARED_INPUT, has_input)


@kernel
def _fire(
    log_rates: Array, luck: Array, terms: Array, weights: Array, kept: float, rest: float
) -> Array:
    """Each term is a target, a source and a latency. `kept` of a potential lasts a bin."""
    spikes, potential = np.zeros(luck.shape), np.zeros(luck.shape[1])
    for now in range(8, len(spikes)):
        potential *= kept
        for at in range(len(terms)):
            if terms[at, 2]:
                potential[terms[at, 0]] += weights[at] * spikes[now - terms[at, 2], terms[at, 1]]
        levels = potential.copy()
        for _ in range(2):  # the second time, with what this bin's own spikes have brought
            for neuron in range(len(potential)):
                level = min(levels[neuron], 3.0) - rest * min(spikes[now - 1, neuron], 1)
                rate = min(np.exp(log_rates[now, neuron] + level), MOST_RATE)
                spikes[now, neuron] = (luck[now, neuron] < rate) + (luck[now, neuron] < rate**2)
            for at in range(len(terms)):
                if not terms[at, 2]:
                    levels[terms[at, 0]] += weights[at] * spikes[now, terms[at, 1]]
    return spikes
