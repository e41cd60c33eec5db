"""A fit in three calls: `plan` its next parts, `run` each, `combine` them. `fit` does all three."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import torch

from gccore import __version__, readers
from gccore.data.preparation.steps import prepared
from gccore.data.series import Series
from gccore.evaluation.truth import Truth
from gccore.procedures import one_graph as static
from gccore.procedures import views
from gccore.procedures.procedure import check
from gccore.procedures.redcliff import fit as redcliff
from gccore.readers.truth import as_truth
from gccore.results.result import Result
from gccore.runtime.devices import describe, find_device
from gccore.runtime.parallel import each, run_stages
from gccore.runtime.parts import Finished, Output, Part, Progress
from gccore.settings.settings import Settings


class Procedure(Protocol):
    """A module that carries out one kind of fit."""

    def plan(self, series: Series, settings: Settings, finished: Finished) -> list[Part]: ...

    def run(
        self,
        series: Series,
        settings: Settings,
        part: Part,
        device: torch.device,
        progress: Progress,
    ) -> Output: ...

    def combine(self, series: Series, settings: Settings, finished: Finished) -> Result: ...


def plan(series: Series, settings: Settings, finished: Finished = ()) -> list[Part]:
    """The next stage's parts, given all those of the stages before. None are left at the end."""
    return _procedure(settings).plan(prepared(series, settings), settings, finished)


def run(
    series: Series,
    settings: Settings,
    part: Part,
    device: str | None = None,
    progress: Progress = lambda done: None,
) -> Output:
    """Compute one part. `progress` is told how much of it is done, from 0 to 1."""
    began, where = time.perf_counter(), find_device(device or settings.device)
    procedure, series = _procedure(settings), prepared(series, settings)
    (output,) = each(
        lambda part, report: procedure.run(series, settings, part, where, report), [part], progress
    )
    seconds = time.perf_counter() - began
    return output | {"device": np.array(describe(where)), "seconds": np.array(seconds)}


def combine(
    series: Series, settings: Settings, finished: Finished, truth: Truth | None = None
) -> Result:
    as_read, series = series, prepared(series, settings)
    result = _procedure(settings).combine(series, settings, finished)
    if truth is not None:
        from gccore.evaluation import metrics  # scikit-learn takes long to load

        known = truth.aligned(replace(series.outline(), channels=as_read.channels), result.channels)
        metrics.score_against(result, known)
        result = replace(result, curves=metrics.curves(known, result.scores))
    provenance = {
        "versions": {
            "gclab": __version__,
            "torch": str(torch.__version__),
            "numpy": np.__version__,
        },
        "device": ", ".join(sorted({str(output["device"]) for _, output in finished})),
        "seed": settings.seed,
        "data_sha256": as_read.digest(),
        "n_trials": len(series.trial_starts),
        "n_rows": series.outline().rows(result.settings["max_lag"]),
        "seconds": round(sum(float(output["seconds"]) for _, output in finished), 3),
        **as_read.origin,
        "given": settings.model_dump(mode="json", exclude_defaults=True, exclude={"device"}),
    }
    return replace(
        result, settings=result.settings | settings.preparation().asked(), provenance=provenance
    )


def fit(
    data: Any,
    *,
    labels: Any = None,
    truth: Any = None,
    read: Mapping[str, Any] | None = None,
    progress: Progress = lambda done: None,
    **settings: Any,
) -> Result:
    """Fit in this process.

    data is an array, a frame, a path, MNE's Raw or Epochs, a Series, or a list of them as trials.
    labels go with an array, one per sample or trial, or with a list, one per recording.
    truth is a [target][source] matrix, a list of (source, target) names, or a file of either.
    read holds the read options; the other keywords are Settings.
    """
    chosen, known = Settings.parse(settings), as_truth(truth)
    chosen = chosen.model_copy(update={"device": str(find_device(chosen.device))})
    series = readers.read(data, read, labels=labels)
    check(chosen, series.outline(), known)
    finished = run_stages(
        lambda done: plan(series, chosen, done),
        lambda part, report: run(series, chosen, part, None, report),
        progress,
    )
    return combine(series, chosen, finished, known)


def _procedure(settings: Settings) -> Procedure:
    if settings.model == "redcliff":
        return redcliff
    if settings.window or settings.by_label:
        return views
    return static
