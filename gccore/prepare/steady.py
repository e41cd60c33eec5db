"""A series without what the clock explains, for the models that cannot regress that out themselves.

Two channels that share a trend, or each trial's offset, would otherwise forecast each other.
"""

from dataclasses import replace

import numpy as np

from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.prepare.calendar import Calendar
from gccore.prepare.nuisance import LINEAR_NUISANCE_LEVEL, Nuisance, find

# With too few own lags, the search would take a sharp rhythm for a fixed cycle, and remove it.
OWN_LAGS, KEPT_ROWS = (8, 4, 2), 0.8  # the first that leaves that share of the rows
SAMPLES_AT_ONCE = 100_000
VANISHED = 5e-4  # of its variance: with no more left, a channel was the clock's schedule itself


def steady(data: Standardised) -> Standardised:
    """Less the terms that the F test would remove. It has the same samples and units.

    Nothing is removed if a channel is nothing but such terms, since that channel is a stimulus.
    """
    whole, series = replace(data, covariates=()) if data.covariates else data, data.series
    enough = KEPT_ROWS * data.count_rows(0)
    lags = next((it for it in OWN_LAGS if data.count_rows(it) >= enough), OWN_LAGS[-1])
    if not data.clean or data.count_rows(lags) < FEWEST_ROWS:
        return data
    lagged, rest = whole.lagged(0), None
    for samples in np.array_split(lagged.rows, 1 + len(lagged.rows) // SAMPLES_AT_ONCE):
        rows = samples[series.history()[samples] >= lags]
        if len(rows) < FEWEST_ROWS:
            continue
        own = np.ascontiguousarray(lagged.values.T).take(
            rows - np.arange(lags + 1)[:, None], axis=1
        )
        calendar = Calendar.of(series, rows)
        if kinds := find(own, np.empty((0, len(rows))), calendar, LINEAR_NUISANCE_LEVEL).kinds:
            rest = lagged.values.copy() if rest is None else rest
            nuisance = Nuisance.of(kinds, Calendar.of(series, samples))
            rest[samples] = nuisance.remove(rest[samples].T).T
    if rest is None or (rest.var(axis=0) < VANISHED * lagged.values.var(axis=0)).any():
        return data
    means, units = whole.units
    rest = np.where((series.history() >= 0)[:, None], rest * units + means, np.nan)
    return replace(data, series=replace(series, values=rest))
