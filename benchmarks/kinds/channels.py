"""Simple effects, in channels that are no plain numbers or that have a fault."""

import numpy as np
from numpy.random import Generator

from benchmarks.kinds.pieces import (
    FIRST_TO_SECOND,
    autoregression,
    delayed,
    graph,
    held_over,
    one_edge,
    switching,
    wandering,
)
from benchmarks.recordings import Made
from benchmarks.systems import as_series


def wrapped_phases(rng: Generator, coupled: bool = True) -> Made:
    """Four noisy oscillators. The first pulls the second, which is faster, towards its phase."""
    speeds = np.array([0.68, 0.85, 0.31, 0.31]) + rng.normal(0, 0.02, 4)
    phases = rng.normal(speeds, 0.2, (1000, 4))
    phases[0] = rng.uniform(-np.pi, np.pi, 4)
    for now in range(1, len(phases)):
        last = phases[now - 1]
        phases[now] += last
        phases[now, 1] += 0.22 * coupled * np.sin(last[0] - last[1])
    return as_series((phases + np.pi) % (2 * np.pi) - np.pi), graph(4, FIRST_TO_SECOND, coupled)


def level_shifts(rng: Generator, coupled: bool = True) -> Made:
    """Three levels shift two samples apart, in any order, and a fourth well before them."""
    breaks = rng.integers(120, 180) + np.array([*rng.permutation([0, 2, 4]), -40])
    values = one_edge(rng.normal(size=(300, 4)), 0.5 * coupled)
    values += 6 * (np.arange(300)[:, None] >= breaks)
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)


def mistyped(rng: Generator, coupled: bool = True) -> Made:
    """The source and the target each have one slipped decimal point."""
    values = 50 + one_edge(rng.normal(size=(200, 3)), 0.5 * coupled)
    values[rng.choice(200, 2, replace=False), [0, 1]] *= 10
    return as_series(values), graph(3, FIRST_TO_SECOND, coupled)


def sparse_counts(rng: Generator, coupled: bool = True) -> Made:
    """104 weeks of a common illness and two rare ones, of which the last follows the common one."""
    common = rng.poisson(np.exp(1.45 + 0.75 * wandering(rng, 104, 0.75)))
    rate = 0.05 + 0.1 * delayed(common) if coupled else np.full(104, 0.6)
    counts = np.column_stack([common, rng.poisson(0.4, 104), rng.poisson(rate)])
    return as_series(counts * 1.0), graph(3, [(0, 2)], coupled)


def categorical_source(rng: Generator, coupled: bool = True) -> Made:
    """Six categories, coded 1 to 6, whose effects do not follow their codes."""
    category, drive = held_over(rng, rng.integers(6, size=600), 0.6), rng.normal(size=(600, 3))
    effects = rng.choice([-1, 1]) * np.array([0, 1, -1, 1, -1, 0])
    drive[:, 0] += coupled * effects[delayed(category)]
    values = np.column_stack([category + 1, autoregression(drive, 0.5)])
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)


def categorical_target(rng: Generator, coupled: bool = True) -> Made:
    """The first channel sets the odds of six categories, in a way that does not follow codes."""
    values = autoregression(rng.normal(size=(600, 4)), 0.5)
    slopes = coupled * rng.choice([-1, 1]) * np.array([0, 1, -1, -1, 1, 0])
    appeal = delayed(values[:, :1]) * slopes + rng.gumbel(size=(600, 6))
    values[:, 1] = held_over(rng, appeal.argmax(axis=1), 0.4) + 1
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)


def on_and_off(rng: Generator, coupled: bool = True) -> Made:
    """Six switches that are mostly off. Three follow another, within a few samples."""
    edges = [(0, 1), (1, 2), (3, 4)]
    values = np.column_stack([switching(rng, 2000, 25, 75) for _ in range(6)])
    for source, target in edges if coupled else ():
        follows = held_over(rng, delayed(values[:, source], rng.integers(1, 4)), 0.4)
        values[:, target] = np.maximum(follows, switching(rng, 2000, 10, 400))
    return as_series(values), graph(6, edges, coupled)


def total_beside_parts(rng: Generator, coupled: bool = True) -> Made:
    """The last channel adds up the first three, before rounding. Edges into it are not scored."""
    parts = 5 * one_edge(rng.normal(size=(300, 4)), 0.45 * coupled)
    values = 100 + np.column_stack([parts, parts[:, :3].sum(axis=1)])
    truth = graph(5, FIRST_TO_SECOND, coupled)
    truth[4] = np.nan
    return as_series(values.round(1)), truth


def shares(rng: Generator, coupled: bool = True) -> Made:
    """Six amounts as percentages of their sum.

    The driven amount is in every share's denominator, so the source's other edges are not scored.
    """
    amounts = np.exp(0.2 * one_edge(rng.normal(size=(300, 6)), 0.5 * coupled))
    values = 100 * amounts / amounts.sum(axis=1, keepdims=True)
    unscored = [(0, target) for target in range(2, 6)]
    return as_series(values.round(2)), graph(6, FIRST_TO_SECOND, coupled, unscored)


def scaling_artefacts(rng: Generator, coupled: bool = True) -> Made:
    """In five short stretches every channel is 5 to 20 times as large."""
    gain = np.ones((1000, 1))
    for start in rng.integers(970, size=5):
        gain[start : start + rng.integers(10, 30)] = rng.uniform(5, 20)
    values = gain * one_edge(rng.normal(size=(1000, 4)), 0.3 * coupled)
    return as_series(values), graph(4, FIRST_TO_SECOND, coupled)
