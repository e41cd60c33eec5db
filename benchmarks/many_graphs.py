"""Fits of many graphs at once: windows beside one fit for each, and a study with conditions.

python -m benchmarks.many_graphs
"""

import numpy as np
from threadpoolctl import threadpool_limits

import gccore
from benchmarks.cells import print_table
from benchmarks.speed import timed
from gccore.analysis import using_cores
from gccore.evaluation import simulate

SEED, WINDOWS, LENGTH, SUBJECTS, SAMPLES = 1000, 1000, 200, 40, 10_000
SOME = 100  # windows that are fitted one at a time, and stand for all


def windows() -> list[list[str]]:
    values = simulate.var(WINDOWS * LENGTH, 10, SEED)[0].values
    gccore.fit(values[:LENGTH])  # loading is not what is measured
    pieces = np.split(values, WINDOWS)[:SOME]
    with using_cores(1), threadpool_limits(1):
        together = timed(lambda: gccore.fit(values, window=LENGTH))[0]
        apart = timed(lambda: [gccore.fit(it, mechanisms=False) for it in pieces])[0]
    name = f"{WINDOWS:,} windows of 10 × {LENGTH}, on one thread"
    return [[name, f"{together:.0f}"], ["The same, one at a time", f"{apart * WINDOWS / SOME:.0f}"]]


def study() -> list[str]:
    whole, labels = simulate.var(2 * SUBJECTS * SAMPLES, 32, SEED)[0], np.repeat([*"ab"], SAMPLES)
    each = [
        gccore.Series(it, whole.channels, labels=labels) for it in np.split(whole.values, SUBJECTS)
    ]
    names = [f"s{at}" for at in range(SUBJECTS)]
    with using_cores(2):
        seconds = timed(lambda: gccore.fit(each, subjects=names, by_label=True))[0]
    return [
        f"{SUBJECTS} subjects × 2 conditions × 32 × {SAMPLES:,}, on two cores",
        f"{seconds:.0f}",
    ]


if __name__ == "__main__":
    print_table("Many graphs", ["Fit", "Seconds"], [*windows(), study()])
