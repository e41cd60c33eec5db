"""How a fit's time and memory follow the cores and the size of the job. Each has a process."""

import argparse
import multiprocessing
import os
import resource
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.cells import print_table

ROUNDS = 5


def _fit(system: str, samples: int, channels: int, settings: dict[str, Any]) -> list[float]:
    import gccore
    from benchmarks.search import search
    from gccore.evaluation import simulate
    from gccore.evaluation.metrics import against_truth

    series, truth = simulate.SYSTEMS[system](samples=samples, channels=channels, seed=1000)
    gccore.fit(series.values[:100, :3])  # loading is not what is measured
    began = time.perf_counter()
    if settings.pop("grid_alone", False):
        scores = search(series, **settings)["scores"]
    else:
        scores = gccore.fit(series, **settings).graph.ranking
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return [seconds, peak / 2**20, against_truth(truth, scores)["aupr"]]


def measure(cores: int, system: str, samples: int, channels: int, **settings: Any) -> list[float]:
    """Seconds, peak GiB and AUPR."""
    os.environ["OMP_NUM_THREADS"] = str(cores)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_fit, (system, samples, channels, settings))


def pair(name: str, jobs: Iterable[Callable[[], list[float]]]) -> list[str]:
    """The two take turns, so that a busy spell on the machine does not fall on one alone."""
    jobs = list(jobs)
    runs = [[job() for job in jobs] for _ in range(ROUNDS)]
    first, second = np.median(runs, axis=0)
    return [
        name,
        *(f"{s:.1f} s, {gib:.2f} GiB" for s, gib, _ in (first, second)),
        f"{second[0] / first[0]:.2f}",
    ]


def growth() -> Iterator[list[str]]:
    lorenz, grid = ("lorenz96", 1500, 20), {"model": "cmlp_s", "grid_alone": True}
    for name, samples, settings in (
        ("The paper's grid, `cmlp_s`", 1500, grid),
        ("`auto`", 15_000, {}),
    ):
        jobs = (partial(measure, cores, "lorenz96", samples, 20, **settings) for cores in (2, 1))
        yield pair(f"{name}: 2 cores, then 1", jobs)
    for name, settings in (("The grid", grid), ("`auto`", {})):
        jobs = (partial(measure, 2, "lorenz96", n, 20, **settings) for n in (1500, 15_000))
        yield pair(f"{name}: 1,500 samples, then 15,000", jobs)
    strengths = ([0.7**n for n in range(count)] for count in (5, 50))
    jobs = (partial(measure, 2, *lorenz, **grid, penalties=each) for each in strengths)
    yield pair("25 grid points, then 250", jobs)
    jobs = (partial(measure, 2, "var", 10_000, 10, window=500, step=step) for step in (1000, 100))
    yield pair("`auto`: 10 windows, then 96", jobs)


def large() -> Iterator[list[str]]:
    for channels, samples in ((64, 100_000), (500, 1000), (2000, 1000), (200, 150)):
        seconds, gib, aupr = measure(2, "var", samples, channels)
        yield [f"{channels} × {samples:,}", f"{seconds:.1f}", f"{gib:.2f}", f"{aupr:.3f}"]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_table("Pairs of fits", ["Change", "First", "Second", "Ratio of times"], growth())
    print_table(
        "`auto` on two cores", ["Channels × samples", "Seconds", "Peak GiB", "AUPR"], large()
    )


if __name__ == "__main__":
    main()
