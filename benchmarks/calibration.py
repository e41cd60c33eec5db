"""Whether a whole fit's probabilities are true, after preparation and every rule that follows.

The recordings are fresh draws from the classifier's prior. Run it again to resume.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

import gccore
from benchmarks.cells import cell, print_table
from benchmarks.systems import as_series
from gccore import InputError, Series
from gccore.base.arrays import Array
from gccore.classifier.prior.drawing import draw_system

SEED, BOUNDS = 5000, (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1)
WIDE, MOST_WIDE_SAMPLES, SUBJECTS = 160, 3000, range(6, 16)

Made = tuple[Series, Array]


def drawn(rng: Generator, channels: int, suits: Callable[[Series], bool] = lambda it: True) -> Made:
    """With no clock and no names. Its angles are wrapped, as a file has them."""
    while True:
        system, _ = draw_system(rng, channels)
        values, angles = system.values.copy(), [*system.angles]
        values[:, angles] %= 2 * np.pi
        if suits(series := as_series(values.reshape(system.trials, -1, channels))):
            return series, system.edges


def with_long_holes(rng: Generator) -> Made:
    """Three channels each miss a fifth of the recording, in one stretch."""
    series, truth = drawn(rng, 12, lambda it: len(it.trial_starts) == 1)
    samples = len(series.values)
    for channel, start in enumerate(rng.integers(samples * 4 // 5, size=3)):
        series.values[start : start + samples // 5, channel] = np.nan
    return replace(series), truth


def population(rng: Generator) -> Made:
    """Each trial is a subject."""

    def suits(series: Series) -> bool:
        return len(series.trial_starts) in SUBJECTS and series.trial_starts[1] >= 100

    series, truth = drawn(rng, 10, suits)
    return replace(series, subjects=tuple(map(str, series.trial_starts))), truth


# Each with its number of recordings.
SETTINGS: dict[str, tuple[Callable[[Generator], Made], int]] = {
    "12 channels": (partial(drawn, channels=12), 400),
    "With long holes": (with_long_holes, 150),
    "A population": (population, 60),
    f"{WIDE} channels": (
        partial(drawn, channels=WIDE, suits=lambda it: len(it.values) <= MOST_WIDE_SAMPLES),
        20,
    ),
}


def sums(make: Callable[[Generator], Made], seed: int) -> dict[str, Any]:
    """For each range: its pairs, their summed probability, and how many of them are edges."""
    with np.errstate(all="ignore"):
        series, truth = make(np.random.default_rng([SEED, seed]))
    try:
        chances = gccore.fit(series).probabilities
    except InputError:  # the prior has a few recordings that are too short or too flat
        chances = None
    if chances is None or chances.shape != truth.shape:
        return {"sums": np.zeros((3, len(BOUNDS) - 1)).tolist()}
    known = np.isfinite(chances)
    weights = np.ones(known.sum()), chances[known], 1.0 * truth[known]
    return {
        "sums": [np.histogram(chances[known], BOUNDS, weights=it)[0].tolist() for it in weights]
    }


def column(name: str, share: float) -> list[str]:
    make, runs = SETTINGS[name]
    seeds = range(round(runs * share))
    found = [cell(f"calibration/{name}-{it}", partial(sums, make, it))["sums"] for it in seeds]
    return [
        f"{chance / max(pairs, 1):.3f} / {edges / max(pairs, 1):.3f} ({pairs:,.0f})"
        for pairs, chance, edges in np.sum(found, axis=0).T
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of the usual recordings")
    share = parser.parse_args().share
    with threadpool_limits(1):
        columns = [column(name, share) for name in SETTINGS]
    ranges = [f"{low} to {high}" for low, high in pairwise(BOUNDS)]
    title = "Mean probability / share that are edges (pairs)"
    print_table(title, ["Range", *SETTINGS], zip(ranges, *columns, strict=True))


if __name__ == "__main__":
    main()
