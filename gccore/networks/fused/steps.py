"""A block's parameters laid out for the kernels, and a step that reuses the same arrays."""

import numpy as np
import torch
from torch import Tensor

from gccore.base.arrays import Array
from gccore.networks.batches import DeviceRows
from gccore.networks.ensemble import Ensemble
from gccore.networks.families.lekvar import LeKVAR
from gccore.networks.families.linear import Linear
from gccore.networks.families.lstm import LSTM
from gccore.networks.families.mlp import MLP
from gccore.networks.families.network import Params
from gccore.networks.families.sparse import Sparse
from gccore.networks.fused import inputs, perceptron, recurrent, update
from gccore.networks.fused.curve import Curve
from gccore.networks.fused.lanes import WIDTH
from gccore.networks.pace import Pace
from gccore.networks.penalties import Group, Hierarchical, SparseGroup

FIRST = ("input", "bias", "covariate")  # their columns, side by side, make the first layer
# The kernels are written out for just these. A subclass may change the equations, so types must be
# exact.
NETWORKS = (Linear, LeKVAR, MLP, Sparse, LSTM)
PENALTIES = (Group, SparseGroup, Hierarchical)


def supports(model: Ensemble) -> bool:
    """Whether the kernels take the same steps as autograd would on this model."""
    return (
        type(model.network) in NETWORKS
        and type(model.kind) in PENALTIES
        and model.recipe.activation in perceptron.ACTIVATION_CODES
    )


