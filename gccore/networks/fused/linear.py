"""Linear members, trained on the Gram matrix of the rows. This needs no torch.

Each step is on all the rows, and costs the same however many they are.
"""

from functools import partial
from math import ceil

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import Lagged, Split
from gccore.linear.moments import lagged_gram
from gccore.networks.checkpoint import Checkpoint
from gccore.networks.fused import update
from gccore.networks.members import MemberRange, Members, Trained, block_of
from gccore.networks.recipe import TrainingRecipe
from gccore.networks.sizing import Sizing
from gccore.runtime import slices
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress, cut


def train_members(
    members: MemberRange, recipe: TrainingRecipe, lagged: Lagged, split: Split, progress: Progress
) -> Trained:
    """As `engine.train_members`, for a recipe that `trains_on_moments`."""
    fitted, held_out = (_moments(lagged, rows) for rows in split)
    steps = recipe.epochs * ceil(len(split[0]) / recipe.batch_size)

    def learn(block: tuple[int, int], report: Progress) -> Trained:
        ours = block_of(members, block, recipe)
        weights = _descend(ours, recipe, fitted.astype(np.float32), steps, report)
        return _read_out(weights, ours.target, recipe, held_out)

    def train_block(block: tuple[int, int], report: Progress) -> Trained:
        return slices.once(str(block), Trained, partial(learn, block, report))

    blocks = cut(members.start, members.stop, Sizing(recipe, len(split[0])).cpu_block())
    return Trained.join(map_on_cores(train_block, blocks, progress))


def _moments(lagged: Lagged, rows: Array) -> Array:
    """The mean products of the columns: the inputs, a one, the covariates, and the present."""
    values = np.column_stack([lagged.values, np.ones(len(lagged.values)), lagged.covariates])
    gram = lagged_gram(values, rows, lagged.max_lag, centred=False)
    place, ones = np.arange(gram[:, :, 0, 0].size).reshape(len(gram), -1), lagged.values.shape[1]
    columns = np.r_[place[1:, :ones].ravel(), ones, place[:, ones + 1 :].ravel(), :ones]
    return np.asarray(gram.reshape(place.size, -1)[np.ix_(columns, columns)] / len(rows))


def _descend(
    members: Members, recipe: TrainingRecipe, moments: Array, steps: int, progress: Progress
) -> Array:
    """The weights, (member, column), from a start at zero."""
    count, columns = len(members.target), len(moments) - recipe.sources
    gram, cross = 2 * moments[:columns, :columns], 2 * moments[columns + members.target, :columns]
    no_spans, mix = np.zeros((0, 2), np.int64), update.penalty_mix(recipe)
    form = update.Form(recipe.max_lag, False, False, mix, no_spans, _zeros(0), _zeros(0))
    mask = _zeros(count, recipe.max_lag, recipe.sources) + 1
    state = update.State(
        first=_zeros(count, 1, columns),
        later=(later := _zeros(count, 0)),
        first_moments=_zeros(count, 2, columns),
        later_moments=_zeros(count, 2, 0),
        energy=_zeros(count, columns),
        scale=_zeros(count, columns) + 1,
        mask=mask if members.allowed is None else mask * members.allowed,
        prior=members.prior,
        strength=members.strength,
        rate=members.learning_rate,
    )
    weight, by_weight = _zeros(2, 1, count, 1, columns)
    checkpoint = Checkpoint([state.first, state.first_moments])
    with np.errstate(all="ignore"):  # a member may diverge
        for step in range(checkpoint.first, steps):
            checkpoint.before(step)
            update.expose(form, state, weight, later)
            np.matmul(weight[0, :, 0], gram, out=by_weight[0, :, 0])
            by_weight[0, :, 0] -= cross
            update.advance(form, state, by_weight, later, *recipe.protocol.pace(step, steps), False)
            progress((step + 1) / steps)
    update.expose(form, state, weight, later)
    return np.asarray(weight[0, :, 0])


@np.errstate(all="ignore")
def _read_out(weights: Array, targets: Array, recipe: TrainingRecipe, moments: Array) -> Trained:
    columns = weights.shape[1]
    gram, cross = moments[:columns, :columns], moments[columns + targets, :columns]
    power = moments.diagonal()[columns + targets]
    by_lag = weights[:, : recipe.max_lag * recipe.sources].reshape(len(weights), -1, recipe.sources)
    scores, strongest = np.linalg.norm(by_lag, axis=1), np.abs(by_lag).argmax(axis=1)
    return Trained(
        error=np.vecdot(weights @ gram - 2 * cross, weights) + power,
        baseline=power,
        scores=scores,
        lag_scores=np.linalg.norm(by_lag, axis=2),
        lags=((strongest + 1) * (scores > 0)).astype(np.int16),
        signs=np.sign(np.take_along_axis(by_lag, strongest[:, None], 1)[:, 0]).astype(np.int8),
    )


def _zeros(*shape: int) -> Array:
    return np.zeros(shape, np.float32)
