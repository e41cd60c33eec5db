"""The component-wise LSTM. Its state starts at zero for each row, and runs from the longest lag.

The read-out sees every step's output, so a long lag need not be carried to the end.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Generator, Tensor

from gccore.networks.families.network import Network, Params, uniform

# With its gates any less open an LSTM starts out linear, and lags close before it has found a
# use for them. Tuned on |x| edges, seeds 0 to 2.
OPENING = 10.0
OUTPUT_NORM = 3.0  # of the read-out, since a state lies within ±1; tuned likewise

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.grad_input


@dataclass(frozen=True)
class LSTM(Network):
    """A layer's 4 × units rows are its input, forget and output gates, then its candidate."""

    units: int
    layers: int
    normalise: bool = True

    def start(self, generator: Generator, lags: int, sources: int) -> Params:
        def draw(*shape: int) -> Tensor:
            return uniform(generator, 4 * self.units, *shape, fan_in=self.units)

        params = {"input": draw(1, sources), "bias": draw(), "recurrent0": draw(self.units)}
        for layer in range(1, self.layers):
            params[f"weight{layer}"], params[f"bias{layer}"] = draw(self.units), draw(1)
            params[f"recurrent{layer}"] = draw(self.units)
        params["output"] = uniform(generator, lags * self.units, fan_in=lags * self.units)
        return params | {"output_bias": torch.zeros(1)}

    @property
    def norms(self) -> dict[str, float]:
        between = {f"weight{layer}": 1.0 for layer in range(1, self.layers)}
        return between | {"output": OUTPUT_NORM} if self.normalise else {}

    def opening(self, sources: int) -> float:
        return OPENING * super().opening(sources)

    def drive(self, params: Params, weight: Tensor, inputs: Tensor) -> Tensor:
        """(lag, member, unit, row): the input's product for all steps at once."""
        members, units, _, sources = weight.shape
        rows, lags, _ = inputs.shape
        by_lag = weight.reshape(members * units, -1, sources).transpose(0, 1).expand(lags, -1, -1)
        drive = torch.baddbmm(params["bias"].reshape(-1, 1), by_lag, inputs.permute(1, 2, 0))
        return drive.view(lags, members, units, rows)

    def head(self, params: Params, drive: Tensor) -> Tensor:
        hidden: Tensor = Recurrence.apply(drive, params["recurrent0"])
        for layer in range(1, self.layers):
            drive = self.held(params, f"weight{layer}") @ hidden
            drive.add_(params[f"bias{layer}"])
            hidden = Recurrence.apply(drive, params[f"recurrent{layer}"])
        output = self.held(params, "output")
        by_lag = output.view(len(output), -1, 1, self.units).transpose(0, 1)
        return (by_lag @ hidden).sum(dim=(0, 2)) + params["output_bias"]

    def read_out(self, params: Params, weight: Tensor, inputs: Tensor) -> dict[str, Tensor]:
        """The steps share their weights, so lags come from the slope of the forecast instead."""
        energy = self.slopes(params, weight, inputs)
        found = {"lags": energy.argmax(dim=1).add(1).short()}
        if "lag_gate" not in params:
            found["lag_scores"] = energy.sum(dim=2).sqrt()
        return found


class Recurrence(torch.autograd.Function):
    """One layer's steps. Written out, since autograd spends most of its time on the slices."""

    @staticmethod
    def forward(ctx: Any, drive: Tensor, recurrent: Tensor) -> Tensor:
        """drive is (lag, member, 4 × unit, row); returns (lag, member, unit, row)."""
        lags, units = len(drive), recurrent.shape[2]
        gates = torch.empty_like(drive)
        cell, squashed, hidden = (torch.empty_like(drive[:, :, :units]) for _ in range(3))
        for lag in reversed(range(lags)):
            if lag == lags - 1:
                gates[lag].copy_(drive[lag])
            else:
                torch.baddbmm(drive[lag], recurrent, hidden[lag + 1], out=gates[lag])
            gates[lag, :, : 3 * units].sigmoid_()
            enter, forget, output, candidate = gates[lag].split(units, dim=1)
            torch.mul(enter, candidate.tanh_(), out=cell[lag])
            if lag < lags - 1:
                cell[lag].addcmul_(forget, cell[lag + 1])
            torch.mul(output, torch.tanh(cell[lag], out=squashed[lag]), out=hidden[lag])
        ctx.save_for_backward(recurrent, gates, cell, squashed, hidden)
        return hidden

    @staticmethod
    def backward(ctx: Any, by_output: Tensor) -> tuple[Tensor, Tensor]:
        recurrent, gates, cell, squashed, hidden = ctx.saved_tensors
        lags, units = len(gates), recurrent.shape[2]
        by_drive, by_recurrent = torch.empty_like(gates), torch.zeros_like(recurrent)
        by_hidden, by_cell = by_output[0], torch.zeros_like(cell[0])
        scratch = torch.empty_like(by_cell)
        for lag in range(lags):
            enter, forget, output, candidate = gates[lag].split(units, dim=1)
            by_enter, by_forget, by_out, by_candidate = by_drive[lag].split(units, dim=1)
            torch.mul(by_hidden, squashed[lag], out=by_out)
            by_cell.addcmul_(_tanh_backward(by_hidden, squashed[lag], grad_input=scratch), output)
            torch.mul(by_cell, candidate, out=by_enter)
            torch.mul(by_cell, enter, out=scratch)
            _tanh_backward(scratch, candidate, grad_input=by_candidate)
            if lag < lags - 1:
                torch.mul(by_cell, cell[lag + 1], out=by_forget)
            else:
                by_forget.zero_()
            by_sigmoids = by_drive[lag, :, : 3 * units]
            _sigmoid_backward(by_sigmoids, gates[lag, :, : 3 * units], grad_input=by_sigmoids)
            if lag < lags - 1:
                by_recurrent.baddbmm_(by_drive[lag], hidden[lag + 1].transpose(1, 2))
                by_hidden = torch.baddbmm(by_output[lag + 1], recurrent.mT, by_drive[lag])
                by_cell.mul_(forget)
        return by_drive, by_recurrent
