"""Systems in continuous time, sampled quickly or slowly: at rest, or relaxing from a start."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform
from gccore.classifier.prior.effects import NO_PARTNER, draw_shapes
from gccore.classifier.prior.integration import integrate
from gccore.classifier.prior.system import System, UnstableError

STEPS_PER_SAMPLE, BURN_IN = 4, 60


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 60, 4000, in_trials=0.3)
    (targets, sources), nodes = np.nonzero(graph), len(graph)
    count = len(targets)
    shapes = draw_shapes(rng, count)
    terms = np.column_stack([targets, sources, shapes, np.full(count, NO_PARTNER)])
    weights = draws.draw_signs(rng, count) * log_uniform(rng, 0.3, 1.6)
    weights *= log_uniform(rng, 0.6, 1.6, count)
    own = np.stack([log_uniform(rng, 0.6, 1.6, nodes), np.zeros(nodes)])
    if relaxes := trials > 1 and chance(rng, 0.7):
        interval, noise = log_uniform(rng, 1.5, 8) / length, log_uniform(rng, 0.03, 0.6)
        own[1], runs, samples = rng.normal(0, 0.5, nodes), trials, length
    else:
        interval, noise = log_uniform(rng, 0.06, 1.4), 1
        runs, samples = 1, trials * length + BURN_IN
    step = interval / STEPS_PER_SAMPLE
    kicks = draws.draw_shocks(rng, runs * samples * STEPS_PER_SAMPLE, nodes) * noise * step**0.5
    starts, kicks = rng.normal(0, 1.2, (runs, nodes)), kicks.reshape(runs, -1, nodes)
    for _ in range(8):
        values = integrate(starts, kicks, own, terms, weights, step, STEPS_PER_SAMPLE)
        if np.abs(values).max() < 40:
            return System(values.reshape(-1, nodes)[0 if relaxes else BURN_IN :], graph, trials)
        weights *= 0.75
    raise UnstableError
