"""The fit of `auto`. Its stages are:

ChooseLag -> Regress -> Search, RunEdgeTest, Classify
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.granger import lag_choice
from gccore.models.auto.regression import Regression, regress
from gccore.models.auto.weighing import weigh
from gccore.models.training.grid import Grid
from gccore.models.training.parts import Search, split_rows, training_parts
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline.one_graph import TEST_SHARE, OneGraphFit, RunEdgeTest
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, found_by

REGRESSION_SHARE = 0.1  # of the progress
SURE = 1e-4  # a source with this p-value is a candidate, whatever the regression makes of it


class AutoFit(OneGraphFit[TrainingRecipe]):
    def choose_lag(self) -> int:
        return lag_choice.by_terms(self.data, self.recipe.max_lag)

    @property
    def needs_channel_tests(self) -> bool:
        return self.recipe.screens_sources

    def next_parts(self, finished: Finished) -> list[AnyPart]:
        # The test shares the cores better with the networks, but screening needs it first.
        tests, early = self.test_parts(), self.recipe.screens_sources
        if not found_by(Regress, finished):
            folds = [*range(self.recipe.folds), None]
            share = REGRESSION_SHARE / len(folds)
            return [*(Regress(share=share, fold=fold) for fold in folds), *(tests if early else ())]
        if not found_by(Search, finished):
            return [*(() if early else tests), *self._search_parts(finished)]
        return []

    def estimate(self, finished: Finished) -> Result:
        *folds, whole = found_by(Regress, finished)
        return weigh(self.recipe, Grid(self.recipe, found_by(Search, finished)), folds, whole)

    @classmethod
    def shared_settings(cls, pilots: Sequence[Result]) -> dict[str, Any]:
        weight = np.mean([pilot.settings["family_weights"]["neural"] for pilot in pilots])
        return {"penalties": pilots[0].settings["penalties"], "neural_weight": float(weight)}

    def _search_parts(self, finished: Finished) -> list[Search]:
        """Each fold's regression sets the scale of the penalty, and screens the sources."""
        regressions, candidates = found_by(Regress, finished), []
        if self.recipe.screens_sources:
            tests = found_by(RunEdgeTest, finished)
            p_values = np.concatenate([test.measures["p_values"] for test in tests])
            candidates = [self._screen(regression.scores, p_values) for regression in regressions]
        parts = []
        for part in training_parts(Search, self, 1 - TEST_SHARE - REGRESSION_SHARE):
            targets = np.arange(part.members.start, part.members.stop) % len(self.recipe.nodes)
            members = replace(
                part.members,
                scales=np.sqrt(regressions[part.fold].noise[targets]).tolist(),
                sources=candidates[part.fold][targets].tolist() if candidates else None,
            )
            parts.append(replace(part, members=members))
        return parts

    def _screen(self, scores: Array, p_values: Array) -> Array:
        """(target, candidate): its own past, the edges known or tested to exist, the strongest."""
        weights = self.recipe.priors.penalty_weights(np.arange(len(scores)))
        known = np.eye(len(scores), dtype=bool) | (weights == 0)
        return np.lexsort((-scores, ~(p_values < SURE), ~known))[:, : self.recipe.sources]


@dataclass(frozen=True, kw_only=True)
class Regress(Part[AutoFit, Regression]):
    """Fit the Bayesian regression to a fold's training rows, or with no fold, to all the rows."""

    fold: int | None

    can_use_gpu = True

    def run(self, fit: AutoFit, device: str, progress: Progress) -> Regression:
        lagged = fit.training_data.lagged(fit.recipe.max_lag)
        fitted, held_out = split_rows(fit, lagged, self.fold or 0)
        split = lagged.rows if self.fold is None else fitted, held_out
        return regress(lagged, split, fit.recipe, device, progress)
