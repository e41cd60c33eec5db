"""A fit in three steps: `plan` its next parts, `run` each, `combine` them. `fit` does all three.

Importing this module does not load torch. That happens when a fit first needs it.
"""

import json
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from gccore import readers
from gccore.base.errors import InputError
from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.base.memory import memory_limit
from gccore.base.sharing import shared_property
from gccore.base.version import __version__
from gccore.checking import aligned_truth, check
from gccore.data.design import outline_from_json
from gccore.data.head import ON_A_HEAD
from gccore.data.notes import is_of_kind
from gccore.data.outline import Outline
from gccore.data.series import Series
from gccore.data.step import step_of
from gccore.data.study import Data
from gccore.evaluation.truth import Truth
from gccore.models.catalog import MODELS, find_model, resolve
from gccore.prepare.again import as_read
from gccore.prepare.expectation import done_unasked
from gccore.prepare.steps import prepared
from gccore.results.components import Unmixing
from gccore.results.result import Result
from gccore.runtime import slices
from gccore.runtime.costs import Cost, Machine
from gccore.runtime.outcomes import Outcome, Outcomes, Unfinished
from gccore.runtime.parts import AnyPart, Finished, Part, Progress
from gccore.settings.preparation import Preparation
from gccore.settings.settings import DEFAULT_MODEL, Settings
from gccore.settings.views import has_views

if TYPE_CHECKING:
    from gccore.pipeline.fit import Fit
    from gccore.pipeline.one_graph import OneGraphFit
    from gccore.pipeline.study.fit import StudyFit
    from gccore.pipeline.unmixed import UnmixedFit

__all__ = [
    "DEFAULT_MODEL",
    "MODELS",
    "Analysis",
    "AnyPart",
    "Cost",
    "Machine",
    "Outcome",
    "Outcomes",
    "Outline",
    "Unfinished",
    "check",
    "combine",
    "count_cores",
    "describe",
    "find_device",
    "find_model",
    "fit",
    "load_models",
    "outline_from_json",
    "part_from_json",
    "plan",
    "run",
    "using_cores",
]


