"""The cost of training networks, told from their recipe."""

from math import ceil
from typing import NamedTuple

from gccore.data.lagged import HELD_OUT_SHARE
from gccore.networks.recipe import TrainingRecipe
from gccore.networks.sizing import Sizing
from gccore.pipeline.estimates import MULTIPLICATION_SECONDS, VALUE_BYTES, Extent
from gccore.runtime.costs import Cost

WEIGHT_BYTES = 64  # with its gradient and Adam's moments
ACTIVATION_BYTES = 20  # for each row of a batch


class Speed(NamedTuple):
    """The seconds that a way of training takes for each of these."""

    step: float  # of a block, however small
    update: float  # of one weight
    activation: float  # of one unit on one row

    def seconds(self, steps: float, updates: float, activations: float, products: float) -> float:
        """products counts the multiplications of a weight by an input."""
        own = self.step * steps + self.update * updates + self.activation * activations
        return own + MULTIPLICATION_SECONDS * products


COMPILED = Speed(step=4e-5, update=2e-9, activation=5e-10)
AUTOGRAD = Speed(step=6e-4, update=2e-8, activation=2e-9)


def training(size: Extent, recipe: TrainingRecipe, points: float) -> Cost:
    """Of a member for each target and restart, at so many grid points."""
    rows = max(ceil(size.rows * (1 - HELD_OUT_SHARE)), 1)
    likely = recipe.changed(max_lag=size.lag)
    at_once = ceil(points) * len(recipe.nodes)
    members = recipe.restarts * points * len(recipe.nodes)
    kept = VALUE_BYTES * members * (len(recipe.nodes) + 2 * recipe.max_lag)  # their scores
    seconds = members * _member_seconds(likely, rows, at_once)
    return Cost(seconds, kept, _block_bytes(recipe, ceil(size.rows), size.channels, at_once))


def _by_autograd(recipe: TrainingRecipe) -> bool:
    return recipe.optimiser == "proximal"


def _later_weights(recipe: TrainingRecipe) -> int:
    """Those of one member's hidden layers, past the first."""
    layers = 2 * recipe.layers - 1 if recipe.layout.recurrent else max(recipe.layers - 1, 0)
    return layers * recipe.input_units * recipe.hidden_units


def _block_inputs(recipe: TrainingRecipe, channels: int) -> int:
    """The values of one row that a block's members share: the inputs, and LeKVAR's kernel."""
    return recipe.max_lag * channels * (1 + recipe.hidden_units * recipe.layout.shared)


def _member_seconds(recipe: TrainingRecipe, rows: int, members: int) -> float:
    """With its share of what its block does once. One more pass over the rows reads it out."""
    block = min(Sizing(recipe, rows).cpu_block(), members)
    steps, unrolled = recipe.epochs * ceil(rows / recipe.batch_size), recipe.passes_per_row
    # A step on the Gram matrix costs what one would on a row for each input.
    trained = steps * recipe.input_weights if recipe.trains_on_moments else recipe.epochs * rows
    seen = trained + rows
    units, later = recipe.input_units * max(recipe.layers, 1) * unrolled, _later_weights(recipe)
    return (AUTOGRAD if _by_autograd(recipe) else COMPILED).seconds(
        steps=steps * (unrolled if _by_autograd(recipe) else 1) / block,
        updates=steps * (recipe.input_weights + later),
        activations=seen * (units + _block_inputs(recipe, len(recipe.nodes)) / block),
        products=seen * (recipe.input_weights + later * unrolled),
    )


def _block_bytes(recipe: TrainingRecipe, rows: int, channels: int, members: int) -> float:
    """Its held-out error is found by autograd's code, so that counts in any case."""
    block, batch = min(Sizing(recipe, rows).cpu_block(), members), min(rows, recipe.batch_size)
    units = recipe.input_units * recipe.passes_per_row * (1 + recipe.layers * _by_autograd(recipe))
    own_inputs = recipe.max_lag * recipe.sources * recipe.screens_sources
    activations = batch * (block * (units + own_inputs) + _block_inputs(recipe, channels))
    weights = block * (recipe.input_weights + _later_weights(recipe))
    return WEIGHT_BYTES * weights + ACTIVATION_BYTES * activations