class FusedSteps:
    def __init__(self, model: Ensemble, params: Params, data: DeviceRows, most_rows: int) -> None:
        recipe, members = model.recipe, model.members
        self._model, self._params = model, params
        self._first = [name for name in FIRST if name in params]
        self._later = [name for name in params if name not in FIRST]
        self._form = _form(model, {name: params[name][0] for name in self._later})
        count, units = params["bias"].shape
        first = torch.cat([params[name].reshape(count, units, -1) for name in self._first], dim=2)
        later = torch.cat(
            [torch.empty(count, 0), *(params[name].flatten(1) for name in self._later)], 1
        )
        steps, columns = recipe.passes_per_row, first.shape[2]
        mask = torch.ones_like(params["input"][:, 0])
        self._state = update.State(
            first.numpy(),
            later.numpy(),
            _zeros(count, 2, units * columns),
            _zeros(count, 2, later.shape[1]),
            _zeros(count, columns),
            _zeros(count, steps * columns) + 1,
            (mask if members.allowed is None else mask * members.allowed).contiguous().numpy(),
            members.prior.contiguous().numpy(),
            members.strength.contiguous().numpy(),
            members.learning_rate.contiguous().numpy(),
        )
        self._weight, self._by_weight = (_zeros(steps, count, units, columns) for _ in range(2))
        self._held, self._by_held = (_zeros(*later.shape) for _ in range(2))
        self._targets = members.target.numpy()
        self._series = data.values.numpy(), data.covariates.contiguous().numpy()
        channels, rows = data.values.shape[1], -(-most_rows // WIDTH) * WIDTH
        lagged = recipe.max_lag // steps * channels
        extra = columns - params["input"][0, 0].numel()
        self._inputs, self._present = _zeros(steps, lagged + extra, rows), _zeros(channels, rows)
        self._inputs[:, lagged] = 1
        self._drive, self._shares = _zeros(steps, count, units, rows), _zeros(rows)
        self._activation = perceptron.ACTIVATION_CODES.index(recipe.activation)
        is_curved = isinstance(model.network, LeKVAR)
        self._curve = Curve(lagged * rows, self._activation) if is_curved else None
        self._picks = None
        if members.sources is not None:
            seen = members.sources.numpy()[:, None] + np.arange(0, lagged, channels)[:, None]
            common = np.tile(lagged + np.arange(extra), (count, 1))
            self._picks = np.hstack([seen.reshape(count, -1), common])

    def step(self, rows: Tensor, pace: Pace) -> None:
        update.expose(self._form, self._state, self._weight, self._held)
        self._backpropagate(rows.numpy())
        concave = self._model.turns_concave(pace.warmth)
        update.advance(self._form, self._state, self._by_weight, self._by_held, *pace, concave)

    def state(self) -> list[Tensor]:
        state = self._state
        changed = state.first, state.later, state.first_moments, state.later_moments
        return [*map(torch.from_numpy, (*changed, state.energy, state.scale))]

    def finish(self) -> None:
        """Write the parameters back."""
        for names, flat in ((self._first, self._state.first), (self._later, self._state.later)):
            sizes = [self._params[name].numel() // flat[..., 0].size for name in names]
            for name, values in zip(names, np.split(flat, np.cumsum(sizes), axis=-1), strict=False):
                self._params[name].copy_(torch.from_numpy(values).reshape_as(self._params[name]))

    def _backpropagate(self, rows: Array) -> None:
        recipe, steps = self._model.recipe, len(self._weight)
        weight, by_weight, drive = (
            array.reshape(steps, -1, array.shape[3])
            for array in (self._weight, self._by_weight, self._drive)
        )
        inputs.gather(*self._series, rows, recipe.max_lag, self._inputs, self._present)
        self._shares[: len(rows)], self._shares[len(rows) :] = 2 / len(rows), 0
        if self._curve:
            return self._through_the_curve(self._curve, weight[0], by_weight[0])
        if self._picks is None:
            np.matmul(weight, self._inputs, out=drive)
        else:
            inputs.screened_drive(self._weight[0], self._inputs[0], self._picks, self._drive[0])
        head = self._drive, self._held, self._by_held, self._targets, self._present, self._shares
        if self._form.recurrent:
            recurrent.backpropagate(*head, recipe.layers)
        else:
            linear_path = not isinstance(self._model.network, MLP)
            perceptron.backpropagate(*head, recipe.layers, self._activation, linear_path)
        if self._picks is None:
            np.matmul(drive, self._inputs.mT, out=by_weight)
        else:
            inputs.screened_gradient(
                self._drive[0], self._inputs[0], self._picks, self._by_weight[0]
            )

    def _through_the_curve(self, curve: Curve, weight: Array, by_weight: Array) -> None:
        """LeKVAR's gradients. Its members share the mean of their copies of the curve."""
        lagged, size = self._params["input"][0].numel(), 3 * self._model.recipe.hidden_units
        seen, params = self._inputs[0], self._held[:, :size].mean(axis=0).reshape(3, -1)
        curve.apply(params, seen[:lagged].reshape(-1))
        errors = (weight @ seen - self._present[self._targets]) * self._shares
        np.matmul(errors, seen.T, out=by_weight)
        by_seen = weight[:, :lagged].T @ errors
        self._by_held[:, :size] = curve.gradient(params, by_seen.reshape(-1)) / len(weight)


def _form(model: Ensemble, later: Params) -> update.Form:
    """later holds one member's parameters."""
    recipe, network = model.recipe, model.network
    spans, norms = [], []
    decay: list[float] = []
    for name, value in later.items():
        if norm := network.norms.get(name):
            for start in range(len(decay), len(decay) + value.numel(), value.shape[-1]):
                spans.append((start, start + value.shape[-1]))
                norms.append(norm)
        decay += [network.decays.get(name, 0.0)] * value.numel()
    return update.Form(
        recipe.max_lag,
        recipe.layout.recurrent,
        recipe.gated,
        update.penalty_mix(recipe),
        np.array(spans, np.int64).reshape(-1, 2),
        np.array(norms, np.float32),
        np.array(decay, np.float32),
    )


def _zeros(*shape: int) -> Array:
    """By torch, which starts an array on a cache line."""
    return torch.zeros(shape, dtype=torch.float32).numpy()
