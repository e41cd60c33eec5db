"""A study's result, from its subjects' cells and what the classifier made of each population."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from gccore.base.errors import listed
from gccore.data.design import StudyOutline
from gccore.pipeline.classifying import JudgedEdges
from gccore.pipeline.leader_contrasts import with_q_values
from gccore.pipeline.states import with_contrasts
from gccore.pipeline.study import contrasts, leaders
from gccore.pipeline.study.measurements import Measurements
from gccore.pipeline.study.population import Population
from gccore.pipeline.study.questions import Question, questions
from gccore.pipeline.study.subjects import Cell
from gccore.pipeline.views import with_flows
from gccore.results.graph import Graph, Window
from gccore.results.notes import Note
from gccore.results.result import Result
from gccore.settings.recipe import Recipe
from gccore.settings.settings import WITHOUT_VIEWS
from gccore.settings.traits import FEWEST_IN_GROUP, Trait, find_trait
from gccore.settings.views import View, overlap_of


@dataclass(frozen=True)
class Panel:
    """What gets a population's graph: one view, of all the subjects or of one group."""

    view: int
    name: str | None  # as a state
    subjects: list[str]


class Assembly:
    def __init__(
        self,
        outline: StudyOutline,
        recipe: Recipe,
        views: Sequence[View],
        cells: Mapping[str, Sequence[Cell]],
    ) -> None:
        """cells are those of each subject that has any."""
        self._outline, self._recipe, self._views = outline, recipe, views
        self._subjects = [*cells]
        self._cells = {name: {cell.view: cell for cell in ours} for name, ours in cells.items()}
        self._labels = [*dict.fromkeys(view.label for view in views if view.label is not None)]
        self._conditions = len(self._labels) or 1

    def panels(self) -> list[Panel]:
        """The states are the labels, or failing those, the first groups that are compared."""
        groups: Mapping[str | None, list[str]] = {None: self._subjects}
        for trait in [it for it in self._traits("compare") if it.levels and not self._labels][:1]:
            groups = {
                level: [self._subjects[it] for it in np.flatnonzero(trait.values == at)]
                for at, level in enumerate(trait.levels)
            }
        return [
            Panel(at, view.label or group, [name for name in members if at in self._cells[name]])
            for at, view in enumerate(self._views)
            for group, members in groups.items()
        ]

    def subject_graphs(self) -> list[Graph]:
        """A subject has a state only for the labels that it was fitted in."""
        unfitted = Graph(self._recipe.names, notes=[Note.of("unfitted")])
        labels: Sequence[str | None] = self._labels or [None]
        graphs, shown = [], [found.as_shown for found in self._by_window]
        for subject, (name, cells) in enumerate(self._cells.items()):
            own = sorted({view % self._conditions for view in cells})
            nested = [
                [replace(found.graphs[subject][at] or unfitted, name=labels[at]) for at in own]
                for found in shown
            ]
            graphs.append(replace(self._nested(nested), name=name))
        return graphs

    def result(self, judged: Sequence[JudgedEdges | None]) -> Result:
        """judged goes with the panels."""
        recipe, asked = self._recipe, self._questions()
        by_window = [found.as_shown for found in self._by_window]
        graphs: list[list[Graph]] = [[] for _ in by_window]
        for panel, ours in zip(self.panels(), judged, strict=True):
            window, condition = divmod(panel.view, self._conditions)
            members = np.isin(self._subjects, panel.subjects)
            graph = Population(by_window[window], members, condition).graph(ours)
            graphs[window].append(replace(graph, name=panel.name))
        whole = self._nested([with_contrasts(ours) for ours in graphs])
        if windows := whole.windows:
            both = zip(windows, by_window, strict=True)
            windows = [leaders.with_mean_flows(it, [at]) if it.states else it for it, at in both]
        if whole.windows or whole.states:
            whole = leaders.with_mean_flows(replace(whole, windows=windows), by_window)
        testable = [question for question in asked if question.contrast.model.can_be_fitted()]
        all_answers = [
            answer
            for found, window in zip(self._by_window, self._windows, strict=True)
            for answer in contrasts.answers(testable, found, window)
        ]
        tables, differences = contrasts.report(all_answers, recipe.fdr) if testable else ([], [])
        answered = [it for it in testable if any(it.name == table["contrast"] for table in tables)]
        compared = {label for question in answered for label in question.labels}
        first = next(cell for ours in self._cells.values() for cell in ours.values())
        result = Result(
            replace(
                whole,
                measures=whole.measures | {"scores": np.nan_to_num(whole.scores)},
                subjects=self.subject_graphs(),
                notes=[*whole.notes, *self._notes(asked, answered)],
            ),
            contrasts=tables or None,
            leader_contrasts=with_q_values([*chain(*map(leaders.contrasted, all_answers))]),
            settings=first.settings | {key: getattr(recipe, key) for key in WITHOUT_VIEWS},
        ).with_differences(differences if tables else None)
        if names := result.state_names():
            result = replace(result, not_compared=[name for name in names if name not in compared])
        return with_flows(result) if recipe.window else result

    def _traits(self, setting: str) -> list[Trait]:
        names = getattr(self._recipe, setting) or ()
        found = [find_trait(name, self._outline, self._subjects, setting) for name in names]
        return [*{trait.name: trait for trait in found}.values()]

    def _questions(self) -> list[Question]:
        fitted = np.zeros((len(self._subjects), self._conditions), dtype=bool)
        for subject, ours in enumerate(self._cells.values()):
            fitted[subject, [view % self._conditions for view in ours]] = True
        compared = self._traits("compare")
        taken = {trait.name for trait in compared}
        adjusters = [trait for trait in self._traits("adjust_for") if trait.name not in taken]
        return questions(self._labels, fitted, compared, adjusters)

    @cached_property
    def _by_window(self) -> list[Measurements]:
        views = np.arange(len(self._views)).reshape(-1, self._conditions).tolist()
        cells = ([[*map(ours.get, some)] for ours in self._cells.values()] for some in views)
        return [Measurements(each, self._recipe) for each in cells]

    @cached_property
    def _windows(self) -> list[Window | None]:
        """Each has its times only if the subjects agree on them."""
        windows: list[Window | None] = []
        for first in range(0, len(self._views), self._conditions):
            view, views = self._views[first], range(first, first + self._conditions)
            spans = {ours[at].window for ours in self._cells.values() for at in views if at in ours}
            untimed = Window(view.window.start, view.window.stop) if view.window else None
            windows.append(spans.pop() if len(spans) == 1 else untimed)
        return windows

    def _nested(self, graphs: Sequence[Sequence[Graph]]) -> Graph:
        """From [window][state], where there may be just one of either."""
        wholes = [
            ours[0] if ours[0].name is None else replace(Graph.mean_of(ours), states=[*ours])
            for ours in graphs
        ]
        if not self._recipe.window:
            return wholes[0]
        windows = [replace(it, window=at) for it, at in zip(wholes, self._windows, strict=True)]
        return replace(Graph.mean_of(windows, overlap_of(self._views)), windows=windows)

    def _notes(self, asked: list[Question], answered: list[Question]) -> Iterator[Note]:
        cells = [cell for ours in self._cells.values() for cell in ours.values()]
        if missed := sum(cell.effects is None for cell in cells):
            yield Note.of("cells without effects", missed=missed, count=len(cells))
        elif all(cell.effects and not cell.effects.bends for cell in cells):
            yield Note.of("linear over subjects")
        if answered and (unordered := self._by_window[0].unordered):
            yield Note.of("categories, not compared", channels=unordered)
        traits = [it.name for key in ("compare", "adjust_for") for it in self._traits(key)]
        for question in asked:
            if question not in answered:
                others = [name for name in traits if name != question.trait]
                kind = "contrast confounded" if others else "contrast untested"
                yield Note.of(kind, contrasts=[question.name], traits=others)
        if entangled := [it for it in answered if it.is_entangled]:
            names = [*dict.fromkeys([*(it.trait for it in entangled), *traits])]
            factors = ["the labels" if it == "label" and it not in traits else it for it in names]
            yield Note.of("entangled", contrasts=[it.name for it in entangled], traits=factors)
        yield from self._on_left_out(answered)

    def _on_left_out(self, answered: list[Question]) -> Iterator[Note]:
        """Each subject that some contrast does without is named, with the reason."""
        traits = [it for key in ("compare", "adjust_for") for it in self._traits(key)]
        for at, subject in enumerate(self._subjects):
            # A contrast of two other groups is not one that the subject is left out of.
            within = {(it.kind, it.trait) for it in answered if it.members[at]}
            without = [
                it.name
                for it in answered
                if not it.members[at]
                and (it.kind == "conditions" or (it.kind, it.trait) not in within)
            ]
            if unknown := [it.name for it in traits if np.isnan(it.values[at])]:
                kind, why = "subjects with no trait", {"traits": listed(unknown)}
            elif any(it.levels and it.values[at] not in it.large_levels() for it in traits):
                kind, why = "subjects of a small group", {"fewest": str(FEWEST_IN_GROUP)}
            else:
                kind, why = "subjects with other conditions", {}
            # The contrasts are one text, so that only subjects with the same are merged.
            if without:
                yield Note.of(kind, contrasts=listed(without), subjects=[subject], **why)
