"""The fit of one graph to a whole series."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from gccore.data.lagged import lag_series, split_rows
from gccore.data.series import Series
from gccore.inference import edge_test as edge_tests
from gccore.inference import lag_choice
from gccore.inference.outliers import count_outliers, without_shared_outliers
from gccore.networks.engine import train_part
from gccore.procedures.auto import regression as bayes
from gccore.procedures.paper.fit import next_parts
from gccore.procedures.paper.models import build_result
from gccore.procedures.procedure import resolve
from gccore.procedures.training.model import chooses_lag
from gccore.results.result import Result
from gccore.runtime import devices as gpu
from gccore.runtime.parallel import run_stages
from gccore.runtime.parts import Finished, Output, Part, Progress, outputs
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings


def plan(series: Series, settings: Settings, finished: Finished) -> list[Part]:
    chosen = _chosen(finished)
    series, recipe = _prepare(series, settings, chosen)
    if chooses_lag(settings) and not chosen:
        return [Part("lag", share=0.0)]
    parts = next_parts(recipe, series.outline().rows(recipe.max_lag), finished)
    return [replace(part, chosen=chosen) for part in parts]


def run(
    series: Series, settings: Settings, part: Part, device: torch.device, progress: Progress
) -> Output:
    series, recipe = _prepare(series, settings, part.chosen)
    if part.task == "lag":
        return {"max_lag": np.array(lag_choice.choose(series, recipe))}
    if part.task == "test":
        return edge_tests.run(series, recipe, np.arange(part.start, part.stop), progress)
    lagged = lag_series(series, recipe.max_lag, recipe.covariates)
    fitted, held_out = split_rows(series, lagged.rows, recipe, part.restart % recipe.folds)
    if part.task == "final" or (part.task == "bayes" and part.restart == recipe.folds):
        fitted = lagged.rows
    if part.task == "bayes":
        with gpu.using(device):
            return bayes.fit(lagged, (fitted, held_out), recipe, device, progress)
    return train_part(part, recipe, lagged, (fitted, held_out), device, progress)


def combine(series: Series, settings: Settings, finished: Finished) -> Result:
    cleaned, recipe = _prepare(series, settings, _chosen(finished))
    return build_result(cleaned, recipe, finished, count_outliers(series, cleaned))


def complete(
    series: Series, settings: Settings, device: torch.device, progress: Progress
) -> Result:
    """All three, in place."""
    finished = run_stages(
        lambda done: plan(series, settings, done),
        lambda part, report: run(series, settings, part, device, report),
        progress,
    )
    return combine(series, settings, finished)


def _chosen(finished: Finished) -> dict[str, Any]:
    found = outputs(finished, "lag")
    return {"max_lag": int(found[0]["max_lag"])} if found else {}


def _prepare(series: Series, settings: Settings, chosen: dict[str, Any]) -> tuple[Series, Recipe]:
    """What every call works from: the series without its shared outliers, and the recipe."""
    recipe = resolve(settings.model_copy(update=chosen), series.outline())
    return without_shared_outliers(series, recipe), recipe
