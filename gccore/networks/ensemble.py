"""A network, its gates and its penalty, put together for a block of members."""

import torch
from torch import Tensor

from gccore.networks import gates, penalties
from gccore.networks.batches import Batch, DeviceRows
from gccore.networks.families.network import Network, Params
from gccore.networks.members import Members
from gccore.networks.recipe import TrainingRecipe


class Ensemble:
    def __init__(self, recipe: TrainingRecipe, members: Members) -> None:
        self.recipe, self.members = recipe, members
        self.network: Network = recipe.build_network(recipe)
        self.kind = penalties.PENALTIES[recipe.penalty](recipe.alpha)

    def start(self, seed: int, data: DeviceRows) -> Params:
        """Every member's start, which depends on the seed alone."""
        lags, sources = self.recipe.max_lag, self.recipe.sources
        params = self.network.start(torch.Generator().manual_seed(seed), lags, sources)
        if self.members.sources is None:  # screened ones are in order of strength already
            params["input"] = params["input"][..., data.ranks]
        if self.recipe.gated:
            fully = self.recipe.protocol.opens_gates_fully
            opening = 1.0 if fully else self.network.opening(sources)
            params |= gates.start(lags, sources, opening)
        if covariates := data.covariates.shape[1]:
            params["covariate"] = torch.zeros(len(params["bias"]), (lags + 1) * covariates)
        target = self.members.target
        return {
            name: value.to(target.device).expand(len(target), *value.shape).clone()
            for name, value in params.items()
        }

    def input_weight(self, params: Params) -> Tensor:
        """The first layer as the inputs meet it, (member, unit, lag, source)."""
        weight, allowed = params["input"], self.members.allowed
        if allowed is not None:
            weight = weight * allowed[:, None]
        return gates.apply(params, weight) if self.recipe.gated else weight

    def forecast(self, params: Params, weight: Tensor, batch: Batch) -> Tensor:
        """(member, row). Covariates join the first layer past the gates and the penalty."""
        if (sources := self.members.sources) is None:
            drive = self.network.drive(params, weight, batch.inputs)
        else:
            seen = batch.inputs.permute(2, 1, 0).contiguous().index_select(0, sources.flatten())
            seen = seen.view(len(sources), -1, len(batch.inputs))
            drive = torch.baddbmm(params["bias"][:, :, None], weight.mT.flatten(2), seen)
        if "covariate" in params:
            drive = drive + params["covariate"] @ batch.covariates.T
        return self.network.head(params, drive)

    def error(self, params: Params, weight: Tensor, batch: Batch) -> Tensor:
        """Mean squared error, (member,)."""
        residual: Tensor = self.forecast(params, weight, batch) - batch.present[self.members.target]
        return (residual * residual).mean(dim=1)

    def penalty(self, params: Params, weight: Tensor, concave: bool = False) -> Tensor:
        """(member,), with its strength."""
        prior: Tensor = self.members.prior
        strength: Tensor = self.members.strength
        if self.recipe.gated:
            return strength * gates.penalty(params, prior, self.kind)
        energy = (weight * weight).sum(dim=1)
        root = penalties.concave_root if concave else penalties.safe_sqrt
        total = (prior * self.kind.value(energy, root)).sum(dim=1)
        if self.recipe.penalises_whole_lags:
            total = total + penalties.lag_group(energy)
        return strength * total

    def turns_concave(self, warmth: float) -> bool:
        """A concave penalty from the start would keep whichever sources happened to grow first."""
        return warmth == 1 and self.network.concave

    def loss(
        self,
        params: Params,
        batch: Batch,
        warmth: Tensor | float = 1.0,
        concave: bool = False,
    ) -> Tensor:
        weight = self.input_weight(params)
        penalty = self.penalty(params, weight, concave)
        return self.error(params, weight, batch) + warmth * penalty + self.network.decay(params)

    def shrink(self, params: Params, step: Tensor) -> Params:
        """The proximal map of `penalty`, for steps of length (member,)."""
        threshold, prior = step * self.members.strength, self.members.prior
        if self.recipe.gated:
            return params | gates.shrink(params, threshold, prior, self.kind)
        energy = self.input_weight(params).square().sum(dim=1)
        factor = self.kind.shrinkage(energy, (threshold[:, None] * prior)[:, None])
        return params | {"input": params["input"] * factor[:, None]}
