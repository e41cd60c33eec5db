"""LeKVAR (equation 8): a VAR on the inputs after one learned, element-wise kernel."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Generator, Tensor

from gccore.networks.families.linear import Linear
from gccore.networks.families.mlp import ACTIVATIONS
from gccore.networks.families.network import Params, uniform
from gccore.networks.penalties import safe_sqrt

REFERENCES = 64  # normal values, on which the kernel is standardised
CURVE = torch.linspace(-3, 3, 61)  # where the kernel is reported, in standard deviations


@cache
def _normal(device: torch.device) -> Tensor:
    """Evenly likely values. They stay on the device, since a step may copy nothing to it."""
    return torch.as_tensor(
        torch.special.ndtri((torch.arange(REFERENCES) + 0.5) / REFERENCES), device=device
    )


@dataclass(frozen=True)
class LeKVAR(Linear):
    """A block is all the targets of one grid point.

    Each member holds a copy of the kernel, and the kernel used is their mean. The copies get the
    same gradient, so they stay equal, and the optimisers need not know that they are shared.
    """

    units: int
    activation: str

    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        """The kernel starts as a rising, nearly straight line."""
        facing = 1.0 - 2.0 * (torch.arange(self.units) % 2)
        return super().start(generator, lags, sources) | {
            "kernel_in": facing,
            "kernel_bias": uniform(generator, self.units, fan_in=1),
            "kernel_out": facing / self.units**0.5,
        }

    def kernel(self, params: Params, values: Tensor) -> Tensor:
        """Held to mean 0 and variance 1 on normal inputs, or it would grow to undo the penalty."""
        inner, bias, outer = (params[f"kernel_{key}"].mean(dim=0) for key in ("in", "bias", "out"))

        def raw(flat: Tensor) -> Tensor:
            return outer @ ACTIVATIONS[self.activation](torch.addr(bias[:, None], inner, flat))

        reference = raw(_normal(values.device).to(values.dtype))
        spread = safe_sqrt(reference.var(correction=0))
        return ((raw(values.flatten()) - reference.mean()) / spread).view_as(values)

    def drive(self, params: Params, weight: Tensor, inputs: Tensor) -> Tensor:
        return super().drive(params, weight, self.kernel(params, inputs))

    def read_out(self, params: Params, weight: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        return {"kernel": self.kernel(params, CURVE.to(inputs)).expand(len(weight), -1)}
