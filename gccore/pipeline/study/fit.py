"""The fit of a study. Its stages are:

    FitPilotSubject -> FitSubject -> JudgePopulations

With too few subjects for a population, the last gives way to an ordinary fit of their pooled rows.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from gccore.base.errors import GclabError, InputError, listed
from gccore.base.limits import Limits
from gccore.base.sharing import shared_property
from gccore.data.design import FEWEST_SUBJECTS
from gccore.data.lagged import Standardised
from gccore.data.notes import without_text_notes
from gccore.data.series import Series
from gccore.data.study import Study
from gccore.pipeline.batches import fit_views, views_in_a_batch
from gccore.pipeline.classifying import JudgedEdges
from gccore.pipeline.fit import Fit
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.model import Model
from gccore.pipeline.one_graph import OneGraphFit
from gccore.pipeline.pilots import Pilot, run_pilot, shared_choices
from gccore.pipeline.preparing import Prepared
from gccore.pipeline.study import pooling
from gccore.pipeline.study.assembly import Assembly, Panel
from gccore.pipeline.study.scope import SHORT_SHARE, find_scope, pooled_settings, why_too_few
from gccore.pipeline.study.subjects import Cell, Subject
from gccore.prepare.passband import Passband
from gccore.results.components import Unmixing
from gccore.results.notes import Note, on_the_data
from gccore.results.result import POPULATION, THESE_RECORDINGS, Result
from gccore.runtime import slices
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, cut, found_by
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings
from gccore.settings.traits import find_trait
from gccore.settings.views import View, largest_view, list_views

Found = TypeVar("Found")

VIEWS_PER_PART, PANELS_PER_PART = 8, 2  # each part prepares its subjects anew
ROWS_PER_INPUT = 4  # channels × lags that a short subject affords, with their bends
ROWS_PER_SPECTRUM_INPUT = 3  # as in Signals.longest_order
POPULATION_SHARE = 0.1  # of the progress
# What fails one subject alone. Anything else is a fault of the program's, and fails the job.
FAILURES = (GclabError, np.linalg.LinAlgError)


class StudyFit:
    """It plans, runs and combines as a Fit does, but keeps no series."""

    def __init__(
        self,
        study: Study,
        settings: Settings,
        model: Model[Any],
        limits: Limits,
        fit_of: Callable[[Series, Settings], Fit[Any]],
        unmixing: Unmixing | None = None,
    ) -> None:
        """fit_of makes the ordinary fit of a series as it was read."""
        self.study, self._asked, self._fit_of = study, settings, fit_of
        self.scope, self._unmixing = find_scope(model, settings, study.outline(), limits), unmixing
        if unmixing:
            self.scope = self.scope.of_sources(unmixing)
        self._resolve = partial(model.resolve, limits=limits)
        self._fit_class = cast("type[OneGraphFit[Any]]", model.fit_class())
        self.outline = self.scope.whole

    @shared_property
    def recipe(self) -> Recipe:
        if self.scope.typical is None:
            return self._pooled.recipe  # type: ignore[no-any-return]
        return self.recipe_given({})

    @shared_property
    def views(self) -> list[View]:
        assert self.scope.typical
        return list_views(self.recipe, self.scope.typical)

    @shared_property
    def batch(self) -> int:
        """How many of a subject's views go through together, or 0."""
        assert self.scope.typical
        return views_in_a_batch(self.recipe, largest_view(self.recipe, self.scope.typical).rows(1))

    @property
    def series(self) -> Series:
        """One subject's, after the user's steps. It tells the step, which all of them share."""
        if self.scope.typical:
            with suppress(*FAILURES):
                return self.subject(self.scope.by_rows[-1]).series
        return self._pooled.series

    def subject(self, name: str) -> Subject:
        how = self.scope.settings, self._resolve, self._fit_class, self._unmixing
        return Subject(self.study, name, *how)

    def recipe_given(self, chosen: dict[str, Any]) -> Recipe:
        assert self.scope.typical
        recipe: Recipe = self._resolve(self.scope.settings.with_chosen(chosen), self.scope.typical)
        return recipe

    def plan(self, finished: Finished) -> list[AnyPart]:
        if self.scope.typical and not found_by(FitSubject, finished):
            return self._subjects_stage(finished)
        if self._too_few(finished):
            share = 0.5 if self.scope.typical else 1
            parts = self._pooled.plan(_not_ours(finished))
            return [replace(part, share=part.share * share) for part in parts]
        if found_by(JudgePopulations, finished) or self.recipe.call_by != "probability":
            return []
        panels, chosen = self._assembly(finished).panels(), self._chosen(finished)
        share = POPULATION_SHARE / len(panels)
        return [
            JudgePopulations(share=share * (stop - start), chosen=chosen, panels=panels[start:stop])
            for start, stop in cut(0, len(panels), PANELS_PER_PART)
        ]

    def run(self, part: Part[Any, Found], device: str, progress: Progress) -> Found:
        if isinstance(part, STUDY_PARTS):
            return part.run(self, device, progress)  # type: ignore[return-value]
        return self._pooled.run(part, device, progress)

    def combine(self, finished: Finished) -> Result:
        outline, cells = self.study.outline(), self._cells(finished)
        left_out = self.scope.left_out | self._failures(finished)
        if too_few := self._too_few(finished):
            result, left_out = self._pooled.combine(_not_ours(finished)), {}
            subjects = self._assembly(finished).subject_graphs() if cells else None
            pooled = Note.of("pooled", why=too_few, count=len(outline.subjects))
            notes = [pooled, *result.graph.notes]
            graph = replace(result.graph, subjects=subjects, notes=notes)
        else:
            assembly = self._assembly(finished)
            judged = [each for some in found_by(JudgePopulations, finished) for each in some]
            result = assembly.result(judged or [None] * len(assembly.panels()))
            of_reading = without_text_notes(self.study.notes, result.channels)
            notes = [*self._on_subjects(left_out), *on_the_data(of_reading)]
            graph = replace(result.graph, notes=[*notes, *result.graph.notes])
        about = {
            "unit": outline.unit,
            "holds_for": THESE_RECORDINGS if too_few else POPULATION,
            "subjects": [*outline.subjects] if too_few else [*cells],
            "left_out": {**outline.left_out, **left_out},
            "lacking": {name: [*channels] for name, channels in outline.lacking.items()},
            "traits": {name: dict(ours) for name, ours in outline.traits.items()},
        }
        rows = sum(cell.rows for ours in cells.values() for cell in ours)
        counted = {} if too_few or self.recipe.window else {"n_rows": rows}
        used = result.settings | ({} if too_few else self._traits_used([*cells]))
        return replace(result, graph=graph, study=about, settings=used, provenance=counted)

    @shared_property
    def _pooled(self) -> Fit[Any]:
        return self._fit_of(self.study.pooled(), pooled_settings(self._asked))

    def _subjects_stage(self, finished: Finished) -> list[AnyPart]:
        chosen, by_rows = self._chosen(finished), self.scope.by_rows
        places = (int(share * len(by_rows)) for share in (SHORT_SHARE, 0.5, 1 - SHORT_SHARE))
        pilots = [*dict.fromkeys(by_rows[min(at, len(by_rows) - 1)] for at in places)]
        spans = cut(0, len(self.views), max(self.batch, VIEWS_PER_PART))
        share = (0.5 if self.scope.too_few else 1 - POPULATION_SHARE) / len(by_rows)
        if not found_by(FitPilotSubject, finished):
            return [FitPilotSubject(share=0.0, subject=name, chosen=chosen) for name in pilots]
        bands = [pilot.passband for pilot in _pilots(finished)]
        held = min(bands, key=lambda band: band.high, default=Passband())
        part = partial(FitSubject, share=share / len(spans), chosen=chosen, held=held)
        return [
            part(subject=it, start=start, stop=stop)
            for it in self.scope.rows
            for start, stop in spans
        ]

    def _chosen(self, finished: Finished) -> dict[str, Any]:
        """The settings that all subjects share, as far as they are known yet.

        A strength's bias and its spectrum's smoothness follow the lag and the order, so those must
        be the same in all, and within the reach of the shorter recordings.
        """
        recipe = self.recipe
        rows = self.scope.rows[self.scope.short_subject]
        inputs = rows / (len(recipe.nodes) + len(recipe.covariates))
        longest = recipe.max_lag
        if recipe.lag_is_open:
            longest = min(longest, max(int(inputs / ROWS_PER_INPUT), 1))
        if not (pilots := _pilots(finished)):
            return {"max_lag": longest}
        chosen = shared_choices(pilots)
        if (order := chosen.pop("spectrum_order", None)) and not recipe.spectrum_order:
            stride = max(pilot.passband.stride for pilot in pilots)
            afforded = int(inputs / stride / ROWS_PER_SPECTRUM_INPUT) - 1
            chosen["spectrum_order"] = max(min(order, afforded), 1)
        return chosen

    def _failures(self, finished: Finished) -> dict[str, str]:
        failures = {it.name: it.failure for it in found_by(FitSubject, finished) if it.failure}
        fitted = {it.name for it in found_by(FitSubject, finished) if it.cells}
        rest = {it: "It has too few usable rows." for it in self.scope.rows if it not in fitted}
        return rest | failures if self.scope.typical else {}

    def _cells(self, finished: Finished) -> dict[str, list[Cell]]:
        cells: dict[str, list[Cell]] = {}
        failures = self._failures(finished)
        for fitted in found_by(FitSubject, finished):
            if fitted.name not in failures:
                cells.setdefault(fitted.name, []).extend(fitted.cells)
        return cells

    def _too_few(self, finished: Finished) -> str | None:
        if self.scope.too_few:
            return self.scope.too_few
        labels = {
            name: {self.views[cell.view].label for cell in ours}
            for name, ours in self._cells(finished).items()
        }
        why = why_too_few(labels, self.scope.settings, self.study.outline().unit)
        if why and self.study.outline().named and (failures := self._failures(finished)):
            name, failure = next(iter(failures.items()))
            raise InputError(
                f"Too few subjects are left to test a population: {why}. {len(failures)} could not "
                f"be fitted, such as {listed([name])}: {failure}"
            )
        return why

    def _assembly(self, finished: Finished) -> Assembly:
        recipe = self.recipe_given(self._chosen(finished))
        return Assembly(self.study.outline(), recipe, self.views, self._cells(finished))

    def _traits_used(self, subjects: list[str]) -> dict[str, list[str]]:
        """As the table spells them."""
        return {
            key: [find_trait(name, self.study.outline(), subjects, key).name for name in names]
            for key in ("compare", "adjust_for")
            if (names := getattr(self.scope.settings, key))
        }

    def _on_subjects(self, left_out: dict[str, str]) -> Iterator[Note]:
        outline = self.study.outline()
        if not outline.named:
            yield Note.of("unnamed subjects")
        for name, why in left_out.items():
            yield Note.of("subjects left out", subjects=[name], why=why)
        if lacking := [f"{name} ({', '.join(it[:5])})" for name, it in outline.lacking.items()]:
            yield Note.of("lacking channels", lacking=lacking)


