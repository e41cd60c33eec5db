"""gclab against a plain torch.nn loop, the matrix products alone, PCMCI and statsmodels.

All run on one thread. The grids are on Lorenz-96 with 20 channels and 1,500 samples.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from math import ceil

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import gccore
from benchmarks import accuracy, plain
from benchmarks.cells import print_table
from benchmarks.search import search
from gccore.base.arrays import Array
from gccore.data.lagged import Standardised, split_at_random
from gccore.evaluation import simulate
from gccore.evaluation.metrics import against_truth
from gccore.models.catalog import MODELS, resolve
from gccore.networks.recipe import TrainingRecipe
from gccore.runtime.devices import describe, find_device

NETWORKS = [name for name, model in MODELS.items() if "layers" in model.settings]
SERIES, _ = simulate.lorenz96(1500, channels=20)
WHOLE_FITS, PEERS_LAG = [("lorenz96", 20, 250), ("lorenz96", 20, 1500), ("var", 32, 10_000)], 3


def timed(work: Callable[[], object]) -> tuple[float, object]:
    began = time.perf_counter()
    found = work()
    return time.perf_counter() - began, found


def floor(recipe: TrainingRecipe, device: str) -> float:
    """The first layer's product and that of its gradient, at the best block size and library."""
    rows = len(split_at_random(Standardised(SERIES).lagged(recipe.max_lag).rows, recipe.seed)[0])
    batches, members = ceil(rows / recipe.batch_size), len(recipe.grid) * len(recipe.nodes)
    steps = recipe.max_lag if recipe.layout.recurrent else 1
    columns, batch = recipe.max_lag // steps * recipe.sources, rows // batches * steps

    def per_member(block: int, in_numpy: bool) -> float:
        units = block * recipe.input_units
        shapes = (units, columns), (columns, batch), (units, batch), (units, columns)
        arrays = [torch.randn(shape, device=device) for shape in shapes]
        weight, inputs, drive, gradient = (each.numpy() if in_numpy else each for each in arrays)
        matmul = np.matmul if in_numpy else torch.matmul

        def products() -> None:
            for _ in range(20):
                matmul(weight, inputs, out=drive)
                matmul(drive, inputs.T, out=gradient)
            float(gradient[0, 0])

        return min(timed(products)[0] for _ in range(3)) / 20 / block

    trials = [(block, library) for block in (10, 60, 150) for library in (False, True)]
    best = min(per_member(*trial) for trial in (trials if device == "cpu" else [(members, False)]))
    return best * members * batches * recipe.epochs


def grids(models: list[str], points: int, device: str) -> Iterator[list[str]]:
    for model in models:
        recipe = resolve(gccore.Settings(model=model, preset="paper"), SERIES.outline())
        start_up, _ = timed(partial(gccore.fit, SERIES, model=model, device=device, epochs=2))
        ours, found = timed(lambda: search(SERIES, model=model, device=device))  # noqa: B023
        whole, _ = timed(partial(gccore.fit, SERIES, model=model, preset="paper", device=device))
        some = [
            recipe.grid[(2 * at + 1) * len(recipe.grid) // (2 * points)] for at in range(points)
        ]
        plain.train_grid(SERIES, recipe.model_copy(update={"epochs": 2}), some[:1], device)
        seconds, errors = timed(lambda: plain.train_grid(SERIES, recipe, some, device))  # noqa: B023
        theirs = seconds * len(recipe.grid) / points
        least = floor(recipe, device)
        yield [
            f"`{model}`",
            *(
                f"{value:.3g}" if value < 100 else f"{value:.0f}"
                for value in (theirs, ours, theirs / ours, least, ours / least, start_up)
            ),
            f"{whole:.1f}: {theirs / whole:.1f} times",
            f"{np.nanmin(errors):.3f}, {found['error'].mean():.3f}",
        ]


def whole_fits(device: str) -> Iterator[list[str]]:
    """The default fit chooses its lag, tests its edges and calls them. The peers get the lag."""
    methods: dict[str, Callable[[gccore.Series], Array]] = {
        "gccore": lambda series: gccore.fit(series, device=device).graph.ranking,
        "tigramite": partial(accuracy.pcmci, lag=PEERS_LAG),
        "statsmodels": partial(accuracy.statsmodels, lag=PEERS_LAG),
    }

    def entry(package: str, series: gccore.Series, truth: Array) -> str:
        if not find_spec(package):
            return ""
        methods[package](simulate.lorenz96(100, channels=4)[0])  # loading is not what is measured
        seconds, scores = timed(partial(methods[package], series))
        return f"{seconds:.2f} ({against_truth(truth, scores)['auroc']:.3f})"

    for system, channels, samples in WHOLE_FITS:
        made = simulate.SYSTEMS[system](samples, channels, seed=1000)
        yield [f"{system}, {channels} × {samples:,}", *(entry(it, *made) for it in methods)]


def at_defaults() -> Iterator[list[str]]:
    """What each model costs at default settings, and finds, where y follows |x|."""
    series, truth = simulate.rectified(1000, seed=1000)
    for model in MODELS:
        brief = {"epochs": 1} if "epochs" in MODELS[model].settings else {}
        gccore.fit(series, model=model, truth=truth, **brief)  # loading is not what is measured
        seconds, result = timed(partial(gccore.fit, series, model=model, truth=truth))
        yield [
            f"`{model}`",
            f"{seconds:.1f}",
            f"{result.metrics.get('of_scores', result.metrics)['aupr']:.2f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=NETWORKS)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--points", type=int, default=30, choices=range(1, 31), metavar="N",
        help="time the plain loop on N of the 30 grid points, evenly spread, and scale up",
    )  # fmt: skip
    parser.add_argument("--defaults", action="store_true", help=at_defaults.__doc__)
    given = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    if given.defaults:
        return print_table("At default settings", ["Model", "Seconds", "AUPR"], at_defaults())
    print_table(
        f"The paper's grid on {describe(find_device(given.device))}, in seconds",
        [
            "Model",
            "Plain loop",
            "gclab",
            "Times faster",
            "Floor",
            "Times the floor",
            "First call",
            "With its edges",
            "Error: plain, gclab",
        ],
        grids(given.models, given.points, given.device),
    )
    header = ["Data", "gclab `auto`", "PCMCI", "statsmodels"]
    print_table("A whole fit, in seconds, and its AUROC", header, whole_fits(given.device))


if __name__ == "__main__":
    main()
