"""Whether a default fit's intervals cover the true strength, and whether its lags are right.

Run it again to resume.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import signal

import gccore
from benchmarks.cells import cell, print_table
from gccore.base.arrays import Array
from gccore.linear.spectral import geweke
from gccore.linear.spectral.autoregression import Autoregression
from gccore.linear.spectral.nodes import Nodes

FIRST_SEED, CHANNELS, BURN_IN = 1000, 5, 200  # nothing was tuned on these seeds

# The values, and each edge's true strength and lags, by (target, source).
Made = tuple[Array, dict[tuple[int, int], tuple[float, set[int]]]]
System = Callable[[np.random.Generator, int], Made]


def linear(weights: dict[tuple[int, int, int], float], memory: float = 0.5) -> System:
    """weights are by (target, source, lag). The truth is Geweke's measure of the true model."""
    order = max(lag for *_, lag in weights)
    coefficients = np.zeros((CHANNELS, order, CHANNELS))
    coefficients[:, 0] = memory * np.eye(CHANNELS)
    for (target, source, lag), weight in weights.items():
        coefficients[target, lag - 1, source] = weight
    nodes = Nodes([*np.arange(CHANNELS)[:, None]], np.eye(CHANNELS))
    strengths = geweke.strengths(Autoregression(coefficients, np.eye(CHANNELS)), nodes)
    truth = {
        pair: (strengths[pair], {lag for *theirs, lag in weights if tuple(theirs) == pair})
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
    truth = {(CHANNELS - 1, source): (strength, {lag}) for source, lag in enumerate(lags)}

    def make(rng: np.random.Generator, samples: int) -> Made:
        values = rng.normal(size=(BURN_IN + samples, CHANNELS))
        values[:, -1] += effect(*(np.roll(values[:, at], lag) for at, lag in enumerate(lags)))
        values[:, 2:] = signal.lfilter([1], [1, -0.5], values[:, 2:], axis=0)
        return values[BURN_IN:], truth

    return make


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
}


def measure(system: System, samples: int, seeds: range) -> dict[str, float]:
    """The shares of the true edges covered and called, and of the called, that have their lag."""
    covered, called, timed, ratios = [], [], [], []
    for seed in seeds:
        values, truth = system(np.random.default_rng(seed), samples)
        result = gccore.fit(values, device="cpu")
        for pair, (strength, lags) in truth.items():
            covered.append(result.strengths_low[pair] <= strength <= result.strengths_high[pair])
            called.append(result.adjacency()[pair])
            timed += [result.lags[pair] in lags] * int(called[-1])
            ratios.append(result.strengths[pair] / strength)
    shares = {"covered": covered, "called": called, "timed": timed or [0], "ratio": ratios}
    return {name: float(np.mean(values)) for name, values in shares.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--samples", type=int, default=1000)
    asked = parser.parse_args()
    seeds = range(asked.first_seed, asked.first_seed + asked.seeds)

    def row(name: str) -> list[str]:
        key = f"mechanisms/{name}-{asked.samples}-{seeds}"
        found = cell(key, partial(measure, SYSTEMS[name], asked.samples, seeds))
        shares = (f"{found[it]:.1%}" for it in ("covered", "called", "timed"))
        return [name, f"{found['ratio']:.2f}", *shares]

    header = ["Edge", "Estimate over truth", "Covered", "Called", "Lag right"]
    print_table(f"{asked.samples:,} samples, {asked.seeds} seeds", header, map(row, SYSTEMS))


if __name__ == "__main__":
    main()
