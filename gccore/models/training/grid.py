"""Trained members laid out on their grid: which point is best, and what lies along the way."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.base.errors import FitError
from gccore.networks.members import Trained
from gccore.networks.recipe import TrainingRecipe
from gccore.results.graph import Graph
from gccore.results.notes import Note
from gccore.results.result import Result

# Channels are standardised, so forecasting the mean has an error of about 1.
DIVERGED_ERROR = 100.0
MOST_PATH_CHANNELS = 500  # past this, the path's scores would dwarf the rest of the result
# Of a point's weight in pooled scores. Tuned on the paper's VAR(3) and Lorenz-96, seeds 10 to 13.
SKILL_POWER, PENALTY_POWER = 2, 0.5


class Grid:
    """The members of one kind of part, as (restart, grid point, target, ...)."""

    def __init__(self, recipe: TrainingRecipe, pieces: Sequence[Trained]) -> None:
        self._recipe = recipe
        self.members = members = Trained.join(pieces, (recipe.restarts, -1, len(recipe.nodes)))
        error, finite = members.error.astype(float), np.isfinite(members.scores).all(axis=-1)
        sound = finite & (error < DIVERGED_ERROR * np.maximum(members.baseline, 1.0))
        self.errors = np.where(sound, error, np.nan)  # with NaN for a member that diverged

    def mean(self, values: Array, points: int | slice = slice(None)) -> Array:
        """Over the restarts that did not diverge, at those points. It is NaN where all did."""
        values, sound = values[:, points], np.isfinite(self.errors[:, points])
        sound = sound.reshape(sound.shape + (1,) * (values.ndim - sound.ndim))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.where(sound, values, 0.0).sum(axis=0) / sound.sum(axis=0))

    def best(self, values: Array, point: int) -> Array:
        """Each target's values from its best restart, for those that have no mean, such as lags."""
        restarts = np.nanargmin(self.errors[:, point], axis=0)
        return np.asarray(values[restarts, point, np.arange(len(restarts))])

    def error_by_point(self) -> Array:
        """(grid point,): the held-out error over all targets."""
        return np.asarray(self.mean(self.errors).mean(axis=1))

    def best_point(self) -> int:
        """The one grid point with the least held-out error over all targets."""
        by_point = self.error_by_point()
        if np.isnan(by_point).all():
            raise FitError("Training diverged at every grid point. Lower learning_rates.")
        return int(np.nanargmin(by_point))

    def scores(self, point: int) -> Array:
        """(target, source): that point's, or if the protocol says so, all points' on its scale.

        On a grid of tenfold steps, the point that forecasts best has often closed the weaker true
        sources, which then rank by chance, or has kept its random start. So each point counts by
        the error that it explains, and by its penalty, since a weak one leaves the scores noisy.
        """
        recipe = self._recipe
        chosen = self.mean(self.members.scores, point)
        has_exact_zeros = recipe.optimiser == "proximal"
        if has_exact_zeros or not recipe.protocol.pools_scores:
            return chosen
        skill = self.mean(self.members.baseline - self.errors).mean(axis=1)
        pooled = np.zeros_like(chosen)
        for at in np.flatnonzero(skill > 0).tolist():
            scores, (_, penalty) = self.mean(self.members.scores, at), recipe.grid[at]
            weight = skill[at] ** SKILL_POWER * max(penalty, 1e-9) ** PENALTY_POWER
            pooled += weight * scores / max(np.linalg.norm(scores), 1e-30)
        return pooled * np.linalg.norm(chosen) / np.linalg.norm(pooled) if pooled.any() else chosen

    def result_of(self, graph: Graph) -> Result:
        """A graph that came of this search, with the point chosen and the path through it."""
        recipe, point = self._recipe, self.best_point()
        along, mse = recipe.path_through(point), self.error_by_point()
        small = len(recipe.nodes) <= MOST_PATH_CHANNELS
        path = {
            "penalties": list(recipe.penalties),
            "mse": as_lists(mse[along]),
            "scores": as_lists(self.mean(self.members.scores, along)) if small else None,
            "mse_by_learning_rate": as_lists(mse.reshape(-1, len(recipe.penalties))),
        }
        if diverged := int(np.isnan(self.errors).sum()):
            note = Note.of("diverged", diverged=diverged, networks=self.errors.size)
            graph = replace(graph, notes=[*graph.notes, note])
        rate, penalty = recipe.grid[point]
        chosen = {"chosen_learning_rate": rate, "chosen_penalty": penalty}
        return Result(graph, path=path, settings=chosen)
