"""Tables 1 to 3 and Figure 3 of Horváth, Sultan and Ombao (2022). Run it again to resume."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import gccore
from benchmarks.cells import DREAM3, cell, dream3, print_table
from benchmarks.search import search
from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.evaluation import simulate
from gccore.evaluation.metrics import against_truth

# The paper's means, in percent: AUROC at its three lengths, then AUPR.
TABLE_1 = {
    "var": (77.6, 98.9, 100, 49.4, 95.0, 100),
    "lekvar": (65.1, 99.5, 100, 56.6, 98.2, 100),
    "cmlp": (73.1, 97.5, 100, 53.7, 90.2, 100),
    "cmlp_s": (79.2, 98.6, 100, 60.4, 93.7, 100),
    "cmlpwf": (69.5, 97.5, 100, 43.3, 91.4, 100),
    "cmlpwf_s": (76.3, 97.5, 100, 51.3, 88.6, 100),
    "clstm": (74.9, 97.9, 100, 53.8, 94.2, 100),
    "clstm_s": (78.2, 98.6, 100, 62.0, 94.8, 100),
    "clstmwf": (73.6, 99.6, 100, 41.1, 98.9, 100),
    "clstmwf_s": (74.1, 98.1, 100, 60.1, 94.6, 100),
}
TABLE_2 = {
    "var": (83.9, 96.7, 99.1, 71.0, 93.2, 97.0),
    "lekvar": (84.5, 94.8, 100, 71.1, 91.5, 99.9),
    "cmlp": (88.5, 97.6, 99.9, 77.2, 95.2, 99.8),
    "cmlp_s": (92.0, 96.1, 99.8, 79.6, 88.4, 99.3),
    "cmlpwf": (89.8, 94.7, 90.4, 78.0, 92.6, 84.9),
    "cmlpwf_s": (88.4, 99.0, 99.5, 75.0, 97.0, 98.0),
    "clstm": (50.8, 73.0, 98.2, 22.8, 43.4, 92.3),
    "clstm_s": (56.6, 96.6, 99.1, 25.6, 91.0, 96.4),
    "clstmwf": (54.4, 91.6, 97.9, 24.3, 76.7, 90.6),
    "clstmwf_s": (58.3, 87.8, 98.4, 25.8, 56.1, 93.1),
}
TABLE_3 = {  # AUPR on each network
    "var": (29.2, 29.8, 27.6, 20.5, 17.6),
    "cmlp": (38.5, 37.9, 39.4, 24.1, 21.8),
    "cmlp_s": (25.2, 23.1, 45.6, 30.3, 24.9),
    "cmlpwf": (35.7, 17.0, 37.5, 25.0, 21.1),
    "cmlpwf_s": (46.7, 42.3, 42.2, 27.4, 23.3),
}
SIMULATED = {"var": (TABLE_1, (100, 200, 1000)), "lorenz96": (TABLE_2, (250, 750, 1500))}
SMALL_GRID = {"learning_rates": [0.01], "penalties": [1e-3, 1e-4]}


def measure(series: Series, truth: Array, **settings: Any) -> dict[str, Any]:
    found = search(series, **settings)
    alone = against_truth(truth, found["of_point"])["with_self_edges"]
    return against_truth(truth, found["scores"]) | {"of_point": alone}


def simulated(system: str, samples: int, model: str, seed: int) -> dict[str, Any]:
    return cell(
        f"paper/{system}-{samples}-{model}-{seed}",
        lambda: measure(*simulate.SYSTEMS[system](samples, seed=seed), model=model, seed=seed),
    )


def simulated_row(system: str, model: str, seeds: int) -> list[str]:
    published, lengths = SIMULATED[system]
    runs = [[simulated(system, n, model, seed) for seed in range(seeds)] for n in lengths]
    ours = [
        100 * np.mean([run["with_self_edges"][metric] for run in by_seed])
        for metric in ("auroc", "aupr")
        for by_seed in runs
    ]
    pairs = zip(ours, published[model], strict=True)
    alone = 100 * np.mean([run["of_point"]["auroc"] for by_seed in runs for run in by_seed])
    cells = [f"{our:.1f} ({their:.1f})" for our, their in pairs]
    return [f"`{model}`", *cells, f"{np.mean(ours[:3]) - alone:+.1f}"]


def genes(folder: Path, network: str, model: str) -> dict[str, Any]:
    """The gold standards list no self-edges; the paper counts each gene as driving itself."""

    def fit() -> dict[str, Any]:
        series, truth = dream3(folder, network)
        truth |= np.eye(len(truth), dtype=bool)
        settings = {"max_lag": 2, "epochs": 1000, **SMALL_GRID}
        return measure(series, truth, model=model, **settings)

    return cell(f"paper/{network}-{model}", fit)


def genes_row(folder: Path, model: str) -> list[str]:
    runs = [genes(folder, network, model) for network in DREAM3]
    pairs = zip(runs, TABLE_3[model], strict=True)
    return [
        f"`{model}`",
        *(f"{100 * run['with_self_edges']['aupr']:.1f} ({their})" for run, their in pairs),
        *(f"{100 * np.mean([run[metric] for run in runs]):.1f}" for metric in ("aupr", "auroc")),
    ]


def lags_row(lags: tuple[int, ...], seed: int) -> list[str]:
    def fit() -> dict[str, Any]:
        result = gccore.fit(simulate.var(1000, seed=seed, lags=lags)[0], model="clstmwf", max_lag=5)
        return {"lag_scores": result.lag_scores.mean(axis=0).tolist()}

    run = cell(f"paper/lags-{lags[0]}-{seed}", fit)
    return [f"{lags[0]} to {lags[-1]}", *(f"{score:.3f}" for score in run["lag_scores"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=["1", "2", "3", "lags"], help="1 2 3 lags")
    parser.add_argument("--models", nargs="+", default=list(TABLE_1))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--dream3", type=Path, help="the folder of DREAM3 files, for Table 3")
    asked = parser.parse_args()
    for number, (system, (_, lengths)) in enumerate(SIMULATED.items(), start=1):
        if str(number) in asked.only:
            columns = [f"{metric}, T={n}" for metric in ("AUROC", "AUPR") for n in lengths]
            rows = (simulated_row(system, model, asked.seeds) for model in asked.models)
            print_table(f"Table {number}: {system}", ["Model", *columns, "Gain of pooling"], rows)
    if "3" in asked.only and asked.dream3:
        header = ["Model", *DREAM3, "Mean AUPR, no self-edges", "Mean AUROC, no self-edges"]
        rows = (genes_row(asked.dream3, model) for model in asked.models if model in TABLE_3)
        print_table("Table 3: DREAM3", header, rows)
    if "lags" in asked.only:
        header = ["True lags", *(f"Lag {lag}" for lag in range(1, 6))]
        print_table("Figure 3", header, (lags_row(lags, 11) for lags in [(1, 2, 3), (3, 4, 5)]))


if __name__ == "__main__":
    main()
