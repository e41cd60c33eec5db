"""The component-wise multilayer perceptron (equation 4)."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from gccore.networks.families.network import Network, Params, uniform

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "silu": torch.nn.functional.silu,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}
# These pass a change of scale on, so a later layer could grow to undo the penalty (section 7).
UNBOUNDED = {"silu", "relu"}


@dataclass(frozen=True)
class MLP(Network):
    units: int
    layers: int
    activation: str
    normalise: bool = True

    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        params = {
            "input": uniform(generator, self.units, lags, sources, fan_in=lags * sources),
            "bias": uniform(generator, self.units, fan_in=lags * sources),
        }
        for layer in range(1, self.layers + 1):
            outputs = self.units if layer < self.layers else 1
            params[f"weight{layer}"] = uniform(generator, outputs, self.units, fan_in=self.units)
            params[f"bias{layer}"] = uniform(generator, outputs, 1, fan_in=self.units)
        return params

    @property
    def norms(self) -> dict[str, float]:
        held = self.layers if self.normalise and self.activation in UNBOUNDED else 0
        return {f"weight{layer + 1}": 1.0 for layer in range(held)}

    def head(self, params: Params, drive: Tensor) -> Tensor:
        signal = drive
        for layer in range(1, self.layers + 1):
            hidden = ACTIVATIONS[self.activation](signal)
            weight = self.held(params, f"weight{layer}")
            signal = torch.baddbmm(params[f"bias{layer}"], weight, hidden)
        return signal.squeeze(1)
