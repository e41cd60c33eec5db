"""Each channel tracks another, late and smoothly: vehicles in a line, tanks in series, a herd."""

import numpy as np
from numpy.random import Generator
from scipy import signal

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, smoothed, standard
from gccore.classifier.prior.graphs import shuffled, without_loops
from gccore.classifier.prior.system import System


def draw(rng: Generator, graph: Array) -> System:
    nodes, samples = len(graph), int(log_uniform(rng, 300, 8000))
    if graph.any() and chance(rng, 0.6):
        graph = shuffled(rng, np.diag(rng.random(nodes - 1) < rng.uniform(0.8, 1.3), -1))
    graph, order = without_loops(graph)
    pace = log_uniform(rng, 1.5, min(40, samples / 40))  # the samples that a follower takes
    whim, restless = log_uniform(rng, 0.02, 0.8), rng.uniform(0, 0.5) * chance(rng, 0.5)
    own = draws.draw_smooth(rng, samples, nodes, pace * log_uniform(rng, 0.5, 6))
    moods = draws.draw_smooth(rng, samples, nodes, 10 * pace)
    # They may all start from rest, which is then the largest thing that happens.
    start = log_uniform(rng, 2, 15) * chance(rng, 0.4)
    values, time = np.zeros((samples, nodes)), np.arange(samples)
    for node in order:
        if graph[node].any():
            delay = pace * log_uniform(rng, 0.1, 1.2) * np.exp(restless * moods[:, node])
            seen = np.interp(time - delay, time, values[:, graph[node]].mean(axis=1))
            pushed = whim * log_uniform(rng, 0.5, 2) * own[:, node] * (1 - np.exp(-time / pace))
            values[:, node] = _track(rng, seen - seen[0] + pushed, pace) + seen[0]
        else:
            ramp = (time / pace - rng.uniform(0, 8)) / rng.uniform(2, 10)
            values[:, node] = _lead(rng, samples, pace) + start * ramp.clip(0, 1)
    errors = smoothed(rng.standard_normal(values.shape), log_uniform(rng, 0.1, 6))
    values += log_uniform(rng, 0.002, 0.15) * log_uniform(rng, 0.5, 2, nodes) * standard(errors)
    return System(values, graph)


def _lead(rng: Generator, samples: int, pace: float) -> Array:
    """It wanders, or moves from one level to the next."""
    spell = min(pace * log_uniform(rng, 3, 30), samples / 6)
    wandering = draws.draw_smooth(rng, samples, 1, spell / 2)[:, 0]
    if chance(rng, 0.5):
        return np.asarray(wandering)
    levels = rng.standard_normal(samples + 1)[np.cumsum(rng.random(samples) < 1 / spell)]
    moves = smoothed(smoothed(levels, pace * log_uniform(rng, 0.3, 3)), pace / 3)
    return standard(moves + log_uniform(rng, 0.01, 0.4) * wandering)


def _track(rng: Generator, wanted: Array, pace: float) -> Array:
    """It closes the difference in value and in its running total, so it may overshoot."""
    on_value = min(log_uniform(rng, 0.5, 2) / pace, 0.9)
    on_total = on_value**2 * log_uniform(rng, 0.02, 1)
    damping = on_value + on_total * pace * rng.uniform(0, 1) / 2
    numerator, denominator = (
        [on_value + on_total, -on_value],
        [1 + damping + on_total, -2 - damping, 1],
    )
    return np.asarray(signal.lfilter(numerator, denominator, wanted))
