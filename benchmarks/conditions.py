"""Error rates and power of the comparison of conditions within one recording. It resumes.

    python -m benchmarks.conditions [clean] [errors] [added] [--bci2000 FILE --seizure FILE]

A model bears on the comparison through its lag. So the simulations are fitted by `var`, which is
the quickest, and the real data are only compared, at a lag of 3.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import gccore
from benchmarks.cells import cell, print_table
from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.evaluation import simulate
from gccore.evaluation.studies import Population
from gccore.pipeline.views import CompareLabels
from gccore.results.measures import benjamini_hochberg

FIRST_SEED, BLOCK = 1000, 20  # nothing was tuned on these seeds
BANDS = "theta,alpha,beta"
EEG_LAG = 3
TRIAL_SAMPLES = 640  # the five seconds that every task trial of the BCI2000 file lasts

Case = tuple[Series, set[tuple[str, str]]]  # with the pairs that truly differ
read = cache(gccore.read)


@dataclass(frozen=True)
class Design:
    """An autoregression whose first edge is stronger in the second condition."""

    runs: int  # of both conditions together
    shift: float
    channels: int = 6
    samples: tuple[int, int] = (1500, 1500)
    bent: bool = False
    noise: float = 1.0  # of every other channel in the second condition
    trials: bool = False


def clean(design: Design, seed: int) -> Case:
    rng = np.random.default_rng(seed)
    population = Population.random(rng, design.channels)
    first, *rest = population.couplings
    population = replace(population, couplings=[first._replace(bent=design.bent), *rest])
    noise = design.noise ** (np.arange(design.channels) % 2)
    pieces = [
        population.shifted([np.sign(first.weight) * design.shift * side]).record(
            rng, 2 * design.samples[side] // design.runs, noise**side
        )
        for side in np.arange(design.runs) % 2
    ]
    lengths = [*map(len, pieces)]
    series = Series(
        np.vstack(pieces),
        tuple(f"x{at}" for at in range(design.channels)),
        tuple(np.cumsum([0, *lengths[:-1]]).tolist()) if design.trials else (0,),
        sampling_rate=64,
        labels=np.resize(["a", "b"], design.runs).repeat(lengths),
    )
    return series, {(f"x{first.source}", f"x{first.target}")} if design.shift else set()


def switching(seed: int) -> Case:
    series, truth = simulate.switching(1800, channels=5, seed=seed)
    differing = np.argwhere(truth.any(axis=0) & ~np.eye(5, dtype=bool))
    pairs = {(f"x{source}", f"x{target}") for target, source in differing}
    return replace(series, sampling_rate=64), pairs


CLEAN: dict[str, Callable[[int], Case]] = {
    "One run of each": partial(clean, Design(2, 0.16)),
    "The same, with 2 channels": partial(clean, Design(2, 0.13, channels=2)),
    "3 runs of each": partial(clean, Design(6, 0.16)),
    "8 runs of each": partial(clean, Design(16, 0.16)),
    "50 trials of each": partial(clean, Design(100, 0.16, trials=True)),
    "150 samples against 3,000": partial(clean, Design(2, 0.45, samples=(3000, 150))),
    "An edge of \\|x\\|": partial(clean, Design(20, 0.3, bent=True)),
    "Half of one condition's innovations 3 times as large": partial(
        clean, Design(20, 0.2, noise=3)
    ),
    "`switching`, 5 × 1,800": switching,
    "No difference": partial(clean, Design(6, 0)),
}


def at_random(recording: Series, pieces: Array, channels: int, seed: int, trials: bool) -> Series:
    """Half of the pieces (piece, sample, channel) get each label, and some channels are kept."""
    rng, length = np.random.default_rng(seed), pieces.shape[1]
    kept = rng.permutation(len(recording.channels))[:channels]
    return Series(
        pieces[:, :, kept].reshape(-1, channels),
        tuple(recording.channels[at] for at in kept),
        tuple(range(0, pieces[..., 0].size, length)) if trials else (0,),
        sampling_rate=recording.sampling_rate or 100,
        labels=rng.permutation(np.resize(["a", "b"], len(pieces))).repeat(length),
    )


def task_trials(path: Path, channels: int, seed: int) -> Case:
    whole = read(path)
    pieces = [whole.values[it.start :][:TRIAL_SAMPLES] for it in whole.spans if it.name != "T0"]
    return at_random(whole, np.array(pieces), channels, seed, trials=True), set()


def seizure_blocks(path: Path, seconds: int, until: int, channels: int, seed: int) -> Case:
    whole = read(path)
    pieces = whole.values[: 100 * until].reshape(until // seconds, 100 * seconds, -1)
    return at_random(whole, pieces, channels, seed, trials=False), set()


def with_added(case: Callable[[int], Case], share: float, seed: int) -> Case:
    """That share of the first channel is added to the second two samples late, under one label."""
    series, _ = case(seed)
    values = series.values.copy()
    values[2:, 1] += share * values[:-2, 0] * ((series.labels == "b") & (series.history() > 1))[2:]
    return replace(series, values=values), {series.channels[:2]}


def outcome(case: Case, settings: dict[str, Any]) -> list[float]:
    """The share of the true differences found, that in any band, and whether another is called."""
    series, truth = case
    result = gccore.fit(series, by_label=True, **settings)
    called = {(it["source"], it["target"], it.get("band")) for it in result.differences or ()}
    overall, banded = ({it[:2] for it in called if bool(it[2]) == by} for by in (False, True))
    found = [len(truth & pairs) / max(len(truth), 1) for pairs in (overall, banded)]
    return [*found, bool(overall - truth), bool((overall | banded) - truth)]


def of_clean(case: Case) -> list[float]:
    quick = {"model": "var", "spectrum": False, "epochs": 2, "penalties": [0.01]}
    power, _, another, _ = outcome(case, quick)
    return [power, another, outcome(case, quick | {"bands": BANDS})[1]]


def of_real(case: Case, bands: str | None) -> list[float]:
    """By the comparison alone: whether the true pair is called, any pair, and any with the bands.

    The last is an upper bound, since in a whole fit a band must also pass Cochran's Q.
    """
    series, truth = case
    settings = gccore.Settings.parse({"by_label": True, "max_lag": EEG_LAG, "bands": bands})
    found = gccore.run(series, settings, CompareLabels(share=1)).found
    called = benjamini_hochberg(found.p_values) <= settings.fdr
    family = np.dstack([found.p_values, *[found.relabelled.bands] * bool(bands)])
    places = [tuple(map(series.channels.index, pair[::-1])) for pair in truth]
    with_bands = benjamini_hochberg(family) <= settings.fdr
    return [any(called[it] for it in places), bool(called.any()), bool(with_bands.any())]


def means(name: str, run: Callable[[int], list[float]], runs: int) -> list[str]:
    def block(first: int) -> dict[str, Any]:
        return {"runs": [*map(run, range(FIRST_SEED + first, FIRST_SEED + first + BLOCK))]}

    key = "".join(filter(str.isalnum, name))
    blocks = [cell(f"conditions/{key}-{at}", partial(block, at)) for at in range(0, runs, BLOCK)]
    return [f"{it:.2f}" for it in np.concatenate([each["runs"] for each in blocks]).mean(axis=0)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["clean", "errors", "added"])
    parser.add_argument("--bci2000", type=Path, help="a run of the motor imagery task, as EDF")
    parser.add_argument("--seizure", type=Path, help="the seizure EEG")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", default="", help="the rows whose names hold this")
    given = parser.parse_args()
    real: dict[str, Callable[[int], Case]] = {}
    if given.bci2000:
        real["19 task trials, 12 channels"] = partial(task_trials, given.bci2000, 12)
    for seconds, until, channels in ((10, 500, 5), (50, 500, 5)):
        name = f"Blocks of {seconds} s in the first {until} s, {channels} channels"
        if given.seizure:
            real[name] = partial(seizure_blocks, given.seizure, seconds, until, channels)

    def table(
        title: str,
        cases: dict[str, Callable[[int], Case]],
        measure: Callable[[Case], list[float]],
        columns: list[str],
    ) -> None:
        def row(name: str) -> list[str]:
            return [name, *means(title + name, lambda seed: measure(cases[name](seed)), given.runs)]

        print_table(title, ["", *columns], (row(name) for name in cases if given.only in name))

    if "clean" in given.tables:
        table("Clean", CLEAN, of_clean, ["Power", "Another pair called", "Power in a band"])
    if "errors" in given.tables:
        columns = ["Any difference", "With bands"]
        table("Random labels", real, lambda case: of_real(case, BANDS)[1:], columns)
    if "added" in given.tables:
        added = {name: partial(with_added, case, 0.5) for name, case in real.items()}
        table("Half a channel added", added, lambda case: of_real(case, None)[:1], ["Found"])


if __name__ == "__main__":
    main()
