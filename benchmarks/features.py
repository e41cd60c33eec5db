"""Each feature through Python, the command and HTTP, small and large. Run it again to resume.

All start from a CSV file. Python and the service are warm, and have one thread. The command starts
a new process each time and takes every core, as it does for a user.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gccore
from benchmarks.cells import cell, print_table
from benchmarks.service import running
from gccore.analysis import MODELS, using_cores
from gccore.evaluation import simulate
from tests.service import Service

SIZES = {"small": (7, 1200), "large": (18, 9000)}  # channels and samples; nothing was tuned on them
SEED, SUBJECTS, WINDOWS = 2000, 6, 4
Ways = list[Callable[[], object] | None]  # one for each interface, or None where it has no way


def write_files(folder: Path, size: str) -> dict[str, Path]:
    """One series: as it is, in two labelled states, and as several subjects'."""
    channels, samples = SIZES[size]
    series, _ = simulate.var(samples, channels, SEED)
    table, at = pd.DataFrame(series.values, columns=series.channels), np.arange(samples)
    tables = {
        "plain": table,
        "states": table.assign(label=np.where(at // 300 % 2, "rest", "task")),
        "study": table.assign(subject=[f"s{it}" for it in at * SUBJECTS // samples]),
    }
    paths = {name: folder / f"{size}-{name}.csv" for name in tables}
    for name, path in paths.items():
        tables[name].to_csv(path, index=False)
    return paths


def features(service: Service, size: str) -> Iterator[tuple[str, Ways]]:
    files, client = write_files(service.folder, size), service.client
    plain = files["plain"]

    def command(*arguments: object) -> None:
        service.gclab(*arguments).check_returncode()

    def fitting(path: Path, **settings: Any) -> Ways:
        options = [f"--set={name}={value}" for name, value in settings.items()]
        return [
            partial(gccore.fit, path, **settings),
            partial(command, "fit", "--local", path, *options),
            partial(client.fit, path, **settings),
        ]

    reading: Ways = [partial(way, plain) for way in (gccore.read, partial(command, "inspect"))]
    yield "Reading", [*reading, partial(client.upload, plain)]
    for model in MODELS:
        yield (
            f"`{model}`",
            fitting(files["states" if model == "redcliff" else "plain"], model=model),
        )
    yield f"{WINDOWS} windows", fitting(plain, window=SIZES[size][1] // WINDOWS)
    yield "Two conditions", fitting(files["states"], by_label=True)
    yield "Spectra", fitting(plain, model="var", spectrum=True)
    yield f"{SUBJECTS} subjects", fitting(files["study"])

    result = client.wait(job := client.submit(client.upload(plain)["id"], spectrum=True)["id"])
    folder = service.folder / "all"
    saving = partial(command, "result", job, "--out", folder)
    yield "Every file", [partial(result.save, folder), saving, None]
    for name in result.save(folder):
        fetching = partial(client.file, job, name)
        yield f"`{name}`", [partial(result.save, folder / name), None, fetching]


def seconds(key: str, way: Callable[[], object]) -> str:
    def measure() -> dict[str, Any]:
        way()
        return {}

    return f"{cell(f'features/{key}', measure)['seconds']:.2f}"


def warm_up(service: Service) -> None:
    series, _ = simulate.var(300, 3)
    gccore.read(write_files(service.folder, "small")["plain"])
    for fit in (gccore.fit, service.client.fit):
        fit(series.values)
        for model in ("sparse", "var", "lekvar", "clstm"):
            fit(series.values, model=model, epochs=2).save(service.folder / "warm")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with running(lab=False) as service, using_cores(1):
        service.add_worker()
        warm_up(service)
        for size, (channels, samples) in SIZES.items():
            rows = (
                [
                    name,
                    *(
                        seconds(f"{size}-{name}-{at}", way) if way else ""
                        for at, way in enumerate(ways)
                    ),
                ]
                for name, ways in features(service, size)
            )
            header = ["Feature", "Python", "The command", "HTTP"]
            print_table(f"{channels} channels × {samples:,} samples, in seconds", header, rows)


if __name__ == "__main__":
    main()
