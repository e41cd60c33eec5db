"""Studies on public data: fMRI with a known graph, a stimulus, and EEG with its groups shuffled.

    python -m benchmarks.known_studies FOLDER

FOLDER holds netsim_17.npz and the like, each with X as subjects × time × channels and its truth.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gccore
from benchmarks.cells import cell, print_table

SHUFFLES = 30


def population(path: Path) -> dict[str, Any]:
    with np.load(path) as arrays:
        values, truth = arrays["X"], arrays.get("truth")
    result = gccore.fit(values, subjects=range(len(values)))
    called = result.adjacency()
    if truth is None:  # the last channel is the stimulus
        return {"edges": int(called.sum()), "into the stimulus": int(called[-1].sum())}
    hits, edges = int((called & (truth > 0)).sum()), int((truth > 0).sum())
    return {
        "true edges": edges,
        "called": f"{hits} + {called.sum() - hits}",
        "links": len(result.links),
        "F1": f"{2 * hits / (edges + called.sum()):.2f}",
    }


def groups(path: Path, seed: int | None) -> dict[str, Any]:
    """With a seed, the subjects' groups are shuffled."""
    with np.load(path) as arrays:
        values, subjects, labels = (arrays[key] for key in ("X", "subjects", "labels"))
    if seed is not None:
        _, firsts, whose = np.unique(subjects, return_index=True, return_inverse=True)
        labels = np.random.default_rng(seed).permutation(labels[firsts])[whose]
    settings = {"by_label": True, "bands": "eeg", "read": {"sampling_rate": 256}}
    result = gccore.fit(values, labels=labels, subjects=subjects, **settings)
    return {"differences": len(result.differences)}


def main(folder: Path) -> None:
    paths = sorted([*folder.glob("netsim_*.npz"), *folder.glob("feedback_*.npz")])
    found = {it.stem: cell(f"studies/{it.stem}", partial(population, it)) for it in paths}
    keys = ["true edges", "called", "links", "F1"]
    rows = ([name, *(str(it[key]) for key in keys)] for name, it in found.items())
    print_table("Each run as a subject", ["Data", *keys], rows)
    print(cell("studies/fmri_task", partial(population, folder / "fmri_task.npz")))
    runs = [
        cell(f"studies/eeg-{seed}", partial(groups, folder / "eeg_groups.npz", seed))["differences"]
        for seed in (None, *range(SHUFFLES))
    ]
    print(f"EEG: {runs[0]} differences; any in {np.count_nonzero(runs[1:])} of {SHUFFLES} shuffles")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
