"""The random pieces that families and conditions are built from."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import signal

from gccore.base.arrays import Array


def log_uniform(rng: Generator, low: float, high: float, size: Any = None) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def chance(rng: Generator, probability: float) -> bool:
    return bool(rng.random() < probability)


def standard(values: Array) -> Array:
    """Each column with mean 0 and variance 1."""
    centred = values - values.mean(axis=0)
    return np.asarray(centred / (np.sqrt(np.square(centred).mean(axis=0)) + 1e-12))


def draw_size(rng: Generator, fewest: int, most: int, in_trials: float = 0.2) -> tuple[int, int]:
    """How many trials there are, and their length."""
    samples = int(log_uniform(rng, fewest, most))
    if samples < 150 or not chance(rng, in_trials):
        return 1, samples
    length = int(log_uniform(rng, 12, min(500, samples / 2)))
    return samples // length, length


def draw_signs(rng: Generator, count: int, positive: float | None = None) -> Array:
    share = rng.choice([0.5, 0.5, 0.8, 1.0]) if positive is None else positive
    return np.where(rng.random(count) < share, 1.0, -1.0)


def draw_shocks(rng: Generator, samples: int, nodes: int) -> Array:
    """White noise of variance about 1: normal, heavy-tailed, skewed or flat, and perhaps bursty."""
    shape, kind = (samples, nodes), rng.choice(4, p=[0.66, 0.15, 0.15, 0.04])
    if kind == 1:
        shocks = rng.standard_t(rng.uniform(2.8, 6), shape) / 1.4
    elif kind == 2:
        shocks = rng.exponential(size=shape) - 1
    else:
        shocks = rng.uniform(-1.73, 1.73, shape) if kind else rng.standard_normal(shape)
    if chance(rng, 0.15):
        volatility = rng.standard_normal((samples, 1 if chance(rng, 0.6) else nodes))
        shocks *= np.exp(rng.uniform(0.2, 0.6) * standard(smoothed(volatility, 40)))
    return shocks


def within_a_range(rng: Generator, low: float, high: float, count: int) -> Array:
    """The range is itself drawn, so that a system's nodes may be alike or far apart."""
    least, most = np.sort(rng.uniform(low, high, 2))
    return np.asarray(rng.uniform(least, most, count))


def draw_memories(rng: Generator, nodes: int) -> Array:
    """(node, lag): each node's weights on its own last three values."""
    weights, kind = np.zeros((nodes, 3)), rng.choice(5, p=[0.2, 0.17, 0.07, 0.1, 0.46])
    if kind == 0:  # all alike
        weights[:, 0] = rng.uniform(-0.1, 0.95) * chance(rng, 0.85)
    elif kind == 1:
        weights[:, 0] = within_a_range(rng, -0.2, 0.97, nodes)
    elif kind == 2:  # nearly random walks
        weights[:, 0] = 1 - log_uniform(rng, 0.001, 0.1, nodes)
    elif kind == 3:  # spread over the lags
        weights[:, : rng.integers(2, 4)] = rng.uniform(0.05, 0.28)
    else:  # rhythms: a pair of complex roots, and perhaps a real one
        spread = rng.uniform(0, 1)
        cycles = log_uniform(rng, 0.015, 0.2) * np.exp(rng.uniform(-spread, spread, nodes))
        radius = within_a_range(rng, 0.5, 0.98, nodes)
        first, second = 2 * radius * np.cos(np.minimum(2 * np.pi * cycles, 3)), -(radius**2)
        root = rng.uniform(-0.4, 0.6, nodes) * chance(rng, 0.5)
        weights = np.column_stack([first + root, second - root * first, -root * second])
    return weights


def remembering(memories: Array, shocks: Array) -> Array:
    """Each column of the shocks as an autoregression of its own."""
    pairs = zip(memories, shocks.T, strict=True)
    return np.column_stack([signal.lfilter([1], [1, *-own], column) for own, column in pairs])


def draw_background(rng: Generator, samples: int, nodes: int) -> Array:
    """Independent, standardised signals with memories of one kind."""
    shocks = rng.standard_normal((samples, nodes))
    return standard(remembering(draw_memories(rng, nodes), shocks))


def smoothed(values: Array, time_constant: float) -> Array:
    """Through a leaky store that forgets in about that many samples."""
    kept = np.exp(-1 / time_constant)
    return np.asarray(signal.lfilter([1 - kept], [1, -kept], values, axis=0))


def delayed(column: Array, samples: float) -> Array:
    """The delay need not be whole."""
    time = np.arange(len(column))
    return np.asarray(np.interp(time - samples, time, column))


def draw_smooth(rng: Generator, samples: int, count: int, time_constant: float) -> Array:
    """Independent, standardised signals that wander over about that many samples."""
    lead_in = int(min(3 * time_constant, 2000))
    values = smoothed(rng.standard_normal((samples + lead_in, count)), time_constant)
    if chance(rng, 0.6):
        values = smoothed(values, time_constant * log_uniform(rng, 0.1, 1))
    return standard(values[lead_in:])


def draw_spells(rng: Generator, samples: int, on: float, off: float) -> Array:
    """(sample,): true and false by turns, for random spells with those mean lengths."""
    spells = rng.exponential(size=(int(1.5 * samples / (on + off)) + 20, 2)) * [off, on]
    return np.asarray(np.searchsorted(np.cumsum(spells), np.arange(samples)) % 2 == 1)


def with_shared_shocks(rng: Generator, shocks: Array) -> Array:
    """Standardised shocks (sample, node), of which a part is common to the nodes."""
    loadings = rng.normal(rng.random(), 0.5, (rng.integers(1, 3), shocks.shape[1]))
    shared = draw_shocks(rng, len(shocks), len(loadings)) @ loadings
    return standard(shocks + shared * log_uniform(rng, 0.3, 2))
