"""From an estimate of Granger causality to its 95% interval.

The estimate is nearly a scaled, non-central chi-square. So it is biased upwards, and its square
root is close to normal, with a variance that changes little with the truth (Sankaran 1959).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gccore.base.algebra import Z
from gccore.base.arrays import Array

TINY = 1e-30
REACH = 5  # nats, or a factor of 150 in the error. An interval ends no further above its estimate


@dataclass(frozen=True, eq=False)
class Estimate:
    """The arrays broadcast against each other. With no effect, `raw` is `scale` times a χ²."""

    raw: Array
    bias: Array  # its mean if there is no effect
    scale: Array
    slope: Array  # what its variance gains for each nat of the truth, over 4 × scale
    moves: Array | None = None  # (piece, ...): how each piece of the series moves it, if known

    @staticmethod
    def joined(several: "Sequence[Estimate]") -> "Estimate":
        """Those whose arrays have one axis, end to end."""
        return Estimate(*np.hstack([[it.raw, it.bias, it.scale, it.slope] for it in several]))

    def at(self, place: int) -> "Estimate":
        """One of those that `joined` would join."""
        return Estimate(*(it[[place]] for it in (self.raw, self.bias, self.scale, self.slope)))

    @property
    def unbiased(self) -> Array:
        return np.asarray(np.maximum(self.raw - self.bias, 0))

    def over(self, share: Array) -> "Estimate":
        """What it would be, if only that share of the rows bore on it and the rest on nothing."""
        return replace(self, raw=self.raw / share, bias=self.bias / share, scale=self.scale / share)

    def variance(self, truth: Array) -> Array:
        return np.asarray(self.scale * (4 * self.slope * truth + 2 * self.bias))

    def interval(self) -> tuple[Array, Array]:
        """It allows for the bias, but always holds the estimate itself."""
        low = np.minimum(self._bound(-Z), self.raw)
        return low, self._bound(Z).clip(self.raw, self.raw + REACH)

    def as_strengths(self) -> dict[str, Array]:
        """By the names that a graph has for them, or NaN where the interval passes its REACH."""
        low, high = self.interval()
        found = {
            "strengths": self.raw,
            "strengths_low": low,
            "strengths_high": high,
            "strength_biases": self.bias,
            "strength_errors": np.sqrt(self.variance(self.unbiased)),
        }
        return {name: np.where(high < self.raw + REACH, it, np.nan) for name, it in found.items()}

    def _bound(self, z: float) -> Array:
        """A raw estimate below the bias is taken as equal to it, so that no interval is empty."""
        root, bound = np.sqrt(np.maximum(self.raw, self.bias)), self.unbiased
        for _ in range(3):
            of_root = self.variance(bound) / (4 * (bound + self.bias) + TINY)
            moved = np.maximum(root + z * np.sqrt(of_root), 0)
            bound = np.maximum(moved**2 + of_root - self.bias, 0)
        return bound


def saturation(nats: Array) -> Array:
    """The slope of an effect that is alike at all frequencies: 1 if weak, and less if strong."""
    return np.asarray(special.exprel(-np.maximum(nats, 0)))


def unequal(strengths: Array, biases: Array, errors: Array) -> Array:
    """The p-value that strengths (group, ...), less their biases, are all the same.

    It is Cochran's Q on the square roots, shifted so that they stay straight near 0. A group
    with no strength is passed over, and with fewer than two left the answer is NaN.
    """
    known = np.isfinite(strengths + biases + errors)
    count, errors = known.sum(axis=0), np.where(known, errors, 0)
    shifted = np.where(known, strengths - biases, 0).clip(0) + errors.sum(axis=0) / count.clip(1)
    roots, weights = np.sqrt(shifted), 4 * (shifted + TINY) / (np.square(errors) + TINY) * known
    mean = (weights * roots).sum(axis=0) / (weights.sum(axis=0) + TINY)
    p_values = special.chdtrc((count - 1).clip(1), (weights * (roots - mean) ** 2).sum(axis=0))
    return np.where(count > 1, p_values, np.nan)
