"""The pieces that the kinds, and the generators that were set aside, are built from."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import signal

from benchmarks.systems import as_series
from gccore.base.arrays import Array
from gccore.data.series import Series

Pairs = Iterable[tuple[int, int]]  # each is (source, target)

FIRST_TO_SECOND = ((0, 1),)


def graph(channels: int, edges: Pairs, coupled: bool, unscored: Pairs = ()) -> Array:
    """The truth of a system. Without coupling it has no edge, and every pair is scored."""
    truth = np.zeros((channels, channels))
    if coupled:
        for source, target in unscored:
            truth[target, source] = np.nan
        for source, target in edges:
            truth[target, source] = 1
    np.fill_diagonal(truth, np.nan)
    return truth


def autoregression(drive: Array, memory: float, axis: int = 0) -> Array:
    return np.asarray(signal.lfilter([1], [1, -memory], drive, axis=axis))


def wandering(rng: Generator, shape: int | tuple[int, ...], memory: float) -> Array:
    """Independent autoregressions along the first axis, with a variance of 1 from the start."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return autoregression(shocks, memory)


def delayed(values: Array, lag: int = 1) -> Array:
    """Later by `lag` samples, with the first sample held until then."""
    return values[np.maximum(np.arange(len(values)) - lag, 0)]


def switching(rng: Generator, samples: int, on: float, off: float) -> Array:
    """1 and 0 by turns, in spells of random length whose means are `on` and `off` samples."""
    turns = int(3 * samples / (on + off)) + 10
    ends = rng.geometric([1 / off, 1 / on], (turns, 2)).cumsum()
    return np.asarray(np.searchsorted(ends, np.arange(samples), "right") % 2 * 1.0)


def sampled(values: Array, rate: float) -> Series:
    return replace(as_series(values), sampling_rate=rate)


def dated(values: Array, first: str, step: int) -> Series:
    """`step` counts months if `first` is a month, and days if it is a day."""
    dates = np.datetime64(first) + step * np.arange(len(values))
    times = dates.astype("datetime64[s]").astype(float)
    return replace(as_series(values), times=times, dated=True)


def one_edge(shocks: Array, effect: float | Array, memory: float = 0.5) -> Array:
    """Autoregressions, of which the first drives the second at a lag of 1."""
    values = autoregression(shocks, memory)
    values[:, 1] += autoregression(effect * delayed(values[:, 0]), memory)
    return values


def random_tree(rng: Generator, nodes: int) -> list[tuple[int, int]]:
    """Each node but the first, after an earlier one that is its parent."""
    return [(int(rng.integers(node)), node) for node in range(1, nodes)]


def held_over(rng: Generator, offers: Array, stay: float) -> Array:
    """At each sample the last value stays with probability `stay`, or else the offer is taken."""
    taken = np.where(rng.random(len(offers)) < stay, 0, np.arange(len(offers)))
    return np.asarray(offers[np.maximum.accumulate(taken)])
