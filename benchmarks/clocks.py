"""Channels at different steps, and lists of events.

python -m benchmarks.clocks [--data FOLDER]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

import gccore
from benchmarks.cells import cell, print_table
from benchmarks.kinds.pieces import autoregression, delayed, wandering
from gccore.evaluation.metrics import against_truth

FIRST_SEED, SEEDS = 1000, 50  # nothing was tuned on these
SLOWER, ROWS, EVENTS = 6, 3600, 10_000_000
# The source's memory, the weight of its effect, and what else differs from the first.
LOGS: dict[str, dict[str, Any]] = {
    "A slow target": {},
    "A source with little memory": {"memory": 0.3},
    "A target that is a mean over its step": {"averaged": True},
    "A slow source, and a fast target": {"slow": "source"},
    "No edge": {"weight": 0},
    "A slow target, and shared shocks": {"shared": 1},
    "No edge, and shared shocks": {"weight": 0, "shared": 1},
    "No edge, and nearly the same shocks": {"weight": 0, "shared": 5},
    "The same, and a target that is a mean over its step": {
        "weight": 0,
        "shared": 5,
        "averaged": True,
    },
}


def logged(
    rng: Generator,
    memory: float = 0.9,
    weight: float = 0.4,
    slow: str = "target",
    averaged: bool = False,
    shared: float = 0,
) -> pd.DataFrame:
    """Every ten minutes, but for one channel that is hourly. The delay is an hour."""
    shocks = rng.normal(size=(2, ROWS)) + shared * rng.normal(size=ROWS)
    source = autoregression(shocks[0], memory) * np.sqrt(1 - memory**2)
    target = autoregression(weight * delayed(source, SLOWER) + shocks[1], 0.8)
    frame = pd.DataFrame({"source": source, "target": target, "other": wandering(rng, ROWS, 0.9)})
    readings = frame[slow].rolling(SLOWER if averaged else 1).mean()
    frame[slow] = readings[rng.integers(SLOWER) :: SLOWER]
    return frame.set_axis(pd.date_range("2024-01-01", periods=ROWS, freq="10min", name="date"))


def calls(name: str) -> dict[str, Any]:
    counts = np.zeros(4)
    for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):
        result = gccore.fit(logged(np.random.default_rng(seed), **LOGS[name]))
        called, another = result.adjacency(), bool(result.predictors)
        counts += called[1, 0], called[0, 1], called[2].any() or called[:, 2].any(), another
    return {"shares": (counts / SEEDS).tolist()}


def spikes(path: Path, form: str) -> dict[str, Any]:
    """The file has them in bins of 5 ms, so a list's times are drawn within those."""
    with np.load(path) as arrays:
        counts, truth = arrays["X"].astype(int), arrays["truth"]
    bins, units = (it.repeat(counts[counts > 0]) for it in np.nonzero(counts))
    seconds = 0.005 * (bins + np.random.default_rng(FIRST_SEED).random(len(bins)))
    seconds += 0.0021 * form.endswith("shifted")
    if form == "In bins":
        result = gccore.fit(counts, read={"sampling_rate": 200})
    else:
        result = gccore.fit(pd.DataFrame({"time": seconds, "unit": units}))
    called, auroc = result.adjacency(), against_truth(truth, result.graph.ranking)["auroc"]
    found = [int((it & (truth > 0)).sum()) for it in (called, result.graph.predictor_pairs())]
    step = 1000 / result.provenance["sampling_rate"]
    return {
        "row": [
            f"{step:g} ms",
            f"{auroc:.3f}",
            f"{found[0]} + {called.sum() - found[0]}",
            str(found[1]),
        ]
    }


def write_events(path: Path, dated: bool) -> None:
    rng = np.random.default_rng(FIRST_SEED)
    seconds, kinds = np.sort(rng.uniform(0, 20_000, EVENTS)), rng.integers(50, size=EVENTS)
    frame = pd.DataFrame({"time": seconds.round(5), "unit": kinds})
    if dated:
        dates = np.datetime64("2024-01-01", "ms") + (1e5 * seconds).astype("timedelta64[ms]")
        names = pd.Categorical.from_codes(kinds, [f"pump {at} low" for at in range(50)])
        frame = pd.DataFrame({"timestamp": dates, "alarm": names})
    frame.to_csv(path, index=False)


def read_events(path: Path) -> dict[str, Any]:
    began = time.perf_counter()
    total = int(gccore.read(path).values.sum())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"row": [f"{total:,}", f"{time.perf_counter() - began:.1f}", f"{peak:.2f}"]}


def in_a_process(function: Any, *arguments: Any) -> Any:
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(function, arguments)


def reading(dated: bool) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        in_a_process(write_events, path := Path(folder, "events.csv"), dated)
        return dict(in_a_process(read_events, path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder that holds known/spikes.npz")
    folder = parser.parse_args().data
    shares = {name: cell(f"clocks/{name}", partial(calls, name))["shares"] for name in LOGS}
    rows = ([name, *(f"{it:.0%}" for it in ours)] for name, ours in shares.items())
    header = ["Data", "Source → target", "The reverse", "Another edge", "A predictor"]
    print_table("Runs that call", header, rows)
    if folder:
        fit = partial(spikes, folder / "known" / "spikes.npz")
        forms = ("In bins", "As a list", "As a list, shifted")
        rows = ([it, *cell(f"clocks/{it}", partial(fit, it))["row"]] for it in forms)
        print_table(
            "Spikes", ["Given", "Bin", "AUROC", "Edges, true + false", "True predictors"], rows
        )
    kinds = {"Seconds and numbers": False, "Dates and names": True}
    rows = ([it, *cell(f"clocks/{it}", partial(reading, kinds[it]))["row"]] for it in kinds)
    print_table("Reading a list", ["Columns", "Events", "Seconds", "Peak GiB"], rows)


if __name__ == "__main__":
    main()
