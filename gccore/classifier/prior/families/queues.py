"""Services and ledgers: each holds a share of its sources within one sample, or as a backlog."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, delayed, log_uniform, smoothed, standard
from gccore.classifier.prior.graphs import without_loops
from gccore.classifier.prior.system import SHARED_INPUT, System


def draw(rng: Generator, graph: Array) -> System:
    (graph, order), nodes = without_loops(graph), len(graph)
    samples = int(log_uniform(rng, 150, 5000))
    own = smoothed(rng.standard_normal((samples, nodes)), log_uniform(rng, 0.1, 4))
    tails = rng.uniform(0.05, 1) * log_uniform(rng, 0.5, 1.5, nodes)
    own = standard(np.exp(tails * standard(own)))
    if chance(rng, 0.5):  # now and then one stalls
        stalls = rng.random(own.shape) < log_uniform(rng, 0.002, 0.04) * rng.uniform(0, 2, nodes)
        own += stalls * rng.exponential(log_uniform(rng, 2, 10), own.shape)
    wandering = draws.draw_smooth(rng, samples, nodes, log_uniform(rng, 5, 200))
    own += wandering * log_uniform(rng, 0.1, 2) * chance(rng, 0.5) * rng.random(nodes)
    if shared := chance(rng, 0.5):  # the load on them all
        load = draws.draw_smooth(rng, samples, 1, log_uniform(rng, 0.3, 200))
        load = standard(np.exp(rng.uniform(0.01, 1) * load))
        own = standard(own) + load * log_uniform(rng, 0.15, 1.5) * rng.exponential(size=nodes)
    if chance(rng, 0.2):  # some run a job on a timer
        period, phases = log_uniform(rng, 4, 60), rng.random(nodes)
        jobs = (np.arange(samples)[:, None] / period + phases) % 1 < max(0.1, 1 / period)
        own = standard(own) + jobs * rng.exponential(2, nodes) * (rng.random(nodes) < rng.random())
    values, share = standard(own), log_uniform(rng, 0.3, 6)
    spill, backlogs = rng.uniform(0, 1.5) * chance(rng, 0.35), rng.random() * chance(rng, 0.3)
    for node in order:
        for source in np.flatnonzero(graph[node]):
            passed = delayed(values[:, source], spill * rng.random())
            if chance(rng, backlogs):
                work = np.cumsum(passed - rng.uniform(0.1, 0.8))
                passed = standard(work - np.minimum.accumulate(work))
            values[:, node] += share * log_uniform(rng, 0.2, 4) * passed
        values[:, node] = standard(values[:, node])
    # Each is measured on a sample of its requests.
    errors = log_uniform(rng, 0.01, 0.6) * log_uniform(rng, 0.3, 2, nodes) * chance(rng, 0.6)
    values += errors * draws.draw_shocks(rng, samples, nodes)
    return System(values, graph).under(SHARED_INPUT, shared)
