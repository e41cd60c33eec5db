"""How far a recording lies from all those that the network was trained on."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array

SHIPPED = Path(__file__).with_name("familiarity.npz")
WITHIN = 0.999  # the share of the prior's recordings that count as familiar


class Familiarity(NamedTuple):
    """The spread of the network's own summaries of recordings from the prior."""

    mean: Array
    whitening: Array  # scaled so that WITHIN of them have a length of 1 or less

    @classmethod
    def of(cls, summaries: Array) -> "Familiarity":
        """summaries is (recording, unit)."""
        energies, axes = np.linalg.eigh(np.cov(summaries.T))
        found = cls(summaries.mean(axis=0), axes / np.sqrt(energies + 1e-3 * energies.mean()))
        limit = np.quantile(found.distance(summaries), WITHIN)
        return found._replace(whitening=found.whitening / limit)

    def distance(self, summaries: Array) -> Array:
        """Mahalanobis's, on a scale where a recording past 1 is unfamiliar."""
        return np.asarray(np.linalg.norm((summaries - self.mean) @ self.whitening, axis=-1))

    def save(self, path: Path) -> None:
        np.savez(path, mean=self.mean, whitening=self.whitening.astype(np.float32))


@cache
def load() -> Familiarity:
    with np.load(SHIPPED) as saved:
        return Familiarity(**saved)
