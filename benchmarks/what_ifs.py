"""What-ifs against interventions in the true simulators, beside a VAR's impulse responses.

python -m benchmarks.what_ifs
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from statsmodels.tsa.api import VAR

import gccore
from benchmarks import worlds
from benchmarks.cells import cell, print_table
from benchmarks.kinds.pieces import wandering
from gccore.base.arrays import Array
from gccore.data.series import Series

FIRST_SEED, SEEDS = 1000, 40  # nothing was tuned on these
SAMPLES, STEPS, RUNS = 1500, 8, 4000
NOTABLE = 0.1  # of the change: a true effect from which a channel counts as moved


def _responses(values: Array, source: int, orthogonal: bool = False) -> Array:
    """(3, step, channel): a VAR's responses to a push of 1, and the ends of their 95% intervals."""
    found = VAR(values).fit(max(VAR(values).select_order(8).aic, 1)).irf(STEPS - 1)
    effects = (found.orth_irfs if orthogonal else found.irfs)[:, :, source]
    errors = 1.96 * found.stderr(orth=orthogonal)[:, :, source]
    return np.array([effects, effects - errors, effects + errors]) / effects[0, source]


def _ours(result: gccore.Result, **change: Any) -> Array:
    table = result.what_if(STEPS, **change)
    return np.array([table[it].to_numpy().reshape(STEPS, -1) for it in ("effect", "low", "high")])


def intervened(kind: str, how: str, seed: int) -> dict[str, Any]:
    """For each channel that is truly moved: the relative error, and the share of steps covered."""
    rng = np.random.default_rng(seed)
    values = (world := worlds.draw_world(rng, kind)).sample(rng, SAMPLES)
    source = int(rng.choice(np.flatnonzero(world.weights.any(axis=0))))
    size = values[:, source].std()
    value = size + values[:, source].mean() * (how == "hold")

    def meddle(step: int, now: Array, parts: Array, shocks: Array) -> None:
        now[..., source] = value if how == "hold" else now[..., source] + value * (step == 0)

    shocks, past = rng.normal(size=(STEPS, RUNS // 2, values.shape[1])), values[-worlds.DEPTH :]
    shocks = np.hstack([shocks, -shocks])
    truth = (world.run(past, shocks, meddle) - world.run(past, shocks)).mean(axis=1)
    moved = (np.abs(truth).max(axis=0) > NOTABLE * size) & (np.arange(values.shape[1]) != source)
    answers = {"ours": _ours(gccore.fit(values), **{how: {f"x{source}": value}})}
    answers |= {"theirs": _responses(values, source) * size} if how == "push" else {}
    found = {}
    for name, (effect, low, high) in answers.items():
        errors = np.linalg.norm(np.nan_to_num(effect) - truth, axis=0) / np.linalg.norm(
            truth, axis=0
        ).clip(1e-9)
        covered = ((low - 1e-9 <= truth) & (truth <= high + 1e-9))[:, moved][truth[:, moved] != 0]
        found[name] = {"errors": errors[moved].tolist(), "covered": covered.tolist()}
    return found


def hum(rng: Generator) -> Series:
    phases = 2 * np.pi * 50.03 * np.arange(SAMPLES)[:, None] / 250 + rng.uniform(0, 6, 4)
    return Series(
        _unlinked(rng) + 1.5 * np.sin(phases), ("x0", "x1", "x2", "x3"), sampling_rate=250
    )


def mixing(rng: Generator) -> Array:
    return _unlinked(rng) @ (np.eye(4) + rng.uniform(0.2, 0.7, (4, 4))) + 0.3 * rng.normal(
        size=(SAMPLES, 4)
    )


def common_driver(rng: Generator) -> Array:
    values = _unlinked(rng)
    values[1:, 0] += 0.8 * values[:-1, 2]
    values[3:, 1] += 0.8 * values[:-3, 2]
    return values


def _unlinked(rng: Generator) -> Array:
    return np.column_stack([wandering(rng, SAMPLES, it) for it in rng.uniform(0.2, 0.9, 4)])


def unlinked(make: Callable[[Generator], Any], seed: int) -> dict[str, Any]:
    """Whether the interval of x0's effect on x1 holds 0 at every step."""
    data = make(np.random.default_rng(seed))
    values = data.values if isinstance(data, Series) else data
    answers = (
        _ours(gccore.fit(data), push={"x0": 1}),
        _responses(values, 0),
        _responses(values, 0, True),
    )
    return {
        "holds": [bool(((low[:, 1] <= 0) & (high[:, 1] >= 0)).all()) for _, low, high in answers]
    }


def _summary(each: list[dict[str, Any]], name: str) -> list[str]:
    if name not in each[0]:
        return [""] * 3
    errors, covered = (
        np.concatenate([it[name][key] for it in each]) for key in ("errors", "covered")
    )
    return [f"{it:.0%}" for it in (np.median(errors), np.mean(errors <= 0.2), np.mean(covered))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    first = parser.parse_args().first_seed

    def over_seeds(name: str, measure: Callable[[int], dict[str, Any]]) -> list[dict[str, Any]]:
        return [
            cell(f"what_ifs/{name}-{it}", partial(measure, it))
            for it in range(first, first + SEEDS)
        ]

    def row(kind: str, how: str) -> list[str]:
        each = over_seeds(f"{kind}-{how}", partial(intervened, kind, how))
        return [f"{kind}, {how}", *_summary(each, "ours"), *_summary(each, "theirs")]

    columns = ["Median error", "Within 20%", "Covered"]
    rows = (
        row(kind, how)
        for kind in ("linear", "looped", "curved", "at once")
        for how in ("push", "hold")
    )
    print_table("Effects: ours, and then the VAR's", ["System", *columns, *columns], rows)
    rows = (
        [
            it.__name__,
            *(
                f"{share:.0%}"
                for share in np.mean(
                    [run["holds"] for run in over_seeds(it.__name__, partial(unlinked, it))], 0
                )
            ),
        ]
        for it in (hum, mixing, common_driver)
    )
    print_table(
        "No effect: runs whose interval holds 0", ["Link", "Ours", "VAR", "VAR, orthogonal"], rows
    )


if __name__ == "__main__":
    main()
