"""A gate on each source and each lag, in front of any network (sections 6 and 7)."""

import torch
from torch import Tensor

from gccore.networks.families.network import Params
from gccore.networks.penalties import Group, Penalty, SparseGroup, safe_sqrt, soft_factor


def start(lags: int, sources: int, opening: float) -> Params:
    return {"source_gate": torch.full((sources,), opening), "lag_gate": torch.ones(lags)}


def apply(params: Params, weight: Tensor) -> Tensor:
    """The gated first layer, (member, unit, lag, source).

    Each source's weights are held to unit norm (equation 10). Otherwise they would grow as the
    gate shrinks, and the penalty would do nothing.
    """
    source_gate = params["source_gate"] / safe_sqrt((weight * weight).sum(dim=(1, 2)))
    return weight * (source_gate[:, None, :] * params["lag_gate"][:, :, None])[:, None]


def penalty(params: Params, prior: Tensor, kind: Penalty) -> Tensor:
    """The L1 norm of the source gates, each weighed by prior, and `kind` on the lag gates."""
    by_lag = on_lags(kind).value(params["lag_gate"].square()[:, :, None]).squeeze(1)
    return (prior * params["source_gate"].abs()).sum(dim=1) + by_lag


def shrink(params: Params, threshold: Tensor, prior: Tensor, kind: Penalty) -> Params:
    """The proximal map of `penalty`. threshold is (member,)."""
    sources, lags = params["source_gate"], params["lag_gate"]
    by_lag = on_lags(kind).shrinkage(lags.square()[:, :, None], threshold[:, None, None])
    return {
        "source_gate": sources * soft_factor(sources.square(), threshold[:, None] * prior),
        "lag_gate": lags * by_lag.squeeze(2),
    }


def on_lags(kind: Penalty) -> Penalty:
    """Under the group penalty each lag's gate is a group of one, which makes an L1 norm."""
    return SparseGroup(alpha=0.0) if isinstance(kind, Group) else kind
