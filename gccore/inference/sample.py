"""The rows that a test works on, with the nuisance that it must remove."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import signal

from gccore.inference import nuisance
from gccore.inference.algebra import residuals
from gccore.inference.splines import curves
from gccore.lagged import Lagged, lag_series
from gccore.recipe import Recipe
from gccore.series import Array, Series

LONG_MEMORY = 20  # own lags
STOP_BAND = 1e-3  # the weakest fifth of a spectrum, against the strongest
STILL_LEARNING = 0.8  # the error at LONG_MEMORY own lags, against that at half as many


@dataclass(frozen=True, eq=False)
class Sample:
    values: Array  # (channel, sample), standardised
    rows: Array
    nuisance: nuisance.Nuisance
    stride: int  # every so many of the usable rows are taken

    def at(self, variables: Array, lags: Array | range) -> Array:
        """(..., sample) as (..., lag, row), where lag 0 is the present."""
        return variables[..., self.rows - np.asarray(lags)[:, None]]


def take(
    series: Series, recipe: Recipe, history: int, most_rows: int, level: float, linear: bool
) -> Sample:
    """The rows with `history` samples before them, thinned evenly to at most `most_rows`."""
    lagged = lag_series(series, history, recipe.covariates)
    stride = ceil(len(lagged.rows) / max(1, most_rows))
    rows = lagged.rows[lagged.rows % stride == lagged.rows[0] % stride]
    trial = np.searchsorted(series.trial_starts, rows, "right") - 1
    labels = np.zeros(len(rows)) if series.labels is None else series.labels[rows]
    calendar = nuisance.Calendar(
        tick=rows // stride,
        trial=trial,
        time_in_trial=rows - np.array(series.trial_starts)[trial],
        label=np.unique(labels, return_inverse=True)[1],
    )
    known = lagged.conditions(rows).T
    if not linear:
        if 0 < len(known) < len(rows) / 40:
            known = np.vstack([known, *curves(known, 5)])
        known = np.vstack([known, (rows - rows.mean()) / rows.std()])
    values = np.ascontiguousarray(lagged.values.T)
    own = values[:, rows - np.arange(history + 1)[:, None]]
    return Sample(values, rows, nuisance.find(own, known, calendar, level), stride)


def reversed_in_time(series: Series) -> Series:
    end = len(series.values)
    return replace(
        series,
        values=series.values[::-1],
        trial_starts=(0, *(end - start for start in series.trial_starts[:0:-1])),
        gaps=tuple(end - gap for gap in series.gaps[::-1]),
        labels=None if series.labels is None else series.labels[::-1],
    )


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
    own = lagged.values.T[:, rows - np.arange(lengths[0] + 1)[:, None]]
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
