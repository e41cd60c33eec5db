"""Put the finished parts together as a Result, with what the user should know about it."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from gccore.errors import listed
from gccore.inference import f_test, fdr
from gccore.metrics import against_truth
from gccore.models.lekvar import CURVE
from gccore.parts import Finished, gather
from gccore.recipe import DEFAULT_LAG, Recipe
from gccore.result import Result, plain
from gccore.selection import choose_point, held_out_errors, over_restarts, read_graph
from gccore.series import Array, Series

MOST_PATH_CHANNELS = 500  # past this, the path's scores would dwarf the rest of the result


def build_result(series: Series, recipe: Recipe, finished: Finished, truth: Array | None) -> Result:
    channels = len(recipe.channels)
    point = choose_point(finished, channels)
    errors = held_out_errors(finished, "search", channels)
    own_errors = held_out_errors(finished, "own_past", channels)
    mse, own_past_mse = over_restarts(errors, errors)[point], over_restarts(*[own_errors] * 2)[0]
    rate, penalty = recipe.grid[point]
    graph: dict[str, Any] = read_graph(finished, point, channels)
    if "kernel" in graph:
        graph["kernel"] = {
            "x": CURVE.double().round(decimals=1).tolist(),
            "y": plain(graph["kernel"]),
        }
    result = Result(
        channels=list(recipe.channels),
        path=_path(recipe, finished, errors, point),
        metrics={"mse": plain(mse), "own_past_mse": plain(own_past_mse)},
        settings=recipe.used() | {"chosen_learning_rate": rate, "chosen_penalty": penalty},
        notes=[*series.notes, *_training_notes(series, recipe, errors, mse, own_past_mse)],
        provenance=_provenance(series, recipe, finished),
        **graph,
    )
    result = _with_test(result, series, recipe, finished)
    result, called = _with_edges(result, recipe)
    if truth is not None:
        result.metrics.update(against_truth(truth, result.scores, called))
    return result


def _path(recipe: Recipe, finished: Finished, errors: Array, point: int) -> dict[str, Any]:
    """Along the penalties, at the chosen learning rate."""
    channels, count = len(recipe.channels), len(recipe.penalties)
    along = slice(point - point % count, point - point % count + count)
    mse, scores = over_restarts(errors, errors).mean(axis=1), None
    if channels <= MOST_PATH_CHANNELS:
        searched = gather(finished, "search", "scores", channels)
        scores = over_restarts(searched[:, along], errors[:, along])
    return {
        "penalties": list(recipe.penalties),
        "mse": plain(mse[along]),
        "scores": plain(scores),
        "mse_by_learning_rate": plain(mse.reshape(-1, count)),
    }


def _with_test(result: Result, series: Series, recipe: Recipe, finished: Finished) -> Result:
    tests = [output["p_values"] for part, output in finished if part.task == "test"]
    if not tests:
        if recipe.spec.network == "linear":
            why = f_test.obstacle(series.outline().rows(recipe.max_lag), recipe)
            result.notes.append(
                f"The F test was not run: {why}. Lower max_lag, or keep fewer channels."
            )
        elif recipe.threshold is None:
            result.notes.append(
                f"Model {recipe.model!r} has no test, so its scores rank the edges and call none. "
                "Model 'var' gives p-values for linear effects."
            )
        return result
    missing = np.isnan(tests[0])
    if missing.any():
        names = np.array(recipe.channels)[missing.all(axis=0) | missing.all(axis=1)]
        result.notes.append(
            f"Some edges of {listed(names)} have no p-value: those channels are exact linear "
            "functions of others or of the past, as after average referencing. Leave one out."
        )
    p_values = np.where(recipe.priors.allowed(np.arange(len(missing))), tests[0], np.nan)
    return replace(result, p_values=p_values, q_values=fdr.q_values(p_values))


def _with_edges(result: Result, recipe: Recipe) -> tuple[Result, Array | None]:
    """The result with its edges, and the called pairs as (target, source)."""
    if recipe.threshold is not None:  # equation 13
        lowest = result.scores.min(axis=1, keepdims=True)
        span = result.scores.max(axis=1, keepdims=True) - lowest
        called = (result.scores > 0) & (result.scores - lowest >= recipe.threshold * span)
        result.notes.append(
            "The edges come from the min-max rule, which has no error rate and can find edges in "
            "pure noise."
        )
    elif result.p_values is not None and result.q_values is not None:
        called = result.q_values <= recipe.fdr
        # Self-edges are outside the adjusted family; the metrics take each at its own level.
        np.fill_diagonal(called, result.p_values.diagonal() <= recipe.fdr)
    else:
        return result, None
    return replace(result, edges=list(result.ranked(called))), called


def _training_notes(
    series: Series, recipe: Recipe, errors: Array, mse: Array, own_past_mse: Array
) -> list[str]:
    notes = []
    outline = series.outline()
    if outline.rows(DEFAULT_LAG) < outline.rows(recipe.max_lag) / 2:
        notes.append(f"The unbroken runs are short, so lags past {recipe.max_lag} were not tried.")
    if diverged := int(np.isnan(errors).sum()):
        notes.append(f"{diverged} of {errors.size} networks diverged, and were left out.")
    if mse.mean() >= 0.99 * own_past_mse.mean():
        notes.append(
            "On held-out rows, the other channels add less than 1% to the forecast from each "
            "channel's own past. The scores may be noise."
        )
    return notes


def _provenance(series: Series, recipe: Recipe, finished: Finished) -> dict[str, Any]:
    return {
        "versions": {name: version(name) for name in ("gclab", "torch", "numpy")},
        "device": ", ".join(sorted({str(output["device"]) for _, output in finished})),
        "seed": recipe.seed,
        "data_sha256": series.digest(),
        "n_trials": len(series.trial_starts),
        "n_rows": series.outline().rows(recipe.max_lag),
        "seconds": round(sum(float(output["seconds"]) for _, output in finished), 3),
    }
