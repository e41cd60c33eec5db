"""What a family of networks provides, and the pieces that the families share."""

from typing import Protocol

import torch
from torch import Generator, Tensor

Params = dict[str, Tensor]


class Network(Protocol):
    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        """One member's first parameters. "input" is the first layer, (unit, lag, source)."""

    def forecast(self, params: Params, weight: Tensor, inputs: Tensor) -> Tensor:
        """(member, row), from inputs (row, lag, source).

        weight is the first layer after gates and masks, (member, unit, lag, source).
        """


def uniform(generator: Generator, *shape: int, fan_in: int) -> Tensor:
    """The start that torch.nn.Linear uses."""
    return (2 * torch.rand(shape, generator=generator) - 1).div(fan_in**0.5)


def first_layer(weight: Tensor, bias: Tensor, inputs: Tensor) -> Tensor:
    """Every member's first layer as one matrix product. Returns (member, unit, row)."""
    members, units = weight.shape[:2]
    flat = weight.reshape(members * units, -1)
    return torch.addmm(bias.reshape(-1, 1), flat, inputs.flatten(1).T).view(members, units, -1)
