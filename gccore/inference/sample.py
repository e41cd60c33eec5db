"""The rows that a test works on, with the nuisance that it must remove."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from gccore.data.lagged import lag_series
from gccore.data.series import Array, Series
from gccore.inference import nuisance
from gccore.inference.splines import curves
from gccore.settings.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Sample:
    values: Array  # (channel, sample), standardised
    rows: Array
    nuisance: nuisance.Nuisance
    stride: int  # every so many of the usable rows are taken

    def at(self, variables: Array, lags: Array | range) -> Array:
        """(..., sample) as (..., lag, row), where lag 0 is the present."""
        return np.asarray(variables.take(self.rows - np.asarray(lags)[:, None], axis=-1))


def take(
    series: Series,
    recipe: Recipe,
    history: int,
    most_rows: int,
    level: float,
    linear: bool,
) -> Sample:
    """The rows with `history` samples before them, thinned evenly to at most `most_rows`."""
    rows = np.flatnonzero(series.history() >= history)
    stride = ceil(len(rows) / max(1, most_rows))
    rows = rows[rows % stride == rows[0] % stride]
    return on_rows(series, recipe, history, rows, stride, level, linear)


def on_rows(
    series: Series,
    recipe: Recipe,
    history: int,
    rows: Array,
    stride: int,
    level: float,
    linear: bool,
) -> Sample:
    """Those rows, which are in order and lie on a grid with a step of `stride`."""
    lagged = lag_series(series, history, recipe.covariates)
    trial = np.searchsorted(series.trial_starts, rows, "right") - 1
    labels = (
        np.zeros(len(rows))
        if series.labels is None or series.outline().scored
        else series.labels[rows]
    )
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
    own = values.take(rows - np.arange(history + 1)[:, None], axis=1)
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
