"""The error rate and the power of edges called by probability. Run it again to resume."""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import gccore
from benchmarks import accuracy, edges, recordings, systems
from benchmarks.cells import DREAM3, cell, dream3, print_table
from gccore import Series
from gccore.base.arrays import Array
from gccore.evaluation import simulate
from gccore.results.measures import benjamini_hochberg, false_shares

FIRST_SEED, FDR, PCMCI_LAG = 1000, 0.05, 5  # nothing was tuned on these seeds
KNOWN = ("danube_12", "danube_31", "netsim_*", "feedback_*", "dream4_10_*", "it_*", "spikes")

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


def against(series: Series, truth: Array) -> dict[str, float]:
    chances, others = probabilities(series), ~np.eye(len(truth), dtype=bool)
    called = false_shares(chances) <= FDR
    return {
        "auroc": roc_auc_score(truth[others], chances[others]),
        "edges": int(truth[others].sum()),
        "true": int((called & truth).sum()),
        "false": int((called & ~truth).sum()),
    }


def print_known(data: Path) -> None:
    def of_file(path: Path) -> dict[str, float]:
        with np.load(path) as saved:
            axes = ["trials", "time", "channels"][-saved["X"].ndim :]
            return against(gccore.read(saved["X"], {"axes": axes}), saved["truth"] > 0)

    def row(name: str, measures: Mapping[str, Callable[[], dict[str, float]]]) -> list[str]:
        runs = [cell(f"classifier/known/{key}", it) for key, it in measures.items()]
        total = {key: sum(run[key] for run in runs) for key in runs[0]}
        auroc = f"{total['auroc'] / len(runs):.3f}"
        return [name, str(total["edges"]), auroc, f"{total['true']} + {total['false']}"]

    sets = {
        f"`{name}`": {
            path.stem: partial(of_file, path) for path in (data / "known").glob(f"{name}.npz")
        }
        for name in KNOWN
    }
    sets["DREAM3-100"] = {
        name: lambda name=name: against(*dream3(data / "dream3", name)) for name in DREAM3
    }
    header = ["Data", "True edges", "AUROC", "Called, true + false"]
    print_table("Known graphs", header, (row(*each) for each in sets.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with known/, dream3/ and eeg/")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--peer-seeds", type=int, default=3, help="of the test, and of PCMCI")
    asked = parser.parse_args()
    ours = {"probability": range(asked.first_seed, asked.first_seed + asked.seeds)}
    fewer = range(asked.first_seed, asked.first_seed + asked.peer_seeds)
    peers = dict.fromkeys(["test", "pcmci"] if fewer else [], fewer)
    without = {name: partial(make, edges=0) for name, make in recordings.RECORDINGS.items()}
    without |= systems.EDGELESS | recordings.EDGELESS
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
        if asked.data:
            print_known(asked.data)


if __name__ == "__main__":
    main()
