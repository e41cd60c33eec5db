"""The default model beside statsmodels and tigramite's PCMCI. Run it again to resume."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import gccore
from benchmarks.cells import DREAM3, cell, dream3, print_table
from gccore.base.arrays import Array
from gccore.data.lagged import Standardised
from gccore.data.series import Series
from gccore.evaluation import simulate
from gccore.evaluation.metrics import against_truth

SEEDS = range(1000, 1005)  # nothing was tuned on these
# Each with the lag that suits it, which the other tools are given and gclab is not.
SIMULATED = {
    "Lorenz-96, F=20, T=250": (partial(simulate.lorenz96, 250), 1),
    "Lorenz-96, F=40, T=250": (partial(simulate.lorenz96, 250, forcing=40), 1),
    "VAR(3), T=100": (partial(simulate.var, 100), 3),
    "VAR(3), T=200": (partial(simulate.var, 200), 3),
    "Absolute values, T=1000": (partial(simulate.rectified, 1000), 3),
}
DREAM3_LAG = 1


def statsmodels(series: Series, lag: int) -> Array:
    """The F statistic of each source in each equation of a VAR."""
    import statsmodels.api as sm

    lagged, channels = Standardised(series).lagged(lag), len(series.channels)
    past = sm.add_constant(lagged.inputs(lagged.rows).reshape(len(lagged.rows), -1))
    picks = [np.eye(past.shape[1])[1 + source :: channels] for source in range(channels)]
    fits = (sm.OLS(present, past).fit() for present in lagged.values[lagged.rows].T)
    return np.array([[fit.f_test(pick).fvalue for pick in picks] for fit in fits])


def pcmci(series: Series, lag: int) -> Array:
    """The largest partial correlation over the lags."""
    return np.abs(_run_pcmci(series, lag)["val_matrix"][:, :, 1:]).max(axis=2).T


def pcmci_p_values(series: Series, lag: int) -> Array:
    """The smallest over the lags, with Bonferroni's correction for their number."""
    return (lag * _run_pcmci(series, lag)["p_matrix"][:, :, 1:].min(axis=2).T).clip(max=1)


def _run_pcmci(series: Series, lag: int) -> dict[str, Array]:
    """With its usual pc_alpha."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    # One array, with missing samples between trials: its mode for many datasets is far slower.
    values = np.insert(series.values, list(series.trial_starts[1:]), 1e9, axis=0)
    frame = DataFrame(values, missing_flag=1e9, remove_missing_upto_maxlag=True)
    return PCMCI(frame, ParCorr()).run_pcmci(tau_min=1, tau_max=lag, pc_alpha=0.05)


METHODS = {"statsmodels": statsmodels, "tigramite": pcmci}


def score(
    name: str, method: str, make: Callable[[], tuple[Series, Array]], lag: int
) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        series, truth = make()
        if method == "auto":
            return gccore.fit(series, truth=truth).metrics
        return against_truth(truth, METHODS[method](series, lag))

    return cell(f"accuracy/{name}-{method}", measure)


def summary(runs: list[dict[str, Any]], with_self_edges: bool = False) -> str:
    figures = [run["with_self_edges"] if with_self_edges else run for run in runs]
    auroc, aupr = (np.mean([each[key] for each in figures]) for key in ("auroc", "aupr"))
    return f"{auroc:.3f} / {aupr:.3f} ({np.mean([run['seconds'] for run in runs]):.1f} s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dream3", type=Path, help="the folder of DREAM3 files")
    installed = ["auto", *filter(find_spec, METHODS)]
    parser.add_argument("--methods", nargs="+", default=installed)
    asked = parser.parse_args()
    rows = []
    for name, (system, lag) in SIMULATED.items():
        runs = [
            [score(f"{name}-{seed}", method, partial(system, seed=seed), lag) for seed in SEEDS]
            for method in asked.methods
        ]
        rows.append([name, *map(summary, runs)])
        if name.startswith("VAR"):
            rows.append([f"{name}, with self-edges", *(summary(each, True) for each in runs)])
    if asked.dream3:
        runs = [
            [
                score(name, method, partial(dream3, asked.dream3, name), DREAM3_LAG)
                for name in DREAM3
            ]
            for method in asked.methods
        ]
        for at, name in enumerate(DREAM3):
            rows.append([f"DREAM3 {name}", *(summary([each[at]]) for each in runs)])
        rows.append(["DREAM3, mean", *map(summary, runs)])
    print_table("AUROC / AUPR", ["Data", *asked.methods], rows)


if __name__ == "__main__":
    main()
