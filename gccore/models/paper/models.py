"""The rows of the paper's models. They differ in their network, and may have gates before it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gccore.base.errors import InputError
from gccore.data.outline import Outline
from gccore.models.training.estimates import training
from gccore.models.training.model import TRAINING_SETTINGS, NetworkModel
from gccore.networks.protocol import HORVATH
from gccore.networks.recipe import Layout, TrainingRecipe
from gccore.pipeline import estimates
from gccore.pipeline.estimates import Extent
from gccore.pipeline.model import VIEW_SETTINGS
from gccore.runtime.costs import Cost
from gccore.settings.recipe import Recipe

if TYPE_CHECKING:
    from gccore.models.paper.fit import GridFit
    from gccore.networks.families.network import Network

CITATION = "Horváth, Sultan and Ombao, 2022"
PAPER_SETTINGS = VIEW_SETTINGS | TRAINING_SETTINGS | {"preset", "optimiser", "penalty", "alpha"}
PAPER_TRAINING: dict[str, Any] = {
    "protocol": HORVATH,
    "activation": "sigmoid",
    # Theirs run from 1e-2 to 1e-7. On channels of unit variance the last three act alike, and the
    # first is too weak for a short series, so two are moved. Tuned on VAR(3), seeds 10 to 13.
    "penalties": (3e-2, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5),
    "learning_rates": (1.0, 0.1, 0.01, 0.001, 0.0001),
    "batch_size": 1024,
    "epochs": 200,
}
# A gate's penalty is concave, so edges close within a narrower range. Tuned on |x| edges.
GATED_PENALTIES = (0.3, 0.1, 0.05, 0.025, 0.01, 0.003, 0.001, 0.0001)
LSTM_UNITS = 5  # as in the paper's code; its text says 10


@dataclass(frozen=True)
class PaperModel(NetworkModel):
    layers: int = 0  # hidden ones, unless the user says otherwise
    gated: bool = False

    own_settings = PAPER_SETTINGS

    def fit_class(self) -> "type[GridFit]":
        from gccore.models.paper.fit import GridFit

        return GridFit

    def defaults(self, recipe: Recipe, rows: int) -> dict[str, Any]:
        values: dict[str, Any] = {"layers": self.layers, "gated": self.gated}
        if self.gated:
            values["penalties"] = GATED_PENALTIES
        return values | PAPER_TRAINING if recipe.preset else values

    def cost(self, recipe: TrainingRecipe, size: Extent, outline: Outline) -> Cost:
        """The search, and then one point on each target's own past and one on all the rows."""
        edges = estimates.edges(size, linear=self.layout.linear)
        again, search = training(size, recipe, 1), training(size, recipe, len(recipe.grid))
        return edges + search + (again + again if recipe.protocol.refits else again)

    def after_pilots(self, recipe: TrainingRecipe) -> TrainingRecipe:
        return recipe.changed(
            penalties=recipe.penalties[:1], learning_rates=recipe.learning_rates[:1]
        )


class KernelVAR(PaperModel):
    wording = f"a vector autoregression on a learned kernel (LeKVAR; {CITATION})"
    own_settings = PAPER_SETTINGS | {"hidden_units", "activation"}
    layout = Layout(shared=True)

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.lekvar import LeKVAR

        return LeKVAR(recipe.hidden_units, recipe.activation)

    def input_units(self, hidden_units: int) -> int:
        return 1  # the hidden units are the kernel's

    def weights(self, recipe: TrainingRecipe) -> int:
        return len(recipe.nodes) * recipe.input_weights  # the targets share their kernel


class ComponentMLP(PaperModel):
    wording = f"a sparse multilayer perceptron ({CITATION})"
    own_settings = PAPER_SETTINGS | {"hidden_units", "layers", "activation"}

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.mlp import MLP

        return MLP(recipe.hidden_units, recipe.layers, recipe.activation)


class ComponentLSTM(PaperModel):
    wording = f"a sparse LSTM ({CITATION})"
    own_settings = PAPER_SETTINGS | {"hidden_units", "layers"}
    layout = Layout(recurrent=True)

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.lstm import LSTM

        return LSTM(recipe.hidden_units, recipe.layers, recipe.protocol.normalises_recurrent_layers)

    def defaults(self, recipe: Recipe, rows: int) -> dict[str, Any]:
        return super().defaults(recipe, rows) | {"hidden_units": LSTM_UNITS}

    def input_units(self, hidden_units: int) -> int:
        return 4 * hidden_units  # three gates and a candidate

    def check(self, recipe: TrainingRecipe, outline: Outline) -> None:
        if recipe.penalty != "group" and not self.gated:
            raise InputError(
                f"penalty={recipe.penalty} acts on single lags, and {recipe.model!r} shares its "
                "weights over the lags. Use penalty=group, or a gated LSTM such as 'clstmwf'."
            )
        super().check(recipe, outline)
