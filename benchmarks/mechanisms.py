"""Whether a default fit's intervals cover the true strength, and it tells how an edge acts.

Run it again to resume.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from math import tau
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy import signal

import gccore
from benchmarks.cells import cell, print_table
from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.linear.spectral import geweke
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.nodes import Nodes
from gccore.pipeline import one_graph
from gccore.pipeline.classifying import Case, JudgedEdges
from gccore.results.measures import ACTS_ON

FIRST_SEED, CHANNELS, BURN_IN = 1000, 5, 200  # nothing was tuned on these seeds


class Truth(NamedTuple):
    strength: float  # NaN where only the way in which it acts is known
    lags: set[int]
    acts_on: str = "mean"


Made = tuple[Array | Series, dict[tuple[int, int], Truth]]  # the edges are by (target, source)
System = Callable[[np.random.Generator, int], Made]


def linear(weights: dict[tuple[int, int, int], float], memory: float = 0.5) -> System:
    """weights are by (target, source, lag). The truth is Geweke's measure of the true model."""
    order = max(lag for *_, lag in weights)
    coefficients = np.zeros((CHANNELS, order, CHANNELS))
    coefficients[:, 0] = memory * np.eye(CHANNELS)
    for (target, source, lag), weight in weights.items():
        coefficients[target, lag - 1, source] = weight
    nodes = Nodes([*np.arange(CHANNELS)[:, None]], np.eye(CHANNELS))
    (strengths,) = geweke.strengths([Autoregression(coefficients, np.eye(CHANNELS))], nodes)
    truth = {
        pair: Truth(strengths[pair], {lag for *theirs, lag in weights if tuple(theirs) == pair})
        for pair in (key[:2] for key in weights)
        if pair[0] != pair[1]
    }

    def make(rng: np.random.Generator, samples: int) -> Made:
        values, flat = rng.normal(size=(BURN_IN + samples, CHANNELS)), coefficients[:, ::-1]
        flat = flat.reshape(CHANNELS, -1)
        for now in range(order, len(values)):
            values[now] += flat @ values[now - order : now].ravel()
        return values[BURN_IN:], truth

    return make


def bent(effect: Callable[..., Array], *lags: int) -> System:
    """The last channel follows a function of the first ones, which are white, at those lags.

    Without a source, the effect is as good as more white noise, so its variance gives the truth.
    """
    drawn = np.random.default_rng(0).normal(size=(len(lags), 2_000_000))
    strength = float(np.log1p(effect(*drawn).var()))
    truth = {(CHANNELS - 1, source): Truth(strength, {lag}) for source, lag in enumerate(lags)}

    def make(rng: np.random.Generator, samples: int) -> Made:
        values = rng.normal(size=(BURN_IN + samples, CHANNELS))
        values[:, -1] += effect(*(np.roll(values[:, at], lag) for at, lag in enumerate(lags)))
        values[:, 2:] = signal.lfilter([1], [1, -0.5], values[:, 2:], axis=0)
        return values[BURN_IN:], truth

    return make


def _with_memory(values: Array, memory: float = 0.5) -> Array:
    return np.asarray(signal.lfilter([1], [1, -memory], values))


def _pair(source: Array, target: Array, truth: Truth, **kinds: dict[str, Any]) -> Made:
    """x0 acts on x1. `kinds` are the series' angles and categories."""
    values = np.column_stack([source, target])[BURN_IN:]
    return replace(gccore.read(values), **kinds) if kinds else values, {(1, 0): truth}


def volatile(variance: Callable[[Array], Array], lags: set[int], weight: float = 0.0) -> System:
    """A white source sets the variance of the target's errors, and moves its mean by `weight`.

    The truth is the log of the mean forecast error without the source, less its mean log with it.
    Where the variance lasts, the target's own past errors tell some of it, by the best GARCH(1, 1).
    """

    @cache
    def truth() -> Truth:
        source, noise = np.random.default_rng(0).normal(size=(2, 400_000))
        true = variance(source)
        squares = np.square(weight * np.roll(source, 1) + np.sqrt(true) * noise)

        def loss(share: float, memory: float) -> float:
            past = _with_memory(np.roll(squares, 1), memory) * (1 - memory)
            forecast = (1 - share) * squares.mean() + share * past
            return float(np.mean(np.log(forecast) + squares / forecast) - 1)

        least = min(loss(it / 10, memory) for it in range(8) for memory in (0.5, 0.8, 0.9))
        acts_on = "mean and variance" if weight else "variance"
        return Truth(least - np.mean(np.log(true) + np.square(noise) - 1), lags, acts_on)

    def make(rng: np.random.Generator, samples: int) -> Made:
        source, noise = rng.normal(size=(2, BURN_IN + samples))
        errors = weight * np.roll(source, 1) + np.sqrt(variance(source)) * noise
        return _pair(source, _with_memory(errors), truth())

    return make


