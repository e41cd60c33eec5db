"""Put the finished parts together as a Result, with what the user should know about it."""

from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from gccore.errors import listed
from gccore.inference import f_test, fdr
from gccore.metrics import against_truth
from gccore.parts import Finished
from gccore.recipe import DEFAULT_LAG, Recipe
from gccore.result import Result, plain
from gccore.selection import choose_point, held_out_errors, over_restarts, read_graph
from gccore.series import Array, Series


def build_result(series: Series, recipe: Recipe, finished: Finished, truth: Array | None) -> Result:
    channels = len(series.channels)
    point = choose_point(finished, channels)
    errors = held_out_errors(finished, "search", channels)
    own_errors = held_out_errors(finished, "own_past", channels)
    mse, own_past_mse = over_restarts(errors, errors)[point], over_restarts(*[own_errors] * 2)[0]
    rate, penalty = recipe.grid[point]
    graph: dict[str, Any] = read_graph(finished, point, channels)
    result = Result(
        channels=list(series.channels),
        metrics={"mse": plain(mse), "own_past_mse": plain(own_past_mse)},
        settings=recipe.used() | {"chosen_learning_rate": rate, "chosen_penalty": penalty},
        notes=[*series.notes, *_training_notes(series, recipe, errors, mse, own_past_mse)],
        provenance=_provenance(series, recipe, finished),
        **graph,
    )
    result, called = _call_edges(result, series, recipe, finished)
    if truth is not None:
        result.metrics.update(against_truth(truth, result.scores, called))
    return result


def _call_edges(
    result: Result, series: Series, recipe: Recipe, finished: Finished
) -> tuple[Result, Array | None]:
    """The result with its test and edges, and the called pairs as (target, source)."""
    tests = [output["p_values"] for part, output in finished if part.task == "test"]
    if not tests:
        if recipe.spec.network == "linear":
            rows = series.outline().rows(recipe.max_lag)
            why = f_test.obstacle(rows, len(series.channels), recipe.max_lag)
            note = f"The F test was not run: {why}. Lower max_lag, or keep fewer channels."
        else:
            note = (
                f"Model {recipe.model!r} has no test, so its scores rank the edges and call none. "
                "Model 'var' gives p-values for linear effects."
            )
        return replace(result, notes=[*result.notes, note]), None
    p_values, notes = tests[0], list(result.notes)
    missing = np.isnan(p_values)
    if missing.any():
        names = np.array(series.channels)[missing.all(axis=0) | missing.all(axis=1)]
        notes.append(
            f"Some edges of {listed(names)} have no p-value: those channels are exact linear "
            "functions of others or of the past, as after average referencing. Leave one out."
        )
    q_values = fdr.q_values(p_values)
    called = q_values <= recipe.fdr
    result = replace(result, p_values=p_values, q_values=q_values, notes=notes)
    result = replace(result, edges=list(result.ranked(called)))
    # Self-edges are outside the family that is adjusted; the metrics take each at its own level.
    np.fill_diagonal(called, p_values.diagonal() <= recipe.fdr)
    return result, called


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
