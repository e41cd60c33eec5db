"""Adam, for members that each have their own learning rate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from gccore.networks.families.network import Params

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


class Pace(NamedTuple):
    """All that changes from step to step, besides the batch."""

    size: float  # the learning rate's factor, with Adam's corrections for its start at zero
    epsilon: float
    warmth: float

    @classmethod
    def at(cls, step: int, decay: float, warmth: float) -> "Pace":
        """step counts from 1."""
        correction = math.sqrt(1 - BETA2**step)
        return cls(decay * correction / (1 - BETA1**step), EPSILON * correction, warmth)


def per_member(value: Tensor, like: Tensor) -> Tensor:
    """(member,) shaped to broadcast against a parameter."""
    return value.view(-1, *[1] * (like.dim() - 1))


class Adam:
    """torch.optim.Adam, but with a learning rate for each member."""

    def __init__(self, params: Params, learning_rate: Tensor) -> None:
        self.params, self.rate = list(params.values()), learning_rate
        self.means = [torch.zeros_like(param) for param in self.params]
        self.squares = [torch.zeros_like(param) for param in self.params]

    def state(self) -> list[Tensor]:
        """All that a step changes."""
        return [*self.params, *self.means, *self.squares]

    @torch.no_grad()
    def step(
        self, gradients: Sequence[Tensor], size: Tensor | float, epsilon: Tensor | float
    ) -> None:
        length = -size * self.rate
        for param, gradient, mean, square in zip(
            self.params, gradients, self.means, self.squares, strict=True
        ):
            mean.lerp_(gradient, 1 - BETA1)
            square.mul_(BETA2).addcmul_(gradient, gradient, value=1 - BETA2)
            param.addcdiv_(mean * per_member(length, param), square.sqrt().add_(epsilon))
