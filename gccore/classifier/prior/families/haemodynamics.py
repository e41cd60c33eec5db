"""fMRI: neural effects far quicker than a sample, seen through a slow blood response."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, standard
from gccore.classifier.prior.families.instants import draw_coupling
from gccore.classifier.prior.system import System

BURN_IN = 60


def draw(rng: Generator, graph: Array) -> System:
    trials, length = draws.draw_size(rng, 100, 30_000 if len(graph) <= 12 else 10_000, 0.4)
    regions, samples = len(graph), trials * length + BURN_IN
    coupling = draw_coupling(rng, graph, positive=0.9)
    # Each region's own input switches between down and up, and is up for less of the time.
    drive = standard(draws.smoothed(rng.standard_normal((samples, regions)), rng.uniform(0.1, 3)))
    drive = standard(np.tanh((drive - rng.uniform(0, 1.4)) * log_uniform(rng, 0.35, 4)))
    spread = np.linalg.inv(np.eye(regions) - coupling)
    activity = drive * log_uniform(rng, 0.8, 1.25, regions) @ spread.T
    passed_on = drive @ (spread @ coupling).T  # which arrives a small part of a sample late
    activity -= log_uniform(rng, 0.01, 0.3) * np.diff(passed_on, axis=0, prepend=0)

    width, variety, time = log_uniform(rng, 0.12, 1.2), rng.uniform(0, 0.3), np.arange(28) + 0.5
    undershoot, blood = rng.uniform(0, 0.35) * chance(rng, 0.6), []
    for column in activity.T:
        scaled = time / (width * np.exp(0.5 * variety * rng.standard_normal()))
        response = scaled**2 * (np.exp(-scaled) - undershoot / 16 * np.exp(-scaled / 2.5))
        blood.append(draws.delayed(np.convolve(column, response)[:samples], variety * rng.random()))
    values = standard(np.column_stack(blood)[BURN_IN:])
    values -= rng.uniform(0, 0.15) * np.sqrt(1 + values**2)  # the response saturates
    values += log_uniform(rng, 0.02, 0.7) * rng.standard_normal(values.shape)
    return System(values, graph, trials)
