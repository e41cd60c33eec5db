"""Proximal gradient descent, which gives exact zeros: the method that the paper compares with.

An epoch is one step on all the rows. Each member finds its own step length: that of Barzilai and
Borwein after a step that lowered its objective, and half the last after one that did not.
"""

import torch
from torch import Tensor

from gccore.networks.batches import DeviceRows
from gccore.networks.checkpoint import Checkpoint
from gccore.networks.ensemble import Ensemble
from gccore.networks.families.network import Params
from gccore.networks.optimiser import per_member
from gccore.runtime.parts import Progress

SHORTEST_STEP, LONGEST_STEP = 1e-8, 100.0
SUFFICIENT_DECREASE = 1e-4


@torch.no_grad()
def train(
    model: Ensemble, params: Params, data: DeviceRows, rows: Tensor, seed: int, progress: Progress
) -> None:
    """Fit `params` in place."""
    recipe = model.recipe

    def pooled(value: Tensor) -> Tensor:
        """Members that share parameters step as one."""
        return value.sum().expand_as(value) if recipe.layout.shared else value

    def dot(first: Params, second: Params) -> Tensor:
        products = [(first[key] * second[key]).flatten(1).sum(dim=1) for key in first]
        return pooled(torch.stack(products).sum(dim=0))

    def objective(point: Params, error: Tensor, warm: float) -> Tensor:
        return pooled(error + warm * model.penalty(point, model.input_weight(point)))

    step = model.members.learning_rate.clone()
    error, gradient = _error_and_gradient(model, params, data, rows)
    checkpoint = Checkpoint([step, error, *params.values(), *gradient.values()])
    for epoch in range(checkpoint.first + 1, recipe.epochs + 1):
        checkpoint.before(epoch - 1)
        warm = recipe.protocol.warmth(epoch / recipe.epochs)
        ahead = {key: p - per_member(step, p) * gradient[key] for key, p in params.items()}
        trial = model.shrink(ahead, warm * step)
        trial_error, trial_gradient = _error_and_gradient(model, trial, data, rows)
        move = {key: trial[key] - params[key] for key in params}
        distance = dot(move, move)
        gain = objective(params, error, warm) - objective(trial, trial_error, warm)
        taken = gain >= SUFFICIENT_DECREASE * distance / step
        curvature = dot(move, {key: trial_gradient[key] - gradient[key] for key in params})
        longer = torch.where(curvature > 0, distance / curvature, 2 * step)
        step.copy_(torch.where(taken, longer, step / 2).clamp(SHORTEST_STEP, LONGEST_STEP))
        error.copy_(torch.where(taken, trial_error, error))
        for key, param in params.items():
            moved = per_member(taken, param)
            param.copy_(torch.where(moved, trial[key], param))
            gradient[key].copy_(torch.where(moved, trial_gradient[key], gradient[key]))
        progress(epoch / recipe.epochs)


def _error_and_gradient(
    model: Ensemble, params: Params, data: DeviceRows, rows: Tensor
) -> tuple[Tensor, Params]:
    """Over all rows, a batch at a time so that memory does not grow with them."""
    leaves = {key: param.detach().requires_grad_() for key, param in params.items()}
    errors = []
    with torch.enable_grad():
        for batch in data.batches(rows, model.recipe.batch_size):
            error = model.error(leaves, model.input_weight(leaves), batch) * len(batch.inputs)
            (error.sum() / len(rows)).backward()
            errors.append(error.detach())
    gradient = {key: leaf.grad for key, leaf in leaves.items() if leaf.grad is not None}
    return torch.stack(errors).sum(dim=0) / len(rows), gradient
