"""What an econometrics text reports of an autoregression (Lütkepohl 2005), in the data's units."""

from typing import Any

import numpy as np
from scipy import linalg, special

from gccore.base.arrays import Array
from gccore.data.lagged import Standardised
from gccore.linear.least_squares import Errors, LeastSquares
from gccore.linear.sample import TRENDS, Sample

WHITENESS_LAGS = 10
DRAWS = 1000  # for the intervals of impulse responses
VALUES_AT_ONCE = 4_000_000


def coefficients(fit: LeastSquares, data: Standardised, errors: Errors) -> dict[str, Array]:
    """The measures. There is an intercept, or a trend's slope, only where nothing else was removed.

    A trend counts the samples from 1, as statsmodels' does.
    """
    means, units = data.units
    channels, lags = fit.fixed.shape
    influence = fit.loading.reshape(channels * lags, -1) @ fit.basis
    scale = np.where(fit.fixed, np.nan, (units[:, None] / units)[:, :, None])
    found = {
        "coefficients": fit.coefficients * scale,
        "standard_errors": fit.standard_errors(influence, errors).reshape(scale.shape) * scale,
    }
    sample, count = fit.sample, TRENDS.index(data.trend or "constant")
    if not count or sample.nuisance.size > count or fit.fixed.any():
        return found
    of_terms = np.linalg.pinv(np.vander(sample.rows + 1.0, count, increasing=True))
    levels = sample.at(sample.values + (means / units)[:, None], range(lags + 1)) @ of_terms.T
    of_past = levels[:, 1:].reshape(channels * lags, count)
    values = levels[:, 0] - fit.coefficients.reshape(channels, -1) @ of_past
    spreads = fit.standard_errors(of_terms - of_past.T @ influence, errors)
    for at, names in enumerate(
        [("intercepts", "intercept_errors"), ("trend_slopes", "trend_errors")][:count]
    ):
        found |= dict(zip(names, (values[:, at] * units, spreads[:, at] * units), strict=True))
    return found


def lag_criteria(sample: Sample, longest: int, units: Array) -> list[dict[str, Any]]:
    """For each lag from 0, on the same rows. A lag that leaves too few of them has no entry."""
    channels, rows, fixed = len(units), len(sample.rows), sample.nuisance.size
    gram = sample.gram(longest)
    present = linalg.cholesky(gram + 1e-13 * rows * np.eye(len(gram)))[:, -channels:]
    charges = {"aic": 2, "bic": np.log(rows), "hq": 2 * np.log(np.log(rows))}
    table = []
    for lag in range(min(longest, (rows - fixed) // channels - 1) + 1):
        left = present[lag * channels :]
        fit = np.linalg.slogdet(left.T @ left / rows)[1] + 2 * np.log(units).sum()
        count = channels * (lag * channels + fixed) / rows
        table.append({"lag": lag} | {key: float(fit + it * count) for key, it in charges.items()})
    return table


def whiteness(fit: LeastSquares) -> dict[str, Any] | None:
    """The portmanteau test that the errors are not autocorrelated (section 4.4.3)."""
    (channels, order), sample = fit.fixed.shape, fit.sample
    energy, axes = np.linalg.eigh(fit.residual @ fit.residual.T)
    lags = max(WHITENESS_LAGS, 2 * order)
    if sample.stride > 1 or energy.min() <= 1e-10 * energy.max() or lags >= fit.rows:
        return None
    white, statistic = (axes / np.sqrt(energy)).T @ fit.residual, 0.0
    for lag in range(1, lags + 1):
        unbroken = sample.rows[lag:] - sample.rows[:-lag] == lag
        statistic += fit.rows * np.square(white[:, lag:] * unbroken @ white[:, :-lag].T).sum()
    count = channels**2 * (lags - order)
    return {
        "lags": lags,
        "statistic": float(statistic),
        "degrees_of_freedom": count,
        "p_value": float(special.chdtrc(count, statistic)),
    }


def impulses(
    fit: LeastSquares, units: Array, horizon: int, order: Array, seed: int
) -> dict[str, Array]:
    """The measures, each (target, source, step), for shocks identified recursively in that order.

    The intervals come from draws of the flat-prior posterior (Sims and Zha 1999).
    """
    rng, channels, spare = np.random.default_rng(seed), len(units), fit.degrees_of_freedom
    drawn = []
    for _ in range(pieces := 1 + DRAWS * channels * len(fit.basis) // VALUES_AT_ONCE):
        count = -(-DRAWS // pieces)
        from scipy.stats import invwishart  # it takes long to load

        noises = invwishart.rvs(spare, fit.noise * spare, count, rng)
        noises = noises.reshape(count, channels, channels)
        along = np.linalg.cholesky(noises) @ rng.standard_normal((count, *fit.along.shape))
        weights = np.tensordot(fit.along + along, fit.loading, (2, 2))
        drawn.append(_responses(weights, noises, horizon, order).astype(np.float32))
    responses, draws = _responses(fit.coefficients, fit.noise, horizon, order), np.vstack(drawn)
    found: dict[str, Array] = {}
    for name, of in (
        ("impulse_responses", lambda values: values * units[:, None, None]),
        ("variance_shares", _shares),
    ):
        low, high = np.quantile(of(draws), [0.025, 0.975], axis=0)
        found |= {name: of(responses), f"{name}_low": low, f"{name}_high": high}
    return found


def contributions(fit: LeastSquares, order: Array) -> Array:
    """(target, source, row): what each source's shocks so far add to a target, in standard units.

    This is the historical decomposition. It starts afresh after each break in the rows.
    """
    (channels, lags), rows, back = fit.fixed.shape, fit.sample.rows, np.argsort(order)
    impact = np.linalg.cholesky(fit.noise[np.ix_(order, order)])[np.ix_(back, back)]
    shocks, weights = (
        np.linalg.solve(impact, fit.residual),
        fit.coefficients.swapaxes(1, 2).reshape(channels, -1),
    )
    found, past = np.empty((fit.rows, channels, channels)), np.zeros((lags * channels, channels))
    for at, follows in enumerate(np.diff(rows, prepend=rows[0]) == 1):
        past *= follows
        found[at] = weights @ past + impact * shocks[:, at]
        past = np.vstack([found[at], past[:-channels]])
    return found.transpose(1, 2, 0)


def _responses(weights: Array, noise: Array, horizon: int, order: Array) -> Array:
    """(..., target, shock, step), from weights (..., target, source, lag - 1)."""
    back, by_lag = np.argsort(order), np.ascontiguousarray(np.moveaxis(weights, -1, 0))
    steps = [np.linalg.cholesky(noise[..., order[:, None], order])[..., back[:, None], back]]
    for _ in range(horizon):
        steps.append(sum(map(np.matmul, by_lag, reversed(steps))))
    return np.stack(steps, axis=-1)


def _shares(responses: Array) -> Array:
    variances = np.square(responses, dtype=float).cumsum(axis=-1)
    return np.asarray(variances / variances.sum(axis=-2, keepdims=True))
