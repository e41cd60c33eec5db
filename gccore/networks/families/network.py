"""What a family of networks provides, and the pieces that the families share."""

from typing import ClassVar

import torch
from torch import Generator, Tensor

from gccore.networks.penalties import safe_sqrt

Params = dict[str, Tensor]


class Network:
    """A forecast is `head(drive(inputs))`. Gates, masks and penalties act on the drive's weight."""

    concave: ClassVar[bool] = False  # its penalty stops shrinking an edge once that is strong

    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        """One member's first parameters, with "input" (unit, lag, source) and "bias" (unit,)."""
        raise NotImplementedError

    def opening(self, sources: int) -> float:
        """Where source gates start: so that all the sources together drive it as one would."""
        return float(sources**-0.5)

    def drive(self, params: Params, weight: Tensor, inputs: Tensor) -> Tensor:
        """Every member's first layer as one matrix product, (..., member, unit, row).

        weight is (member, unit, lag, source), and inputs (row, lag, source).
        """
        members, units = weight.shape[:2]
        bias, flat = params["bias"].reshape(-1, 1), weight.reshape(members * units, -1)
        return torch.addmm(bias, flat, inputs.flatten(1).T).view(members, units, -1)

    def head(self, params: Params, drive: Tensor) -> Tensor:
        """The forecast, (member, row)."""
        raise NotImplementedError

    @property
    def norms(self) -> dict[str, float]:
        """The parameters whose rows are held to a norm, or they would grow to undo the penalty."""
        return {}

    @property
    def decays(self) -> dict[str, float]:
        """The parameters whose squares have a cost, whatever the penalty's strength."""
        return {}

    def held(self, params: Params, name: str) -> Tensor:
        """A parameter after weight normalisation, if it has any."""
        weight, norm = params[name], self.norms.get(name)
        if not norm:
            return weight
        return weight * (norm / safe_sqrt(weight.square().sum(-1, keepdim=True)))

    def decay(self, params: Params) -> Tensor | float:
        """(member,)"""
        return sum(
            cost * params[name].square().flatten(1).sum(1) for name, cost in self.decays.items()
        )

    def slopes(self, params: Params, weight: Tensor, inputs: Tensor) -> Tensor:
        """The mean squared slope of the forecast in each input, (member, lag, source)."""
        with torch.enable_grad():
            drive = self.drive(params, weight, inputs).detach().requires_grad_()
            (by_drive,) = torch.autograd.grad(self.head(params, drive).sum(), drive)
        spread = by_drive @ by_drive.mT / len(inputs)  # (..., member, unit, unit)
        by_lag = weight.permute(2, 0, 1, 3)
        return (by_lag * (spread @ by_lag)).sum(dim=2).transpose(0, 1).clamp(min=0)

    def read_out(self, params: Params, weight: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        """What this family tells beyond the norms of its weights, or in their place."""
        return {}


def uniform(generator: Generator, *shape: int, fan_in: int) -> Tensor:
    """The start that torch.nn.Linear uses."""
    return (2 * torch.rand(shape, generator=generator) - 1).div(fan_in**0.5)
