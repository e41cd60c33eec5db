"""A series without what the clock explains.

Two channels that share a trend, or each trial's offset, would otherwise forecast each other.
"""

from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from gccore.base.algebra import autoregress
from gccore.base.arrays import Array
from gccore.data.lagged import FEWEST_ROWS, Cleared, Standardised
from gccore.data.series import Series
from gccore.data.step import step_of
from gccore.prepare.calendar import CYCLE, SEASON, Calendar, Kind
from gccore.prepare.nuisance import LINEAR_NUISANCE_LEVEL, Nuisance, find
from gccore.prepare.passband import is_near_mains
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress

# With too few own lags, the search would take a sharp rhythm for a fixed cycle, and remove it.
OWN_LAGS, KEPT_ROWS = (8, 4, 2), 0.7  # the first that leaves that share of the rows
# But in few rows, so many lags stand in for a season or for hum, and hide it. So a short series
# that shows neither is searched again for those alone, with fewer.
FEW_ROWS, SEASON_LAGS, SEASON_LEVEL = 1400, 2, 1e-3
SAMPLES_AT_ONCE = 100_000
VANISHED = 5e-4  # of its variance: with no more left, a channel was the clock's schedule itself


def steady(data: Standardised) -> tuple[Standardised, list[Kind]]:
    """The series less the clock's terms, with the same samples and units, and those terms.

    Nothing is removed if a channel is nothing but such terms, since that channel is a stimulus.
    Angles and categories keep their values.
    """
    whole, series = replace(data, covariates=()) if data.covariates else data, data.series
    enough = KEPT_ROWS * data.count_rows(0)
    lags = next((it for it in OWN_LAGS if data.count_rows(it) >= enough), OWN_LAGS[-1])
    if not data.clean or data.trend:  # the user has said what the clock explains
        return data, []
    lagged = whole.lagged(0)
    # An angle that rotates would pass for a trend, and for nothing else.
    searched = ~np.isin(series.channels, [*series.angles])
    values = lagged.values[:, searched] if series.angles else lagged.values
    if not searched.any():
        return data.with_same_values(cleared=Cleared()), []

    def search(samples: Array, _: Progress) -> Nuisance | None:
        if len(rows := samples[series.history()[samples] >= lags]) < FEWEST_ROWS:
            return None
        calendar, known = Calendar.of(series, rows), np.empty((0, len(rows)))
        look = partial(find, values, rows, lags, known, calendar, LINEAR_NUISANCE_LEVEL)
        kinds = look().kinds
        if len(rows) < FEW_ROWS and not any(_repeats(it, rows) for it in kinds):
            hidden = _hidden_periods(values, samples, rows, lags, series)
            kinds = look(hidden).kinds if hidden else kinds
        return Nuisance.of(kinds, Calendar.of(series, samples)) if kinds else None

    stretches = np.array_split(lagged.rows, 1 + len(lagged.rows) // SAMPLES_AT_ONCE)
    rest, found = None, []
    for samples, nuisance in zip(stretches, map_on_cores(search, stretches), strict=True):
        if nuisance:
            rest = values.copy() if rest is None else rest
            rest[samples] = _without(nuisance, rest[samples])
            found.append(nuisance)
    if rest is None or (rest.var(axis=0) < VANISHED * values.var(axis=0)).any():
        return data.with_same_values(cleared=Cleared()), []
    means, units = whole.units
    rest = _in_place_of(series, searched, rest * units[searched] + means[searched])
    cost = np.sum([(it.size - 1, it.per_trial) for it in found], axis=0) / len(lagged.rows)
    cleared = replace(data, series=replace(series, values=rest), cleared=Cleared(*cost))
    return cleared, [kind for nuisance in found for kind in nuisance.kinds]


def _in_place_of(series: Series, searched: Array, rest: Array) -> Array:
    """The series' complete samples, with `rest` for those channels that are amounts."""
    values, is_amount = rest, ~np.isin(series.channels, [*series.not_amounts])
    if series.not_amounts:
        values = series.values.copy()
        values[:, is_amount] = rest[:, is_amount[searched]]
    return np.where((series.history() >= 0)[:, None], values, np.nan)


def _repeats(kind: Kind, rows: Array) -> bool:
    """A cycle that is about as long as the series is only its trend."""
    return 0 < kind.period <= len(rows) / 3


def _without(nuisance: Nuisance, values: Array) -> Array:
    """values is (sample, channel). Seasons are measured around any trend, which is then put back.

    On a rising series every December is above its January, so plain means would leave a sawtooth.
    """
    line: Array | float = 0.0
    if all(_repeats(it, values) for it in nuisance.kinds):
        time = np.linspace(-1, 1, len(values))
        line = np.outer(time, time @ values / (time @ time))
    return np.asarray(nuisance.remove((values - line).T).T + line)


def _hidden_periods(
    values: Array, samples: Array, rows: Array, lags: int, series: Series
) -> tuple[Kind, ...]:
    """A season, or in a series that is known to be fast, the mains: if a few own lags show it.

    To so few lags a filtered series seems seasonal too, but taking that season off roughens it. So
    the channels must then be no harder to forecast from `lags`.
    """
    if len(series.trial_starts) > 1:
        return ()
    calendar, known = Calendar.of(series, rows), np.empty((0, len(rows)))
    look = partial(find, values, rows, SEASON_LAGS, known, calendar, SEASON_LEVEL)
    if (step := step_of(series)) is None or step.is_slow:
        found = look(only=SEASON).kinds
    else:
        cycles = look(only=CYCLE).kinds
        mains = is_near_mains(1 / np.array([it.period for it in cycles]), series.sampling_rate)
        found = tuple(compress(cycles, mains))
    if not found:
        return ()
    rest = values.copy()
    rest[samples] = _without(Nuisance.of(found, Calendar.of(series, samples)), rest[samples])
    pasts = (it.T[:, rows - np.arange(lags + 1)[:, None]] for it in (values, rest))
    before, after = (np.log(autoregress(it @ it.mT, len(rows))[0]).sum() for it in pasts)
    return found if after < before else ()