def changing(weight: Callable[[Array], Array]) -> System:
    """A white source acts at lag 2, with a weight that depends on the time, from 0 to 1."""

    def make(rng: np.random.Generator, samples: int) -> Made:
        source, noise = rng.normal(size=(2, BURN_IN + samples))
        weights = weight(np.arange(-BURN_IN, samples) / samples)
        truth = Truth(np.log1p(np.square(weights[BURN_IN:]).mean()), {2}, "changing mean")
        return _pair(source, _with_memory(weights * np.roll(source, 2) + noise), truth)

    return make


def from_levels(rng: np.random.Generator, samples: int, declared: bool = True) -> Made:
    effects = np.array([0.8, -0.8, 0.4, 0.0, -0.6, 0.6])
    codes, noise = rng.integers(6, size=BURN_IN + samples), rng.normal(size=BURN_IN + samples)
    kinds = {"categories": {"x0": tuple("abcdef")}} if declared else {}
    target = _with_memory(effects[np.roll(codes, 2)] + noise)
    return _pair(codes, target, Truth(np.log1p(effects.var()), {2}), **kinds)


def into_levels(rng: np.random.Generator, samples: int, declared: bool = True) -> Made:
    """Half of the time, the target is at the level that the source's sign picks."""
    source = rng.choice([-1.0, 1.0], BURN_IN + samples)
    picked = np.where(rng.random(len(source)) < 0.5, 1, 2) * (np.roll(source, 1) > 0)
    picked = np.where(picked == 0, rng.choice([0, 3], len(source)), picked)
    codes = np.where(rng.random(len(source)) < 0.5, picked, rng.integers(4, size=len(source)))
    kinds = {"categories": {"x1": tuple("abcd")}} if declared else {}
    return _pair(source, codes, Truth(-np.log(1 - 0.5**2), {1}), **kinds)


def wind(rng: np.random.Generator, samples: int) -> Made:
    """A direction in degrees, new at each sample, acts through its cosine."""
    angle, noise = rng.uniform(0, 360, BURN_IN + samples), rng.normal(size=BURN_IN + samples)
    target = _with_memory(np.cos(np.radians(np.roll(angle, 1) - 60)) + noise)
    return _pair(np.unwrap(angle, period=360), target, Truth(np.log(1.5), {1}), angles={"x0": 360})


def oscillators(rng: np.random.Generator, samples: int, detuning: float) -> Made:
    """One phase pulls another. With little detuning they lock, and with more they slip."""
    phases = rng.normal(0, 0.2, size=(BURN_IN + samples, 2)) + np.array([0.6, 0.6 + detuning])
    for now in range(1, len(phases)):
        phases[now] += phases[now - 1]
        phases[now, 1] += 0.25 * np.sin(phases[now - 1, 0] - phases[now - 1, 1])
    return _pair(*phases.T, Truth(np.nan, {1}), angles={"x0": tau, "x1": tau})


def heavy_tails(rng: np.random.Generator, samples: int) -> Made:
    source, noise = rng.standard_t(3, size=(2, BURN_IN + samples))
    return _pair(source, _with_memory(0.4 * np.roll(source, 1) + noise), Truth(np.nan, {1}))


def own_garch(rng: np.random.Generator, samples: int) -> Made:
    errors, variances = rng.normal(size=(BURN_IN + samples, 2)), np.ones(2)
    for now in errors:
        now *= np.sqrt(variances)
        variances = 0.05 + 0.15 * now**2 + 0.8 * variances
    source = _with_memory(errors[:, 0])
    return _pair(source, _with_memory(0.3 * np.roll(source, 1) + errors[:, 1]), Truth(np.nan, {1}))


def shared_volatility(rng: np.random.Generator, samples: int) -> Made:
    volatility, source, noise = rng.normal(size=(3, BURN_IN + samples))
    source, noise = np.exp(0.1 * _with_memory(volatility, 0.97)) * [source, noise]
    return _pair(source, _with_memory(0.3 * np.roll(source, 1) + noise), Truth(np.nan, {1}))


def counts(rng: np.random.Generator, samples: int, rate: float) -> Made:
    source = _with_memory(rng.normal(size=BURN_IN + samples))
    target = rng.poisson(rate * np.exp(0.5 * np.roll(source, 1)))
    return _pair(source, target, Truth(np.nan, {1}))


