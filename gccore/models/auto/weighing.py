"""The graph of `auto`: its two families, weighed by held-out error."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from gccore.base.arrays import Array
from gccore.models.auto.regression import Regression
from gccore.models.training.grid import Grid, error_metrics
from gccore.networks.recipe import TrainingRecipe
from gccore.results.graph import Graph
from gccore.results.result import Result

# Tuned on Lorenz-96 and VAR(3), seeds 0 to 3, and on DREAM3.
PATH_POWER = 1.5  # with few rows, the penalty that forecasts best keeps too many sources
TELLING_GAIN = 0.01  # a family with this much less error gets e times the other's weight
LEAST_WEIGHT = 0.02  # so that each family breaks the other's ties


def weigh(
    recipe: TrainingRecipe, networks: Grid, folds: Sequence[Regression], regression: Regression
) -> Result:
    """`folds` are the regressions with rows held out, and `regression` is that on all the rows."""
    point = networks.best_point()
    neural_mse = networks.mean(networks.errors, point)
    bayesian_mse = np.mean([fold.error for fold in folds], axis=0)
    own_past_mse = np.mean([fold.own_past_error for fold in folds], axis=0)
    gain = np.log(bayesian_mse.clip(1e-9) / neural_mse.clip(1e-9)).mean()
    weight = float(expit(gain / TELLING_GAIN).clip(LEAST_WEIGHT, 1 - LEAST_WEIGHT))
    if recipe.neural_weight is not None:
        weight = recipe.neural_weight

    def blend(neural: Array, bayesian: Array) -> Array:
        """The network's part is a mean along its path, which favours the larger penalties."""
        path = networks.mean(neural, recipe.path_through(point))
        on_path = np.maximum(recipe.penalties, 1e-6) ** PATH_POWER
        sound = np.isfinite(path) * on_path[:, None, None]
        mean = (np.nan_to_num(path) * sound).sum(axis=0) / sound.sum(axis=0)
        return np.asarray(weight * mean + (1 - weight) * bayesian)

    lags, neural_leads = regression.lags, weight > 0.5
    if neural_leads:
        neural_lags = networks.best(networks.members.lags, point)
        lags = np.where(neural_lags > 0, neural_lags, lags)
    leader = "sparse neural network" if neural_leads else "Bayesian regression"
    graph = Graph(
        list(recipe.nodes),
        {
            "scores": blend(networks.members.scores, regression.scores),
            "lag_scores": blend(networks.members.lag_scores, regression.lag_scores),
            "lags": np.where(lags > 0, lags, np.nan),
        },
        metrics=error_metrics(neural_mse if neural_leads else bayesian_mse, own_past_mse),
        notes=[f"The {leader} carries {max(weight, 1 - weight):.0%} of the scores."],
    )
    result, weights = networks.result_of(graph), {"neural": weight, "bayesian": 1 - weight}
    return replace(result, settings=result.settings | {"family_weights": weights})
