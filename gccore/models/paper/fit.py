"""The fit of a model of the paper. Its own stages, beside the shared ones, are:

Search -> TrainOnOwnPast, Refit
"""

from dataclasses import dataclass, replace

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.data.lagged import Lagged, Split
from gccore.models.training.grid import Grid
from gccore.models.training.parts import Search, Train, training_parts
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline.fit import Fit
from gccore.pipeline.one_graph import SHARE_BESIDE_TRAINING, OneGraphFit
from gccore.pipeline.strengths import error_metrics
from gccore.results.graph import Graph
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Progress, found_by


@dataclass(frozen=True, kw_only=True)
class TrainOnOwnPast(Train):
    """Train at the chosen point with each target blind to the others, to show what they add."""

    own_past_only = True


@dataclass(frozen=True, kw_only=True)
class Refit(Train):
    """Train at the chosen point on all the rows."""

    def _split(self, fit: Fit[TrainingRecipe], lagged: Lagged) -> Split:
        return lagged.rows, super()._split(fit, lagged)[1]


class GridFit(OneGraphFit[TrainingRecipe]):
    def own_parts(self, finished: Finished) -> list[AnyPart]:
        points, refits = len(self.recipe.grid), self.recipe.protocol.refits
        share = (1 - SHARE_BESIDE_TRAINING) / (points + 1 + refits)  # of one grid point
        if not (searched := found_by(Search, finished)):
            return [*training_parts(Search, self, share * points)]
        if found_by(TrainOnOwnPast, finished):
            return []
        point = Grid(self.recipe, searched).best_point()
        kinds = [TrainOnOwnPast, Refit] if refits else [TrainOnOwnPast]
        return [part for kind in kinds for part in training_parts(kind, self, share, point)]

    def estimate(self, finished: Finished) -> Result:
        search = Grid(self.recipe, found_by(Search, finished))
        alone = Grid(self.recipe, found_by(TrainOnOwnPast, finished))
        grid, point = search, search.best_point()
        metrics = error_metrics(search.mean(search.errors, point), alone.mean(alone.errors, 0))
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

        curve = grid.best(members.kernel, point)[0]  # every target of a restart has the same one
        kernel = {"x": as_lists(CURVE.double().numpy().round(1)), "y": as_lists(curve)}
        return replace(result, kernel=kernel)

    def try_grid(self, device: str, progress: Progress) -> Array:
        parts: list[AnyPart] = [*training_parts(Search, self, 1.0)]
        searched = self.run_all(lambda finished: [] if finished else parts, device, progress)
        grid = Grid(self.recipe, found_by(Search, searched))
        grid.best_point()  # for its refusal
        return grid.error_by_point().reshape(-1, len(self.recipe.penalties))
