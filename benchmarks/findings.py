"""Error rates and power of the predictors and the leaders, with default settings.

python -m benchmarks.findings [--seeds 200] [nulls] [power] [hub]
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import signal, stats
from statsmodels.tsa.api import VAR

import gccore
from benchmarks import recordings, systems
from benchmarks.cells import cell, print_table
from benchmarks.systems import as_series
from gccore.base.arrays import Array
from gccore.data.series import Series

RATE = 0.05
FIRST_SEED = 2000  # nothing was tuned on these
NEAREST = 3  # of the sensors count as near a hub
Made = tuple[Series, Array]


def edgeless(make: Callable[[Generator], Series]) -> Callable[[Generator], Made]:
    def made(rng: Generator) -> Made:
        series = make(rng)
        return series, np.zeros(2 * [len(series.channels)], dtype=bool)

    return made


def linear(
    rng: Generator, channels: int, samples: int, edges: int, sizes: tuple[float, float]
) -> Made:
    """An acyclic autoregression, whose edges act at lags of 1 to 3."""
    truth, values = np.zeros((channels, channels), dtype=bool), rng.normal(size=(samples, channels))
    truth[*rng.permutation(np.tril_indices(channels, -1), axis=1)[:, :edges]] = True
    for target in range(channels):
        for source in np.flatnonzero(truth[target]):
            weight = rng.choice([-1, 1]) * rng.uniform(*sizes) / values[:, source].std()
            values[:, target] += weight * np.roll(values[:, source], rng.integers(1, 4))
        values[:, target] = signal.lfilter([1], [1, -rng.uniform(0.2, 0.6)], values[:, target])
    return as_series(values), truth


def spoiled(*recorders: recordings.Recorder) -> Callable[[Generator], Made]:
    def record(rng: Generator, values: Array) -> Array:
        for recorder in recorders:
            values = recorder(rng, values)
        return values

    return partial(recordings.recorded(record), edges=0)


def shared_variance(rng: Generator) -> Series:
    """Without the channel that sets every variance, which truly leads."""
    return as_series(systems.garch(rng).values[:, 1:])


def steady_hum(rng: Generator) -> Made:
    wave = np.sin(2 * np.pi * 50 * np.arange(600)[:, None] / 600 + rng.uniform(0, 6, 4))
    values = systems.plain(rng)[:600, :4] + rng.uniform(1, 5, 4) * wave
    return replace(as_series(values), sampling_rate=600), np.zeros((4, 4), dtype=bool)


def hub(rng: Generator, layout: str, followers: int = 3) -> tuple[Series, Array]:
    """One rhythm drives some others, and each sensor sees them all, the nearer the more.

    With the series come the sensors' distances from that hub.
    """
    sensors, places, reach = LAYOUTS[layout](rng)
    count, samples = len(places), 5000
    sources, (leader, *others) = rng.normal(size=(samples, count)), rng.permutation(count)
    for source in [leader, *others]:
        if source in others[:followers]:
            sources[:, source] += 0.5 * np.roll(sources[:, leader], rng.integers(2, 6))
        radius, angle = rng.uniform(0.7, 0.9), rng.uniform(0.2, 0.8)
        poles = [1, -2 * radius * np.cos(angle), radius**2]
        ringing = signal.lfilter([1], poles, sources[:, source])
        sources[:, source] = ringing / ringing.std()
    apart = np.abs(places[:, None] - sensors)
    values = sources @ (1 / (1 + (apart / reach) ** 2))
    return as_series(values + rng.normal(0, 0.1, values.shape)), apart[leader]


def grid(side: int) -> Array:
    """Places in the unit square, as complex numbers."""
    steps = np.linspace(0, 1, side)
    return (steps[:, None] + 1j * steps).ravel()


# The sensors' places, the sources' places, and the distance at which a source is seen by half.
LAYOUTS: dict[str, Callable[[Generator], tuple[Array, Array, float]]] = {
    "10 sensors, each on its source": lambda _: (np.arange(10), np.arange(10), 0.8),
    "12 sensors over 8 sources in a line": lambda _: (
        np.linspace(0, 1, 12),
        np.linspace(0, 1, 8),
        0.12,
    ),
    "16 sensors over 9 sources in a grid": lambda _: (grid(4), grid(3), 0.3),
    "16 sensors over 20 scattered sources": lambda rng: (
        grid(4),
        rng.random((20, 2)) @ [1, 1j],
        0.2,
    ),
}
NULLS: dict[str, Callable[[Generator], Made]] = {
    **{name: edgeless(make) for name, make in systems.EDGELESS.items()},
    "Shared GARCH variance": edgeless(shared_variance),
    "Sources mixed at random": edgeless(systems.mixed),
    **{
        f"Rhythms: {name.lower()}": partial(recordings.RECORDINGS[name], edges=0)
        for name in (
            "Clean",
            "Leaks into neighbours",
            "A common reference",
            "Hum with a wandering phase",
            "Band-passed to 1-40 Hz",
            "Two hidden drivers",
        )
    },
    "Rhythms: leaks and hum": spoiled(recordings.leaks, recordings.hum),
    "Rhythms: leaks and a filter": spoiled(recordings.leaks, recordings.band_pass),
    "Rhythms: leaks, hum and a filter": spoiled(
        recordings.leaks, recordings.hum, recordings.band_pass
    ),
    "Steady hum, in 600 samples": steady_hum,
    "A monthly season": recordings.monthly_season,
    "Beside 20 sure edges": partial(linear, channels=12, samples=2000, edges=20, sizes=(0.3, 0.5)),
}
CLEAN = {
    f"{channels} × {samples:,}, {name} effects": partial(
        linear, channels=channels, samples=samples, edges=channels * 3 // 2, sizes=sizes
    )
    for channels, samples in ((4, 200), (10, 500), (20, 1500))
    for name, sizes in (("weak", (0.05, 0.2)), ("strong", (0.15, 0.4)))
}


def leading(result: gccore.Result) -> Array:
    return result.graph.flows.leading(RATE) if result.graph.flows else np.zeros(1, dtype=bool)


def false_findings(name: str, seeds: range) -> dict[str, Any]:
    counts = np.zeros(2)
    for seed in seeds:
        series, truth = NULLS[name](np.random.default_rng(seed))
        result = gccore.fit(series)
        counts += (
            (result.graph.predictor_pairs() & ~truth).any(),
            leading(result).any() and not truth.any(),
        )
    return {"counts": counts.tolist()}


def by_statsmodels(values: Array) -> Array:
    """Its F test of each pair at the order that AIC chooses, with Benjamini and Hochberg's rule."""
    fit, channels = VAR(values).fit(max(VAR(values).select_order(5).aic, 1)), values.shape[1]
    pairs, called = np.argwhere(~np.eye(channels, dtype=bool)), np.zeros((channels, channels), bool)
    p_values = [fit.test_causality(int(target), int(source)).pvalue for target, source in pairs]
    called[*pairs.T] = stats.false_discovery_control(p_values) <= RATE
    return called


