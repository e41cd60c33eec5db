"""Error rates, power and cost of studies, at the defaults. Run it again to resume.

python -m benchmarks.studies [errors] [power] [cost]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

import gccore
from benchmarks.cells import cell, print_table
from gccore.base.arrays import Array
from gccore.evaluation.studies import Population

FIRST_SEED = 1000  # nothing was tuned on these
SUBJECTS, CHANNELS, BLOCK = 12, 6, 25
BETWEEN, WITHIN = 0.1, 0.06  # a coupling's spread over subjects, and over a subject's conditions


@dataclass(frozen=True)
class Design:
    """Each pair is for the two conditions or groups."""

    paired: bool = False
    subjects: int = SUBJECTS
    first_group: int = SUBJECTS // 2
    between: tuple[float, float] = (BETWEEN, BETWEEN)
    samples: tuple[int, int] = (400, 400)
    noise: float = 1.0  # of every other channel in the second, against the first
    gain: float = 1.0  # the same, of the amplifier
    own_gains: bool = False  # each subject's channels have gains from 0.1 to 10
    bent: bool = False  # the first edge is non-linear
    shift: float = 0.0  # of the first edge in the second, away from 0
    reverses: bool = False  # the first edge changes only its sign
    bands: str | None = None


MANY_NOISY = Design(subjects=20, first_group=15, between=(0.2, 0.04), samples=(400, 1600))
FEW_NOISY = replace(MANY_NOISY, first_group=5)
NO_EFFECT = {
    "Paired": Design(paired=True),
    "Two groups": Design(),
    "Groups of 200 and 2,000 samples": Design(samples=(200, 2000)),
    "The same, with 4 and 8 subjects": Design(samples=(200, 2000), first_group=4),
    "15 noisy subjects and 5 quiet ones": MANY_NOISY,
    "5 noisy subjects and 15 quiet ones": FEW_NOISY,
    "3 subjects and 17": Design(subjects=20, first_group=3),
    "Half of one group's innovations 3 times as large": Design(noise=3),
    "The same between conditions": Design(paired=True, noise=3),
    "The same with a non-linear edge, and bands": Design(noise=3, bent=True, bands="0-.2,.2-.5"),
    "Half of one group's gains 3 times as large": Design(gain=3),
}
EFFECTS = {
    "Paired, 0.1 stronger": Design(paired=True, shift=0.1),
    "Paired, 0.15 stronger": Design(paired=True, shift=0.15),
    "Groups, 0.25 stronger": Design(shift=0.25),
    "The same, with gains that differ by subject": Design(shift=0.25, own_gains=True),
    "15 noisy subjects and 5 quiet ones, 0.2 stronger": replace(MANY_NOISY, shift=0.2),
    "Groups, of opposite sign": Design(reverses=True),
    "Paired, an edge of |x| 0.3 stronger": Design(paired=True, bent=True, shift=0.3),
}


def true_coefficients(values: Array, population: Population) -> list[float]:
    """By least squares on the true model's own terms."""
    found = []
    for edge in population.couplings:
        ours = [it for it in population.couplings if it.target == edge.target]
        pasts = [values[2 - it.lag : -it.lag, it.source] for it in ours]
        terms = [np.abs(past) if it.bent else past for it, past in zip(ours, pasts, strict=True)]
        inputs = np.column_stack([*terms, values[1:-1, edge.target], np.ones(len(values) - 2)])
        found.append(np.linalg.lstsq(inputs, values[2:, edge.target])[0][ours.index(edge)])
    return found


