"""What one user's worst costs another: the start of a small job, an upload and a figure."""

import argparse
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cells import print_table
from gclab import Client, ServiceError
from tests.service import Service, until

RNG = np.random.default_rng(0)
AT_ONCE, REPEATS = 10, 5


def median_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


@contextmanager
def flooding(action: Callable[[], object]) -> Iterator[None]:
    enough = threading.Event()

    def again_and_again() -> None:
        while not enough.is_set():
            with suppress(ServiceError):
                action()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        for _ in range(AT_ONCE):
            pool.submit(again_and_again)
        time.sleep(2)
        try:
            yield
        finally:
            enough.set()


@contextmanager
def fitting(hog: Client, data: Any, count: int = 1, **settings: Any) -> Iterator[None]:
    dataset = hog.upload(data)["id"]
    jobs = [hog.submit(dataset, **settings)["id"] for _ in range(count)]
    until(lambda: hog.job(jobs[0])["state"] != "queued")
    time.sleep(5)
    yield
    for job in jobs:
        hog.delete_job(job)


def rows(service: Service, folder: Path) -> Iterator[list[str]]:
    ada, hog = (
        Client(service.url, service.client.create_token(it)["token"]) for it in ("ada", "hog")
    )
    np.savetxt(small := folder / "small.csv", RNG.normal(size=(1000, 10)), delimiter=",")
    np.savetxt(large := folder / "large.txt", RNG.normal(size=(300_000, 20)), "%9.4f")
    dataset = ada.upload(small)["id"]
    drawn = ada.submit(dataset)["id"]
    wide = hog.submit(hog.upload(RNG.normal(size=(400, 150)))["id"], model="var", max_lag=1)["id"]
    ada.wait(drawn), hog.wait(wide), ada.file(drawn, "network.png")
    heavy = {"model": "cmlp", "hidden_units": 256, "layers": 8, "epochs": 300}
    many = {
        "model": "var",
        "max_lag": 1,
        "restarts": 40,
        "penalties": [*np.geomspace(1, 1e-4, 50)],
    }
    worst: dict[str, Callable[[], Any]] = {
        "Nothing": suppress,
        "A network of 8 × 256 units": lambda: fitting(hog, RNG.normal(size=(2000, 10)), **heavy),
        "A regression on 6,000 inputs": lambda: fitting(
            hog, RNG.normal(size=(20_000, 30)), max_lag=200
        ),
        "Thousands of parts": lambda: fitting(hog, RNG.normal(size=(500, 400)), **many),
        "200 jobs": lambda: fitting(hog, RNG.normal(size=(5000, 20)), 200),
        "Ten uploads of 60 MB at once": lambda: flooding(
            lambda: hog.delete_dataset(hog.upload(large)["id"])
        ),
        "Ten reports at once": lambda: flooding(lambda: hog.file(wide, "report.html", fdr=0.9)),
    }
    for name, load in worst.items():
        with load():
            job = ada.submit(dataset)["id"]
            ada.wait(job)
            ends = (ada.job(job)[key] for key in ("created_at", "started_at", "finished_at"))
            created, started, finished = (datetime.fromisoformat(it).timestamp() for it in ends)
            upload = median_seconds(lambda: ada.upload(small))
            figure = median_seconds(lambda: ada.file(drawn, "network.png"))
        yield [
            name,
            *(f"{it:.2f}" for it in (started - created, finished - created, upload, figure)),
        ]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        header = ["The other user's load", "Job starts", "Job ends", "Upload", "Figure"]
        print_table("Seconds, with one worker", header, rows(service, Path(folder)))


if __name__ == "__main__":
    main()
