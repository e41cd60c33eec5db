"""The row of `sparse`. docs/models.md has its method."""

from typing import TYPE_CHECKING, Any

from gccore.data.outline import Outline
from gccore.models.training.estimates import training
from gccore.models.training.model import SPARSE_SETTINGS, NetworkModel, scaled
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline import estimates
from gccore.pipeline.estimates import Extent
from gccore.pipeline.model import VIEW_SETTINGS
from gccore.runtime.costs import Cost
from gccore.settings.recipe import Recipe

if TYPE_CHECKING:
    from gccore.models.sparse.fit import SparseFit
    from gccore.networks.families.network import Network

# Tuned on Lorenz-96 at T=100 and 250, seeds 0 to 3. Fewer steps or smaller batches rank the edges
# of such short series worse. The penalties are in units of a target's noise.
UNITS, PENALTIES, BATCH, RATE = 13, (0.35, 0.16, 0.075, 0.03), 96, 0.04
STEPS, SHORT_ROWS = 300, 250  # more rows get more steps and smaller penalties
MOST_SOURCES = 24  # with more channels, each network sees only this many candidates


class SparseNetwork(NetworkModel):
    wording = "a sparse neural network beside a linear path"
    own_settings = VIEW_SETTINGS | SPARSE_SETTINGS
    can_choose_lag = True
    most_inputs = 6_000  # the regression's Gram matrix grows with their square

    def fit_class(self) -> "type[SparseFit]":
        from gccore.models.sparse.fit import SparseFit

        return SparseFit

    def cost(self, recipe: TrainingRecipe, size: Extent, outline: Outline) -> Cost:
        regression = Cost(core_bytes=estimates.SQUARE_BYTES * size.most_inputs**2)
        return estimates.edges(size) + regression + training(size, recipe, len(recipe.grid))

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.sparse import Sparse

        return Sparse(recipe.hidden_units, recipe.activation)

    def defaults(self, recipe: Recipe, rows: int) -> dict[str, Any]:
        return {
            "hidden_units": UNITS,
            "batch_size": BATCH,
            "learning_rates": (RATE,),
            "penalty": "hierarchical",
            "penalties": scaled(PENALTIES, 1 / _length_factor(rows)),
            "sources": min(len(recipe.nodes), MOST_SOURCES),
        }

    def steps(self, rows: int) -> float:
        return STEPS * _length_factor(rows)

    def input_units(self, hidden_units: int) -> int:
        return hidden_units + 1  # and the linear path


def _length_factor(rows: int) -> float:
    """From 1, for a short series, to 3."""
    return float(min(max(rows / SHORT_ROWS, 1) ** 0.25, 3))
