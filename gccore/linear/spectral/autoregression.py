"""A vector autoregression, fitted by least squares from a Gram matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, to_host
from gccore.base.sharing import shared_property
from gccore.linear.order import past_first


@dataclass(frozen=True, eq=False)
class Autoregression:
    coefficients: Array  # (target, lag - 1, source)
    noise: Array  # (channel, channel): the covariance of the innovations
    triangle: Array | None = None  # the Cholesky factor of the past's Gram matrix, if it was fitted
    degrees_of_freedom: int = 0

    @classmethod
    def of_gram(cls, gram: Array, rows: int) -> "Autoregression":
        """gram is (lag from 0, channel, lag from 0, channel), of centred, standardised rows."""
        channels, flat = gram.shape[1], past_first(gram)
        flat[np.diag_indices(len(flat))] += 1e-10 * rows
        factor = linalg.cholesky(flat, overwrite_a=True, check_finite=False)
        past, left = factor[:-channels, :-channels], factor[-channels:, -channels:]
        weights = linalg.solve_triangular(past, factor[:-channels, -channels:], check_finite=False)
        spare = rows - len(past) - 1
        return cls(weights.T.reshape(channels, -1, channels), left.T @ left / spare, past, spare)

    @property
    def order(self) -> int:
        return int(self.coefficients.shape[1])

    @shared_property
    def precision(self) -> Array:
        return np.linalg.inv(self.noise)

    def uncertainty(self, directions: Array) -> Array:
        """The covariance of the coefficients on each source, in a target whose noise is 1.

        directions is (source, channel, member), and the answer (source, lag × member, the same).
        """
        by_lag = self._inverse_triangle.reshape(self.order, len(self.noise), -1)
        theirs = directions.mT.reshape(-1, len(self.noise)) @ by_lag
        theirs = theirs.reshape(self.order, len(directions), -1).swapaxes(0, 1)
        theirs = theirs.reshape(len(directions), -1, by_lag.shape[2])
        return np.asarray(theirs @ theirs.mT)

    def nudged(
        self, values: Placed, rows: Array, innovations: Array, step: float
    ) -> "Autoregression":
        """The fit, to first order, if those rows weighed that much more. innovations are theirs."""
        lagged = values[rows[:, None] - np.arange(1, self.order + 1)].reshape(len(rows), -1)
        change = self.moved_by(to_host(beside(values, innovations).T @ lagged))
        excess = (innovations.T @ innovations - len(rows) * self.noise) / self.degrees_of_freedom
        weights = self.coefficients + step * change.reshape(self.coefficients.shape)
        return Autoregression(weights, self.noise + step * excess)

    def moved_by(self, products: Array) -> Array:
        """How far some rows move the coefficients, from their innovations times their pasts.

        Both are (target, lag × source).
        """
        return np.asarray(products @ self._inverse_triangle @ self._inverse_triangle.T)

    def innovations(self, values: Placed, rows: Array) -> Array:
        """(row, channel), for values (sample, channel)."""
        start, stop = int(rows[0]), int(rows[-1]) + 1
        left = values[start:stop] * 1
        by_lag = beside(values, self.coefficients.transpose(1, 2, 0).copy())
        for lag, weights in enumerate(by_lag, 1):
            left -= values[start - lag : stop - lag] @ weights
        left = left[rows - start]
        return to_host(left - left.mean(axis=0))

    @shared_property
    def _inverse_triangle(self) -> Array:
        return np.ascontiguousarray(linalg.lapack.dtrtri(self.triangle)[0])
