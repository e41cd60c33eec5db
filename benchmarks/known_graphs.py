"""Other people's recordings and simulations whose graph is known, as a default fit judges them."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import gccore
from benchmarks.cells import DREAM3, cell, dream3, print_table
from gccore import Series
from gccore.base.arrays import Array

REAL = (
    "platoon_*",
    "furnace",
    "dryer",
    "pair_*",
    "lathe",
    "petshop",
    "danube_12",
    "danube_31",
    "it_*",
)
SIMULATED = ("netsim_*", "feedback_*", "dream4_10_*", "spikes")
CLIMATES = ("climate", "climate_anomalies")

Loader = Callable[[], tuple[Series, Array]]


def counts(series: Series, truth: Array, **settings: Any) -> dict[str, float]:
    """truth is (target, source): 1 for an edge, 0 for none, and NaN where it is not known."""
    result, scored = gccore.fit(series, **settings), ~np.eye(len(truth), dtype=bool)
    true, false, called = scored & (truth == 1), scored & (truth == 0), result.adjacency()
    pairs = [[*map(result.channels.index, link["channels"])] for link in result.links]
    found = {
        "edges": int(true.sum()),
        "true": int((called & true).sum()),
        "false": int((called & false).sum()),
        "true links": sum(int(true[a, b] or true[b, a]) for a, b in pairs),
        "false links": sum(int(false[a, b] and false[b, a]) for a, b in pairs),
    }
    chances = np.nan_to_num(result.probabilities)[true | false]
    return found | ({"auroc": roc_auc_score(true[true | false], chances)} if true.any() else {})


def load(path: Path) -> tuple[Series, Array]:
    with np.load(path) as saved:
        axes = ["trials", "time", "channels"][-saved["X"].ndim :]
        truth = np.where(saved.get("known", True), saved["truth"] > 0, np.nan)
        return gccore.read(saved["X"], {"axes": axes}), truth


def _climate(path: Path) -> tuple[Series, Array]:
    """Only El Niño's effect on temperature is scored, with the effects into El Niño."""
    return gccore.read(path), np.array([[0, 0, 0], [1, 0, np.nan], [np.nan, np.nan, 0]])


def _row(name: str, loaders: dict[str, Loader], **settings: Any) -> list[str]:
    def measure(loader: Loader) -> dict[str, float]:
        return counts(*loader(), **settings)

    key = "-".join(["classifier/known/{}", *settings.values()])
    runs = [cell(key.format(stem), partial(measure, it)) for stem, it in loaders.items()]
    total = {key: sum(run[key] for run in runs) for key in runs[0]}
    calls = (f"{total[f'true{kind}']} + {total[f'false{kind}']}" for kind in ("", " links"))
    return [name, str(total["edges"]), f"{total['auroc'] / len(runs):.3f}", *calls]


def _rows(data: Path) -> Iterator[list[str]]:
    known = data / "known"
    for name in (*REAL, *SIMULATED):
        loaders: dict[str, Loader] = {
            it.stem: partial(load, it) for it in known.glob(f"{name}.npz")
        }
        yield _row(f"`{name}`", loaders)
        if name == "petshop":
            yield _row(
                "The same, with `assume=separate_sensors`", loaders, assume="separate_sensors"
            )
    yield _row("DREAM3-100", {name: partial(dream3, data / "dream3", name) for name in DREAM3})
    yield _row("Climate", {name: partial(_climate, known / f"{name}.csv") for name in CLIMATES})


def print_known(data: Path) -> None:
    header = ["Data", "True edges", "AUROC", "Edges, true + false", "Links"]
    print_table("Known graphs", header, _rows(data))
