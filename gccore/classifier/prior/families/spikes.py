"""Neurons that fire in bins, with a refractory period and a shared level of arousal."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.system import System
from gccore.runtime.jit import kernel


def draw(rng: Generator, graph: Array) -> System:
    (targets, sources), neurons = np.nonzero(graph), len(graph)
    bins, count = int(log_uniform(rng, 800, 40_000)), len(targets)
    rates = log_uniform(rng, max(0.003, 25 / bins), 0.12) * log_uniform(rng, 0.4, 2.5, neurons)
    log_rates = np.tile(np.log(rates), (bins, 1))
    # Slow arousal, and quick input from neurons that are not recorded.
    for time_constant in (log_uniform(rng, 5, 200), log_uniform(rng, 0.3, 6)):
        shared = draws.standard(draws.smoothed(rng.standard_normal((bins, 1)), time_constant))
        log_rates += (
            shared * rng.uniform(0, 0.9) * chance(rng, 0.6) * rng.uniform(0.4, 1.2, neurons)
        )
    synapses = np.column_stack([targets, sources, rng.integers(1, rng.integers(2, 6), count)])
    weights = np.where(rng.random(neurons) < 0.8, 1, -1.5)[sources] * log_uniform(rng, 0.5, 2.5)
    weights *= log_uniform(rng, 0.6, 1.6, count)
    thresholds = np.log(rng.random((bins, neurons))) - log_rates
    spikes = _fire(thresholds, synapses, weights, rng.uniform(0, 0.7), rng.uniform(-0.5, 3))
    if chance(rng, 0.25):  # as calcium imaging sees them
        spikes = draws.standard(draws.smoothed(spikes, log_uniform(rng, 2, 40)))
        spikes += log_uniform(rng, 0.02, 0.5) * rng.standard_normal(spikes.shape)
    return System(spikes, graph)


@kernel
def _fire(thresholds: Array, synapses: Array, weights: Array, kept: float, rest: float) -> Array:
    """A neuron fires where its potential passes its threshold. `kept` of that lasts a bin."""
    spikes, potential = np.zeros(thresholds.shape), np.zeros(thresholds.shape[1])
    for now in range(8, len(spikes)):
        potential *= kept
        for at in range(len(synapses)):
            potential[synapses[at, 0]] += (
                weights[at] * spikes[now - synapses[at, 2], synapses[at, 1]]
            )
        for neuron in range(len(potential)):
            level = min(potential[neuron], 3.0) - rest * spikes[now - 1, neuron]
            spikes[now, neuron] = level > thresholds[now, neuron]
    return spikes
