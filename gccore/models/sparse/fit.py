"""The fit of `sparse`. Its own stages, beside the shared ones, are:

Regress -> Search, with the sources that the classifier or the test has found by then
"""

from dataclasses import dataclass, replace

import numpy as np

from gccore.base.arrays import Array
from gccore.linear.hierarchical import posterior
from gccore.models.training.grid import Grid
from gccore.models.training.parts import Search, training_parts
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline.edges import deciding
from gccore.pipeline.explaining import likely_edges
from gccore.pipeline.one_graph import (
    SHARE_BESIDE_TRAINING,
    Classify,
    FitMechanisms,
    OneGraphFit,
    RunEdgeTest,
)
from gccore.pipeline.strengths import error_metrics
from gccore.results.graph import Graph
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, found_by

# With few rows, the penalty that forecasts best keeps too many sources. So the scores are a mean
# along the path, weighed by this power of the penalty. Tuned on Lorenz-96, seeds 0 to 3.
PATH_POWER = 1.5


@dataclass(frozen=True, eq=False)
class Regressed:
    noise: Array  # (target,): its variance
    sizes: Array  # (target, source): the norm of the weights


class SparseFit(OneGraphFit[TrainingRecipe]):
    def own_parts(self, finished: Finished) -> list[AnyPart]:
        if not (regressed := found_by(Regress, finished)):
            return [Regress(share=0.0)]
        if found_by(Search, finished):
            return []
        noise, sizes = regressed[0].noise, regressed[0].sizes
        candidates = self._screen(sizes, finished) if self.recipe.screens_sources else None
        parts: list[AnyPart] = []
        for part in training_parts(Search, self, 1 - SHARE_BESIDE_TRAINING):
            targets = np.arange(part.members.start, part.members.stop) % len(noise)
            sources = None if candidates is None else candidates[targets].tolist()
            scales = np.sqrt(noise[targets]).tolist()
            members = replace(part.members, scales=scales, sources=sources)
            parts.append(replace(part, members=members))
        return parts

    def estimate(self, finished: Finished) -> Result:
        recipe, grid = self.recipe, Grid(self.recipe, found_by(Search, finished))
        point, members = grid.best_point(), grid.members

        def along_path(values: Array) -> Array:
            path = grid.mean(values, recipe.path_through(point))
            weights = np.maximum(recipe.penalties, 1e-6)[:, None, None] ** PATH_POWER
            weights = weights * np.isfinite(path)
            return np.asarray((np.nan_to_num(path) * weights).sum(axis=0) / weights.sum(axis=0))

        lags = grid.best(members.lags, point)
        measures = {
            "scores": along_path(members.scores),
            "lag_scores": along_path(members.lag_scores),
            "lags": np.where(lags > 0, lags, np.nan),
        }
        own_past_mse = found_by(FitMechanisms, finished)[0].errors[1]
        metrics = error_metrics(grid.mean(grid.errors, point), own_past_mse)
        return grid.result_of(Graph([*recipe.nodes], measures, metrics=metrics))

    def _screen(self, sizes: Array, finished: Finished) -> Array:
        """(target, candidate): its own past, the edges that are known or likely, the strongest."""
        weights = self.recipe.priors.penalty_weights(np.arange(len(sizes)))
        known, likely = np.eye(len(sizes), dtype=bool) | (weights == 0), np.zeros(sizes.shape, bool)
        tests, judged = found_by(RunEdgeTest, finished), found_by(Classify, finished)
        for target, source, *_ in likely_edges(deciding(tests, judged), self.recipe.fdr):
            likely[target, source] = True
        return np.lexsort((-sizes, ~likely, ~known))[:, : self.recipe.sources]


@dataclass(frozen=True, kw_only=True)
class Regress(Part[SparseFit, Regressed]):
    """A Bayesian regression, whose noise is the unit of each target's penalty."""

    def run(self, fit: SparseFit, device: str, progress: Progress) -> Regressed:
        recipe, moments = fit.recipe, fit.prepared.moments
        targets, lags = np.arange(len(recipe.nodes)), np.arange(1, recipe.max_lag + 1)
        by_source = np.r_[(targets[:, None] + len(targets) * lags).ravel(), targets]
        gram = moments.gram(recipe.max_lag).reshape(len(by_source), -1)
        mask = recipe.priors.allowed(targets)[:, :, None] & np.isin(lags, recipe.lags)
        rows, weights = len(moments.rows(recipe.max_lag)), recipe.priors.penalty_weights(targets)
        order = np.argsort(fit.training_data.lagged(recipe.max_lag).ranks())
        gram = gram[np.ix_(by_source, by_source)]
        found = posterior(gram[None], rows, mask, weights, order[None])
        return Regressed(found.noise[0], np.linalg.norm(found.mean[0], axis=2))
