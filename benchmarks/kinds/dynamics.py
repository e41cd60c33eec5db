"""Systems whose effects are hard to see: on a variance, changing, slow, or within one sample."""

import numpy as np
from numpy.random import Generator
from scipy import signal, stats

from benchmarks.kinds.pieces import (
    FIRST_TO_SECOND,
    autoregression,
    dated,
    delayed,
    graph,
    held_over,
    one_edge,
    random_tree,
    sampled,
    wandering,
)
from benchmarks.recordings import Made
from benchmarks.systems import as_series


def volatility_spillover(rng: Generator, coupled: bool = True) -> Made:
    """GARCH returns. The square of the first adds to the next variance of the second."""
    returns, variance = rng.normal(size=(1500, 3)), np.ones(3)
    for today in returns:
        today *= np.sqrt(variance)
        variance = 0.2 + 0.1 * today**2 + 0.7 * variance
        variance[1] += 0.5 * coupled * today[0] ** 2
    return as_series(returns), graph(3, FIRST_TO_SECOND, coupled)


def sign_flip(rng: Generator, coupled: bool = True) -> Made:
    effect = 0.65 * coupled * np.repeat(rng.permutation([1, -1]), 300)
    values = one_edge(rng.normal(size=(600, 3)), effect, memory=0.4)
    return as_series(values), graph(3, FIRST_TO_SECOND, coupled)


def logistic_maps(rng: Generator, coupled: bool = True) -> Made:
    """Two noiseless maps, of which the second would be periodic alone, beside uniform noise."""
    values, growth = rng.random((400, 3)), rng.uniform([3.75, 3.15], [3.9, 3.3])
    values[0] = rng.uniform(0.2, 0.8, 3)
    for now in range(1, 400):
        last = values[now - 1, :2]
        values[now, :2] = last * (growth * (1 - last) - [0, 0.12 * coupled * last[0]])
    return as_series(values[100:].round(6)), graph(3, FIRST_TO_SECOND, coupled)


def quarterly(rng: Generator, coupled: bool = True) -> Made:
    """25 years of growth, unemployment, inflation and an interest rate, with correlated shocks."""
    effects = np.diag([0.35, 0.8, 0.7, 0.8])
    effects[[1, 3], [0, 2]] = coupled * np.array([-0.5, 0.4])
    values = 0.85 * rng.normal(size=(140, 4)) + rng.normal(size=(140, 1)) * [0.5, -0.5, 0.3, 0.3]
    for now in range(1, 140):
        values[now] += effects @ values[now - 1]
    values = values[40:] * [2, 0.4, 1, 0.6] + [2.5, 6, 3, 5]
    return dated(values.round(2), "1995-01", 3), graph(4, [(0, 1), (2, 3)], coupled)


def seasonal_pair(rng: Generator, coupled: bool = True) -> Made:
    """One to three years of daily sunshine and temperature, each with a season of its own."""
    days = 365 * int(rng.integers(1, 4))
    year = 2 * np.pi * np.arange(days) / 365.25
    clear = stats.norm.cdf(wandering(rng, days, 0.45))
    usual = 200 - 130 * np.cos(year)
    sunshine = usual * (0.3 + 0.7 * clear)
    warming = 0.02 * coupled * delayed(sunshine - 0.65 * usual)
    weather = autoregression(warming + rng.normal(0, 1.8, days), 0.8)
    values = np.column_stack([sunshine, 10 - 9 * np.cos(year - 0.4) + weather])
    return dated(values.round(1), "2015-01-01", 1), graph(2, FIRST_TO_SECOND, coupled)


def slow_plant(rng: Generator, coupled: bool = True) -> Made:
    """Three inputs are stepped. Each of three drifting outputs follows two, through two lags."""
    edges = [(0, 3), (1, 3), (1, 4), (2, 4), (2, 5), (0, 5)]
    inputs = [held_over(rng, rng.normal(size=1000), 0.96) for _ in range(3)]
    outputs = 0.3 * wandering(rng, (1000, 3), 0.99) + rng.normal(0, 0.02, (1000, 3))
    for source, target in edges:
        moved = inputs[source] if coupled else held_over(rng, rng.normal(size=1000), 0.96)
        moved = delayed(moved, rng.integers(1, 4))
        for memory in rng.uniform([0.85, 0.4], [0.94, 0.7]):
            moved = (1 - memory) * autoregression(moved, memory)
        outputs[:, target - 3] += rng.choice([-1, 1]) * rng.uniform(0.7, 1.3) * moved
    return sampled(np.column_stack([*inputs, outputs]), 0.1), graph(6, edges, coupled)


def drivers(rng: Generator, coupled: bool = True) -> Made:
    """Speeds of six cars at 10 Hz. Each driver closes the difference from the car ahead, about a
    second late (Chandler et al. 1958). Without coupling each follows a car that is not recorded.
    """
    speeds = np.zeros((3500, 6))
    for car in range(6):
        aim = speeds[:, car - 1] if coupled and car else 2 * wandering(rng, 3500, 0.997)
        reaction, sensitivity = int(rng.integers(6, 12)), rng.uniform(0.035, 0.05)
        feedback = np.r_[1, -1, np.zeros(reaction - 2), sensitivity]
        pedal = sensitivity * delayed(aim, reaction) + 0.012 * wandering(rng, 3500, 0.9)
        speeds[:, car] = signal.lfilter([1], feedback, pedal)
    measured = 20 + speeds[300:] + rng.normal(0, 0.01, (3200, 6))
    return sampled(measured, 10), graph(6, [(car, car + 1) for car in range(5)], coupled)


def services(rng: Generator, coupled: bool = True) -> Made:
    """Latencies of ten services, every five minutes. A caller waits for the services it calls.

    No effect lasts into the next sample, so a link between the right pair is a fair answer.
    """
    edges = [(called, caller) for caller, called in random_tree(rng, 10)]
    load = 0.2 * wandering(rng, (600, 10), 0.4) + 0.2 * rng.exponential(size=(600, 10))
    latencies = rng.uniform(15, 30, 10) * np.exp(load)
    for source, target in reversed(edges) if coupled else ():
        latencies[:, target] += rng.uniform(0.6, 1) * latencies[:, source]
    return sampled(latencies, 1 / 300), graph(10, edges, coupled)


def genes(rng: Generator, coupled: bool = True) -> Made:
    """Ten genes under Hill kinetics, in 20 trials of 21 points, with noise in cell and assay.

    As in DREAM4, a third of the genes are pushed during the first half of each trial.
    """
    parents = np.array([0, *(parent for parent, _ in random_tree(rng, 10))])
    regulated, represses = coupled & (np.arange(10) > 0), rng.random(10) < 0.4
    push = rng.uniform(-0.4, 0.6, (20, 10)) * (rng.random((20, 10)) < 1 / 3)
    level, decay, course = np.full((20, 10), 0.5), rng.uniform(0.08, 0.14, 10), []
    for step in range(-40, 105):
        bound = level[:, parents] ** 3 / (0.5**3 + level[:, parents] ** 3)
        making = np.where(regulated, 0.1 + 0.8 * np.where(represses, 1 - bound, bound), 0.5)
        making = (making + push * (0 <= step < 50)).clip(0.02)
        noise = 0.07 * np.sqrt(decay * (making + level)) * rng.normal(size=level.shape)
        level = (level + decay * (making - level) + noise).clip(0)
        course.append(level)
    values = np.stack(course[40::5], axis=1)
    values = (values + rng.normal(0, 0.025, values.shape)).clip(0)
    return as_series(values), graph(10, zip(parents[1:], range(1, 10), strict=True), coupled)
