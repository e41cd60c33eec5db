"""The service's delays, and how it shares work. It starts its own, on loopback."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from benchmarks.cells import print_table
from gccore.evaluation import simulate
from tests.servers import PostgreSQL, Redis
from tests.service import GCLAB, SLOW, Service, until

# What a fit of a CSV file needs.
LIBRARIES = "bs4, clevercsv, numba, pandas, pyarrow.csv, pydantic, typer, scipy.fft, scipy.linalg, "
LIBRARIES += "scipy.ndimage, scipy.sparse, scipy.special"


@contextmanager
def running(lab: bool) -> Iterator[Service]:
    """An API with no worker."""
    with ExitStack() as stack:
        folder, settings = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if lab:
            postgresql, redis = (stack.enter_context(kind()) for kind in (PostgreSQL, Redis))
            settings = {"database_url": postgresql.new_database(), "broker_url": redis.url()}
        yield stack.enter_context(Service(folder, "--no-worker", **settings))


def delays(service: Service) -> Iterator[list[str]]:
    client = service.client
    small, long = (
        client.upload(simulate.var(samples)[0].values)["id"] for samples in (1000, 10_000)
    )

    def seconds(dataset: str, **settings: object) -> float:
        began = time.perf_counter()
        client.wait(client.submit(dataset, **settings)["id"])
        return time.perf_counter() - began

    def cancelling() -> float:
        job = client.submit(small, **SLOW)["id"]
        until(lambda: client.job(job)["progress"] > 0)
        began = time.perf_counter()
        client.cancel(job)
        following = client.submit(small, model="var")["id"]
        until(lambda: client.job(following)["progress"] > 0)
        return time.perf_counter() - began

    def command(*words: object) -> float:
        began = time.perf_counter()
        subprocess.run([*map(str, words)], check=True, capture_output=True, cwd=service.folder)
        return time.perf_counter() - began

    def of_five(name: str, times: list[float]) -> list[str]:
        return [name, f"{median(times):.2f} s, at most {max(times):.2f}"]

    service.add_worker()
    seconds(small)
    yield of_five("`gclab --help`", [command(GCLAB, "--help") for _ in range(5)])
    command(GCLAB, "simulate", "var", "--channels", 5, "--samples", 300)
    for model in ("var", "auto"):
        fitting = (GCLAB, "fit", "--local", "var.csv", "--model", model)
        importing = (sys.executable, "-c", f"import os, {LIBRARIES}; os._exit(0)")
        fits, imports = zip(
            *((command(*fitting), command(*importing)) for _ in range(5)), strict=True
        )
        yield of_five(f"`gclab fit --local` of `{model}` on 5 × 300", [*fits])
        yield of_five("Importing its libraries alone", [*imports])
        times = [seconds(small, model=model) for _ in range(5)]
        yield of_five(f"A job of `{model}` on 10 × 1,000, from submit to result", times)
    yield of_five("From a cancel until the next job is under way", [cancelling() for _ in range(5)])
    one = seconds(long, window=500, step=200)
    service.add_worker()
    until(lambda: len([*client.workers()]) == 2)
    seconds(small, window=250)
    two = seconds(long, window=500, step=200)
    yield [
        "48 windows of `auto`: one worker, then two",
        f"{one:.1f} s, {two:.1f} s: {one / two:.2f} times",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lab", action="store_true", help="on PostgreSQL and Redis")
    with running(parser.parse_args().lab) as service:
        print_table("Workers on one thread each", ["What", "Takes"], delays(service))


if __name__ == "__main__":
    main()
