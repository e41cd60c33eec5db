"""The time that each question takes through Python, HTTP and the command, and adds to a fit.

python -m benchmarks.questions
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import gccore
from benchmarks.cells import print_table
from gccore.analysis import using_cores
from gccore.evaluation import simulate
from tests.service import Service

SEED, STEPS, STRETCH = 1000, 20, 200
ASKED_OF = ("var", 1500, 20), ("lorenz96", 1500, 20), ("var", 1500, 500)
FITTED = (
    ("var", 200, 3),
    ("lorenz96", 250, 20),
    ("lorenz96", 1500, 20),
    ("var", 10_000, 32),
    ("var", 1000, 100),
)


def median_seconds(work: Callable[[], object], times: int = 5) -> float:
    work()
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds))


def added() -> Iterator[list[str]]:
    for system, samples, channels in FITTED:
        series = simulate.SYSTEMS[system](samples, channels, SEED)[0]
        with using_cores(1), threadpool_limits(1):
            each = [
                [
                    median_seconds(partial(gccore.fit, series, mechanisms=it), 1)
                    for it in (True, False)
                ]
                for _ in range(9)
            ]
        ours, without = np.median(each, axis=0)
        yield [f"{system}, {channels} × {samples:,}", f"{ours:.2f}", f"{ours / without - 1:.0%}"]


def asked(service: Service, folder: Path) -> Iterator[list[str]]:
    for system, samples, channels in ASKED_OF:
        series = simulate.SYSTEMS[system](samples + STRETCH, channels, SEED)[0]
        frame = pd.DataFrame(series.values, columns=series.channels)
        (new := frame[samples:].assign(x1=frame.x1 + 3 * frame.x1.std())).to_csv(
            folder / "new.csv", index=False
        )
        job = service.client.submit(service.client.upload(frame[:samples])["id"])["id"]
        result, data = service.client.wait(job), service.client.upload(new)["id"]
        result.save(saved := folder / "result.json")
        source, target, push = result.edges[0]["source"], result.edges[0]["target"], frame.x1.std()
        ahead = "--steps", str(STEPS)
        questions = {
            "forecast": ({"steps": STEPS}, ahead),
            "what_if": (
                {"steps": STEPS, "push": {source: push}},
                (*ahead, "--push", f"{source}={push}"),
            ),
            "paths": (
                {"steps": STEPS, "source": source, "target": target},
                (source, target, *ahead),
            ),
            "root_causes": ({"data": data}, (folder / "new.csv",)),
        }
        for name, (given, typed) in questions.items():
            ways = (
                partial(getattr(result, name), **{"data": new} if "data" in given else given),
                partial(service.client.ask, job, name, **given),
                partial(service.gclab, name.replace("_", "-"), saved, *typed),
            )
            yield [f"{system}, {channels}", name, *(f"{median_seconds(it, 3):.2f}" for it in ways)]


def main() -> None:
    print_table(
        "A default fit on one thread",
        ["Data", "Seconds", "More than with mechanisms=false"],
        added(),
    )
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        header = ["Channels", "Question", "Python", "HTTP", "Command"]
        print_table("Seconds", header, asked(service, Path(folder)))


if __name__ == "__main__":
    main()
