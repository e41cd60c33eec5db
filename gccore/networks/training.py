"""Mini-batch Adam with the penalty in the loss (section 8), for a block of members at once."""

from math import ceil
from typing import Protocol

import torch
from torch import Tensor

from gccore.networks.batches import DeviceRows, Shuffled
from gccore.networks.checkpoint import Checkpoint
from gccore.networks.ensemble import Ensemble
from gccore.networks.families.network import Params
from gccore.networks.optimiser import Adam
from gccore.networks.pace import Pace
from gccore.runtime import gpu
from gccore.runtime.parts import Progress


class Steps(Protocol):
    def step(self, rows: Tensor, pace: Pace) -> None:
        """One step on those rows."""

    def state(self) -> list[Tensor]:
        """All that a step changes, which it does in place."""

    def finish(self) -> None:
        """Leave the fitted values in the parameters."""


def train(
    model: Ensemble, params: Params, data: DeviceRows, rows: Tensor, seed: int, progress: Progress
) -> None:
    """Fit `params` in place."""
    recipe, per_epoch = model.recipe, ceil(len(rows) / model.recipe.batch_size)
    total = recipe.epochs * per_epoch
    steps = _steps(model, params, data, ceil(len(rows) / per_epoch))
    shuffled = Shuffled(rows, recipe.epochs, per_epoch, torch.Generator().manual_seed(seed))
    checkpoint = Checkpoint([*steps.state(), shuffled.state])
    for step, batch in enumerate(shuffled.starting_at(checkpoint.first), start=checkpoint.first):
        checkpoint.before(step)
        steps.step(batch, recipe.protocol.pace(step, total))
        progress((step + 1) / total)
    steps.finish()


def _steps(model: Ensemble, params: Params, data: DeviceRows, most_rows: int) -> Steps:
    """The compiled step where it supports the model, and autograd everywhere else."""
    if data.values.is_cpu:
        from gccore.networks.fused import steps  # a GPU does without numba

        if steps.supports(model):
            return steps.FusedSteps(model, params, data, most_rows)
    return AutogradSteps(model, params, data)


class AutogradSteps:
    """Steps straight from the equations in `Ensemble`."""

    def __init__(self, model: Ensemble, params: Params, data: DeviceRows) -> None:
        self._model, self._params, self._data = model, params, data
        self._leaves = [param.requires_grad_() for param in params.values()]
        self._optimiser = Adam(params, model.members.learning_rate)
        self._replay = gpu.Replay(data.values.device)

    def step(self, rows: Tensor, pace: Pace) -> None:
        self._replay(self._descend, rows, *pace, self._model.turns_concave(pace.warmth))

    def state(self) -> list[Tensor]:
        return self._optimiser.state()

    def finish(self) -> None:
        for leaf in self._leaves:
            leaf.requires_grad_(False)

    def _descend(
        self, rows: Tensor, size: Tensor, epsilon: Tensor, warmth: Tensor, concave: bool
    ) -> None:
        batch = self._data.batch(rows)
        loss = self._model.loss(self._params, batch, warmth, concave)
        self._optimiser.step(torch.autograd.grad(loss.sum(), self._leaves), size, epsilon)