def one_study(design: Design, seed: int) -> list[bool]:
    """Whether gclab calls the first edge, and any other. Then whether the true model's t test does.

    That is corrected once for every pair, of which those with no edge have uniform p-values, and
    once for the true edges alone, which no method could know.
    """
    rng = np.random.default_rng(seed)
    population = Population.random(rng, CHANNELS)
    first, *rest = population.couplings
    population = replace(population, couplings=[first._replace(bent=design.bent), *rest])
    shift = -2 * first.weight if design.reverses else np.sign(first.weight) * design.shift
    odd = np.arange(CHANNELS) % 2 == rng.integers(2)
    recordings, subjects, labels, known = [], [], [], ([], [])
    for subject in range(design.subjects):
        own = population.varied(rng, design.between[subject >= design.first_group])
        gains = 10 ** rng.uniform(-1, 1, CHANNELS) if design.own_gains else 1
        for side in (0, 1) if design.paired else [int(subject >= design.first_group)]:
            ours = own.varied(rng, WITHIN * design.paired).shifted([shift * side])
            values = ours.record(rng, design.samples[side], design.noise ** (odd * side))
            known[side].append(true_coefficients(values, population))
            recordings.append(values * gains * design.gain ** (odd * side))
            subjects.append(subject)
            labels.append("ab"[side])
    result = gccore.fit(
        recordings,
        subjects=subjects,
        labels=labels,
        by_label=True,
        bands=design.bands,
    )
    called = {(it["source"], it["target"]) for it in result.differences or ()}
    edge = (f"x{first.source}", f"x{first.target}")
    equal = 2 * design.first_group == design.subjects
    test = stats.ttest_rel if design.paired else partial(stats.ttest_ind, equal_var=equal)
    p_values = test(*known).pvalue
    every_pair = np.r_[p_values, rng.random(CHANNELS * (CHANNELS - 1) - len(p_values))]
    by_t_test = (stats.false_discovery_control(it)[0] <= 0.05 for it in (every_pair, p_values))
    return [edge in called, bool(called - {edge}), *map(bool, by_t_test)]


def in_blocks(name: str, run: Callable[[int], Any], count: int) -> Array:
    def block(first: int) -> dict[str, Any]:
        return {"runs": [run(FIRST_SEED + seed) for seed in range(first, first + BLOCK)]}

    key = "".join(filter(str.isalnum, name))
    blocks = [cell(f"studies/{key}-{at}", partial(block, at)) for at in range(0, count, BLOCK)]
    return np.concatenate([each["runs"] for each in blocks])


def outcomes(designs: dict[str, Design], runs: int, only: str) -> Iterator[tuple[str, Array]]:
    for name in (name for name in designs if only in name):
        yield name, in_blocks(name, partial(one_study, designs[name]), runs)


def errors(runs: int, only: str) -> None:
    found = outcomes(NO_EFFECT, runs, only)
    rows = ([name, f"{each[:, :2].any(axis=1).mean():.1%}"] for name, each in found)
    print_table("No effect", ["Design", "Studies that call a difference"], rows)


def power(runs: int, only: str) -> None:
    found = outcomes(EFFECTS, runs, only)
    rows = (
        [name, *(f"{it:.2f}" for it in each.mean(axis=0)[[0, 2, 3, 1]])] for name, each in found
    )
    print_table(
        "One edge differs",
        ["Design", "Power", "t test", "t test of true edges", "Any other called"],
        rows,
    )


def cost() -> None:
    """Each in a process of its own, from a folder of files."""

    def measure(subjects: int) -> dict[str, Any]:
        rng = np.random.default_rng(FIRST_SEED)
        population = Population.random(rng, 32)
        with tempfile.TemporaryDirectory() as folder:
            for subject in range(subjects):
                for task in ("rest", "task"):
                    values = population.varied(rng, BETWEEN).record(rng, 10_000)
                    np.save(f"{folder}/sub-{subject}_task-{task}.npy", values)
            command = [sys.executable, "-m", "benchmarks.studies", "--fit", folder]
            took, peak = subprocess.check_output(command, text=True).split()
        return {"took": float(took), "peak": float(peak)}

    found = {size: cell(f"studies/cost-{size}", partial(measure, size)) for size in (5, 40, 50)}
    rows = (
        [str(size), f"{it['took']:.0f} s", f"{it['peak']:.2f} GiB"] for size, it in found.items()
    )
    print_table("2 conditions × 32 channels × 10,000 samples", ["Subjects", "Time", "Peak"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["errors", "power", "cost"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="the rows whose names hold this")
    parser.add_argument("--fit", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.fit:
        began = time.perf_counter()
        gccore.fit(given.fit, by_label=True)
        print(
            time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        )
        return
    for table in given.tables:
        if table == "cost":
            cost()
        else:
            {"errors": errors, "power": power}[table](given.runs, given.only)


if __name__ == "__main__":
    main()
