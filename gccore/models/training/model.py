"""The row of a model that trains networks: its usual settings, and the limits on its size."""

from abc import abstractmethod
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Any, ClassVar

from gccore.base.errors import InputError, how_to_shrink, listed
from gccore.data.lagged import HELD_OUT_SHARE
from gccore.data.outline import Outline
from gccore.networks.protocol import Protocol
from gccore.networks.recipe import Layout, TrainingRecipe
from gccore.pipeline.model import Model
from gccore.settings.recipe import Recipe

if TYPE_CHECKING:
    from gccore.networks.families.network import Network

TRAINING_SETTINGS = frozenset(
    {"penalties", "learning_rates", "epochs", "batch_size", "restarts"}
    | {"unpenalised", "edge_weights"}
)
SPARSE_SETTINGS = TRAINING_SETTINGS | {"hidden_units", "activation", "penalty", "alpha"}
# Tuned on VAR(3), Lorenz-96 and |x| edges, seed 0, and checked on DREAM3.
USUAL_STEPS = 600
USUAL_TRAINING: dict[str, Any] = {
    "hidden_units": 10,
    "layers": 1,
    "activation": "relu",
    "penalty": "group",
    "alpha": 0.5,
    "optimiser": "adam",
    "penalties": (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0001),
    "learning_rates": (0.03,),
    "batch_size": 256,
    "restarts": 1,
    "protocol": Protocol(),
    "gated": False,
}
PROXIMAL_EPOCHS = 1000
MOST_WEIGHTS = 20_000_000  # in the first layers of the members that must train together


@dataclass(frozen=True)
class NetworkModel(Model[TrainingRecipe]):
    most_inputs: ClassVar[int | None] = None  # channels × lags, if the model has such a limit
    layout: ClassVar[Layout] = Layout()  # its network's

    @abstractmethod
    def network(self, recipe: TrainingRecipe) -> "Network":
        """Import it here, and not at the top of the file, since it loads torch."""

    @abstractmethod
    def defaults(self, recipe: Recipe, rows: int) -> dict[str, Any]:
        """The fields of a TrainingRecipe whose defaults are not USUAL_TRAINING's."""

    def steps(self, rows: int) -> float:
        """How many steps of Adam the default number of epochs is to give."""
        return USUAL_STEPS

    def input_units(self, hidden_units: int) -> int:
        """How many weights join one input to one member."""
        return hidden_units

    def weights(self, recipe: TrainingRecipe) -> int:
        """In the first layers of the fewest members that can be trained at a time."""
        return recipe.input_weights

    def complete(self, recipe: Recipe, rows: int) -> TrainingRecipe:
        if recipe.alpha is not None and recipe.penalty != "sparse_group":
            raise InputError(
                "alpha belongs to penalty=sparse_group. Set that too, or leave alpha out."
            )
        if both := set(recipe.forbid) & set(recipe.unpenalised):
            raise InputError(f"{listed(map('->'.join, both))} cannot be forbidden and unpenalised.")
        values = USUAL_TRAINING | self.defaults(recipe, rows) | recipe.given()
        batches = ceil(rows * (1 - HELD_OUT_SHARE) / values["batch_size"])
        proximal = values["optimiser"] == "proximal"
        epochs = self.steps(rows) / batches
        # A few are not rounded up, since one more would be much more.
        epochs = ceil(epochs) if epochs > 2 else max(round(epochs), 1)
        values.setdefault("epochs", PROXIMAL_EPOCHS if proximal else epochs)
        values.setdefault("sources", len(recipe.nodes))
        for name in ("penalties", "learning_rates"):
            values[name] = sorted(set(values[name]), reverse=True)
        values["input_units"] = self.input_units(values["hidden_units"])
        return TrainingRecipe.of(values | {"build_network": self.network, "layout": self.layout})

    def check(self, recipe: TrainingRecipe, outline: Outline) -> None:
        advice = how_to_shrink(recipe.max_lag)
        if self.weights(recipe) > MOST_WEIGHTS:
            raise InputError(
                f"A network would have more than {MOST_WEIGHTS:,} weights. {advice} Fewer "
                "hidden_units help too."
            )
        if self.most_inputs and recipe.max_lag * len(recipe.nodes) > self.most_inputs:
            raise InputError(
                f"Model {recipe.model!r} takes at most {self.most_inputs:,} channels × lags. "
                + advice
            )


def scaled(penalties: tuple[float, ...], factor: float) -> list[float]:
    """To two digits, so that they read well in a result."""
    return [float(f"{penalty * factor:.2g}") for penalty in penalties]
