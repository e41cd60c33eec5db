"""The fit of `redcliff`: its factors, then a test of each state's edges and of their differences.

factors -> test, differences
"""

import numpy as np
import torch

from gccore.base.errors import FitError, InputError
from gccore.data import slicing
from gccore.data.labels import Labels, read_labels
from gccore.data.lagged import lag_series, split_rows
from gccore.data.series import Array, Series
from gccore.inference import difference_test as differences
from gccore.inference import edge_test as edge_tests
from gccore.inference.outliers import count_outliers, without_shared_outliers
from gccore.procedures.edges import with_edges
from gccore.procedures.procedure import resolve
from gccore.procedures.redcliff import factors
from gccore.procedures.states import label_notes, with_states
from gccore.procedures.views import graph_of
from gccore.results.result import Result, plain
from gccore.runtime.parts import Finished, Output, Part, Progress, outputs
from gccore.settings.recipe import FEWEST_ROWS, Recipe
from gccore.settings.settings import Settings

FACTOR_SHARE = 0.6


def plan(series: Series, settings: Settings, finished: Finished) -> list[Part]:
    restarts = resolve(settings, series.outline()).restarts
    if not finished:
        return [Part("factors", FACTOR_SHARE / restarts, restart) for restart in range(restarts)]
    if len(finished) > restarts:
        return []
    found = _over_restarts(finished)
    state = _states(series, found)
    starts = np.flatnonzero(np.diff(state, prepend=-2))
    runs = (
        None
        if read_labels(series.labels)
        else np.column_stack([state[starts], np.diff([*starts, len(state)])]).tolist()
    )
    share = (1 - FACTOR_SHARE) / (len(found["scores"]) + 1)
    tests = [Part("test", share, restart=at, runs=runs) for at in range(len(found["scores"]))]
    return [*tests, Part("differences", share, stop=len(tests), runs=runs)]


def run(
    series: Series, settings: Settings, part: Part, device: torch.device, progress: Progress
) -> Output:
    recipe, labels = resolve(settings, series.outline()), read_labels(series.labels)
    if part.task == "factors":
        return _factors(
            without_shared_outliers(series, recipe), recipe, labels, part.restart, device, progress
        )
    state = labels.classes if labels else np.repeat(*np.array(part.runs).T)
    if part.task == "differences":
        return differences.test(series, recipe, state, _names(labels, part.stop))
    cleaned = series = slicing.only(series, state == part.restart)
    if (rows := series.outline().rows(recipe.max_lag)) >= FEWEST_ROWS:
        cleaned = without_shared_outliers(series, recipe)
    found = edge_tests.run(cleaned, recipe, np.arange(len(recipe.channels)), progress)
    return found | {
        "rows": np.array(rows),
        "outliers": np.array(count_outliers(series, cleaned)),
        "notes": np.array([*cleaned.notes, *found["notes"]], dtype=str),
    }


def combine(series: Series, settings: Settings, finished: Finished) -> Result:
    recipe, labels = resolve(settings, series.outline()), read_labels(series.labels)
    found, channels = _over_restarts(finished), list(recipe.channels)
    count, cleaned = len(found["scores"]), without_shared_outliers(series, recipe)
    names = _names(labels, count)
    states = []
    for at, test in enumerate(outputs(finished, "test")):
        scores = found["scores"][at]
        lags = np.where(scores > 0, found["lags"][at], np.nan)
        graph = Result(channels, scores, lags=lags, lag_scores=found["lag_scores"][at])
        weights = np.full(len(series.values), np.nan)
        weights[found["rows"]] = found["weights"][at].round(3)
        graph = with_edges(graph, recipe, int(test["rows"]), [test], int(test["outliers"]))
        states.append({"name": names[at], **graph_of(graph), "weights": weights})
    notes = [
        *cleaned.notes,
        *label_notes(series),
        "Each state calls its own edges. The overall scores are their mean.",
    ]
    if labels is None and recipe.n_states is None:
        notes.append(f"Held-out error chose {count} state{'s' * (count > 1)}.")
    whole = Result(
        channels,
        found["scores"].mean(axis=0),
        lag_scores=found["lag_scores"].mean(axis=0),
        metrics={key: plain(found[key]) for key in ("mse", "own_past_mse")}
        | _label_metrics(labels, found),
        settings=recipe.used()
        | {
            "n_states": count,
            "labelled": labels is not None,
            "objective": vars(factors.weights_of(recipe, count)),
        },
        notes=notes,
    )
    test = outputs(finished, "differences")[0]
    return with_states(whole, states, test, count_outliers(series, cleaned))


def _names(labels: Labels | None, count: int) -> list[str]:
    named = labels.names if labels else []
    return [*named, *(f"hidden {at + 1}" for at in range(len(named), count))]


def _factors(
    series: Series,
    recipe: Recipe,
    labels: Labels | None,
    restart: int,
    device: torch.device,
    progress: Progress,
) -> Output:
    lagged = lag_series(series, recipe.max_lag, recipe.covariates)
    split = split_rows(series, lagged.rows, recipe)
    if labels is not None and (labels.classes[split[0]] >= 0).sum() < FEWEST_ROWS:
        raise InputError(f"Fewer than {FEWEST_ROWS} usable rows have a label. Label more, or none.")
    found = factors.fit(lagged, split, labels, recipe, restart, device, progress)
    if not all(np.isfinite(found[key]).all() for key in ("scores", "weights", "mse")):
        raise FitError("Training diverged. Lower learning_rates.")
    return found


def _over_restarts(finished: Finished) -> Output:
    """All restarts learn the same labels or segments, so their factors are in the same order."""
    found = outputs(finished, "factors")
    averaged = ("scores", "lag_scores", "weights", "mse")
    return found[0] | {key: np.mean([each[key] for each in found], axis=0) for key in averaged}


def _states(series: Series, found: Output) -> Array:
    """(sample,): the factor with the most weight, which depends on the past alone; or -1."""
    state = np.full(len(series.values), -1)
    state[found["rows"]] = found["weights"].argmax(axis=0)
    return state


def _label_metrics(labels: Labels | None, found: Output) -> dict[str, float | None]:
    """How well the state model tells the labels of held-out rows."""
    if labels is None or len(labels.names) < 2:
        return {}
    shares = labels.shares[found["rows"]]
    known = found["held_out"] & np.isfinite(shares[:, 0])
    told, shares = found["weights"][: shares.shape[1], known].T, shares[known]
    metrics = {
        "label_accuracy": float((told.argmax(1) == shares.argmax(1)).mean())
        if known.any()
        else None
    }
    if labels.continuous:
        varies = known.any() and shares[:, 1].var() > 0
        metrics["label_r2"] = (
            float(1 - np.square(told - shares)[:, 1].mean() / shares[:, 1].var())
            if varies
            else None
        )
    return metrics
