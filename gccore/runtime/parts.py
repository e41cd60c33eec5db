"""Parts: the short, independent pieces of a fit, and how members are cut into them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import Any, Literal

import numpy as np

from gccore.data.series import Array
from gccore.settings.recipe import Recipe

# lag: choose it. search: every grid point, on the training rows. own_past: the chosen point, with
# each target blind to the other channels. final: the chosen point, on all rows. bayes: the
# Bayesian family of auto. test: the edges of some targets. The rest are in changing/.
Task = Literal[
    "lag", "search", "own_past", "final", "bayes", "test", "pilot", "view", "factors", "differences"
]
Output = dict[str, Array]
Progress = Callable[[float], None]  # told how much is done, from 0 to 1

PART_COST = 2e11  # multiply-adds: about three seconds on two cores
GPU_PART_COST = 100 * PART_COST
LONGEST_PART, FEWEST_MEMBERS = 3, 8  # the first in units of that cost
ACTIVATION_COST = 20  # multiply-adds that take as long as one unit's element-wise work
BLOCK_ACTIVATIONS = 1_000_000  # tuned on the paper's grid: a larger block falls out of the cache
BLOCK_WEIGHTS = 250_000


@dataclass(frozen=True)
class Part:
    """Members `start` to `stop` of a task. Member m is target m % channels of a grid point."""

    task: Task
    share: float  # of the whole fit, for progress
    restart: int = 0  # for auto, this also runs through the folds
    start: int = 0
    stop: int = 0
    point: int = 0  # the grid point of member 0
    chosen: dict[str, Any] = field(default_factory=dict)  # settings that earlier stages chose
    scales: list[float] | None = None  # each member's factor on the penalty
    sources: list[list[int]] | None = None  # the only ones that each member sees
    runs: list[list[int]] | None = None  # the samples' states, as (state, how many in a row)


Finished = Sequence[tuple[Part, Output]]


def block_size(recipe: Recipe, rows: int) -> int:
    """How many members a CPU trains together."""
    if recipe.spec.shared:
        return len(recipe.channels)
    by_weights = BLOCK_WEIGHTS // _weights(recipe)
    if recipe.sources < len(recipe.channels):  # screened members share nothing but the batch
        return max(1, by_weights)
    return max(1, min(by_weights, BLOCK_ACTIVATIONS // _activations(recipe, rows)))


def member_bytes(recipe: Recipe, rows: int) -> int:
    """About what one member needs on a GPU, where autograd keeps every layer's values."""
    batch = min(rows, recipe.batch_size)
    seen = batch * recipe.max_lag * recipe.sources * (recipe.sources < len(recipe.channels))
    later = recipe.layers * recipe.input_units * 2 * recipe.hidden_units
    return 4 * (
        8 * (recipe.layers + 1) * _activations(recipe, rows)
        + 16 * (_weights(recipe) + later)
        + 2 * seen
    )


def _weights(recipe: Recipe) -> int:
    return recipe.input_units * recipe.max_lag * recipe.sources


def _activations(recipe: Recipe, rows: int) -> int:
    """The values of one member's first layer, for one batch."""
    steps = recipe.max_lag if recipe.spec.network == "lstm" else 1
    return recipe.input_units * steps * ceil(rows / ceil(rows / recipe.batch_size))


def cut(start: int, stop: int, most: int, grain: int = 1) -> list[tuple[int, int]]:
    """Near-equal ranges of at most `most`, each a multiple of `grain`."""
    edges = np.linspace(start / grain, stop / grain, ceil((stop - start) / most) + 1)
    return list(pairwise((grain * edges.round().astype(int)).tolist()))


def member_parts(task: Task, recipe: Recipe, rows: int, share: float, point: int = 0) -> list[Part]:
    channels = len(recipe.channels)
    members = channels * (len(recipe.grid) if task == "search" else 1)
    restarts = recipe.restarts * recipe.folds
    block = block_size(recipe, rows)
    cost = (
        recipe.epochs
        * rows
        * (_weights(recipe) + ACTIVATION_COST * recipe.layers * _activations(recipe, 1))
    )
    budget = GPU_PART_COST if recipe.on_gpu else PART_COST
    most = 2 * block * max(1, round(budget / (2 * block * cost)))  # a block for each of two cores
    if not recipe.spec.shared:  # small blocks are slower, but other jobs wait behind a long part
        most = min(most, max(FEWEST_MEMBERS, round(LONGEST_PART * budget / cost)))
    return [
        Part(task, share * (stop - start) / members / restarts, restart, start, stop, point)
        for restart in range(restarts)
        for start, stop in cut(0, members, most, channels if recipe.spec.shared else 1)
    ]


def outputs(finished: Finished, task: Task) -> list[Output]:
    """Those of one task, in order of restart and member."""
    ours = [(part, output) for part, output in finished if part.task == task]
    return [output for _, output in sorted(ours, key=lambda it: (it[0].restart, it[0].start))]


def gather(finished: Finished, task: Task, key: str, channels: int) -> Array:
    """One output of all of a task's members, as (restart, grid point, target, ...)."""
    joined = np.concatenate([output[key] for output in outputs(finished, task)])
    restarts = 1 + max(part.restart for part, _ in finished if part.task == task)
    return joined.reshape(restarts, -1, channels, *joined.shape[1:])
