"""Trials with a response to a stimulus that is not recorded, on a background that has the edges."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior.conditions.trials import draw_responses
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.families import delays
from gccore.classifier.prior.system import System


def draw(rng: Generator, graph: Array) -> System:
    length = int(log_uniform(rng, 30, 300))
    trials, nodes = int(log_uniform(rng, 10, min(120, 10_000 / length))), len(graph)
    system = delays.draw(rng, graph, size=(trials, length))
    responses = draw_responses(rng, trials, length, nodes).reshape(-1, nodes)
    responses *= log_uniform(rng, 0.5, 5) * log_uniform(rng, 0.6, 1.6, nodes)
    values = standard(system.values)
    if chance(rng, 0.2):  # counts of spikes in bins
        rates = log_uniform(rng, 0.05, 3) * (np.exp(0.4 * values.clip(-4, 4)) + 2 * abs(responses))
        return system.recorded_as(1.0 * rng.poisson(rates))
    return system.recorded_as(values + responses)
