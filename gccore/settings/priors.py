"""What the user knows already, by channel name, as masks and weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.lookup import suggestion

ANY = "*"


@dataclass(frozen=True)
class Priors:
    """Pairs are (source, target), and either may be ANY. A later weight replaces an earlier."""

    channels: Sequence[str]
    forbid: Sequence[tuple[str, str]]
    weights: Sequence[tuple[str, str, float]]

    def check(self) -> None:
        named = {name for pair in (*self.forbid, *self.weights) for name in pair[:2]}
        if unknown := sorted(named - {ANY, *self.channels}):
            raise InputError(
                f"The prior knowledge names {listed(unknown)}, but the graph's channels are "
                f"{listed(self.channels)}.{suggestion(str(unknown[0]), self.channels)}",
                "forbid" if any(unknown[0] in pair for pair in self.forbid) else None,
            )

    def allowed(self, targets: Array) -> Array:
        """(target, source): false for a forbidden edge."""
        return self._fill(targets, [(*pair, 0.0) for pair in self.forbid]) > 0

    def penalty_weights(self, targets: Array) -> Array:
        """(target, source): 1 unless the user has weighed the edge."""
        return self._fill(targets, self.weights)

    def _fill(self, targets: Array, entries: Sequence[tuple[str, str, float]]) -> Array:
        matrix = np.ones((len(targets), len(self.channels)))
        place = {name: at for at, name in enumerate(self.channels)}
        for source, target, value in entries:
            rows = targets == place[target] if target in place else slice(None)
            matrix[rows, place.get(source, slice(None))] = value
        return matrix
