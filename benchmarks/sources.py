"""Edges among the sources that `components=auto` finds, on simulated heads and on a seizure.

python -m benchmarks.sources [--seizure FILE]
"""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gccore
from benchmarks import heads
from benchmarks.cells import cell, print_table

FIRST_SEED, SEEDS = 1000, 20  # nothing was tuned on these
HEADS: dict[str, dict[str, Any]] = {
    "19 sensors": {"sensors": 19},
    "32 sensors": {"sensors": 32},
    "64 sensors": {"sensors": 64},
    "32 sensors, Gaussian rhythms": {"sensors": 32, "bursts": False},
    "32 sensors, 20 s": {"sensors": 32, "samples": 5000},
    "19 sensors, rhythms no stronger than the background": {"sensors": 19, "ratio": 1},
    "64 sensors, the same": {"sensors": 64, "ratio": 1},
}
RANGES = ((340, 420), (350, 400), (340, 500), (0, 500))  # seconds


def edges(name: str, seeds: range) -> dict[str, Any]:
    counts = np.zeros(5)
    for seed in seeds:
        head, still = (
            heads.simulate(np.random.default_rng(seed), coupled=coupled, **HEADS[name])
            for coupled in (True, False)
        )
        result, idle = (gccore.fit(it.series, components="auto") for it in (head, still))
        called, truth = result.adjacency(), heads.true_edges(head, result.patterns)
        found = (called & truth).sum(), (called & ~truth).sum()
        counts += *found, truth.sum(), bool(idle.edges), bool(idle.predictors)
    true, false, matched, *runs = counts
    shares = true / heads.EDGES / len(seeds), false / max(true + false, 1)
    return {
        "shares": [*shares, matched / heads.EDGES / len(seeds), *(it / len(seeds) for it in runs)]
    }


def leader(path: Path, start: int, stop: int) -> list[str]:
    result = gccore.fit(path, components="auto", start_time=start, stop_time=stop)
    first = result.leaders[0]
    found = first["channel"], f"{first['net']:.3f}", f"{first['q_value']:.2g}"
    return [f"{start} to {stop} s", str(len(result.channels)), *found, str(len(result.edges))]


def seconds() -> float:
    series = heads.simulate(np.random.default_rng(FIRST_SEED), 64, samples=300 * heads.RATE).series
    began = time.perf_counter()
    gccore.fit(series, components="auto")
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seizure", type=Path)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    asked = parser.parse_args()
    print(f"64 sensors × 5 minutes take {seconds():.1f} s.")
    seeds = range(asked.first_seed, asked.first_seed + SEEDS)
    rows = (
        [
            name,
            *(
                f"{it:.0%}"
                for it in cell(f"sources/{name}-{seeds}", partial(edges, name, seeds))["shares"]
            ),
        ]
        for name in HEADS
    )
    header = ["Head", "Found", "False", "Both ends unmixed", "No edge: an edge", "A predictor"]
    print_table("Simulated heads", header, rows)
    if asked.seizure:
        header = ["Range", "Sources", "Largest net flow", "Nats", "q", "Edges"]
        print_table("The seizure", header, (leader(asked.seizure, *it) for it in RANGES))


if __name__ == "__main__":
    main()
