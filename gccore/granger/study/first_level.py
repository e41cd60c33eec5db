"""What one subject's recording says of each pair, in a form that other subjects' can be set beside.

Nothing here is selected or shrunk, since either would make an effect depend on the recording's
length.
"""

from dataclasses import dataclass

import numpy as np

from gccore.base.algebra import outside
from gccore.base.arrays import Array
from gccore.linear.least_squares import LeastSquares

ROWS_PER_TERM = 2  # with fewer for each slope and bend, no bends are fitted
RIDGE = 1e-6  # of a standardised variable's variance; a binary channel has no bend of its own


@dataclass(frozen=True, eq=False)
class Coefficients:
    """They are in units of the target's innovations, so a source's errors suit every target."""

    values: Array  # (target, source, lag)
    covariances: Array  # (source, lag, lag)

    def chi_squares(self) -> Array:
        """(target, source): of all a source's lags together."""
        precision = np.linalg.pinv(self.covariances, hermitian=True)
        return np.asarray(np.einsum("tsa,sab,tsb->ts", self.values, precision, self.values))


@dataclass(frozen=True, eq=False)
class SubjectEffects:
    slopes: Coefficients  # for each standard deviation of the source's innovations
    bends: Coefficients | None  # of sqrt(1 + x²), with x the standardised source
    degrees_of_freedom: int
    log_noise: Array  # (channel,): of the innovations' standard deviation, in the data's units
    log_spread: Array  # the same of the channel's own
    correlations: Array  # (channel, channel), of the innovations

    def without(self, channels: Array) -> "SubjectEffects":
        """With NaN for all that bears on the channels that are true in (channel,)."""
        own = np.where(channels, np.nan, 0)
        pairs = own + own[:, None]

        def blanked(found: Coefficients) -> Coefficients:
            return Coefficients(found.values + pairs[:, :, None], found.covariances)

        return SubjectEffects(
            blanked(self.slopes),
            self.bends and blanked(self.bends),
            self.degrees_of_freedom,
            self.log_noise + own,
            self.log_spread + own,
            self.correlations + pairs,
        )


def subject_effects(
    fit: LeastSquares, lags: list[int], units: Array, seen: Array
) -> SubjectEffects:
    """Of those lags, given all of the fit's. units are the channels' standard deviations.

    seen is each one's share of values that were not filled in. A filled value has no innovation and
    takes no effect, so both are scaled up again, or holes would pass for a difference.
    """
    sample, (channels, longest), at = fit.sample, fit.fixed.shape, np.array(lags) - 1
    residual, spare, bends = fit.residual, fit.degrees_of_freedom, None
    if spare >= (2 * ROWS_PER_TERM - 1) * channels * longest:
        curves = sample.at(np.sqrt(1 + np.square(sample.values)), range(1, longest + 1))
        curves = outside(sample.nuisance.remove(curves), fit.basis).reshape(-1, fit.rows)
        inverse = np.linalg.inv(curves @ curves.T + RIDGE * fit.rows * np.eye(len(curves)))
        weights = residual @ curves.T @ inverse
        residual, spare = residual - weights @ curves, spare - len(curves)
        own = np.einsum("sasb->sab", inverse.reshape(2 * (channels, longest)))
        bends = weights.reshape(channels, channels, longest)[:, :, at], own[:, at][:, :, at]
    covariance = residual @ residual.T / spare
    noise = np.sqrt(covariance.diagonal().clip(1e-12))
    correlations, seen = covariance / np.outer(noise, noise), seen.clip(0.01)
    noise = noise / np.sqrt(seen)
    loading = fit.loading[:, at] * noise[:, None, None]
    slopes = np.tensordot(fit.along / (noise * seen)[:, None], loading, (1, 2))
    return SubjectEffects(
        Coefficients(slopes, loading @ loading.mT),
        bends and Coefficients(bends[0] / (noise * seen)[:, None, None], bends[1]),
        spare,
        np.log(noise * units),
        np.log(units),
        correlations,
    )