class Analysis:
    """One series or study as it was read, under one set of settings.

    It keeps what the parts have in common, such as the prepared series. A process that runs several
    parts of a fit should therefore keep its Analysis between them.
    """

    def __init__(self, series: Data, settings: Settings, limits: Limits = DEFAULT_LIMITS) -> None:
        self.series = readers.by_subject(series, limits)
        self.settings, self.limits = settings, limits

    def plan(self, finished: Outcomes = ()) -> list[AnyPart]:
        """The next stage's parts, given all those before. At the end there are none."""
        return self._fit.plan(_found(finished))

    def run(
        self, part: AnyPart, device: str | None = None, progress: Progress = lambda done: None
    ) -> Outcome[Any]:
        """Compute one part. `progress` is told how much of it is done, from 0 to 1."""
        from gccore.runtime import devices, parallel

        fit, began = self._fit, time.perf_counter()
        where = devices.find_device(device or self.settings.device) if part.can_use_gpu else "cpu"
        (found,) = parallel.map_on_cores(
            lambda it, told: fit.run(it, where, told), [part], progress
        )
        return Outcome(found, devices.describe(where), time.perf_counter() - began)

    def run_slice(
        self,
        part: AnyPart,
        seconds: float,
        before: Unfinished | None = None,
        device: str | None = None,
        progress: Progress = lambda done: None,
    ) -> Outcome[Any] | Unfinished:
        """As `run`, but training stops after about so long. It uses up what came `before`."""
        before, began = before or Unfinished({}, 0), time.perf_counter()
        try:
            with slices.slice_of(seconds, before.saved):
                outcome = self.run(part, device, progress)
        except slices.Paused:
            return Unfinished(before.saved, before.seconds + time.perf_counter() - began)
        return replace(outcome, seconds=before.seconds + outcome.seconds)

    def combine(self, finished: Outcomes, truth: Truth | None = None) -> Result:
        """Make the result. Only this step sees a truth."""
        from gccore.pipeline.unmixed import UnmixedFit

        result, fit = self._fit.combine(found := _found(finished)), self._fit
        if isinstance(fit, UnmixedFit):
            fit = fit.once_unmixed(found)
        if truth is not None:
            from gccore.evaluation import metrics  # scikit-learn takes long to load

            outline = replace(fit.outline, channels=self.series.channels)
            result = metrics.scored(result, aligned_truth(truth, outline, fit.recipe))
        unread = [name for name in self.series.columns if name not in self.series.channels]
        removed = [
            {"kind": "channel", "channel": name} for name in unread if not self.settings.channels
        ]
        removed += result.graph.listings.get("removed", [])
        # Where the steps are uneven, the test has every row with one sample before it.
        past = 1 if result.settings.get("edge_test") == "step" else result.settings["max_lag"]
        return replace(
            result,
            graph=replace(result.graph, listings=result.graph.listings | {"removed": removed}),
            settings=result.settings | self.settings.preparation().asked(),
            provenance=self._provenance(fit, finished, past) | result.provenance,
            positions=_positions(self.series.outline(), result) or None,
        )

    @shared_property
    def cost(self) -> Cost:
        return check(self.settings, self.series.outline(), None, self.limits)

    @shared_property
    def _fit(self) -> "Fit[Any] | StudyFit | UnmixedFit":
        if self.settings.components:
            from gccore.pipeline.unmixed import UnmixedFit

            return UnmixedFit(self.series, self.settings, self._fit_of_nodes)
        return self._fit_of_nodes(None)

    def _fit_of_nodes(self, unmixing: Unmixing | None) -> "Fit[Any] | StudyFit":
        """They are the channels, or with an unmixing, the sources."""
        fit_of = partial(self._fit_of, unmixing)
        if isinstance(self.series, Series):
            return fit_of(self.series, self.settings)
        from gccore.pipeline.study.fit import StudyFit

        model = find_model(self.settings.model)
        return StudyFit(self.series, self.settings, model, self.limits, fit_of, unmixing)

    def _fit_of(self, unmixing: Unmixing | None, series: Series, settings: Settings) -> "Fit[Any]":
        from gccore.pipeline.at_once import AtOnceFit
        from gccore.pipeline.views import ViewsFit

        fit_class = find_model(settings.model).fit_class()
        series = prepared(series, settings.preparation(), settings.covariates)
        if unmixing:
            series = unmixing.applied(series)
            settings = settings.changed(covariates=[*unmixing.artefacts, *settings.covariates])
        within_limits = partial(resolve, limits=self.limits)
        if has_views(settings):
            inner = cast("type[OneGraphFit[Any]]", fit_class)
            return ViewsFit(series, settings, within_limits, inner)
        fit = fit_class(series, settings, within_limits)
        return AtOnceFit(fit) if fit.is_quick else fit

    def _provenance(
        self, fit: "Fit[Any] | StudyFit", finished: Outcomes, max_lag: int
    ) -> dict[str, Any]:
        outline, outcomes = fit.outline, [outcome for _, outcome in finished]
        series = fit.series
        step, kinds = step_of(series), {"angles": series.angles, "categories": series.categories}
        steps = (it for it in series.notes if is_of_kind(it, "skew", "at readings", "summed"))
        return {
            "versions": {
                "gclab": __version__,
                "torch": _version_of("torch"),
                "numpy": np.__version__,
            },
            "device": ", ".join(sorted({outcome.device for outcome in outcomes})),
            "seed": self.settings.seed,
            "data_sha256": self.series.digest(),
            "n_trials": outline.n_trials,
            "sampling_rate": outline.sampling_rate,
            "step": step and asdict(step),
            "n_rows": outline.rows(max_lag),
            "seconds": round(sum(outcome.seconds for outcome in outcomes), 3),
            **json.loads(json.dumps({key: it for key, it in kinds.items() if it})),
            **self.series.origin,
            **({"as_read": as_read(self.series)} if isinstance(self.series, Series) else {}),
            **done_unasked(self.series.outline(), self.settings),
            **{it.kind.replace(" ", "_"): it.values for it in steps},
            "given": self.settings.model_dump(
                mode="json", exclude_defaults=True, exclude={"device"}
            ),
        }


