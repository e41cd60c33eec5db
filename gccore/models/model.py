"""A network, its gates and its penalty, put together for a block of members."""

from dataclasses import dataclass

import torch
from torch import Tensor

from gccore import penalties
from gccore.models import gates
from gccore.models.linear import Linear
from gccore.models.mlp import MLP
from gccore.models.network import Network, Params
from gccore.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Members:
    """What tells the members of a block apart. Each tensor's first axis is the member."""

    target: Tensor
    learning_rate: Tensor
    penalty: Tensor
    prior: Tensor  # (member, source): each source's weight in the penalty
    allowed: Tensor | None = None  # (member, lag, source): 0 for an input that it must not see


def build_network(recipe: Recipe) -> Network:
    if recipe.spec.network == "mlp":
        return MLP(recipe.hidden_units, recipe.layers, recipe.activation)
    return Linear()


@dataclass(frozen=True, eq=False)
class Model:
    recipe: Recipe
    network: Network
    members: Members

    def start(self, seed: int, ranks: Tensor) -> Params:
        """Every member's start, which depends on the seed alone. ranks is (source,)."""
        lags, sources = self.recipe.max_lag, len(ranks)
        params = self.network.start(torch.Generator().manual_seed(seed), lags, sources)
        params["input"] = params["input"][..., ranks]
        if self.recipe.spec.gated:
            params |= gates.start(lags, sources, 1.0 if self.recipe.paper else sources**-0.5)
        target = self.members.target
        return {
            name: value.to(target.device).expand(len(target), *value.shape).clone()
            for name, value in params.items()
        }

    def input_weight(self, params: Params) -> Tensor:
        """The first layer as the inputs meet it, (member, unit, lag, source)."""
        weight = gates.apply(params) if self.recipe.spec.gated else params["input"]
        allowed = self.members.allowed
        return weight if allowed is None else weight * allowed[:, None]

    def error(self, params: Params, weight: Tensor, inputs: Tensor, present: Tensor) -> Tensor:
        """Mean squared error, (member,). present is (channel, row)."""
        residual = self.network.forecast(params, weight, inputs) - present[self.members.target]
        return (residual * residual).mean(dim=1)

    def penalty(self, params: Params, weight: Tensor) -> Tensor:
        """(member,), with its strength."""
        prior = self.members.prior
        if self.recipe.spec.gated:
            return self.members.penalty * gates.penalty(params, prior)
        energy = (weight * weight).sum(dim=1)
        total = (prior * penalties.group(energy)).sum(dim=1)
        if self.recipe.paper:
            total = total + penalties.lag_group(energy)
        return self.members.penalty * total

    def loss(self, params: Params, inputs: Tensor, present: Tensor, warmth: float = 1.0) -> Tensor:
        weight = self.input_weight(params)
        return self.error(params, weight, inputs, present) + warmth * self.penalty(params, weight)
