"""The error rate and the power of edges called by probability. Run it again to resume."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import gccore
from benchmarks import accuracy, edges, recordings, systems
from benchmarks.cells import cell, print_table
from benchmarks.kinds import KINDS
from benchmarks.known_graphs import counts, print_known
from benchmarks.set_aside import SET_ASIDE
from gccore import Series
from gccore.base.arrays import Array
from gccore.evaluation import simulate
from gccore.results.measures import benjamini_hochberg, false_shares

FIRST_SEED, FDR, PCMCI_LAG = 1000, 0.05, 5  # nothing was tuned on these seeds

System = Callable[[np.random.Generator], Any]


def probabilities(series: Series) -> Array:
    return np.asarray(gccore.fit(series).probabilities)


CALLERS: dict[str, Callable[[Series], Array]] = {
    "probability": lambda series: false_shares(probabilities(series)) <= FDR,
    "test": lambda series: edges.call_edges(series)["called"],
    "pcmci": lambda series: benjamini_hochberg(accuracy.pcmci_p_values(series, PCMCI_LAG)) <= FDR,
}


def measure(system: System, caller: str, seeds: range) -> dict[str, float]:
    runs = []
    for seed in seeds:
        made = system(np.random.default_rng(seed))
        series, truth = made if isinstance(made, tuple) else (made, False)
        called = CALLERS[caller](series)
        truth = truth & ~np.eye(len(called), dtype=bool)
        false, found = (called & ~truth).sum(), (called & truth).sum()
        runs.append([false / max(called.sum(), 1), found / max(truth.sum(), 1)])
    return dict(zip(["false", "power"], np.mean(runs, axis=0), strict=True))


def print_simulated(
    title: str, made: Mapping[str, System], seeds: Mapping[str, range], edgeless: bool = False
) -> None:
    def entry(name: str, caller: str) -> str:
        key = f"classifier/{title}/{name}-{caller}-{seeds[caller]}"
        run = cell(key, partial(measure, made[name], caller, seeds[caller]))
        return f"{run['false']:.0%}" if edgeless else f"{run['false']:.2f} / {run['power']:.2f}"

    rows = ([name, *(entry(name, caller) for caller in seeds)] for name in made)
    print_table(title, ["Data", *seeds], rows)


def print_kinds(title: str, kinds: Mapping[str, Callable[..., Any]], seeds: range) -> None:
    """Each kind with its edges, and with none."""

    def measure_kind(make: Callable[..., Any]) -> dict[str, float]:
        runs = [counts(*make(np.random.default_rng(seed))) for seed in seeds]
        empty = [counts(*make(np.random.default_rng(seed), coupled=False)) for seed in seeds]
        return {
            "false": np.mean([it["false"] / max(it["true"] + it["false"], 1) for it in runs]),
            "power": np.mean([it["true"] / it["edges"] for it in runs if it["edges"]]),
            "linked": np.mean([it["true links"] / it["edges"] for it in runs if it["edges"]]),
            "any": np.mean([it["false"] > 0 for it in empty]),
        }

    def row(name: str) -> list[str]:
        run = cell(f"classifier/{title}/{name}-{seeds}", partial(measure_kind, kinds[name]))
        return [
            name,
            *(f"{run[key]:.2f}" for key in ("false", "power", "linked")),
            f"{run['any']:.0%}",
        ]

    header = ["Data", "False share", "Power", "Left as links", "Runs with a call, given no edge"]
    print_table(title, header, map(row, kinds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with known/, dream3/ and eeg/")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--peer-seeds", type=int, default=3, help="of the test, and of PCMCI")
    parser.add_argument("--kind-seeds", type=int, default=30)
    parser.add_argument("--set-aside", action="store_true", help="only once the weights are final")
    asked = parser.parse_args()
    of_kinds = range(asked.first_seed, asked.first_seed + asked.kind_seeds)
    ours = {"probability": range(asked.first_seed, asked.first_seed + asked.seeds)}
    fewer = range(asked.first_seed, asked.first_seed + asked.peer_seeds)
    peers = dict.fromkeys(["test", "pcmci"] if fewer else [], fewer)
    without = {name: partial(make, edges=0) for name, make in recordings.RECORDINGS.items()}
    without |= systems.EDGELESS | recordings.EDGELESS
    del without["Shared GARCH variance"]  # it has edges on the variance, and is scored with those
    others: dict[str, System] = {
        "Lorenz-96, T=100": systems.seeded(simulate.lorenz96, 100),
        "Lorenz-96, F=40, T=250": systems.seeded(partial(simulate.lorenz96, forcing=40), 250),
        "Lorenz-96, T=1500": systems.seeded(simulate.lorenz96, 1500),
    }
    others |= systems.WITH_EDGES | recordings.WITH_EDGES
    if asked.data:
        eeg = gccore.read(asked.data / "eeg" / "seizure.csv").values
        without["EEG channels from stretches far apart"] = partial(recordings.eeg_far_apart, eeg)
        others["Edges added to real EEG"] = partial(recordings.eeg_with_edges, eeg)
    with threadpool_limits(1):
        print_simulated("Recordings", recordings.RECORDINGS, ours | peers)
        print_simulated("Other systems", others, ours)
        print_simulated("Runs that call an edge where there is none", without, ours, edgeless=True)
        print_kinds("Kinds", KINDS, of_kinds)
        if asked.data:
            print_known(asked.data)
        if asked.set_aside:
            print_kinds("Set aside", SET_ASIDE, of_kinds)


if __name__ == "__main__":
    main()
