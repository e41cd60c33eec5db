"""Held-out forecasts beside those of statsmodels' VAR, and the coverage of their intervals.

python -m benchmarks.forecasts [--data FOLDER]
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.datasets import macrodata
from statsmodels.tsa.api import VAR

import gccore
from benchmarks import worlds
from benchmarks.cells import cell, print_table
from gccore.base.arrays import Array
from gccore.evaluation import simulate

FIRST_SEED, SEEDS = 1000, 5  # nothing was tuned on these
FITTED_SHARE, MOST_ORIGINS, STEPS, SAMPLES = 0.7, 300, 5, 1500
GIVEN_SAMPLES = 200  # before each origin
Maker = Callable[[int], Any]


def _world(kind: str, seed: int, samples: int = SAMPLES) -> Array:
    rng = np.random.default_rng(seed)
    return worlds.draw_world(rng, kind).sample(rng, samples)


def _dense(seed: int) -> Array:
    """Many weak edges and shocks that are shared, which suit a plain VAR best."""
    rng = np.random.default_rng(seed)
    weights, values = rng.normal(size=(8, 8)), rng.normal(size=(SAMPLES, 8))
    weights *= 0.85 / np.abs(np.linalg.eigvals(weights)).max()
    values += rng.normal(size=(SAMPLES, 1))
    for now in range(1, SAMPLES):
        values[now] += weights @ values[now - 1]
    return values


def _seasonal(seed: int) -> pd.DataFrame:
    values, time = _world("linear", seed, 600), np.arange(600)[:, None]
    values = values + 3 * np.sin(2 * np.pi * time / 12 + np.arange(8)) + 0.03 * time
    return pd.DataFrame(values, pd.date_range("1970-01", periods=600, freq="MS"), [*"abcdefgh"])


SIMULATED: dict[str, Maker] = {
    "Linear, 8 channels": partial(_world, "linear"),
    "The same, 300 samples": partial(_world, "linear", samples=300),
    "With a loop": partial(_world, "looped"),
    "The paper's VAR(3)": lambda seed: simulate.var(SAMPLES, 10, seed)[0].values,
    "Dense VAR(1), shared shocks": _dense,
    "Random walks": lambda seed: _world("linear", seed).cumsum(axis=0),
    "Trends and seasons": _seasonal,
    "Curved": partial(_world, "curved"),
    "Coupled Hénon maps": lambda seed: worlds.henon_maps(np.random.default_rng(seed), SAMPLES),
    "Lorenz-96, F = 10": lambda seed: simulate.lorenz96(SAMPLES, 10, seed, 10)[0].values,
    "Lorenz-96, F = 20": lambda seed: simulate.lorenz96(SAMPLES, 20, seed)[0].values,
}


def real(folder: Path) -> Iterator[tuple[str, Any]]:
    levels = macrodata.load_pandas().data
    yield (
        "US growth rates",
        np.log(levels[["realgdp", "realcons", "realinv"]]).diff().dropna().to_numpy(),
    )
    yield "US levels", np.log(levels[["realgdp", "realcons", "realinv", "cpi", "m1"]]).to_numpy()
    for name in ("climate", "climate_anomalies"):
        yield name, pd.read_csv(folder / "known" / f"{name}.csv", index_col=0, parse_dates=True)
    for name in ("danube_31", "danube_12", "platoon_cruise", "platoon_human", "furnace", "dryer"):
        values = np.load(folder / "known" / f"{name}.npz")["X"]
        yield name, values.reshape(-1, values.shape[-1])


def compared(data: Any) -> dict[str, list[float]]:
    """At 1 and 5 steps. Each channel's errors are in its own standard deviations."""
    values, cut = np.asarray(data), int(FITTED_SHARE * len(data))
    result, whole = gccore.fit(data[:cut]), pd.DataFrame(values).interpolate().bfill().to_numpy()
    # AIC chooses the VAR's order: as far as statsmodels looks by default, and then up to 10.
    limits = (min(it, cut // (3 * values.shape[1])) for it in (round(12 * (cut / 100) ** 0.25), 10))
    peers = [VAR(whole[:cut]).fit(max(VAR(whole[:cut]).select_order(it).aic, 1)) for it in limits]
    origins = np.unique(np.linspace(cut, len(values) - STEPS, MOST_ORIGINS).astype(int))
    ours = [result.forecast(STEPS, data[max(it - GIVEN_SAMPLES, 0) : it]) for it in origins]
    mean, low, high = (
        np.array([it[key] for it in ours]).reshape(len(origins), STEPS, -1)
        for key in ("mean", "low", "high")
    )
    theirs = [
        np.array([peer.forecast(whole[it - peer.k_ar : it], STEPS) for it in origins])
        for peer in peers
    ]
    truth = values[origins[:, None] + np.arange(STEPS)]
    errors = [
        np.nanmean(np.square((it - truth) / whole[:cut].std(axis=0)), axis=(0, 2))
        for it in (mean, *theirs)
    ]
    covered = ((low <= truth) & (truth <= high)).sum(axis=(0, 2)) / np.isfinite(truth).sum(
        axis=(0, 2)
    )
    return {
        "ours": errors[0][[0, -1]].tolist(),
        "theirs": [it[[0, -1]].tolist() for it in errors[1:]],
        "covered": covered[[0, -1]].tolist(),
    }


def _row(name: str, each: list[dict[str, Any]]) -> list[str]:
    ours, theirs, covered = (
        np.mean([it[key] for it in each], 0) for key in ("ours", "theirs", "covered")
    )
    return [
        name,
        *(f"{it:.2f}" for it in (ours / theirs).ravel()),
        *(f"{it:.1%}" for it in covered),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    asked = parser.parse_args()
    header = [
        "Data",
        "Error, 1 step",
        "5 steps",
        "To order 10: 1 step",
        "5 steps",
        "Covered, 1 step",
        "5 steps",
    ]
    seeds = range(asked.first_seed, asked.first_seed + SEEDS)

    def measured(name: str, make: Callable[[], Any]) -> dict[str, Any]:
        return cell(f"forecasts/{name}", lambda: compared(make()))

    rows = (
        _row(name, [measured(f"{name}-{it}", partial(make, it)) for it in seeds])
        for name, make in SIMULATED.items()
    )
    print_table("Simulated: squared error over the VAR's", header, rows)
    if asked.data:
        rows = (
            _row(name, [cell(f"forecasts/{name}", partial(compared, it))])
            for name, it in real(asked.data)
        )
        print_table("Real", header, rows)


if __name__ == "__main__":
    main()
