"""Put the finished parts together as a Result."""

from typing import Any

import numpy as np

from gccore.data.series import Array, Series
from gccore.networks.families.lekvar import CURVE
from gccore.procedures.auto import weighing as ensemble
from gccore.procedures.edges import with_edges
from gccore.procedures.training.model import DEFAULT_LAG
from gccore.procedures.training.search import held_out_errors, over_restarts, read_graph
from gccore.results.result import Result, plain
from gccore.runtime.parts import Finished, gather, outputs
from gccore.settings.recipe import Recipe

MOST_PATH_CHANNELS = 500  # past this, the path's scores would dwarf the rest of the result


def build_result(series: Series, recipe: Recipe, finished: Finished, outliers: int) -> Result:
    graph = (ensemble.weigh if recipe.spec.network == "auto" else read_graph)(recipe, finished)
    errors = held_out_errors(finished, "search", len(recipe.channels))
    outline, notes = series.outline(), [*series.notes, *graph.notes]
    rows = outline.rows(recipe.max_lag)
    if outline.rows(DEFAULT_LAG) < rows / 2:
        notes.append(f"The unbroken runs are short, so lags past {recipe.max_lag} were not tried.")
    if diverged := int(np.isnan(errors).sum()):
        notes.append(f"{diverged} of {errors.size} networks diverged, and were left out.")
    rate, penalty = recipe.grid[graph.point]
    chosen = {"chosen_learning_rate": rate, "chosen_penalty": penalty, **graph.chosen}
    arrays: dict[str, Any] = dict(graph.arrays)
    if "kernel" in arrays:
        arrays["kernel"] = {
            "x": plain(CURVE.double().numpy().round(1)),
            "y": plain(arrays["kernel"]),
        }
    result = Result(
        channels=list(recipe.channels),
        path=_path(recipe, finished, errors, graph.point),
        metrics={"mse": plain(graph.mse), "own_past_mse": plain(graph.own_past_mse)},
        settings=recipe.used() | chosen,
        notes=notes,
        **arrays,
    )
    return with_edges(result, recipe, rows, outputs(finished, "test"), outliers)


def _path(recipe: Recipe, finished: Finished, errors: Array, point: int) -> dict[str, Any]:
    """Along the penalties, at the chosen learning rate."""
    channels, along = len(recipe.channels), recipe.path_through(point)
    mse, scores = over_restarts(errors, errors).mean(axis=1), None
    if channels <= MOST_PATH_CHANNELS:
        searched = gather(finished, "search", "scores", channels)
        scores = over_restarts(searched[:, along], errors[:, along])
    return {
        "penalties": list(recipe.penalties),
        "mse": plain(mse[along]),
        "scores": plain(scores),
        "mse_by_learning_rate": plain(mse.reshape(-1, len(recipe.penalties))),
    }
