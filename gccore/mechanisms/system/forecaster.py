"""The model behind a forecast, which uses whatever predicts, direct or not.

It has three layers: the clock's terms; each column's own mechanism; and a shrunken autoregression
on the columns' principal components, for what the mechanisms leave.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from gccore.base.arrays import Array
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.stored import Floats
from gccore.mechanisms.system.terms import Terms


@dataclass(frozen=True, eq=False)
class Forecaster:
    of_clock: Floats  # (column, term of the clock)
    terms: Terms
    weights: Floats  # (term,)
    axes: Floats  # (component, column)
    of_components: Floats  # (column, lag - 1, component)
    noise: Floats  # (column, column): the covariance of its errors in new data
    memories: Floats  # (column,): each one's correlation with its last value
    # (2, column): the mean squared errors in held-out rows, of itself and of the own past alone.
    errors: Floats

    @property
    def depth(self) -> int:
        """How many samples it looks back."""
        return max(self.terms.depth, self.of_components.shape[1], 1)

    @cached_property
    def spreads(self) -> Array:
        return np.asarray(np.sqrt(self.noise.diagonal()))

    @cached_property
    def root(self) -> Array:
        """(column, shock): it turns independent shocks into errors."""
        energy, axes = np.linalg.eigh(self.noise / np.outer(self.spreads, self.spreads))
        return np.asarray(self.spreads[:, None] * (axes * np.sqrt(energy.clip(0))) @ axes.T)

    def components(self, values: Array) -> Array:
        """(component, ...), of values (column, ...)."""
        return np.tensordot(self.axes, values, 1)

    def from_the_past(self, values: Array, components: Array, rows: Array, seen: Columns) -> Array:
        """(column, row, ...): all but the clock's part, from values (column, sample, ...)."""
        terms = self.terms.at(values, rows, seen)
        lags = np.arange(1, self.of_components.shape[1] + 1)
        past = components[:, rows - lags[:, None]].swapaxes(0, 1)
        found = np.tensordot(self.of_components, past, 2)
        return np.asarray(
            found + (self._adding @ terms.reshape(-1, found[0].size)).reshape(found.shape)
        )

    @cached_property
    def _adding(self) -> sparse.csr_array:
        return self.terms.adding(len(self.noise), self.weights)
