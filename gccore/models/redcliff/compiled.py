"""A training step on the CPU, with the gradient of `FactorModel.loss` written out.

Autograd spends most of so small a step on its own bookkeeping. The tests hold the two equal.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit
from torch import Tensor

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.models.redcliff.protocol import Weights
from gccore.networks.families.mlp import MLP
from gccore.networks.families.network import Network
from gccore.networks.fused import inputs, update
from gccore.networks.fused.lanes import NARROW, WIDTH, add_product, as_lanes, gather_sums, splat
from gccore.networks.fused.perceptron import ACTIVATION_CODES, activate
from gccore.networks.optimiser import Adam
from gccore.networks.pace import TINY

Gradients = dict[str, Array]  # by the parameter's name


class CompiledSteps:
    def __init__(
        self,
        terms: Mapping[str, Tensor],
        network: Network,
        trained: Sequence[str],
        optimiser: Adam,
        weights: Weights,
        most_rows: int,
    ) -> None:
        """`trained` names the optimiser's parameters, which are among the terms."""
        assert isinstance(network, MLP) and network.layers == 1
        self._terms = {name: it.detach().numpy() for name, it in terms.items()}
        self._weights, self._rate = weights, float(optimiser.rate)
        self._is_held = "weight1" in network.norms
        self._activation = ACTIVATION_CODES.index(network.activation)
        each = zip(optimiser.params, optimiser.means, optimiser.squares, strict=True)
        flat = ([it.detach().view(-1).numpy() for it in three] for three in each)
        self._trained = dict(zip(trained, flat, strict=True))
        (members, units, lags, channels), rows = (
            terms["input"].shape,
            -(-most_rows // WIDTH) * WIDTH,
        )
        extra = 1 + (lags + 1) * terms["covariates"].shape[1]
        self._series = [np.ascontiguousarray(self._terms[it]) for it in ("values", "covariates")]
        self._inputs = np.zeros((1, lags * channels + extra, rows), np.float32)
        self._inputs[0, lags * channels] = 1
        self._first = np.zeros((members, units, self._inputs.shape[1]), np.float32)
        self._drives = np.zeros((members // channels, channels, units, rows), np.float32)
        self._state = np.zeros((members // channels, rows), np.float32)
        self._present, self._shares = np.zeros((channels, rows), np.float32), np.zeros(rows, "f4")
        self._lag_costs = np.log(np.arange(2, lags + 2, dtype=np.float32))[:, None]
        self._others = 1 - np.eye(channels, dtype=np.float32)

    @np.errstate(all="ignore")  # training may diverge
    def step(self, rows: Tensor, size: float, epsilon: float, warmth: float) -> None:
        terms, weights, at, found = self._terms, self._weights, rows.numpy(), Gradients()
        history = terms["history"][at].T
        hidden = np.maximum(terms["hidden"][0] @ history + terms["hidden_bias"][0], 0)
        of_hidden, of_history = terms["out"][0, :, : len(hidden)], terms["out"][0, :, len(hidden) :]
        state = expit(of_hidden @ hidden + of_history @ history + terms["out_bias"][0])
        by_state = self._of_factors(at, state, warmth, found) if weights.forecast else 0 * state
        if "hidden" in self._trained:
            labels = terms["labels"][at].T
            known = np.isfinite(labels)
            errors = np.where(known, state[: len(labels)] - labels, 0)
            by_state[: len(labels)] += 2 * weights.labels / max(int(known.sum()), 1) * errors
            by_drive = (by_state + weights.sparsity / len(at)) * state * (1 - state)
            by_hidden = of_hidden.T @ by_drive * (hidden > 0)
            found["out"] = np.hstack([by_drive @ hidden.T, by_drive @ history.T])
            found["hidden"] = by_hidden @ history.T
            found["out_bias"], found["hidden_bias"] = by_drive.sum(axis=1), by_hidden.sum(axis=1)
        for name, (values, means, squares) in self._trained.items():
            update.adam(values, found[name].ravel(), means, squares, size * self._rate, epsilon)

    def _of_factors(self, at: Array, state: Array, warmth: float, found: Gradients) -> Array:
        """Fill in the factors' gradients, and give that of the state, (factor, row)."""
        terms, first, count = self._terms, self._first, len(at)
        weight = terms["input"] * terms["allowed"][:, None]
        lagged, lags = weight[0, 0].size, weight.shape[2]
        first[..., :lagged], first[..., lagged] = (
            weight.reshape(*first.shape[:2], -1),
            terms["bias"],
        )
        first[..., lagged + 1 :] = terms.get("covariate", 0)
        inputs.gather(*self._series, terms["samples"][at], lags, self._inputs, self._present)
        self._present[:, :count], self._state[:, :count] = terms["innovation"][at].T, state
        self._shares[:count] = 2 * self._weights.forecast / (count * len(self._present))
        self._shares[count:] = 0
        drives = self._drives.reshape(-1, len(self._shares))
        np.matmul(first.reshape(len(drives), -1), self._inputs[0], out=drives)
        outer = terms["weight1"][:, 0]
        norms = np.sqrt(np.vecdot(outer, outer) + TINY)[:, None] if self._is_held else 1
        later = np.hstack([outer := outer / norms, terms["bias1"][:, 0]])
        by_later, by_state = np.empty_like(later), np.zeros_like(self._state)
        mixed = self._state, by_state, self._present, self._shares
        _backpropagate(self._drives, later, by_later, *mixed, self._activation)
        by_first, by_outer = (drives @ self._inputs[0].T).reshape(first.shape), by_later[:, :-1]
        by_weight = by_first[..., :lagged].reshape(weight.shape) + self._of_graphs(weight, warmth)
        found["input"] = by_weight * terms["allowed"][:, None]
        found["bias"], found["covariate"] = by_first[..., lagged], by_first[..., lagged + 1 :]
        along = self._is_held * np.vecdot(outer, by_outer)[:, None]
        found["weight1"], found["bias1"] = (by_outer - along * outer) / norms, by_later[:, -1]
        return by_state[:, :count]

    def _of_graphs(self, weight: Array, warmth: float) -> Array:
        """The gradient of the lags' cost and of the factors' similarity."""
        prior, factors = self._terms["prior"], len(self._state)
        graphs = np.sqrt(np.einsum("muls,muls->mls", weight, weight) + TINY)
        between = (graphs.sum(axis=1) * prior).reshape(factors, -1) * self._others.ravel()
        sizes = np.sqrt(np.vecdot(between, between) + TINY)[:, None]
        rest = (unit := between / sizes).sum(axis=0) - unit
        by_between = (rest - unit * np.vecdot(unit, rest)[:, None]) / sizes * self._others.ravel()
        by_graphs = self._weights.similarity * by_between.reshape(len(prior), 1, -1)
        by_graphs = by_graphs + warmth * float(self._weights.lags) * self._lag_costs
        return np.asarray(weight * (by_graphs * prior[:, None] / graphs)[:, None])


@kernel
def _backpropagate(
    drives: Array,
    later: Array,
    by_later: Array,
    states: Array,
    by_states: Array,
    presents: Array,
    shares: Array,
    activation: int,
) -> None:
    """Overwrite drives (factor, target, unit, row) with the forecast error's gradient in them.

    later is (member, unit + 1), with the bias last. shares (row,) is 0 where a row is padding.
    """
    drive, present, share = as_lanes(drives), as_lanes(presents), as_lanes(shares)
    state, by_state = as_lanes(states), as_lanes(by_states)
    factors, targets, units, _ = drives.shape
    hidden = as_lanes(np.empty((factors, units + 1, WIDTH), np.float32))  # and then the forecast
    sums = np.empty((factors, units + 1, NARROW), np.float32)
    for target in range(targets):
        sums.fill(0)
        for tile in range(len(share)):
            error = splat(0.0) - present[target, tile]
            for factor in range(factors):
                outer = later[factor * targets + target]
                forecast = splat(outer[units])
                for unit in range(units):
                    output, slope = activate(drive[factor, target, unit, tile], activation)
                    hidden[factor, unit, 0], drive[factor, target, unit, tile] = output, slope
                    forecast += outer[unit] * output
                hidden[factor, units, 0] = forecast
                error += state[factor, tile] * forecast
            error *= share[tile]
            for factor in range(factors):
                outer, its = later[factor * targets + target], sums[factor]
                by_forecast = error * state[factor, tile]
                by_state[factor, tile] += error * hidden[factor, units, 0]
                add_product(its, units, by_forecast, 1.0)
                for unit in range(units):
                    add_product(its, unit, by_forecast, hidden[factor, unit, 0])
                    drive[factor, target, unit, tile] *= outer[unit] * by_forecast
        for factor in range(factors):
            gather_sums(sums[factor], by_later[factor * targets + target])
