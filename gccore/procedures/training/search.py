"""Choose a grid point on held-out error, and read the graph off its members."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gccore.base.errors import FitError
from gccore.data.series import Array
from gccore.runtime.parts import Finished, Task, gather
from gccore.settings.recipe import Recipe

# Channels are standardised, so forecasting the mean has an error of about 1.
DIVERGED_ERROR = 100.0


@dataclass(frozen=True, eq=False)
class Graph:
    """What a model found, before any test."""

    point: int
    arrays: dict[str, Array]  # under the names that Result has for them
    mse: Array
    own_past_mse: Array
    chosen: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def held_out_errors(finished: Finished, task: Task, channels: int) -> Array:
    """(restart, grid point, target), with NaN for a member that diverged."""
    error = gather(finished, task, "error", channels).astype(float)
    baseline = np.maximum(gather(finished, task, "baseline", channels), 1.0)
    finite = np.isfinite(gather(finished, task, "scores", channels)).all(axis=-1)
    return np.where(finite & (error < DIVERGED_ERROR * baseline), error, np.nan)


def over_restarts(values: Array, errors: Array) -> Array:
    """The mean over the first axis, leaving diverged members out; NaN where all diverged."""
    sound = np.isfinite(errors).reshape(errors.shape + (1,) * (values.ndim - errors.ndim))
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(sound, values, 0.0).sum(axis=0) / sound.sum(axis=0))


def choose_point(finished: Finished, channels: int) -> int:
    """The one grid point with the least held-out error over all targets."""
    errors = held_out_errors(finished, "search", channels)
    by_point = over_restarts(errors, errors).mean(axis=1)
    if np.isnan(by_point).all():
        raise FitError("Training diverged at every grid point. Lower learning_rates.")
    return int(np.nanargmin(by_point))


def read_graph(recipe: Recipe, finished: Finished) -> Graph:
    channels = len(recipe.channels)
    point = choose_point(finished, channels)
    errors = held_out_errors(finished, "search", channels)
    own_errors = held_out_errors(finished, "own_past", channels)
    mse, own_past_mse = over_restarts(errors, errors)[point], over_restarts(*[own_errors] * 2)[0]
    return Graph(point, _arrays(finished, point, channels), mse, own_past_mse)


def _arrays(finished: Finished, point: int, channels: int) -> dict[str, Array]:
    """Scores, lags and signs, by target: from the fit to all rows, or else from the search."""
    tasks = {part.task: output for part, output in finished}
    task: Task = "search"
    if "final" in tasks:
        sound = np.isfinite(held_out_errors(finished, "final", channels))
        if sound.any(axis=0).all():
            task, point = "final", 0
    errors = held_out_errors(finished, task, channels)[:, point]
    best = np.nanargmin(errors, axis=0), np.arange(channels)
    graph = {}
    for key in tasks[task].keys() & {"scores", "lag_scores", "lags", "signs"}:
        values = gather(finished, task, key, channels)[:, point]
        if key in ("lags", "signs"):  # these have no mean, and 0 stands for none
            graph[key] = np.where(values[best] == 0, np.nan, values[best])
        else:
            graph[key] = over_restarts(values, errors)
    if "kernel" in tasks[task]:  # every target of a restart has the same one
        graph["kernel"] = gather(finished, task, "kernel", channels)[best[0][0], point, 0]
    return graph
