"""Mini-batch Adam with the penalty in the loss (section 8), for a block of members at once."""

from itertools import repeat
from math import ceil
from typing import Protocol

import torch
from torch import Tensor

from gccore.networks.batches import DeviceRows, Moments
from gccore.networks.checkpoint import Checkpoint, Shuffled
from gccore.networks.families.network import Params
from gccore.networks.model import Model
from gccore.networks.optimiser import Adam, Pace
from gccore.runtime import devices
from gccore.runtime.parts import Progress


class Steps(Protocol):
    def step(self, rows: Tensor | None, pace: Pace) -> None:
        """One step on those rows, or with none, on the moments of all."""

    def state(self) -> list[Tensor]:
        """All that a step changes, which it does in place."""

    def finish(self) -> None:
        """Leave the fitted values in the parameters."""


def train(
    model: Model, params: Params, data: DeviceRows, rows: Tensor, seed: int, progress: Progress
) -> None:
    """Fit `params` in place."""
    recipe, per_epoch = model.recipe, ceil(len(rows) / model.recipe.batch_size)
    total = recipe.epochs * per_epoch
    moments = data.moments(rows) if model.trains_on_moments else None
    steps = _steps(model, params, data, moments, ceil(len(rows) / per_epoch))
    shuffled = Shuffled(rows, recipe.epochs, per_epoch, torch.Generator().manual_seed(seed))
    checkpoint = Checkpoint([*steps.state(), shuffled.state])
    first = checkpoint.first
    batches = repeat(None, total - first) if moments else shuffled.starting_at(first)
    for step, batch in enumerate(batches, start=first):
        checkpoint.before(step)
        done, protocol = step / total, recipe.protocol
        steps.step(batch, Pace.at(step + 1, protocol.decay(done), protocol.warmth(done)))
        progress((step + 1) / total)
    steps.finish()


def _steps(
    model: Model, params: Params, data: DeviceRows, moments: Moments | None, most_rows: int
) -> Steps:
    """The compiled step where it supports the model, and autograd everywhere else."""
    if not data.values.is_cuda:
        from gccore.networks.fused import steps  # a GPU does without numba

        if steps.supports(model):
            return steps.FusedSteps(model, params, data, moments, most_rows)
    return AutogradSteps(model, params, data, moments)


class AutogradSteps:
    """Steps straight from the equations in `Model`."""

    def __init__(
        self, model: Model, params: Params, data: DeviceRows, moments: Moments | None
    ) -> None:
        self._model, self._params, self._data, self._moments = model, params, data, moments
        self._leaves = [param.requires_grad_() for param in params.values()]
        self._optimiser = Adam(params, model.members.learning_rate)
        self._replay = devices.Replay(data.values.device)

    def step(self, rows: Tensor | None, pace: Pace) -> None:
        self._replay(self._descend, rows, *pace, self._model.turns_concave(pace.warmth))

    def state(self) -> list[Tensor]:
        return self._optimiser.state()

    def finish(self) -> None:
        for leaf in self._leaves:
            leaf.requires_grad_(False)

    def _descend(
        self, rows: Tensor, size: Tensor, epsilon: Tensor, warmth: Tensor, concave: bool
    ) -> None:
        batch = self._moments or self._data.batch(rows)
        loss = self._model.loss(self._params, batch, warmth, concave)
        self._optimiser.step(torch.autograd.grad(loss.sum(), self._leaves), size, epsilon)
