"""The row of `redcliff`. docs/models.md has its method."""

from dataclasses import replace
from math import ceil
from typing import TYPE_CHECKING, Any

from gccore.base.errors import InputError
from gccore.data.labels import MOST_CLASSES
from gccore.data.lagged import HELD_OUT_SHARE
from gccore.data.outline import Outline
from gccore.models.redcliff.protocol import BROWN_AND_CARLSON, FactorProtocol
from gccore.models.training.estimates import (
    ACTIVATION_BYTES,
    COMPILED,
    WEIGHT_BYTES,
)
from gccore.models.training.model import TRAINING_SETTINGS, NetworkModel, scaled
from gccore.networks.recipe import TrainingRecipe
from gccore.pipeline import estimates
from gccore.pipeline.estimates import Extent
from gccore.runtime.costs import Cost
from gccore.settings.recipe import Recipe

if TYPE_CHECKING:
    from gccore.models.redcliff.fit import RedcliffFit
    from gccore.networks.families.network import Network

# The penalty is η. Tuned on the switching system, seed 0, and on the REDCLIFF-S systems.
FACTOR_PENALTY, FACTOR_STEPS = 0.03, 1000
FACTOR_ROWS = 10_000  # fewer get a larger penalty
LIKELY_STATES, MOST_STATES = 2, 8  # for the time and the memory, where the fit finds them
# A step trains the classifier and every factor, and much of it is small arrays in NumPy.
FACTOR_SPEED = COMPILED._replace(step=1e-3)
FACTOR_TRAINING: dict[str, Any] = {
    "protocol": FactorProtocol(),
    "hidden_units": 16,
    "restarts": 3,
    "batch_size": 512,
}
AUTHORS_TRAINING: dict[str, Any] = {
    "protocol": BROWN_AND_CARLSON,
    "hidden_units": 25,
    "epochs": 100,
    "batch_size": 1024,
    "learning_rates": (0.001,),
    "penalties": (),  # their η follows from the numbers of factors and channels
}


class Redcliff(NetworkModel):
    wording = (
        "a weighted sum of one perceptron per condition (after REDCLIFF-S; Brown and Carlson, 2025)"
    )
    own_settings = TRAINING_SETTINGS | {"preset", "hidden_units", "activation", "n_states"}
    usual_lag = 4
    most_inputs = 500

    def fit_class(self) -> "type[RedcliffFit]":
        from gccore.models.redcliff.fit import RedcliffFit

        return RedcliffFit

    def network(self, recipe: TrainingRecipe) -> "Network":
        from gccore.networks.families.mlp import MLP

        return MLP(recipe.hidden_units, recipe.layers, recipe.activation)

    def defaults(self, recipe: Recipe, rows: int) -> dict[str, Any]:
        if recipe.preset:
            return AUTHORS_TRAINING
        scarcity = max(FACTOR_ROWS / rows, 1) ** 0.5
        return FACTOR_TRAINING | {"penalties": scaled((FACTOR_PENALTY,), scarcity)}

    def steps(self, rows: int) -> float:
        return FACTOR_STEPS

    def cost(self, recipe: TrainingRecipe, size: Extent, outline: Outline) -> Cost:
        known = recipe.n_states or len(outline.classes)
        states, most = known or LIKELY_STATES, known or MOST_STATES
        rows, weights = size.rows * (1 - HELD_OUT_SHARE), size.channels * recipe.input_weights
        epochs, units = recipe.restarts * recipe.epochs, size.channels * recipe.hidden_units
        steps = epochs * ceil(rows / recipe.batch_size)
        seconds = FACTOR_SPEED.seconds(
            steps,
            updates=steps * states * weights,
            activations=epochs * rows * states * units,
            products=epochs * rows * states * weights,
        )
        batch = min(size.rows, max(recipe.batch_size, 4096))  # the held-out rows come in 4,096s
        history = size.rows * (4 * (size.channels + most) + recipe.max_lag)  # for the classifier
        factors = Cost(
            seconds,
            estimates.VALUE_BYTES * history,
            most * (WEIGHT_BYTES * weights + ACTIVATION_BYTES * 2 * batch * units),
        )
        tests = estimates.edges(replace(size, rows=size.rows / states))
        tests = replace(estimates.edges(size), seconds=tests.seconds).times(states)
        return estimates.preparing(size) + factors + tests + estimates.comparing(size, states)

    def check(self, recipe: TrainingRecipe, outline: Outline) -> None:
        super().check(recipe, outline)
        if (classes := len(outline.classes)) > MOST_CLASSES:
            raise InputError(
                f"There are {classes} different labels, and the limit is {MOST_CLASSES}."
            )
        if recipe.n_states is not None and recipe.n_states < classes:
            raise InputError(f"n_states={recipe.n_states} is fewer than the {classes} labels.")
        if len(recipe.penalties) > 1 or len(recipe.learning_rates) > 1:
            raise InputError("Model 'redcliff' takes one penalty and one learning rate.")
