"""Sparsity penalties (Horváth, Sultan and Ombao 2022, section 4)."""

from torch import Tensor

TINY = 1e-16


def safe_sqrt(energy: Tensor) -> Tensor:
    """A square root whose gradient is finite at zero."""
    return (energy + TINY).sqrt()


def group(energy: Tensor) -> Tensor:
    """Equation 5: drops a source with all of its lags.

    energy is (member, lag, source), the squared first-layer weights summed over the units;
    returns (member, source).
    """
    return safe_sqrt(energy.sum(dim=1))


def lag_group(energy: Tensor) -> Tensor:
    """Drops a lag with all of its sources; the paper's experiments add it. Returns (member,)."""
    return safe_sqrt(energy.sum(dim=2)).sum(dim=1)
