"""Graphs per state: redcliff and its baselines. Run it again to resume."""

import argparse
import resource
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gccore
from benchmarks.cells import cell, print_table
from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.evaluation import simulate
from gccore.evaluation.metrics import against_truth
from gccore.pipeline.views import CompareLabels
from gccore.results.measures import benjamini_hochberg

SEEDS = range(1000, 1005)  # nothing was tuned on these
SYSTEMS = ("6-2-2", "12-11-2", "12-11-5")
METHODS: dict[str, dict[str, Any]] = {
    "`redcliff`": {"model": "redcliff"},
    "`redcliff`, `preset=paper`": {"model": "redcliff", "preset": "paper"},
    "One static `cmlp`": {"model": "cmlp", "max_lag": 4},
    "`var` per label": {"model": "var", "by_label": True, "max_lag": 4},
}


def differing_in_power(
    seed: int, samples: int = 12_000, channels: int = 12
) -> tuple[Series, Array]:
    """One non-linear graph throughout. In the second state the noise is up to tripled."""
    rng = np.random.default_rng(seed)
    state = np.arange(samples) // 200 % 2
    values = rng.normal(size=(samples, channels)) * rng.uniform(1, 3, channels) ** state[:, None]
    parents = np.array([rng.integers(at) for at in range(1, channels)])
    for now in range(1, samples):
        past = values[now - 1, parents]
        values[now] += 0.3 * values[now - 1]
        values[now, 1:] += 0.7 * np.where(parents % 2, np.abs(past) - 1, np.tanh(2 * past))
    truth = np.eye(channels, dtype=bool)
    truth[np.arange(1, channels), parents] = True
    names = tuple(f"x{at}" for at in range(channels))
    return Series(values, names, labels=state.astype(str)), truth


def measure(data: Any, truth: Array, **settings: Any) -> dict[str, Any]:
    result = gccore.fit(data, truth=truth, call_by="test", **settings)
    static = {
        "best_f1": np.mean([against_truth(graph > 0, result.scores)["best_f1"] for graph in truth])
    }
    return result.metrics.get("mean_over_states", static) | {
        "n_states": len(result.states or ()),
        "label_accuracy": result.metrics.get("label_accuracy"),
        "peak_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def switching(seed: int, labelled: bool) -> dict[str, Any]:
    series, truth = simulate.switching(seed=seed)
    return measure(series if labelled else replace(series, labels=None), truth, model="redcliff")


def difference_p_values(series: Series, max_lag: int) -> Array:
    """The test of differences alone, without the graphs."""
    settings = gccore.Settings(by_label=True, max_lag=max_lag)
    return gccore.run(series, settings, CompareLabels(share=1)).found.p_values


def calls_a_difference(seed: int) -> dict[str, Any]:
    p_values = difference_p_values(differing_in_power(seed)[0], max_lag=4)
    return {"any": bool((benjamini_hochberg(p_values) <= 0.05).any())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--systems", type=Path, help="the folder of 6-2-2.npz and the others")
    folder = parser.parse_args().systems
    rows = []
    for name, labelled in (("With labels", True), ("Without", False)):
        runs = [cell(f"states/{name}-{seed}", partial(switching, seed, labelled)) for seed in SEEDS]
        means = (
            np.mean([run[key] for run in runs]) for key in ("best_f1", "f1", "n_states", "seconds")
        )
        rows.append([name, *(f"{mean:.2f}" for mean in means)])
    print_table("Switching", ["", "Best F1", "F1 of called edges", "States", "Seconds"], rows)
    calls = [
        cell(f"states/power-{seed}", partial(calls_a_difference, seed))["any"]
        for seed in range(1000, 1030)
    ]
    print(
        f"\nStates that differ only in power: {sum(calls)} of {len(calls)} runs call a difference."
    )

    def row(method: str) -> list[str]:
        cells = []
        for name in SYSTEMS:
            path = folder / f"{name}.npz"
            fit = partial(measure, path, np.load(path)["graphs"], **METHODS[method])
            run = cell(f"states/{name}-{method.replace('`', '')}", fit)
            cells.append(f"{run['best_f1']:.2f} ({run['seconds']:.0f} s)")
        return [method, *cells]

    if folder:
        print_table("Mean best F1", ["Method", *SYSTEMS], map(row, METHODS))


if __name__ == "__main__":
    main()