def power(name: str, seeds: range) -> dict[str, Any]:
    counts = np.zeros(4)
    for seed in seeds:
        series, truth = CLEAN[name](np.random.default_rng(seed))
        result = gccore.fit(series)
        found = truth, result.adjacency(), result.adjacency() | result.graph.predictor_pairs()
        counts += [(it & truth).sum() for it in (*found, by_statsmodels(series.values))]
    return {"counts": counts.tolist()}


def found_hubs(layout: str, followers: int, seeds: range) -> dict[str, Any]:
    counts = np.zeros(4)
    for seed in seeds:
        series, distances = hub(np.random.default_rng(seed), layout, followers)
        result, ranks = gccore.fit(series), stats.rankdata(distances.round(9), "min")
        first, nearest = result.channels.index(result.leaders[0]["channel"]), ranks <= NEAREST
        counts += (
            nearest[first],
            leading(result)[nearest].any(),
            leading(result).sum(),
            leading(result)[~nearest].sum(),
        )
    return {"counts": counts.tolist()}


def summed(name: str, measure: Callable[[range], dict[str, Any]], seeds: int) -> Array:
    """Kept on disk twenty seeds at a time."""
    end = FIRST_SEED + seeds
    spans = (range(start, min(start + 20, end)) for start in range(FIRST_SEED, end, 20))
    cells = (cell(f"findings/{name}-{it.start}-{it.stop}", partial(measure, it)) for it in spans)
    return np.sum([it["counts"] for it in cells], axis=0)


def print_nulls(seeds: int) -> None:
    rows = (
        [name, *(f"{it / seeds:.1%}" for it in summed(name, partial(false_findings, name), seeds))]
        for name in NULLS
    )
    print_table(f"Runs with a false finding, of {seeds}", ["Data", "Predictor", "Leader"], rows)


def print_power(seeds: int) -> None:
    def row(name: str) -> list[str]:
        runs = seeds * 4 // CLEAN[name].keywords["channels"]  # a small system has few edges
        true, edges, both, theirs = summed(name, partial(power, name), runs)
        shares = edges / true, both / true, theirs / true, both / theirs
        return [name, str(runs), *(f"{it:.2f}" for it in shares)]

    header = ["Data", "Seeds", "Edges", "With predictors", "statsmodels", "Ratio"]
    print_table("The share of true edges found", header, map(row, CLEAN))


def print_hub(seeds: int) -> None:
    def row(layout: str, followers: int) -> list[str]:
        measure = partial(found_hubs, layout, followers)
        first, found, called, far = summed(f"{layout}-{followers}", measure, seeds)
        shares = first / seeds, found / seeds, far / max(called, 1)
        return [layout, str(followers), *(f"{it:.0%}" for it in shares)]

    header = ["Layout", "Driven", "A near sensor is first", "One is called", "Leaders not near"]
    rows = (row(layout, followers) for layout in LAYOUTS for followers in (3, 6))
    print_table(f"A hub behind mixed sensors, over {seeds} seeds", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["nulls", "power", "hub"])
    parser.add_argument("--seeds", type=int, default=200)
    asked = parser.parse_args()
    if "nulls" in asked.tables:
        print_nulls(asked.seeds)
    if "power" in asked.tables:
        print_power(asked.seeds)
    if "hub" in asked.tables:
        print_hub(asked.seeds // 4)


if __name__ == "__main__":
    main()
