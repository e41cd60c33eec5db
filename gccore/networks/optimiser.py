"""Adam, for members that each have their own learning rate."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gccore.networks.families.network import Params
from gccore.networks.pace import BETA1, BETA2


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
