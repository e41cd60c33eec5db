"""Root causes of faults that are put into simulated systems, and of real incidents.

python -m benchmarks.root_causes [--data FOLDER]
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

import gccore
from benchmarks import worlds
from benchmarks.cells import cell, print_table
from benchmarks.kinds.pieces import wandering
from gccore.base.arrays import Array
from gccore.evaluation import simulate

FIRST_SEED, SEEDS, NORMAL_STRETCHES = 1000, 40, 5  # nothing was tuned on those seeds
SAMPLES, STRETCH, ONSET = 1500, 150, 50
FAULTS = "shift", "sensor's offset", "stuck", "stuck sensor", "more noise", "cut edge"
KINDS = "linear", "looped", "curved", "at once"


def with_fault(world: worlds.World, past: Array, shocks: Array, fault: str, cause: int) -> Array:
    """A sensor's fault is only in what is recorded. The others act on the channels downstream."""
    plain, source = world.run(past, shocks), np.abs(world.weights[cause]).argmax()

    def meddle(step: int, now: Array, parts: Array, shocks: Array) -> None:
        if step >= ONSET:
            now[cause] += {
                "shift": 1.5,
                "stuck": plain[ONSET - 1, cause] - now[cause],
                "more noise": shocks[cause],
                "cut edge": -parts[cause, source],
            }.get(fault, 0)
            now[cause] = plain[ONSET - 1, cause] if fault == "stuck" else now[cause]

    values = world.run(past, shocks, meddle)
    if fault == "stuck sensor":
        values[ONSET:, cause] = values[ONSET - 1, cause]
    values[ONSET:, cause] += 4 * (fault == "sensor's offset")
    return values


