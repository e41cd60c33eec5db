"""One hidden layer beside a linear path, under a concave penalty."""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from gccore.networks.families.mlp import ACTIVATIONS
from gccore.networks.families.network import Network, Params, uniform

# Decay on the output weights stops them growing to undo the penalty. Tuned on Lorenz-96.
OUTPUT_DECAY = 0.01


@dataclass(frozen=True)
class Sparse(Network):
    """Unit 0 is the linear path, so the penalty takes a source's two uses together."""

    units: int
    activation: str

    concave = True

    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        weight = uniform(generator, 1 + self.units, lags, sources, fan_in=lags * sources)
        bias = uniform(generator, 1 + self.units, fan_in=1)
        weight[0], bias[0] = 0, 0
        output = uniform(generator, 1, self.units, fan_in=self.units)
        return {"input": weight, "bias": bias, "output": output}

    def head(self, params: Params, drive: Tensor) -> Tensor:
        linear, hidden = drive.split([1, self.units], dim=1)
        return torch.baddbmm(linear, params["output"], ACTIVATIONS[self.activation](hidden))[:, 0]

    @property
    def decays(self) -> dict[str, float]:
        return {"output": OUTPUT_DECAY}
