"""Samples at which several channels jump at once, as in a movement artefact."""

from dataclasses import replace

import numpy as np
from scipy import stats

from gccore.data.lagged import lag_series
from gccore.data.memo import once_per_series
from gccore.data.series import Array, Series
from gccore.inference.algebra import residuals
from gccore.settings.recipe import FEWEST_ROWS, Recipe

JUMP = 6.0  # robust standard deviations of the forecast from a channel's last sample
CHANCE = 1e-3  # that so many channels would jump together by accident
CELLS_AT_ONCE = 4_000_000
FEW, FEW_SHARE = 20, 0.005  # more events than both are what the series is made of


def without_shared_outliers(series: Series, recipe: Recipe) -> Series:
    """One such sample would make each channel look useful in forecasting the others."""
    cleaned = _cleaned(series, recipe.covariates)
    enough = max(FEWEST_ROWS, series.outline().rows(recipe.max_lag) / 2)
    return cleaned if cleaned and cleaned.outline().rows(recipe.max_lag) >= enough else series


def count_outliers(series: Series, cleaned: Series) -> int:
    """How many samples the cleaning left out."""
    return series.outline().rows(0) - cleaned.outline().rows(0)


@once_per_series
def _cleaned(series: Series, covariates: list[str]) -> Series | None:
    lagged = lag_series(series, 1, covariates)
    rows, channels = lagged.rows, lagged.values.shape[1]
    groups = np.array_split(lagged.values.T, min(channels, 1 + lagged.values.size // CELLS_AT_ONCE))
    jumps = np.sum(
        [_jumps(group.take(rows, 1), group.take(rows - 1, 1)) for group in groups], axis=0
    )
    by_accident = stats.poisson.isf(CHANCE, np.minimum(jumps, 2).mean() + 1e-9)
    samples = rows[jumps > max(1, min(by_accident, channels - 1))]
    events = int((np.diff(samples, prepend=-2) > 1).sum())
    if not 0 < events <= max(FEW, FEW_SHARE * len(rows)):
        return None
    values = series.values.copy()
    values[samples] = np.nan
    note = f"Several channels jump at once in {events} place(s), which were left out as outliers."
    return replace(series, values=values, notes=(*series.notes, note))


def _jumps(present: Array, last: Array) -> Array:
    """Both (channel, row). How many channels jump in each row."""
    present, last = (side - np.median(side, axis=1, keepdims=True) for side in (present, last))
    surprise = residuals(present, last[:, None])
    spread = stats.median_abs_deviation(surprise, axis=1, scale="normal")[:, None]
    varies = spread > 1e-6 * np.abs(surprise).mean(axis=1, keepdims=True)
    return np.asarray(((np.abs(surprise) > JUMP * spread) & varies).sum(axis=0))