def describe(data: Data) -> dict[str, Any]:
    """How the data were read, with the step, angles and mistyped values of a default fit."""
    described = data.describe()
    with suppress(InputError):  # a fit with other settings may still work
        if isinstance(data, Series):
            described["notes"] = [*map(str, prepared(data, Preparation(), []).notes)]
    return described


def count_cores() -> int:
    """Those that a fit may use."""
    from gccore.runtime import parallel

    return parallel.count_cores()


def using_cores(count: int) -> AbstractContextManager[None]:
    from gccore.runtime import parallel

    return parallel.using_cores(count)


def find_device(name: str | None = None) -> tuple[str, str]:
    """A device's name for `run`, and its description. With none given, a GPU if there is one."""
    from gccore.runtime import devices

    found = devices.find_device(name)
    return found, devices.describe(found)


def load_models() -> None:
    """Load the code of every model's fit, and with it their kinds of part. It takes seconds."""
    import gccore.classifier.judgement
    import gccore.networks.engine
    import gccore.networks.fused.linear
    import gccore.pipeline.at_once
    import gccore.pipeline.study.fit
    import gccore.pipeline.unmixed  # noqa: F401

    for model in MODELS.values():
        model.fit_class()


def part_from_json(stored: dict[str, Any]) -> AnyPart:
    """A part again, from its `to_json`."""
    load_models()
    return Part.from_json(stored)


def fit(
    data: Any,
    *,
    labels: Any = None,
    subjects: Any = None,
    participants: Any = None,
    truth: Any = None,
    read: Mapping[str, Any] | None = None,
    progress: Progress = lambda done: None,
    **settings: Any,
) -> Result:
    """Fit in this process.

    data is an array, a frame, a path, MNE's Raw or Epochs, a Series, a folder, or a list of them.
    labels go with an array, one per sample or trial, or with a list, one per recording.
    subjects are one per recording or trial, or one for all; participants is a table of them.
    truth is a [target][source] matrix, a list of (source, target) names, or a file of either.
    read holds the read options; the other keywords are Settings.
    """
    from gccore.runtime.parallel import run_stages

    asked, known = Settings.parse(settings), readers.as_truth(truth)
    model = find_model(asked.model)  # a wrong name is refused before a large file is read
    asked = asked.model_copy(update={"device": find_device(asked.device or model.usual_device)[0]})
    series = readers.read_data(data, read, DEFAULT_LIMITS, labels, subjects, participants)
    analysis, machine = Analysis(series, asked), Machine(memory_limit(), count_cores())
    cost = check(asked, analysis.series.outline(), known)
    cost.require(machine)
    with using_cores(cost.cores_on(machine)):
        finished = run_stages(
            analysis.plan, lambda it, told: analysis.run(it, None, told), progress
        )
        return analysis.combine(finished, known)


def plan(series: Series, settings: Settings, finished: Outcomes = ()) -> list[AnyPart]:
    """`Analysis.plan`, for a single call."""
    return Analysis(series, settings).plan(finished)


def run(
    series: Series,
    settings: Settings,
    part: AnyPart,
    device: str | None = None,
    progress: Progress = lambda done: None,
) -> Outcome[Any]:
    """`Analysis.run`, for a single call."""
    return Analysis(series, settings).run(part, device, progress)


def combine(
    series: Series, settings: Settings, finished: Outcomes, truth: Truth | None = None
) -> Result:
    """`Analysis.combine`, for a single call."""
    return Analysis(series, settings).combine(finished, truth)


_version_of = cache(version)  # it reads and parses a file


def _positions(outline: Outline, result: Result) -> dict[str, Any]:
    """Those in the file. A map can be of one type of sensor only."""
    names = [name for name in result.sensors or result.channels if name in outline.positions]
    types = {outline.types.get(name) for name in names}
    plainest = next((it for it in ON_A_HEAD if it in types), None)
    if result.sensors and plainest:
        names = [name for name in names if outline.types.get(name) == plainest]
    return {name: [*outline.positions[name]] for name in names}


def _found(finished: Outcomes) -> Finished:
    return [(part, outcome.found) for part, outcome in finished]
