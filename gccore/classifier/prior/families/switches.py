"""On and off signals, as of a machine's controller: logic and timers, beside a few gauges."""

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.classifier.prior import draws
from gccore.classifier.prior.draws import chance, log_uniform, smoothed
from gccore.classifier.prior.graphs import without_loops
from gccore.classifier.prior.system import System


def draw(rng: Generator, graph: Array) -> System:
    (graph, order), nodes = without_loops(graph), len(graph)
    trials, length = draws.draw_size(rng, 300, 25_000 if nodes <= 20 else 8000, in_trials=0.5)
    samples = trials * length
    cycle = samples / log_uniform(rng, 5, min(300, samples / 6))  # from one spell to the next
    on = min(cycle / 2, length / 3, log_uniform(rng, 2, 150))
    slowest, jitter = min(log_uniform(rng, 0.7, 20), on), rng.uniform(0, 0.6) * chance(rng, 0.8)
    unasked = log_uniform(rng, 0.03, 1.5) * chance(rng, 0.6)  # its own spells, against a source's
    heeded, gauges = min(rng.uniform(0.4, 1.8), 1), rng.uniform(0, 0.5) * chance(rng, 0.5)
    # In runs, things may happen only in the last part of each, as when a fault is brought on.
    quiet = np.arange(samples) % length < length * rng.uniform(0, 0.7) * (trials > 1)
    states, values = np.zeros((samples, nodes), dtype=bool), np.zeros((samples, nodes))
    for node in order:
        sources = np.flatnonzero(graph[node])
        rate = (unasked if len(sources) else 1) * log_uniform(rng, 0.3, 3) + 1e-9
        state = draws.draw_spells(rng, samples, on * log_uniform(rng, 0.3, 2), cycle / rate)
        state &= ~np.roll(quiet, rng.integers(int(on) + 1)) & ~quiet
        if len(sources):
            asked = [_late(rng, states[:, it], slowest, jitter, heeded) for it in sources]
            both = np.all(asked, axis=0)
            state |= both if both.mean() > 0.02 and chance(rng, 0.4) else np.any(asked, axis=0)
        if state.all() or not state.any():
            state ^= abs(np.arange(samples) - rng.integers(samples)) < on / 2 + 1
        if chance(rng, gauges):  # it moves towards a level, and others switch where it passes half
            level = smoothed(1.0 * state, log_uniform(rng, 0.5, on + 1))
            level += log_uniform(rng, 0.003, 0.5) * level.std() * rng.standard_normal(samples)
            states[:, node], values[:, node] = level > level.max() / 2, level
        else:
            states[:, node], values[:, node] = state, state ^ chance(rng, 0.4)
    return System(_logged(rng, values.reshape(trials, length, nodes)), graph, trials)


def _logged(rng: Generator, values: Array) -> Array:
    """values is (trial, sample, node), and the answer (sample, node)."""
    if len(values) > 1 and chance(rng, 0.4):  # only changes are logged, so with none it reads 0
        values = values * (np.ptp(values, axis=1, keepdims=True) > 0)
    elif chance(rng, 0.2):  # contacts chatter
        chatters = rng.random(values.shape) < log_uniform(rng, 1e-3, 0.08)
        values = np.where(chatters, 1 - values, values)
    return values.reshape(-1, values.shape[2])


def _late(rng: Generator, state: Array, slowest: float, jitter: float, heeded: float) -> Array:
    """Some of its spells, each switched on and off after a delay that may be less than a sample."""
    spells = np.flatnonzero(np.diff(state, prepend=False, append=False)).reshape(-1, 2)
    spells = spells[rng.random(len(spells)) < heeded]
    delays = slowest * log_uniform(rng, 0.05, 1, 2 if chance(rng, 0.5) else 1)
    delays = delays * np.exp(jitter * rng.standard_normal(spells.shape))
    times = np.floor(spells + delays + rng.random(spells.shape) * (jitter > 0))
    if chance(rng, 0.15):  # it is on for a set time
        times[:, 1] = times[:, 0] + rng.integers(1, 10)
    times = np.maximum.accumulate(times.ravel())
    return np.asarray(np.searchsorted(times, np.arange(len(state)), "right") % 2 == 1)
