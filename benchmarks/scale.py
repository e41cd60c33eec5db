"""How a fit's time and memory follow the cores and the size of the job. Each has a process."""

import argparse
import multiprocessing
import os
import resource
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.cells import print_table


def _fit(system: str, samples: int, channels: int, settings: dict[str, Any]) -> list[float]:
    import gccore
    from benchmarks.search import search
    from gccore import simulate
    from gccore.metrics import against_truth

    series, truth = simulate.SYSTEMS[system](samples=samples, channels=channels, seed=1000)
    gccore.fit(series.values[:100, :3])  # loading is not what is measured
    began = time.perf_counter()
    if settings.pop("grid_alone", False):
        scores = search(series, **settings)["scores"]
    else:
        scores = gccore.fit(series, **settings).scores
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return [seconds, peak / 2**20, against_truth(truth, scores)["auroc"]]


def measure(cores: int, system: str, samples: int, channels: int, **settings: Any) -> list[float]:
    """Seconds, peak GiB and AUROC."""
    os.environ["OMP_NUM_THREADS"] = str(cores)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_fit, (system, samples, channels, settings))


def pair(name: str, first: list[float], second: list[float]) -> list[str]:
    return [
        name,
        *(f"{s:.1f} s, {gib:.2f} GiB" for s, gib, _ in (first, second)),
        f"{second[0] / first[0]:.2f}",
    ]


def growth() -> Iterator[list[str]]:
    lorenz, grid = ("lorenz96", 1500, 20), {"model": "cmlp_s", "grid_alone": True}
    yield pair(
        "The paper's grid, `cmlp_s`: 2 cores, then 1",
        *(measure(n, *lorenz, **grid) for n in (2, 1)),
    )
    yield pair("`auto`: 2 cores, then 1", *(measure(n, *lorenz) for n in (2, 1)))
    for name, settings in (("The grid", grid), ("`auto`", {})):
        runs = (measure(2, "lorenz96", samples, 20, **settings) for samples in (1500, 15_000))
        yield pair(f"{name}: 1,500 samples, then 15,000", *runs)
    runs = (
        measure(2, *lorenz, **grid, penalties=[0.7**n for n in range(count)]) for count in (5, 50)
    )
    yield pair("25 grid points, then 250", *runs)
    runs = (measure(2, "var", 10_000, 10, window=500, step=step) for step in (1000, 100))
    yield pair("`auto`: 10 windows, then 96", *runs)


def large() -> Iterator[list[str]]:
    for channels, samples in ((100, 100_000), (500, 1000)):
        seconds, gib, auroc = measure(2, "var", samples, channels)
        yield [f"{channels} × {samples:,}", f"{seconds:.0f}", f"{gib:.2f}", f"{auroc:.3f}"]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_table("Pairs of fits", ["Change", "First", "Second", "Ratio of times"], growth())
    print_table(
        "`auto` on two cores", ["Channels × samples", "Seconds", "Peak GiB", "AUROC"], large()
    )


if __name__ == "__main__":
    main()
