"""The false share and the power with missing values, or uneven steps. Run it again to resume."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import gccore
from benchmarks.cells import cell, print_table
from gccore.base.arrays import Array
from gccore.evaluation.studies import Population

FIRST_SEED = 1000  # nothing was tuned on these
CHANNELS, SAMPLES, SHARE = 15, 400, 0.1
HOURS = np.array([0, 1, 2, 4, 8, 12, 24])


def in_runs(rng: Generator, shape: tuple[int, int], length: int) -> Array:
    missing = np.zeros(shape, dtype=bool)
    for column in missing.T:
        while column.mean() < SHARE:
            column[(start := rng.integers(len(column))) : start + length] = True
    return missing


def ragged(rng: Generator, shape: tuple[int, int]) -> Array:
    """Each channel starts up to a third late, and ends up to a sixth early."""
    time = np.arange(shape[0])[:, None] / shape[0]
    return np.asarray(
        (time < rng.uniform(0, 1 / 3, shape[1])) | (time > rng.uniform(5 / 6, 1, shape[1]))
    )


HOLES: dict[str, Callable[[Generator, tuple[int, int]], Array]] = {
    "None": lambda rng, shape: np.zeros(shape, dtype=bool),
    "10% at random": lambda rng, shape: rng.random(shape) < SHARE,
    "10% in runs of 10": partial(in_runs, length=10),
    "10% of samples, in every channel": lambda rng, shape: (
        rng.random((shape[0], 1)) < np.full(shape, SHARE)
    ),
    "The same in runs of 10": lambda rng, shape: in_runs(rng, (shape[0], 1), 10).repeat(
        shape[1], 1
    ),
    "Ragged starts and ends, 25% in all": ragged,
}


def with_holes(
    name: str, seed: int, weight: float, samples: int = SAMPLES, **settings: Any
) -> list[float]:
    rng = np.random.default_rng(seed)
    population = Population.random(rng, CHANNELS, weight)
    values = population.record(rng, samples)
    result = gccore.fit(np.where(HOLES[name](rng, values.shape), np.nan, values), **settings)
    called, truth = result.adjacency(), population.truth()
    return [(called & ~truth).sum() / max(called.sum(), 1), (called & truth).sum() / CHANNELS]


def course(rng: Generator, coupling: float, treated: bool, replicates: int = 10) -> pd.DataFrame:
    """Five genes that decay in 2 to 7 hours. g0 drives g1, and a treatment may move them all."""
    drift, step = -np.diag(rng.uniform(0.15, 0.5, 5)), 0.05
    drift[1, 0] = coupling
    levels, push, rows = rng.standard_normal((replicates, 5)), treated * rng.normal(0, 1.5, 5), []
    for tick in range(round(HOURS[-1] / step) + 1):
        if np.isclose(tick * step, HOURS).any():
            measured = levels + 0.1 * rng.standard_normal(levels.shape)
            rows += [[at, round(tick * step), *values] for at, values in enumerate(measured)]
        pulse = push * np.exp(-tick * step / 6)
        levels = (
            levels
            + step * (levels @ drift.T + pulse)
            + 0.7 * step**0.5 * rng.standard_normal(levels.shape)
        )
    return pd.DataFrame(sorted(rows), columns=["replicate", "time", *(f"g{at}" for at in range(5))])


def uneven(coupling: float, treated: bool, seed: int) -> list[bool]:
    called = gccore.fit(course(np.random.default_rng(seed), coupling, treated)).adjacency()
    return [bool(called[1, 0]), bool(called.sum() > called[1, 0] * bool(coupling))]


def means(name: str, run: Callable[[int], Any], count: int) -> list[str]:
    def measure() -> dict[str, Any]:
        return {"runs": [run(FIRST_SEED + seed) for seed in range(count)]}

    found = cell(f"holes/{''.join(filter(str.isalnum, name))}-{count}", measure)
    return [f"{mean:.2f}" for mean in np.mean(found["runs"], axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    ways = {
        "auto": ({"weight": 0.25}, runs),
        "var": ({"weight": 0.25, "model": "var"}, runs),
        "var, 10,000 samples": ({"weight": 0.6, "model": "var", "samples": 10_000}, runs // 2),
    }
    rows = (
        [
            name,
            *(
                " / ".join(means(way + name, partial(with_holes, name, **how), count))
                for way, (how, count) in ways.items()
            ),
        ]
        for name in HOLES
    )
    print_table("False share / power", ["Missing", *ways], rows)
    rows = (
        [
            f"{by:g}",
            str(treated),
            *means(f"course {by} {treated}", partial(uneven, by, treated), 5 * runs),
        ]
        for by, treated in (
            (1.6, False),
            (1.6, True),
            (0.8, False),
            (0.8, True),
            (0.4, False),
            (0, False),
            (0, True),
        )
    )
    print_table("An uneven course", ["Coupling", "Treated", "g0 → g1 called", "A false edge"], rows)


if __name__ == "__main__":
    main()
