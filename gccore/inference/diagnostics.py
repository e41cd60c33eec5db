"""Channels on which a test cannot be trusted, or can see little."""

from math import ceil

import numpy as np
from scipy import signal

from gccore.data.lagged import Lagged, lag_series
from gccore.data.series import Array, Series
from gccore.inference.algebra import residuals
from gccore.settings.recipe import FEWEST_ROWS, Recipe

LONG_MEMORY = 20  # own lags
WANDERING_STEPS = 0.2  # the variance of second differences against first: a correlation of 0.9
NEAR_UNIT_ROOT = 40  # for a random walk, that ratio is rarely above this over the rows
DEPENDENT = 1e-6  # of a channel's variance; above the rounding of a text file
ZERO_SUM = 1e-4  # likewise, with room for a file that keeps few digits
STOP_BAND = 1e-3  # the weakest fifth of a spectrum, against the strongest
STILL_LEARNING = 0.8  # the error at LONG_MEMORY own lags, against that at half as many


def twice_integrated(series: Series, recipe: Recipe) -> Array:
    """(channel,): true where the steps themselves cannot be told from a random walk."""
    lagged = lag_series(series, 2, recipe.covariates)
    if len(lagged.rows) < FEWEST_ROWS:
        return np.zeros(len(recipe.channels), dtype=bool)
    rows = lagged.rows[:: ceil(len(lagged.rows) / 5000)]
    now, last, before = (lagged.values[rows - lag] for lag in range(3))
    reach = min(WANDERING_STEPS, NEAR_UNIT_ROOT / len(lagged.rows))
    return np.asarray((now - 2 * last + before).var(axis=0) < reach * (now - last).var(axis=0))


def constant_channels(series: Series, recipe: Recipe) -> Array:
    """(channel,). Those of a whole series are left out; these are a window's or a state's."""
    values = series.values[series.history() >= 0]
    return np.asarray(np.ptp(values, axis=0) == 0)[np.isin(series.channels, recipe.channels)]


def dependent_channels(series: Series, recipe: Recipe, left: float = DEPENDENT) -> Array:
    """(channel,): true for those that are a linear function of the others."""
    lagged = lag_series(series, 0, recipe.covariates)
    channels = lagged.values.shape[1]
    values = lagged.values[lagged.rows[:: ceil(len(lagged.rows) / (5000 + channels))]]
    spread, axes = np.linalg.eigh(np.cov(values.T))
    flat = (spread < left) & (len(values) > channels + 1)
    involved = np.square(axes[:, flat]).sum(axis=1) > 1e-4
    return np.asarray(involved & ~constant_channels(series, recipe))


def zero_sum_channels(series: Series, recipe: Recipe) -> Array:
    """(channel,): true for those whose sum is constant, as after average referencing."""
    values = series.values[np.flatnonzero(series.history() >= 0)[:: 1 + len(series.values) // 5000]]
    values = values[:, np.isin(series.channels, recipe.channels)]
    if len(values) > values.shape[1] + 1:
        among = dependent_channels(series, recipe, ZERO_SUM)
    else:  # too few rows to tell which
        among = ~constant_channels(series, recipe)
    values = values[:, among] / np.abs(values).max(initial=np.finfo(float).tiny)
    return np.asarray(among & (values.sum(axis=1).var() < ZERO_SUM * values.var(axis=0).sum()))


def own_memory(series: Series, recipe: Recipe, shortest: int) -> tuple[int, Array]:
    """How many own lags leave the channels' errors white, and which channels no number does.

    Those are the narrowly filtered ones, (channel,). A filter spreads each sample over past and
    future, so their forecasts improve with every lag, and any smooth source seems to help.
    """
    outline = series.outline()
    lengths = [
        length
        for length in (LONG_MEMORY, LONG_MEMORY // 2, 6, 4, 2)
        if outline.rows(length) >= max(4 * length, outline.rows(1) / 3)
    ][:2]
    if len(lengths) < 2:
        return shortest, np.zeros(len(recipe.channels), dtype=bool)
    lagged = lag_series(series, lengths[0], recipe.covariates)
    rows = lagged.rows[:: ceil(len(lagged.rows) * len(recipe.channels) / 500_000)]
    own = lagged.values.T.take(rows - np.arange(lengths[0] + 1)[:, None], axis=1)
    own -= own.mean(axis=2, keepdims=True)

    def error(length: int) -> Array:
        left = residuals(own[:, 0], own[:, 1 : length + 1])
        return np.asarray(np.square(left).sum(axis=1).clip(1e-12) / (len(rows) - length - 1))

    long, half = map(error, lengths)
    filtered = _has_stop_band(lagged, rows) & ((long < STILL_LEARNING * half) | (long < 1e-7))
    affordable = [k for k in lengths if k > shortest and outline.rows(k) >= 0.75 * outline.rows(1)]
    by_bic = {
        length: np.log(error(length)).mean() + length * np.log(len(rows)) / len(rows) / 2
        for length in [min(shortest, lengths[0]), *affordable]
    }
    return max(shortest, min(by_bic, key=lambda length: by_bic[length])), filtered


def _has_stop_band(lagged: Lagged, rows: Array) -> Array:
    """From the mean spectrum of the rows' pasts, which never cross a trial's edge or a gap."""
    pasts = lagged.inputs(rows[:: ceil(len(rows) / 1000)])
    pasts = pasts * signal.windows.kaiser(lagged.max_lag + 2, 8)[1:-1, None]
    power = np.square(np.abs(np.fft.rfft(pasts, 40, axis=1))).mean(axis=0)
    weak, strong = np.quantile(power, [0.1, 0.9], axis=0)
    return np.asarray(weak < STOP_BAND * strong)