SYSTEMS: dict[str, System] = {
    "A weak line": linear({(1, 0, 2): 0.2}),
    "A strong line from a slow source": linear({(1, 0, 1): 0.8, (0, 0, 1): 0.95}),
    "A chain and a fork": linear({(1, 0, 1): 0.7, (2, 1, 2): 0.6, (3, 1, 1): -0.6}),
    "A loop": linear({(1, 0, 1): 0.5, (0, 1, 3): -0.3}),
    "Spread over three lags": linear(
        {(t, s, lag): 0.157 for t, s in ((0, 0), (1, 1), (1, 0), (0, 1)) for lag in (1, 2, 3)}
    ),
    "A line at lag 20": linear({(1, 0, 20): 0.4}),
    "Absolute value": bent(np.abs, 2),
    "Absolute value at lag 8": bent(np.abs, 8),
    "A parabola": bent(lambda x: 0.4 * x**2, 1),
    "A strong sigmoid": bent(lambda x: 3 * np.tanh(2 * x), 3),
    "A sine": bent(lambda x: 1.5 * np.sin(2 * x), 1),
    "A threshold": bent(lambda x: 2.0 * (x > 0.5), 2),
    "A product": bent(lambda x, z: 0.6 * x * z, 1, 2),
    "A strong product, late": bent(lambda x, z: 2 * x * z, 6, 1),
    "A line, with heavy tails": heavy_tails,
    "A line, with each channel's own GARCH": own_garch,
    "A line, where both grow noisy together": shared_volatility,
    "Into sparse counts": partial(counts, rate=0.3),
    "Into large counts": partial(counts, rate=20),
    "On the variance, by the size": volatile(lambda x: 0.4 + 0.6 * np.roll(x, 2) ** 2, {2}),
    "On the variance, by the value": volatile(lambda x: np.exp(0.6 * np.roll(x, 5)), {5}),
    "On the variance, over many lags": volatile(
        lambda x: 0.1 + 0.3 * _with_memory(np.roll(x, 1) ** 2, 0.7), {1}
    ),
    "On the mean and the variance": volatile(lambda x: 0.4 + 0.6 * np.roll(x, 1) ** 2, {1}, 0.5),
    "A sign that flips": changing(lambda time: np.where(time < 0.5, 0.5, -0.5)),
    "A sign that drifts": changing(lambda time: 0.8 - 1.6 * time),
    "A sign that swings": changing(lambda time: 0.8 * np.sin(2 * tau * time)),
    "An effect that sets in": changing(lambda time: 0.7 * (time > 0.6)),
    "From a category": from_levels,
    "From a category, undeclared": partial(from_levels, declared=False),
    "Into a category": into_levels,
    "Into a category, undeclared": partial(into_levels, declared=False),
    "From a wind's direction": wind,
    "Phases that lock": partial(oscillators, detuning=0.1),
    "Phases that slip": partial(oscillators, detuning=0.5),
}


def fit_given(data: Any, edges: Iterable[tuple[int, int]], **settings: Any) -> gccore.Result:
    """A default fit whose classifier is sure of just those (target, source), and knows no more."""

    def classify(cases: list[Case], _: str) -> list[JudgedEdges]:
        data = cases[0].data
        chances = np.where(np.eye(len(data.nodes)), np.nan, 0.0)
        for pair in edges:
            chances[pair] = 1
        measures = {"probabilities": chances, "link_probabilities": np.fmax(chances, chances.T)}
        blank = dict.fromkeys(("lags", "longest_lags", "signs", "signs_at_once"), np.nan * chances)
        return [JudgedEdges(measures | blank, {}, 1, data.count_rows(1), [])]

    with patch.object(one_graph, "classify", classify):
        return gccore.fit(data, device="cpu", **settings)


def measure(system: System, samples: int, seeds: range, given: bool = False) -> dict[str, float]:
    """The shares of the true edges covered and called, and of the called, with their lag and way.

    If the edges are `given`, only the mechanisms are measured.
    """
    found = defaultdict[str, list[float]](list)
    for seed in seeds:
        values, truth = system(np.random.default_rng(seed), samples)
        result = fit_given(values, truth) if given else gccore.fit(values, device="cpu")
        for pair, (strength, lags, acts_on) in truth.items():
            if np.isfinite(strength):
                low, high = result.strengths_low[pair], result.strengths_high[pair]
                found["covered"].append(low <= strength <= high)
                found["ratio"].append(result.strengths[pair] / strength)
            found["called"].append(result.adjacency()[pair])
            if found["called"][-1]:
                found["timed"].append(result.lags[pair] in lags)
                found["told"].append(result.acts_on[pair] == ACTS_ON.index(acts_on))
    return {name: float(np.mean(values)) for name, values in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--given", action="store_true", help="Take the true edges as called")
    asked = parser.parse_args()
    seeds = range(asked.first_seed, asked.first_seed + asked.seeds)

    def row(name: str) -> list[str]:
        key = f"mechanisms/{name}-{asked.samples}-{seeds}" + "-given" * asked.given
        found = cell(key, partial(measure, SYSTEMS[name], asked.samples, seeds, asked.given))
        forms = {"ratio": ".2f"} | dict.fromkeys(("covered", "called", "timed", "told"), ".1%")
        return [name, *(format(found[it], forms[it]) if it in found else "" for it in forms)]

    header = ["Edge", "Estimate over truth", "Covered", "Called", "Lag right", "Way right"]
    print_table(f"{asked.samples:,} samples, {asked.seeds} seeds", header, map(row, SYSTEMS))


if __name__ == "__main__":
    main()
