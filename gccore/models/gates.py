"""A gate on each source and each lag, in front of any network (sections 6 and 7)."""

import torch
from torch import Tensor

from gccore.models.network import Params
from gccore.penalties import safe_sqrt


def start(lags: int, sources: int, opening: float) -> Params:
    return {"source_gate": torch.full((sources,), opening), "lag_gate": torch.ones(lags)}


def apply(params: Params, normalise: bool = True) -> Tensor:
    """The gated first layer, (member, unit, lag, source).

    Each source's weights are held to unit norm (equation 10). Otherwise they would grow as the
    gate shrinks, and the penalty would do nothing.
    """
    weight, source_gate = params["input"], params["source_gate"]
    if normalise:
        source_gate = source_gate / safe_sqrt(weight.square().sum(dim=(1, 2)))
    return weight * (source_gate[:, None, :] * params["lag_gate"][:, :, None])[:, None]


def penalty(params: Params, prior: Tensor) -> Tensor:
    """The L1 norm of both gates. prior weighs each source, (member, source); returns (member,)."""
    return (prior * params["source_gate"].abs()).sum(dim=1) + params["lag_gate"].abs().sum(dim=1)
