"""The five terms of REDCLIFF-S's objective (Brown and Carlson 2025)."""

import torch
from torch import Tensor

from gccore.models.redcliff.protocol import Weights
from gccore.networks.penalties import safe_sqrt


def forecast_error(forecasts: Tensor, state: Tensor, present: Tensor) -> Tensor:
    """forecasts is (factor, target, row), state (factor, row) and present (target, row)."""
    return ((forecasts * state[:, None]).sum(dim=0) - present).square().mean()


def lag_cost(graphs: Tensor) -> Tensor:
    """An L1 penalty that grows with the lag. graphs is (factor, target, lag, source), 0 or more."""
    lag = torch.arange(1, graphs.shape[2] + 1, device=graphs.device)
    return (graphs.sum(dim=(0, 1, 3)) * torch.log(lag + 1.0)).sum()


def similarity(graphs: Tensor) -> Tensor:
    """The cosines between the factors' graphs, without self-edges, summed over the pairs."""
    others = 1 - torch.eye(graphs.shape[1], device=graphs.device)
    between = (graphs.sum(dim=2) * others).flatten(1)
    unit = between / safe_sqrt(between.square().sum(dim=1, keepdim=True))
    return (unit @ unit.T).triu(1).sum()


def state_sparsity(state: Tensor) -> Tensor:
    """Asks for few factors at a time."""
    return state.abs().sum(dim=0).mean() - 1


def label_error(state: Tensor, labels: Tensor) -> Tensor:
    """The first factors' weights against labels (label, row), which are NaN where missing."""
    known = labels.isfinite()
    errors = (state[: len(labels)] - labels.nan_to_num()).square() * known
    return errors.sum() / known.sum().clamp(min=1)


def of_state(weights: Weights, state: Tensor, labels: Tensor) -> Tensor:
    """The two terms that need no factor."""
    return weights.sparsity * state_sparsity(state) + weights.labels * label_error(state, labels)


def total(
    weights: Weights,
    forecasts: Tensor,
    graphs: Tensor,
    state: Tensor,
    present: Tensor,
    labels: Tensor,
) -> Tensor:
    return (
        weights.forecast * forecast_error(forecasts, state, present)
        + weights.lags * lag_cost(graphs)
        + weights.similarity * similarity(graphs)
        + of_state(weights, state, labels)
    )