@dataclass(frozen=True, eq=False)
class FittedSubject:
    name: str
    cells: list[Cell]
    failure: str | None = None


def _from_the_middle(views: list[View]) -> list[View]:
    return [views[at] for at in np.argsort(np.abs(np.arange(len(views)) - len(views) // 2))]


def _pilots(finished: Finished) -> list[Pilot]:
    return [pilot for ours in found_by(FitPilotSubject, finished) for pilot in ours]


@dataclass(frozen=True, kw_only=True)
class FitPilotSubject(Part[StudyFit, list[Pilot]]):
    """A pilot for each of a subject's conditions, since an edge may be in only one."""

    subject: str

    can_use_gpu = True

    def run(self, fit: StudyFit, device: str, progress: Progress) -> list[Pilot]:
        pilots: dict[str | None, Pilot] = {}
        with suppress(*FAILURES):
            subject = fit.subject(self.subject)
            for view in _from_the_middle(fit.views):
                if view.label not in pilots and (inner := subject.fit_of(view, self.chosen)):
                    is_open = fit.recipe.lag_is_open
                    pilot = partial(run_pilot, inner, is_open, device, lambda done: progress(0))
                    pilots[view.label] = slices.once(f"label {view.label}", Pilot, pilot)
        return [*pilots.values()]


@dataclass(frozen=True, kw_only=True)
class FitSubject(Part[StudyFit, FittedSubject]):
    """Fit a subject's views `start` to `stop`."""

    subject: str
    start: int
    stop: int
    held: Passband

    can_use_gpu = True

    def run(self, fit: StudyFit, device: str, progress: Progress) -> FittedSubject:
        recipe = fit.recipe.changed(graphs=fit.recipe.graphs * len(fit.scope.rows))

        def fit_of(at: int) -> OneGraphFit[Any] | None:
            return subject.fit_of(fit.views[at], self.chosen, frequencies)

        def cell(at: int, inner: OneGraphFit[Any], finished: Finished) -> Cell:
            return subject.cell(at, fit.views[at], inner, finished)

        try:
            subject = fit.subject(self.subject)
            # Spectra and strengths can be compared only on the same frequencies.
            frequencies = Frequencies(Prepared(subject.series, recipe), recipe, self.held)
            places = range(self.start, self.stop)
            cells = fit_views(places, fit_of, cell, Cell, fit.batch > 0, device, progress)
        except FAILURES as error:
            return FittedSubject(self.subject, [], str(error))
        return FittedSubject(self.subject, [*filter(None, cells)])


@dataclass(frozen=True, kw_only=True)
class JudgePopulations(Part[StudyFit, list[JudgedEdges | None]]):
    panels: list[Panel]

    def run(self, fit: StudyFit, device: str, progress: Progress) -> list[JudgedEdges | None]:
        lacking, recipe = fit.study.outline().lacking, fit.recipe_given(self.chosen)
        rooms = []
        for panel in self.panels:  # a stand-in for a channel would hide the paths through it
            whole = [name for name in panel.subjects if name not in lacking]
            enough = len(whole) >= max(FEWEST_SUBJECTS, len(panel.subjects) / 2)
            names = whole if enough else panel.subjects
            rooms.append(pooling.room_for(names, len(fit.outline.channels)) if names else ([], 0))
        excerpts: list[list[Standardised]] = [[] for _ in rooms]
        needed = [*dict.fromkeys(name for names, _ in rooms for name in names)]
        for done, name in enumerate(needed):
            subject = fit.subject(name)
            for panel, (names, samples), ours in zip(self.panels, rooms, excerpts, strict=True):
                if name in names and (inner := subject.fit_of(fit.views[panel.view], self.chosen)):
                    ours.append(pooling.excerpt(inner.data, samples, recipe))
            progress(0.5 * done / len(needed))
        return map_on_cores(lambda ours, _: pooling.judge_together(ours, recipe), excerpts)


STUDY_PARTS = (FitPilotSubject, FitSubject, JudgePopulations)


def _not_ours(finished: Finished) -> Finished:
    return [(part, found) for part, found in finished if not isinstance(part, STUDY_PARTS)]
