"""The fit of a model of the paper. Its stages are:

Search, RunEdgeTest -> TrainOnOwnPast, Refit
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.base.arrays import as_lists
from gccore.data.lagged import Lagged, Split
from gccore.models.training.grid import Grid, error_metrics
from gccore.models.training.parts import Search, Train, training_parts
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline.fit import Fit
from gccore.pipeline.one_graph import TEST_SHARE, OneGraphFit
from gccore.results.graph import Graph
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, found_by


@dataclass(frozen=True, kw_only=True)
class TrainOnOwnPast(Train):
    """Train at the chosen point with each target blind to the others, to show what they add."""


@dataclass(frozen=True, kw_only=True)
class Refit(Train):
    """Train at the chosen point on all the rows."""

    def _split(self, fit: Fit[TrainingRecipe], lagged: Lagged) -> Split:
        return lagged.rows, super()._split(fit, lagged)[1]


class GridFit(OneGraphFit[TrainingRecipe]):
    def next_parts(self, finished: Finished) -> list[AnyPart]:
        points, refits = len(self.recipe.grid), self.recipe.protocol.refits
        share = (1 - TEST_SHARE) / (points + 1 + refits)  # of one grid point
        if not (searched := found_by(Search, finished)):
            return [*training_parts(Search, self, share * points), *self.test_parts()]
        if found_by(TrainOnOwnPast, finished):
            return []
        point = Grid(self.recipe, searched).best_point()
        return [
            *training_parts(TrainOnOwnPast, self, share, point, own_past_only=True),
            *(training_parts(Refit, self, share, point) if refits else ()),
        ]

    def estimate(self, finished: Finished) -> Result:
        search, own_past = (
            Grid(self.recipe, found_by(it, finished)) for it in (Search, TrainOnOwnPast)
        )
        grid, point = search, search.best_point()
        metrics = error_metrics(
            search.mean(search.errors, point), own_past.mean(own_past.errors, 0)
        )
        if refitted := found_by(Refit, finished):
            refit = Grid(self.recipe, refitted)
            if np.isfinite(refit.errors).any(axis=0).all():  # or else the search's scores stand
                grid, point = refit, 0
        members = grid.members
        measures = {
            "scores": grid.scores(point),
            "lag_scores": grid.mean(members.lag_scores, point),
        }
        for name, values in (("lags", members.lags), ("signs", members.signs)):
            if values is not None:
                best = grid.best(values, point)
                measures[name] = np.where(best == 0, np.nan, best)
        result = search.result_of(Graph(list(self.recipe.nodes), measures, metrics=metrics))
        if members.kernel is None:
            return result
        from gccore.networks.families.lekvar import CURVE  # it loads torch

        curve = grid.best(members.kernel, point)[0]  # every target of a repeat has the same one
        kernel = {"x": as_lists(CURVE.double().numpy().round(1)), "y": as_lists(curve)}
        return replace(result, kernel=kernel)

    @classmethod
    def shared_settings(cls, pilots: Sequence[Result]) -> dict[str, Any]:
        """The one grid point with the least error over all the pilots."""
        errors = np.array([(pilot.path or {})["mse_by_learning_rate"] for pilot in pilots], float)
        errors = np.log(np.nan_to_num(errors, nan=1e9).clip(1e-12)).sum(axis=0)
        rate, penalty = np.unravel_index(errors.argmin(), errors.shape)
        used = pilots[0].settings
        return {
            "learning_rates": [used["learning_rates"][rate]],
            "penalties": [used["penalties"][penalty]],
        }
