"""Mini-batch Adam with the penalty in the loss (section 8), for a block of members at once."""

from collections.abc import Iterator
from itertools import repeat
from math import ceil
from typing import Protocol

import torch
from torch import Tensor

from gccore.networks.batches import DeviceRows, Moments
from gccore.networks.families.network import Params
from gccore.networks.model import Model
from gccore.networks.optimiser import Adam, Pace
from gccore.runtime import devices
from gccore.runtime.parts import Progress


class Steps(Protocol):
    def step(self, rows: Tensor | None, pace: Pace) -> None:
        """One step on those rows, or with none, on the moments of all."""

    def finish(self) -> None:
        """Leave the fitted values in the parameters."""


def train(
    model: Model, params: Params, data: DeviceRows, rows: Tensor, seed: int, progress: Progress
) -> None:
    """Fit `params` in place."""
    recipe, per_epoch = model.recipe, ceil(len(rows) / model.recipe.batch_size)
    total = recipe.epochs * per_epoch
    moments = data.moments(rows) if model.trains_on_moments else None
    batches = (
        repeat(None, total)
        if moments
        else shuffled(rows, recipe.epochs, per_epoch, torch.Generator().manual_seed(seed))
    )
    steps = _steps(model, params, data, moments, ceil(len(rows) / per_epoch))
    for step, batch in enumerate(batches):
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


def shuffled(
    rows: Tensor, epochs: int, per_epoch: int, generator: torch.Generator
) -> Iterator[Tensor]:
    """Batches of near-equal sizes: a small last one would make each epoch end on a noisy step.

    The order is drawn on the CPU, so that every device sees the same batches.
    """
    for _ in range(epochs):
        order = torch.randperm(len(rows), generator=generator, pin_memory=rows.is_cuda)
        yield from rows[order.to(rows.device, non_blocking=True)].tensor_split(per_epoch)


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

    def finish(self) -> None:
        for leaf in self._leaves:
            leaf.requires_grad_(False)

    def _descend(
        self, rows: Tensor, size: Tensor, epsilon: Tensor, warmth: Tensor, concave: bool
    ) -> None:
        batch = self._moments or self._data.batch(rows)
        loss = self._model.loss(self._params, batch, warmth, concave)
        self._optimiser.step(torch.autograd.grad(loss.sum(), self._leaves), size, epsilon)
