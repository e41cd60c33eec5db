"""The row of `auto`. docs/auto.md has its method."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gccore.data.series import Outline
from gccore.models.training.estimates import training
from gccore.models.training.model import TRAINING_SETTINGS, NetworkModel, scaled
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline import estimates
from gccore.pipeline.estimates import Extent
from gccore.pipeline.model import VIEW_SETTINGS
from gccore.runtime.costs import Cost
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings

if TYPE_CHECKING:
    from gccore.models.auto.fit import AutoFit
    from gccore.networks.families.network import Network
    from gccore.pipeline.fit import Fit

# Tuned on Lorenz-96 at T=100 and 250, seeds 0 to 3. Fewer folds or steps, or smaller batches, rank
# the edges of such short series worse. The penalties are in units of a target's noise.
AUTO_UNITS, AUTO_PENALTIES = 13, (0.35, 0.16, 0.075, 0.03)
AUTO_BATCH, AUTO_RATE = 96, 0.04
AUTO_STEPS, AUTO_ROWS = 300, 250  # more rows get more steps and smaller penalties
AUTO_SOURCES = 24  # with more channels, each network sees only this many candidates
ONE_FOLD_ROWS, ONE_FOLD_CHANNELS = 5000, 128  # tuned on Lorenz-96 at F=40 to 80, seeds 20 and 21
NETWORK_SETTINGS = frozenset(
    {"hidden_units", "activation", "penalty", "alpha", "neural_weight"}
).union(TRAINING_SETTINGS - {"unpenalised", "edge_weights"})


class Auto(NetworkModel):
    wording = (
        "a sparse neural network and a hierarchical Bayesian regression, weighed by held-out error"
    )
    own_settings = VIEW_SETTINGS | TRAINING_SETTINGS | NETWORK_SETTINGS
    can_choose_lag = True
    most_inputs = 6_000  # the regression's Gram matrix grows with their square

    def fit_class(self) -> "type[AutoFit]":
        from gccore.models.auto.fit import AutoFit

        return AutoFit

    def subject_fit_class(self, settings: Settings) -> "type[Fit[TrainingRecipe]]":
        """With no networks, unless the user has set something that only they use."""
        from gccore.models.auto.subject_fit import RegressionFit

        return self.fit_class() if _asks_for_networks(settings) else RegressionFit

    def cost(self, recipe: TrainingRecipe, size: Extent, outline: Outline) -> Cost:
        return (
            estimates.edges(size)
            + estimates.choosing_lag(size, by_terms=True)
            + estimates.regressing(size, recipe.folds + 1)
            + training(size, recipe, len(recipe.grid))
        )

    def subject_cost(self, settings: Settings) -> Callable[[TrainingRecipe, Extent, Outline], Cost]:
        return self.cost if _asks_for_networks(settings) else _cost_without_networks

    def after_pilots(self, recipe: TrainingRecipe) -> TrainingRecipe:
        return recipe.model_copy(update={"folds": min(recipe.folds, 2)})

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.sparse import Sparse

        return Sparse(recipe.hidden_units, recipe.activation)

    def defaults(self, recipe: Recipe, rows: int) -> dict[str, Any]:
        return {
            "hidden_units": AUTO_UNITS,
            "batch_size": AUTO_BATCH,
            "learning_rates": (AUTO_RATE,),
            "penalty": "hierarchical",
            "penalties": scaled(AUTO_PENALTIES, 1 / _plenty(rows)),
            "sources": min(len(recipe.nodes), AUTO_SOURCES),
            "folds": _folds(recipe, rows),
        }

    def steps(self, rows: int) -> float:
        return AUTO_STEPS * _plenty(rows)

    def input_units(self, hidden_units: int) -> int:
        return hidden_units + 1  # and the linear path


def _asks_for_networks(settings: Settings) -> bool:
    return not NETWORK_SETTINGS.isdisjoint(settings.model_dump(exclude_defaults=True))


def _cost_without_networks(recipe: TrainingRecipe, size: Extent, outline: Outline) -> Cost:
    return estimates.edges(size, linear=True) + estimates.regressing(size, 1)


def _folds(recipe: Recipe, rows: int) -> int:
    """With many rows or targets, one fold's mean error is sure enough to weigh the families."""
    if rows > ONE_FOLD_ROWS or len(recipe.nodes) > ONE_FOLD_CHANNELS:
        return 1
    return 3 if recipe.neural_weight is None else 2  # a third helps to find the weight


def _plenty(rows: int) -> float:
    """From 1, for a short series, to 3."""
    return float(min(max(rows / AUTO_ROWS, 1) ** 0.25, 3))
