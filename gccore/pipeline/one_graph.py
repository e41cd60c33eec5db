"""The fit of one graph to a whole series. Its stages are:

    ChooseLag -> Classify, RunEdgeTest, MeasureEffects -> FitMechanisms

A model that trains networks adds its own parts beside the last two.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.data.lagged import FEWEST_ROWS
from gccore.granger import lag_choice
from gccore.granger.f_test import FTest
from gccore.granger.reversal import ReversibleTest
from gccore.granger.score_test import ScoreTest
from gccore.granger.step_test import StepTest
from gccore.linear.sample import MOST_NONLINEAR_ROWS
from gccore.pipeline.account import with_account, with_orders
from gccore.pipeline.blocks import judgement_of_blocks, scores_of_blocks
from gccore.pipeline.classifying import (
    Case,
    JudgedEdges,
    can_classify,
    classify,
    joined,
    target_ranges,
)
from gccore.pipeline.edges import (
    TestedEdges,
    deciding,
    run_block_test,
    run_edge_test,
    with_edges,
    with_responses,
)
from gccore.pipeline.explaining import Explained, Likely, explain, likely_edges
from gccore.pipeline.fit import Fit, ItsRecipe
from gccore.pipeline.keeping import Possible, possible_edges
from gccore.pipeline.measuring import Measured, measure
from gccore.pipeline.model import USUAL_LAG
from gccore.pipeline.strengths import forecasts_of, with_strengths
from gccore.prepare.diagnostics import Diagnosis, diagnose
from gccore.results.notes import Note
from gccore.results.result import Result
from gccore.runtime.devices import where_it_pays
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, cut, found_by

SHARE_BESIDE_TRAINING = 0.2  # of the progress
TEST_PART_COST = 2.5e7  # targets × rows × inputs: a few seconds of the score test
FEWEST_TEST_TARGETS = 10  # a part in another process prepares the rows anew
QUICK_VALUES = 300_000  # samples × channels, up to which a fit with no training is one part
CHOSEN_BY_TRAINING = "chosen_penalty", "chosen_learning_rate", "family_weights"  # null without it


class OneGraphFit(Fit[ItsRecipe]):
    """As it stands this is `auto`. A model with its own scores overrides the first three methods.

    No shared step uses what a model has trained, so their parts can run side by side.
    """

    is_linear: ClassVar[bool] = False  # its own lags and signs stand, and the linear strengths

    def own_parts(self, finished: Finished) -> list[AnyPart]:
        """The model's parts in the next stage, once the lag is known."""
        return []

    def estimate(self, finished: Finished) -> Result:
        """What the model found: a graph with scores, and any settings that it chose."""
        graph = forecasts_of(found_by(FitMechanisms, finished)[0], self.recipe)
        return Result(graph, settings=dict.fromkeys(CHOSEN_BY_TRAINING))

    def try_grid(self, device: str, progress: Progress) -> Array | None:
        """For a pilot: the held-out error of each (learning rate, penalty), if one is kept."""
        return None

    def choose_lag(self, device: str) -> int:
        """The longest lag up to the recipe's at which anything clearly helps a forecast."""
        longest = self.longest_usable_lag
        if self.test_calls_edges and not self.series.uneven:
            return lag_choice.by_terms(self.data, longest)
        steady, moments = self.prepared.steady, self.prepared.moments
        choose = partial(lag_choice.by_lines, steady, longest, moments)
        by_lines = where_it_pays(choose, device, moments.values.size)
        return max(by_lines, min(self.prepared.bent_lag, longest))

    @property
    def longest_usable_lag(self) -> int:
        """Filling holes can break a smooth channel's runs, which the recipe could not foresee."""
        lags = range(1, self.recipe.max_lag + 1)
        return max((lag for lag in lags if self.data.count_rows(lag) >= FEWEST_ROWS), default=1)

    @property
    def test_calls_edges(self) -> bool:
        return self.recipe.threshold is None and not can_classify(self.data, self.recipe)

    @shared_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.data, self.recipe.max_lag, self.prepared.steady)

    @shared_property
    def f_test(self) -> FTest:
        steady, moments = self.prepared.steady, self.prepared.moments
        return FTest(steady, self.recipe.max_lag, self.diagnosis, "cautious", moments=moments)

    @shared_property
    def edge_test(self) -> ReversibleTest:
        """The test that gives the p-values."""
        if self.series.uneven:
            return StepTest(self.prepared.whole, 1, self.diagnosis)
        if self.needs_score_test():
            return ScoreTest(self.data, self.recipe.max_lag, self.diagnosis)
        return self.f_test

    def needs_score_test(self) -> bool:
        """A test that calls the edges must see those that are not linear too."""
        return self.test_calls_edges

    @property
    def is_quick(self) -> bool:
        recipe = self.recipe
        slow = recipe.has_own_scores or recipe.call_by == "test" or recipe.bands
        few = self.series.values.size <= QUICK_VALUES and len(target_ranges(recipe)) == 1
        return few and not slow

    def plan(self, finished: Finished) -> list[AnyPart]:
        chosen = _chosen(finished)
        if self.recipe.lag_is_open and not chosen:
            return [ChooseLag(share=0.0)]
        fit = self.given(chosen)
        parts = [*fit.own_parts(finished), *fit._shared_parts(finished)]
        return [replace(part, chosen=chosen) for part in parts]

    def combine(self, finished: Finished, linear_strengths: bool = False) -> Result:
        """With `linear_strengths`, every pair has those, as a contrast over subjects needs."""
        fit = self.given(_chosen(finished))
        recipe, data, result = fit.recipe, fit.data, fit.estimate(finished)
        rows, notes = data.count_rows(recipe.max_lag), [*fit.prepared.notes, *result.graph.notes]
        if data.count_rows(USUAL_LAG) < rows / 2 and not (
            recipe.only_its_lags or self.series.uneven
        ):
            notes.append(Note.of("short runs", lag=recipe.max_lag))
        tests, pieces = found_by(RunEdgeTest, finished), found_by(Classify, finished)
        judged = joined(pieces) if pieces else None
        (linear,) = found_by(MeasureEffects, finished)
        (explained,) = found_by(FitMechanisms, finished)
        if recipe.blocks:
            result, tests = scores_of_blocks(result, recipe), found_by(TestBlocks, finished)
            judged = judged and judgement_of_blocks(judged, recipe.groups)
        # A mechanism is of channels, and counts its lags in even steps.
        applies = not (self.is_linear or recipe.blocks or self.series.uneven)
        graph, by_mechanisms = replace(result.graph, notes=notes), applies and not linear_strengths
        graph = with_strengths(graph, recipe, tests, linear, explained, by_mechanisms)
        graph = with_edges(graph, recipe, tests, judged, linear, explained, applies, self.is_linear)
        graph = graph if recipe.blocks else with_responses(graph, explained, self.is_linear)
        graph = with_account(graph, recipe, fit.prepared, tests, judged, by_mechanisms)
        graph = replace(graph, mechanisms=explained.mechanisms)
        graph = graph if recipe.blocks else with_orders(graph, data)
        found = {"edge_test": tests[0].test, "spectrum_order": linear.order}
        return replace(result, graph=graph, settings=recipe.used() | result.settings | found)

    def _shared_parts(self, finished: Finished) -> list[AnyPart]:
        recipe, count = self.recipe, len(self.recipe.nodes)
        share = (SHARE_BESIDE_TRAINING if recipe.has_own_scores else 1) / 4
        if found_by(FitMechanisms, finished):
            return []
        if found_by(MeasureEffects, finished):
            measures = deciding(found_by(RunEdgeTest, finished), found_by(Classify, finished))
            possible = possible_edges(measures) if recipe.mechanisms else None
            edges = likely_edges(measures, recipe.fdr)
            return [FitMechanisms(share=share, edges=edges, possible=possible)]
        ranges: dict[type[RunEdgeTest | Classify], list[tuple[int, int]]] = {}
        if can_classify(self.data, recipe):
            ranges[Classify] = target_ranges(recipe)
        if not recipe.blocks:
            ranges[RunEdgeTest] = cut(0, count, self._targets_per_test_part())
        whole: list[type[AnyPart]] = [MeasureEffects, *[TestBlocks] * bool(recipe.blocks)]
        share *= 3 / (len(ranges) + len(whole))
        return [
            *(
                kind(share=share * (stop - start) / count, start=start, stop=stop)
                for kind, some in ranges.items()
                for start, stop in some
            ),
            *(kind(share=share) for kind in whole),
        ]

    def _targets_per_test_part(self) -> int:
        recipe = self.recipe
        if not self.needs_score_test():
            return len(recipe.nodes)  # one regression serves them all
        rows = min(self.data.count_rows(recipe.max_lag), MOST_NONLINEAR_ROWS)
        cost = rows * len(recipe.nodes) * recipe.max_lag
        return max(FEWEST_TEST_TARGETS, int(TEST_PART_COST / cost))


