"""A fit in three calls: `plan` its next parts, `run` each, `combine` them. `fit` does all three."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gccore import lag_choice, readers
from gccore.design import find_device
from gccore.engine import Progress, train_part
from gccore.findings import build_result
from gccore.inference import edge_tests
from gccore.inference.outliers import without_shared_outliers
from gccore.lagged import lag_series, split_rows
from gccore.models import bayes
from gccore.parts import Finished, Output, Part, outputs
from gccore.readers.truth import as_truth
from gccore.recipe import Recipe, chooses_lag, resolve
from gccore.result import Result
from gccore.series import Series
from gccore.settings import Settings
from gccore.stages import next_parts
from gccore.truth import Truth


def plan(series: Series, settings: Settings, finished: Finished = ()) -> list[Part]:
    """The next stage's parts, given all those of the stages before. None are left at the end."""
    max_lag = _chosen_lag(finished)
    series, recipe = _prepare(series, settings, max_lag)
    if chooses_lag(settings) and max_lag is None:
        return [Part("lag", share=0.0)]
    parts = next_parts(recipe, series.outline().rows(recipe.max_lag), finished)
    return [replace(part, max_lag=max_lag) for part in parts]


def run(
    series: Series,
    settings: Settings,
    part: Part,
    device: str | None = None,
    progress: Progress = lambda done: None,
) -> Output:
    """Compute one part. `progress` is told how much of it is done, from 0 to 1."""
    began, where = time.perf_counter(), find_device(device)
    series, recipe = _prepare(series, settings, part.max_lag)
    if part.task == "lag":
        output = {"max_lag": np.array(lag_choice.choose(series, recipe))}
    elif part.task == "test":
        output = edge_tests.run(series, recipe, np.arange(part.start, part.stop), progress)
    else:
        lagged = lag_series(series, recipe.max_lag, recipe.covariates)
        fitted, held_out = split_rows(series, lagged.rows, recipe, part.restart % recipe.folds)
        if part.task == "final" or (part.task == "bayes" and part.restart == recipe.folds):
            fitted = lagged.rows
        if part.task == "bayes":
            output = bayes.fit(lagged, (fitted, held_out), recipe, where, progress)
        else:
            output = train_part(part, recipe, lagged, (fitted, held_out), where, progress)
    progress(1.0)
    seconds = time.perf_counter() - began
    return output | {"device": np.array(str(where)), "seconds": np.array(seconds)}


def combine(
    series: Series, settings: Settings, finished: Finished, truth: Truth | None = None
) -> Result:
    series, recipe = _prepare(series, settings, _chosen_lag(finished))
    graph = None if truth is None else truth.aligned(series.outline(), recipe.channels)
    return build_result(series, recipe, finished, graph)


def fit(
    data: Any,
    *,
    truth: Any = None,
    read: Mapping[str, Any] | None = None,
    device: str | None = None,
    progress: Progress = lambda done: None,
    **settings: Any,
) -> Result:
    """Fit in this process.

    data is an array, a pandas frame, a path, a Series, or a list of them taken as trials.
    truth is a [target][source] matrix, a list of (source, target) names, or a file of either.
    read holds the read options; the other keywords are Settings.
    """
    chosen, known = Settings.parse(settings), as_truth(truth)
    series = readers.read(data, read)
    if known is not None:
        outline = series.outline()  # refuse a wrong truth before the wait, not after
        known.aligned(outline, resolve(chosen, outline).channels)
    finished: list[tuple[Part, Output]] = []
    before = 0.0

    def report(done: float) -> None:
        progress(min(before + done * part.share, 1.0))

    while parts := plan(series, chosen, finished):
        for part in parts:
            finished.append((part, run(series, chosen, part, device, report)))
            before += part.share
    return combine(series, chosen, finished, known)


def _chosen_lag(finished: Finished) -> int | None:
    return next((int(output["max_lag"]) for output in outputs(finished, "lag")), None)


def _prepare(series: Series, settings: Settings, max_lag: int | None) -> tuple[Series, Recipe]:
    """What every call works from: the series without its shared outliers, and the recipe."""
    if max_lag is not None:
        settings = settings.model_copy(update={"max_lag": max_lag})
    recipe = resolve(settings, series.outline())
    return without_shared_outliers(series, recipe), recipe
