"""The fit of one graph to a whole series: its lag, a model's scores, and the test of its edges."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from gccore.base.sharing import shared_property
from gccore.granger.f_test import FTest
from gccore.granger.reversal import ReversibleTest
from gccore.granger.score_test import ScoreTest
from gccore.granger.step_test import StepTest
from gccore.linear.sample import MOST_NONLINEAR_ROWS
from gccore.pipeline.blocks import judgement_of_blocks, scores_of_blocks
from gccore.pipeline.classifying import JudgedEdges, can_classify, classify, joined, target_ranges
from gccore.pipeline.edges import (
    TestedEdges,
    run_block_test,
    run_edge_test,
    with_edges,
)
from gccore.pipeline.fit import Fit, ItsRecipe
from gccore.pipeline.measuring import Measured, measure
from gccore.pipeline.model import USUAL_LAG
from gccore.pipeline.strengths import with_strengths
from gccore.prepare.diagnostics import Diagnosis, diagnose
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, cut, found_by

TEST_SHARE = 0.2  # of the progress
TEST_PART_COST = 2.5e7  # targets × rows × inputs: a few seconds
FEWEST_TEST_TARGETS = 10  # a part in another process prepares the rows anew


class OneGraphFit(Fit[ItsRecipe]):
    """A model's subclass says how to get the scores. The rest is done here.

    The tests and the classifier use no fitted model, so their parts can run beside the model's own.
    """

    has_own_signs: ClassVar[bool] = False  # the model's lags and signs stand, and not the test's

    @abstractmethod
    def estimate(self, finished: Finished) -> Result:
        """What the model found: a graph with scores, and any settings that it chose."""

    def next_parts(self, finished: Finished) -> list[AnyPart]:
        """As `plan`, once the lag is known. A model with parts of its own adds them."""
        return [] if found_by(MeasureEffects, finished) else self.test_parts()

    def choose_test(self, diagnosis: Diagnosis) -> ReversibleTest:
        return ScoreTest(self.data, self.recipe.max_lag, diagnosis)

    def targets_per_test_part(self) -> int:
        recipe = self.recipe
        rows = min(self.data.count_rows(recipe.max_lag), MOST_NONLINEAR_ROWS)
        cost = rows * len(recipe.nodes) * recipe.max_lag
        return max(FEWEST_TEST_TARGETS, int(TEST_PART_COST / cost))

    @property
    def needs_channel_tests(self) -> bool:
        """Whether the model itself uses them. Blocks have their own."""
        return False

    @shared_property
    def f_test(self) -> FTest:
        recipe = self.recipe
        errors = None if recipe.errors == "auto" else recipe.errors
        return FTest(self.data, recipe.max_lag, self._diagnosis, errors)

    @shared_property
    def _diagnosis(self) -> Diagnosis:
        return diagnose(self.data, self.recipe.max_lag)

    @shared_property
    def edge_test(self) -> ReversibleTest:
        if self.series.uneven:
            return StepTest(self.whole, 1, self._diagnosis)
        return self.choose_test(self._diagnosis)

    def test_parts(self) -> list[AnyPart]:
        count = len(self.recipe.nodes)
        ranges: dict[type[RunEdgeTest | Classify], list[tuple[int, int]]] = {}
        if can_classify(self.data, self.recipe):
            ranges[Classify] = target_ranges(self.recipe)
        if not self.recipe.blocks or self.needs_channel_tests:
            ranges[RunEdgeTest] = cut(0, count, self.targets_per_test_part())
        whole: list[type[AnyPart]] = [MeasureEffects, *[TestBlocks] * bool(self.recipe.blocks)]
        share = TEST_SHARE / (len(ranges) + len(whole))
        return [
            *(kind(share=share) for kind in whole),
            *(
                kind(share=share * (stop - start) / count, start=start, stop=stop)
                for kind, some in ranges.items()
                for start, stop in some
            ),
        ]

    def plan(self, finished: Finished) -> list[AnyPart]:
        chosen = _chosen(finished)
        if self.recipe.lag_is_open and not chosen:
            return [ChooseLag(share=0.0)]
        return [replace(part, chosen=chosen) for part in self.given(chosen).next_parts(finished)]

    def combine(self, finished: Finished) -> Result:
        fit = self.given(_chosen(finished))
        recipe, data, result = fit.recipe, fit.data, fit.estimate(finished)
        rows, notes = data.count_rows(recipe.max_lag), [*data.series.notes, *result.notes]
        if data.count_rows(USUAL_LAG) < rows / 2:
            notes.append(
                f"The unbroken runs are short, so lags past {recipe.max_lag} were not tried."
            )
        tests, judged = found_by(RunEdgeTest, finished), found_by(Classify, finished)
        if recipe.blocks:
            result, tests = scores_of_blocks(result, recipe), found_by(TestBlocks, finished)
            judged = [judgement_of_blocks(joined(judged), recipe.groups)] if judged else []
        graph, outliers = replace(result.graph, notes=notes), fit.outliers.removed(recipe.max_lag)
        graph = with_edges(graph, recipe, tests, judged, outliers, keep_signs=self.has_own_signs)
        (linear,) = found_by(MeasureEffects, finished)
        found = {"edge_test": tests[0].test, "spectrum_order": linear.order}
        return replace(
            result,
            graph=with_strengths(graph, recipe, data, tests, linear),
            settings=recipe.used() | result.settings | found,
        )


@dataclass(frozen=True, kw_only=True)
class ChooseLag(Part[Fit[Any], int]):
    def run(self, fit: Fit[Any], device: str, progress: Progress) -> int:
        return fit.choose_lag()


@dataclass(frozen=True, kw_only=True)
class RunEdgeTest(Part[OneGraphFit[Any], TestedEdges]):
    """Test the edges into targets `start` to `stop`."""

    start: int
    stop: int

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> TestedEdges:
        return run_edge_test(fit.edge_test, fit.recipe, np.arange(self.start, self.stop), progress)


@dataclass(frozen=True, kw_only=True)
class Classify(Part[OneGraphFit[Any], JudgedEdges]):
    """Give a probability to the edges into targets `start` to `stop`."""

    start: int
    stop: int

    can_use_gpu = True

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> JudgedEdges:
        return classify(fit.data, fit.recipe, np.arange(self.start, self.stop), device)


@dataclass(frozen=True, kw_only=True)
class TestBlocks(Part[OneGraphFit[Any], TestedEdges]):
    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> TestedEdges:
        return run_block_test(fit.f_test, fit.recipe)


@dataclass(frozen=True, kw_only=True)
class MeasureEffects(Part[OneGraphFit[Any], Measured]):
    """Find the linear strengths, the spectra and the bands."""

    can_use_gpu = True

    def run(self, fit: OneGraphFit[Any], device: str, progress: Progress) -> Measured:
        return measure(fit.steady_data, fit.recipe, fit.frequencies, progress, device)


def _chosen(finished: Finished) -> dict[str, Any]:
    return {"max_lag": lags[0]} if (lags := found_by(ChooseLag, finished)) else {}
