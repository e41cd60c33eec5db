"""The cost of training networks, told from their recipe."""

from math import ceil

from gccore.data.lagged import HELD_OUT_SHARE
from gccore.networks.recipe import TrainingRecipe
from gccore.networks.sizing import Sizing
from gccore.pipeline.estimates import Extent
from gccore.pipeline.prices import in_bytes, in_seconds
from gccore.runtime.costs import Cost

LANES = 32  # the compiled step rounds a batch up to so many rows
CACHED_VALUES = 1_000_000  # past this, the units of LeKVAR's kernel spill out of the cache


def training(size: Extent, recipe: TrainingRecipe, points: float) -> Cost:
    """Of a member for each target, restart and fold, at so many grid points."""
    rows = max(ceil(size.rows * (1 - HELD_OUT_SHARE)), 1)
    likely = recipe.model_copy(update={"max_lag": size.lag})
    repeats, at_once = recipe.restarts * recipe.folds, ceil(points) * len(recipe.nodes)
    members = repeats * points * len(recipe.nodes)
    block = min(Sizing(likely, rows).cpu_block(), at_once)
    seconds = _seconds(likely, rows, size.channels, members, max(members / block, repeats))
    kept = in_bytes(score=members * (len(recipe.nodes) + 2 * recipe.max_lag))
    return Cost(seconds, kept, _peak(recipe, ceil(size.rows), size.channels, at_once))


def _later_weights(recipe: TrainingRecipe) -> int:
    """Those of one member's hidden layers, past the first."""
    layers = 2 * recipe.layers - 1 if recipe.layout.recurrent else max(recipe.layers - 1, 0)
    return layers * recipe.input_units * recipe.hidden_units


def _seconds(
    recipe: TrainingRecipe, rows: int, channels: int, members: float, blocks: float
) -> float:
    batches, inputs = ceil(rows / recipe.batch_size), recipe.max_lag * recipe.sources
    steps, unrolled = recipe.epochs * batches, recipe.max_lag if recipe.layout.recurrent else 1
    later, units = (
        _later_weights(recipe),
        recipe.input_units * max(recipe.layers, 1) * unrolled,
    )
    weights = recipe.input_weights + later
    once = in_seconds(
        block=blocks, read_out=blocks * rows * inputs, weight_row=members * rows * weights
    )
    if recipe.optimiser == "proximal" or recipe.layout.shared:  # by autograd
        seen, kernel = recipe.epochs * rows, inputs * recipe.hidden_units * recipe.layout.shared
        return once + in_seconds(
            slow_step=blocks
            * steps
            * (1 + recipe.gated + recipe.layout.shared + unrolled * recipe.layers),
            slow_weight_row=members * seen * (recipe.input_weights + later * unrolled),
            slow_unit_row=members * seen * units,
            slow_weight=members * steps * weights,
            slow_input_row=blocks * seen * inputs,
            kernel_unit_row=blocks * seen * kernel,
            spilled_unit_row=blocks * seen * kernel * (kernel * rows / batches > CACHED_VALUES),
        )
    each_step = in_seconds(
        step=blocks * steps, weight=members * steps * weights, member=members * steps
    )
    if recipe.trains_on_moments:
        gram = blocks * rows * (inputs + channels) ** 2
        return once + each_step + in_seconds(moment=members * steps * inputs**2, weight_row=gram)
    seen = steps * LANES * ceil(rows / batches / LANES)
    return (
        once
        + each_step
        + in_seconds(
            gathered=blocks * seen * recipe.max_lag * channels,
            weight_row=members * seen * recipe.input_weights * (not recipe.screens_sources),
            screened_row=members * seen * recipe.input_weights * recipe.screens_sources,
            later_row=members * seen * later * unrolled,
            unit_row=members * seen * units,
        )
    )


def _peak(recipe: TrainingRecipe, rows: int, channels: int, members: int) -> float:
    """Of one block. Its held-out error is found by autograd's code, so that counts in any case."""
    block = min(Sizing(recipe, rows).cpu_block(), members)
    batch, unrolled = min(rows, recipe.batch_size), recipe.max_lag if recipe.layout.recurrent else 1
    by_autograd = recipe.optimiser == "proximal" or recipe.layout.shared
    units = recipe.input_units * unrolled * (1 + recipe.layers * by_autograd)
    inputs = recipe.max_lag * channels * (1 + recipe.hidden_units * recipe.layout.shared)
    seen = recipe.max_lag * recipe.sources * recipe.screens_sources
    return in_bytes(
        weight=block * (recipe.input_weights + _later_weights(recipe)),
        activation=block * batch * (units + seen) + batch * inputs,
        trained_value=rows * channels,
    )
