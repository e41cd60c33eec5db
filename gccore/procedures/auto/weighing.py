"""The graph of `auto`: its two families, weighed by held-out error."""

import numpy as np
from scipy.special import expit

from gccore.procedures.training.search import Graph, choose_point, held_out_errors, over_restarts
from gccore.runtime.parts import Finished, gather, outputs
from gccore.settings.recipe import Recipe

# Tuned on Lorenz-96 and VAR(3), seeds 0 to 3, and on DREAM3.
PATH_POWER = 1.5  # with few rows, the penalty that forecasts best keeps too many sources
TELLING_GAIN = 0.01  # a family with this much less error gets e times the other's weight
LEAST_WEIGHT = 0.02  # so that each family breaks the other's ties


def weigh(recipe: Recipe, finished: Finished) -> Graph:
    channels, point = len(recipe.channels), choose_point(finished, len(recipe.channels))
    *folds, bayesian = outputs(finished, "bayes")
    errors = held_out_errors(finished, "search", channels)
    neural_mse = over_restarts(errors, errors)[point]
    bayesian_mse, own_past_mse = (
        np.mean([fold[key] for fold in folds], axis=0) for key in ("error", "own_past_error")
    )
    gain = np.log(bayesian_mse.clip(1e-9) / neural_mse.clip(1e-9)).mean()
    weight = float(expit(gain / TELLING_GAIN).clip(LEAST_WEIGHT, 1 - LEAST_WEIGHT))
    if recipe.neural_weight is not None:
        weight = recipe.neural_weight

    along = recipe.path_through(point)
    on_path = np.maximum(recipe.penalties, 1e-6) ** PATH_POWER
    arrays = {}
    for key in ("scores", "lag_scores"):
        path = over_restarts(gather(finished, "search", key, channels)[:, along], errors[:, along])
        sound = np.isfinite(path) * on_path[:, None, None]
        neural = (np.nan_to_num(path) * sound).sum(axis=0) / sound.sum(axis=0)
        arrays[key] = weight * neural + (1 - weight) * bayesian[key]
    lags = bayesian["lags"]
    if weight > 0.5:
        best = np.nanargmin(errors[:, point], axis=0), point, np.arange(channels)
        neural_lags = gather(finished, "search", "lags", channels)[best]
        lags = np.where(neural_lags > 0, neural_lags, lags)
    arrays["lags"] = np.where(lags > 0, lags, np.nan)
    weights = {"neural": weight, "bayesian": 1 - weight}
    leader = "sparse neural network" if weight > 0.5 else "Bayesian regression"
    note = f"The {leader} carries {max(weights.values()):.0%} of the scores."
    mse = neural_mse if weight > 0.5 else bayesian_mse
    return Graph(point, arrays, mse, own_past_mse, {"family_weights": weights}, [note])
