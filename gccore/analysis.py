"""A fit in three calls: `plan` its next parts, `run` each, `combine` them. `fit` does all three."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from gccore import readers
from gccore.design import find_device
from gccore.engine import Progress, train_part
from gccore.findings import build_result
from gccore.inference import f_test
from gccore.lagged import lag_series, split_rows
from gccore.parts import Finished, Output, Part, later_tasks, member_parts
from gccore.readers.truth import as_truth
from gccore.recipe import resolve
from gccore.result import Result
from gccore.selection import choose_point
from gccore.series import Series
from gccore.settings import Settings
from gccore.truth import Truth


def plan(series: Series, settings: Settings, finished: Finished = ()) -> list[Part]:
    """The next stage's parts, given all those of the stages before. None are left at the end."""
    outline = series.outline()
    recipe = resolve(settings, outline)
    channels, rows = len(recipe.channels), outline.rows(recipe.max_lag)
    done = {part.task for part, _ in finished}
    if not done:
        parts = member_parts("search", recipe, rows)
        if recipe.spec.network == "linear" and not f_test.obstacle(rows, recipe):
            parts.append(Part("test", share=0.0))
        return parts
    point = choose_point(finished, channels)
    return [
        part
        for task in later_tasks(recipe)
        if task not in done
        for part in member_parts(task, recipe, rows, point)
    ]


def run(
    series: Series,
    settings: Settings,
    part: Part,
    device: str | None = None,
    progress: Progress = lambda done: None,
) -> Output:
    """Compute one part. `progress` is told how much of it is done, from 0 to 1."""
    began = time.perf_counter()
    recipe = resolve(settings, series.outline())
    lagged = lag_series(series, recipe.max_lag, recipe.covariates)
    where = find_device(device)
    if part.task == "test":
        output = {"p_values": f_test.p_values(lagged, recipe.lags)}
    else:
        split = split_rows(series, lagged.rows, recipe)
        output = train_part(part, recipe, lagged, split, where, progress)
    seconds = time.perf_counter() - began
    return output | {"device": np.array(str(where)), "seconds": np.array(seconds)}


def combine(
    series: Series, settings: Settings, finished: Finished, truth: Truth | None = None
) -> Result:
    outline = series.outline()
    recipe = resolve(settings, outline)
    graph = None if truth is None else truth.aligned(outline, recipe.channels)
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
