"""The wrapper that unmixes the sensors first, and then runs any fit on the sources.

The unmixing is a stage of its own, and every later part carries it. So all windows, conditions and
subjects have the same sources, whichever worker fits them.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from gccore.base.errors import InputError, listed
from gccore.data.series import Series
from gccore.data.study import Data
from gccore.pipeline.fit import Fit
from gccore.pipeline.study.fit import StudyFit
from gccore.pipeline.study.subjects import prepared_subject
from gccore.prepare.steps import prepared
from gccore.results.components import Unmixing, unsure_sources
from gccore.results.notes import Note
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress
from gccore.runtime.records import rebuild
from gccore.settings.components import MOST_UNMIXED_SAMPLES
from gccore.settings.settings import Settings

Found = TypeVar("Found")
FEWEST_SAMPLES = 20_000  # that are read of each subject


class UnmixedFit:
    """It plans, runs and combines as a Fit does."""

    def __init__(
        self, data: Data, settings: Settings, fit_of: Callable[[Unmixing], Fit[Any] | StudyFit]
    ) -> None:
        """fit_of makes the fit of the sources."""
        self.data, self.settings, self._fit_of = data, settings, fit_of
        self._latest: tuple[Unmixing, Fit[Any] | StudyFit] | None = None

    def of_sources(self, unmixing: Unmixing) -> Fit[Any] | StudyFit:
        if not (latest := self._latest) or latest[0] != unmixing:
            latest = self._latest = unmixing, self._fit_of(unmixing)
        return latest[1]

    def once_unmixed(self, finished: Finished) -> Fit[Any] | StudyFit:
        return self.of_sources(finished[0][1])

    def plan(self, finished: Finished) -> list[AnyPart]:
        if not finished:
            return [Unmix(share=0.0)]
        (_, unmixing), *rest = finished
        carried = asdict(unmixing)
        return [replace(part, unmixing=carried) for part in self.of_sources(unmixing).plan(rest)]

    def run(self, part: Part[Any, Found], device: str, progress: Progress) -> Found:
        if part.unmixing is None:
            return part.run(self, device, progress)
        return self.of_sources(rebuild(Unmixing, part.unmixing)).run(part, device, progress)

    def combine(self, finished: Finished) -> Result:
        (_, unmixing), *rest = finished
        result = self.of_sources(unmixing).combine(rest)
        return replace(
            result,
            graph=replace(result.graph, notes=[*_notes(unmixing), *result.graph.notes]),
            sensors=unmixing.sensors,
            components=[*map(asdict, unmixing.components)],
            settings=result.settings | {"covariates": self.settings.covariates},
        )


@dataclass(frozen=True, kw_only=True)
class Unmix(Part[UnmixedFit, Unmixing]):
    def run(self, fit: UnmixedFit, device: str, progress: Progress) -> Unmixing:
        from gccore.unmixing.unmixing import excerpt, unmix  # it takes long to load

        data, settings = fit.data, fit.settings
        assert settings.components
        if isinstance(data, Series):
            whole = prepared(data, settings.preparation(), settings.covariates)
            recordings = [excerpt(_only_sensors(whole, settings))]
        else:
            names, recordings = data.outline().subjects, []
            for name in names:
                sensors = _only_sensors(prepared_subject(data, name, settings), settings)
                _refuse_lacking(name, {*data.outline().lacking.get(name, ())} & {*sensors.channels})
                recordings.append(
                    excerpt(sensors, max(MOST_UNMIXED_SAMPLES // len(names), FEWEST_SAMPLES))
                )
                progress(0)
        return unmix(recordings, settings.components, settings.seed)


def _only_sensors(series: Series, settings: Settings) -> Series:
    places = [at for at, name in enumerate(series.channels) if name not in settings.covariates]
    names = tuple(series.channels[at] for at in places)
    if coded := [name for name in names if name in series.not_amounts]:
        raise InputError(
            f"Angles and categories, such as {listed(coded)}, cannot be unmixed. Name them in "
            "covariates, or leave them out with the setting channels.",
            "components",
        )
    return replace(series, values=series.values[:, places], channels=names)


def _refuse_lacking(subject: str, sensors: set[str]) -> None:
    if sensors:
        raise InputError(
            f"The sources must mean the same in every subject, and {listed([subject])} lacks the "
            f"sensors {listed(sorted(sensors))}. Leave those out with the setting channels.",
            "components",
        )


def _notes(unmixing: Unmixing) -> list[Note]:
    unsure = unsure_sources(map(asdict, unmixing.components))
    notes = [Note.of("unsure sources", channels=unsure)] * bool(unsure)
    return notes + [Note.of("artefacts", channels=unmixing.artefacts)] * bool(unmixing.artefacts)
