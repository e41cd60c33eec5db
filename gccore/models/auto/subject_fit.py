"""`auto` for one subject of a study: its regression, the classifier and the F test.

The networks and the score test take nine tenths of a whole fit's time, and nothing that is tested
over the subjects rests on them.
"""

from dataclasses import dataclass

import numpy as np

from gccore.granger import lag_choice
from gccore.granger.reversal import ReversibleTest
from gccore.models.auto.regression import Regression, regress
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline.one_graph import TEST_SHARE, OneGraphFit
from gccore.prepare.diagnostics import Diagnosis
from gccore.results.graph import Graph
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, found_by

CHECKED_ROWS = 50  # no errors are reported, so few rows will do for them


class RegressionFit(OneGraphFit[TrainingRecipe]):
    def choose_lag(self) -> int:
        return lag_choice.by_terms(self.data, self.recipe.max_lag)

    def choose_test(self, diagnosis: Diagnosis) -> ReversibleTest:
        return self.f_test

    def targets_per_test_part(self) -> int:
        return len(self.recipe.nodes)

    def next_parts(self, finished: Finished) -> list[AnyPart]:
        tests = super().next_parts(finished)
        return tests and [RegressAllRows(share=1 - TEST_SHARE), *tests]

    def estimate(self, finished: Finished) -> Result:
        (found,) = found_by(RegressAllRows, finished)
        lags = np.where(found.lags > 0, found.lags, np.nan)
        measures = {"scores": found.scores, "lag_scores": found.lag_scores, "lags": lags}
        weights = {"neural": 0.0, "bayesian": 1.0}
        return Result(Graph([*self.recipe.nodes], measures), settings={"family_weights": weights})


@dataclass(frozen=True, kw_only=True)
class RegressAllRows(Part[RegressionFit, Regression]):
    def run(self, fit: RegressionFit, device: str, progress: Progress) -> Regression:
        lagged = fit.training_data.lagged(fit.recipe.max_lag)
        split = lagged.rows, lagged.rows[:CHECKED_ROWS]
        return regress(lagged, split, fit.recipe, device, progress)
