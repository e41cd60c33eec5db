"""Two large default fits on a GPU, beside the same on two cores, and how well they agree.

python -m benchmarks.on_a_device --device cuda
"""

import argparse
from collections.abc import Iterator

import numpy as np

import gccore
from benchmarks.cells import print_table
from benchmarks.speed import timed
from gccore.analysis import using_cores
from gccore.base.arrays import Array
from gccore.evaluation import simulate
from gccore.runtime.devices import describe, find_device

SEED = 1000
FITS = {"256 × 100,000": (100_000, 256, None), "1,000 windows of 10 × 200": (200_000, 10, 200)}


def probabilities(series: gccore.Series, window: int | None, device: str) -> Array:
    graph = gccore.fit(series, window=window, device=device).graph
    return np.array([it.measures["probabilities"] for it in graph.windows or [graph]])


def rows(device: str) -> Iterator[list[str]]:
    probabilities(simulate.var(8000, 32)[0], None, device)  # loading is not what is measured
    for name, (samples, channels, window) in FITS.items():
        series = simulate.var(samples, channels, SEED)[0]
        ours, found = timed(lambda: probabilities(series, window, device))  # noqa: B023
        with using_cores(2):
            theirs, wanted = timed(lambda: probabilities(series, window, "cpu"))  # noqa: B023
        apart = np.nanmax(np.abs(found - wanted))
        yield [name, f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.1f}", f"{apart:.3f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = find_device(parser.parse_args().device)
    print_table(
        f"Default fits on {describe(device)}",
        ["Fit", "Two cores (s)", "Device (s)", "Times faster", "Largest change in a probability"],
        rows(device),
    )