def simulated(kind: str, holes: float, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    values = (world := worlds.draw_world(rng, kind)).sample(rng, SAMPLES)
    result, found = gccore.fit(values), dict[str, Any]()

    def asked(new: Array) -> Any:
        return result.root_causes(np.where(rng.random(new.shape) < holes, np.nan, new))

    for fault in FAULTS:
        cause = int(rng.choice(np.flatnonzero(world.weights.any(axis=1))))
        shocks = rng.normal(size=(STRETCH, values.shape[1]))
        new = with_fault(world, values[-worlds.DEPTH :], shocks, fault, cause)
        table, moves = asked(new), np.square((new[ONSET:] - values.mean(0)) / values.std(0)).mean(0)
        first = table.channel[0] == f"x{cause}"
        others = (table.q_value <= 0.05) & (table.channel != f"x{cause}")
        found[fault] = [
            first,
            first and table.q_value[0] <= 0.05,
            others.any(),
            moves.argmax() == cause,
        ]
        found[fault] = [
            *map(float, found[fault]),
            float(abs(table.onset[0] - ONSET)) if first else np.nan,
        ]
    for length in (5, STRETCH, 1000):
        normal = world.sample(rng, NORMAL_STRETCHES * length).reshape(NORMAL_STRETCHES, length, -1)
        found[f"normal {length}"] = float(
            np.mean([(asked(it).q_value <= 0.05).any() for it in normal])
        )
    return found


def _garch(rng: Generator, shape: tuple[int, int]) -> Array:
    values, variances = rng.normal(size=shape), np.ones(shape[1])
    for now in range(1, len(values)):
        variances = 0.05 + 0.1 * values[now - 1] ** 2 + 0.85 * variances
        values[now] *= np.sqrt(variances)
    return values


AWKWARD: dict[str, Callable[[Generator, tuple[int, int]], Array]] = {
    "Student's t, 3 degrees of freedom": lambda rng, shape: rng.standard_t(3, shape),
    "GARCH": _garch,
    "Counts, 0.1 a sample": lambda rng, shape: 1.0 * rng.poisson(0.1, shape),
    "Switches": lambda rng, shape: 1.0 * (wandering(rng, shape, 0.95) > 1),
    "Log-normal": lambda rng, shape: np.exp(wandering(rng, shape, 0.7)),
    "Random walks": lambda rng, shape: rng.normal(size=shape).cumsum(axis=0),
    "Lorenz-96": lambda rng, shape: simulate.lorenz96(*shape, int(rng.integers(2**30)))[0].values,
}


def with_no_fault(name: str, seed: int) -> dict[str, Any]:
    """The share of the stretches after a fit that call a cause, for a short fit and a long one."""
    shares = []
    for samples in (300, SAMPLES):
        values = AWKWARD[name](
            np.random.default_rng(seed), (samples + NORMAL_STRETCHES * STRETCH, 6)
        )
        result, stretches = (
            gccore.fit(values[:samples]),
            np.split(values[samples:], NORMAL_STRETCHES),
        )
        shares.append(
            float(np.mean([(result.root_causes(it).q_value <= 0.05).any() for it in stretches]))
        )
    return {"shares": shares}


def real(path: Path) -> list[str]:
    saved = np.load(path)
    result, ranks, called = gccore.fit(saved["X"]), [], []
    for incident, causes in zip(saved["incidents"], saved["causes"], strict=True):
        table = result.root_causes(incident)
        ranks.append(
            1 + int(table.channel.isin([f"x{it}" for it in np.flatnonzero(causes)]).argmax())
        )
        called.append(int((table.q_value <= 0.05).sum()))
    # Normal stretches come from the last third, which a second fit has not seen.
    cut, length = 2 * len(saved["X"]) // 3, saved["incidents"].shape[1]
    early, starts = (
        gccore.fit(saved["X"][:cut]),
        range(cut, len(saved["X"]) - length, max(length // 4, 5)),
    )
    false = [
        (early.root_causes(saved["X"][it : it + length]).q_value <= 0.05).any() for it in starts
    ]
    counts = (f"{np.less_equal(ranks, it).sum()} of {len(ranks)}" for it in (1, 3))
    return [path.stem, *counts, str(ranks), str(called), f"{sum(false)} of {len(false)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--seeds", type=int, default=SEEDS)
    asked = parser.parse_args()
    if asked.data:
        header = [
            "Incidents",
            "First",
            "Among three",
            "Ranks",
            "Causes called",
            "Normal stretches that call one",
        ]
        print_table("Real", header, map(real, sorted((asked.data / "incidents").glob("*.npz"))))
    seeds = range(asked.first_seed, asked.first_seed + asked.seeds)
    runs = {
        f"{kind}{', 10% holes' * bool(holes)}": [
            cell(f"root_causes/{kind}-{holes}-{it}", partial(simulated, kind, holes, it))
            for it in seeds
        ]
        for kind, holes in [*((it, 0) for it in KINDS), ("linear", 0.1)]
    }
    normal = [key for key in next(iter(runs.values()))[0] if key.startswith("normal")]
    rows = [
        [
            name,
            *(
                f"{np.mean([np.ravel(it[key])[0] for it in each]):.0%}"
                for key in (*FAULTS, *normal)
            ),
        ]
        for name, each in runs.items()
    ]
    print_table(
        "The cause is first; and a normal stretch calls one", ["System", *FAULTS, *normal], rows
    )
    every = {
        fault: np.array([it[fault] for each in runs.values() for it in each]) for fault in FAULTS
    }
    rows = [
        [fault, *(f"{share:.0%}" for share in it[:, :4].mean(0)), f"{np.nanmedian(it[:, 4]):g}"]
        for fault, it in every.items()
    ]
    header = [
        "Fault",
        "First",
        "And called",
        "Another is called",
        "It moves most",
        "Onset's median error",
    ]
    print_table("Over all the systems", header, rows)
    rows = []
    for name in AWKWARD:
        each = [cell(f"root_causes/{name}-{it}", partial(with_no_fault, name, it)) for it in seeds]
        rows.append([name, *(f"{it:.0%}" for it in np.mean([it["shares"] for it in each], axis=0))])
    print_table(
        "No fault: stretches that call one", ["Data", "Fitted to 300", f"To {SAMPLES}"], rows
    )


if __name__ == "__main__":
    main()