@dataclass(frozen=True, kw_only=True)
class ChooseLag(Part[OneGraphFit[Any], int]):
    can_use_gpu = True

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> int:
        return fit.choose_lag(device)


@dataclass(frozen=True, kw_only=True)
class Classify(Part[OneGraphFit[Any], JudgedEdges]):
    """Give a probability to the edges into targets `start` to `stop`."""

    start: int
    stop: int

    can_use_gpu = True

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> JudgedEdges:
        return classify([self.case(fit)], device)[0]

    def case(self, fit: OneGraphFit[Any]) -> Case:
        return Case(fit.data, fit.recipe, np.arange(self.start, self.stop), fit.prepared.bent_lag)


@dataclass(frozen=True, kw_only=True)
class RunEdgeTest(Part[OneGraphFit[Any], TestedEdges]):
    """Test the edges into targets `start` to `stop`."""

    start: int
    stop: int

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> TestedEdges:
        targets = np.arange(self.start, self.stop)
        return run_edge_test(fit.edge_test, fit.recipe, targets, fit.test_calls_edges, progress)


@dataclass(frozen=True, kw_only=True)
class TestBlocks(Part[OneGraphFit[Any], TestedEdges]):
    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> TestedEdges:
        return run_block_test(fit.f_test, fit.recipe)


@dataclass(frozen=True, kw_only=True)
class MeasureEffects(Part[OneGraphFit[Any], Measured]):
    """Find the linear strengths, the flows, the spectra and the bands."""

    can_use_gpu = True

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> Measured:
        filtered = bool(fit.diagnosis.filtered.any())
        return measure(fit.prepared, fit.recipe, fit.frequencies, filtered, progress, device)


@dataclass(frozen=True, kw_only=True)
class FitMechanisms(Part[OneGraphFit[Any], Explained]):
    edges: list[Likely]
    possible: list[Possible] | None  # None if the mechanisms are not to be kept

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> Explained:
        return explain(
            fit.prepared,
            fit.recipe,
            fit.frequencies,
            self.edges,
            progress,
            fit.is_linear,
            self.possible,
        )


def _chosen(finished: Finished) -> dict[str, Any]:
    return {"max_lag": lags[0]} if (lags := found_by(ChooseLag, finished)) else {}
