"""Sparsity penalties and their proximal maps (Horváth, Sultan and Ombao 2022, section 4).

A penalty's `value` takes energy, the squared first-layer weights summed over the units, as
(member, lag, source), and gives (member, source). Its `shrinkage` takes the same energy and a
threshold (member, 1, source), and gives the factor by which its proximal map scales the weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from gccore.networks.pace import TINY

Root = Callable[[Tensor], Tensor]  # from a group's energy to its cost


def safe_sqrt(energy: Tensor) -> Tensor:
    """A square root whose gradient is finite at zero."""
    return (energy + TINY).sqrt()


def concave_root(energy: Tensor) -> Tensor:
    """Like the norm near zero, but it stops shrinking an edge once that is strong."""
    return 0.5 * torch.log1p(2 * safe_sqrt(energy))


def soft_factor(energy: Tensor, threshold: Tensor) -> Tensor:
    """Shortens a group's norm by the threshold, and leaves exactly 0 if it is shorter."""
    return (1 - threshold / safe_sqrt(energy)).clamp(min=0)


class Penalty(Protocol):
    def value(self, energy: Tensor, root: Root = safe_sqrt) -> Tensor: ...

    def shrinkage(self, energy: Tensor, threshold: Tensor) -> Tensor: ...


class Group:
    """Equation 5: drops a source with all of its lags."""

    def value(self, energy: Tensor, root: Root = safe_sqrt) -> Tensor:
        return root(energy.sum(dim=1))

    def shrinkage(self, energy: Tensor, threshold: Tensor) -> Tensor:
        return soft_factor(energy.sum(dim=1, keepdim=True), threshold)


@dataclass(frozen=True)
class SparseGroup:
    """Equation 6: drops sources, and single lags of those that stay."""

    alpha: float

    def value(self, energy: Tensor, root: Root = safe_sqrt) -> Tensor:
        by_lag = root(energy).sum(dim=1)
        return self.alpha * Group().value(energy, root) + (1 - self.alpha) * by_lag

    def shrinkage(self, energy: Tensor, threshold: Tensor) -> Tensor:
        by_lag = soft_factor(energy, (1 - self.alpha) * threshold)
        return by_lag * Group().shrinkage(energy * by_lag.square(), self.alpha * threshold)


class Hierarchical:
    """Equation 7: drops long lags first."""

    def value(self, energy: Tensor, root: Root = safe_sqrt) -> Tensor:
        from_lag_on = energy.flip(1).cumsum(dim=1)
        return root(from_lag_on).sum(dim=1)

    def shrinkage(self, energy: Tensor, threshold: Tensor) -> Tensor:
        """The groups are nested, so shrinking each in turn, from the smallest, is exact."""
        factors, tail = [], torch.zeros_like(energy[:, :1])
        for at_lag in reversed(energy.split(1, dim=1)):
            factors.append(soft_factor(tail + at_lag, threshold))
            tail = (tail + at_lag) * factors[-1].square()
        return torch.cat(factors[::-1], dim=1).cumprod(dim=1)


# By the setting `penalty`. Each is given the setting `alpha`.
PENALTIES: dict[str, Callable[[float], Penalty]] = {
    "group": lambda alpha: Group(),
    "sparse_group": SparseGroup,
    "hierarchical": lambda alpha: Hierarchical(),
}


def lag_group(energy: Tensor) -> Tensor:
    """Drops a lag with all of its sources; the paper's experiments add it. Returns (member,)."""
    return safe_sqrt(energy.sum(dim=2)).sum(dim=1)
