"""From the mechanisms that a fit chose to the system that its result keeps.

Those were fitted without what the clock explains. A forecast has to put that back, so their terms
are fitted again here, to the series as it was.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gccore.base.algebra import orthonormal
from gccore.base.arrays import Array
from gccore.base.caps import MOST_KEPT_ROWS
from gccore.data.lagged import Standardised, split_in_blocks
from gccore.data.series import Series
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.system import fit_direct
from gccore.mechanisms.system.clock import Clock
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.fit_forecaster import (
    Own,
    fit_forecaster,
    fit_own,
    is_explosive,
    order_for,
)
from gccore.mechanisms.system.normal import Normal
from gccore.mechanisms.system.offered import Chosen, offered
from gccore.mechanisms.system.rows import Rows
from gccore.mechanisms.system.system import Recent, System
from gccore.mechanisms.system.terms import ColumnTerm
from gccore.prepare.calendar import Calendar, Kind
from gccore.prepare.nuisance import Nuisance
from gccore.runtime.parallel import map_on_cores

STRETCHES = 40


class Setting(NamedTuple):
    """What else the fit knows."""

    kinds: Sequence[Kind]  # of the terms that the clock explains
    max_lag: int
    affordable: int  # the longest lag that costs few rows
    is_closed: bool  # the channels share no shocks


def fit_system(
    series: Series,
    data: Standardised,
    channels: Channels,
    chosen: Sequence[Chosen],
    setting: Setting,
) -> System:
    """`data` is `series` with no holes or outliers, and `channels` is what the mechanisms read."""
    covariates = [it for it in series.channels if it in data.covariates]
    columns = Columns.of(series, [*data.nodes, *covariates], len(data.nodes))
    lags = range(1, setting.max_lag + 1)
    chosen = [
        *chosen,
        *(Chosen([], {}, {at: lags}, {}) for at in range(len(chosen), len(columns.channels))),
    ]
    offers = [offered(channels, columns, at, it) for at, it in enumerate(chosen)]
    order, components = order_for(
        data.count_rows(setting.affordable), len(columns.owners), setting.max_lag
    )
    order = min(order, setting.affordable)
    depth = max(order, setting.max_lag, *(it.depth for it in offers))
    rows, clock = _rows(series, data, columns, depth, setting.kinds)
    nuisance = _nuisance(rows, series, setting)

    def fit_column(target: int, _: object) -> tuple[Own, fit_direct.Kept]:
        sums = rows.sums(target, (ours := offers[columns.owners[target]]).every)
        own = fit_own(rows, target, ours, sums)
        if columns.owners[target] >= columns.nodes:  # nothing is known to act on a covariate
            return own, fit_direct.Kept({}, np.ones(1), 1)
        return own, fit_direct.keep(rows, target, ours, sums, nuisance, setting.is_closed)

    fitted = map_on_cores(fit_column, range(len(columns.owners)))
    forecaster, errors = fit_forecaster(rows, [own for own, _ in fitted], order, components)
    if is_explosive(forecaster):  # mechanisms that each fit well can be unstable together
        alone = [offers[channel].own_past(columns, channel) for channel in columns.owners]
        own = [fit_own(rows, at, it, rows.sums(at, it.every)) for at, it in enumerate(alone)]
        forecaster, errors = fit_forecaster(rows, own, order, components)
    direct = fit_direct.direct([kept for _, kept in fitted], [it.sources for it in chosen])
    original = columns.original(series)
    recent = Recent.of(series, original, clock.ticks(series), depth)
    normal = Normal.of(errors / forecaster.spreads[:, None], original)
    return System(columns, clock, forecaster, direct, normal, recent, len(rows.samples))


def _rows(
    series: Series, data: Standardised, columns: Columns, depth: int, kinds: Sequence[Kind]
) -> tuple[Rows, Clock]:
    values, samples = _values(series, data, columns), _some(np.flatnonzero(data.is_row(depth)))
    clock, seen = (
        Clock.of(series, kinds, values, samples),
        np.ones((len(values), len(samples)), bool),
    )
    if data.unseen is not None:
        places = np.array([*map(series.channels.index, columns.channels)])[columns.owners]
        seen = ~data.unseen[samples][:, places].T
    held = np.isin(samples, split_in_blocks(series, samples)[1])
    return Rows(
        columns, values, samples, held, seen, clock.terms(clock.ticks(series)[samples])
    ), clock


def _values(series: Series, data: Standardised, columns: Columns) -> Array:
    """(column, sample), in standard units, and with any line that `detrend` took off put back."""
    values = columns.original(series, data.series.values)
    if series.original is not None:
        whole = columns.differenced(columns.original(series), series.breaks())
        every = np.arange(values.shape[1])
        for ours, line in zip(values, whole - columns.original(series, series.values), strict=True):
            if (known := np.isfinite(line)).any():
                ours += np.interp(every, every[known], line[known])
    return np.nan_to_num(columns.standardised(values))


def _some(samples: Array) -> Array:
    """Of too many, stretches from all over the series, with the last among them."""
    length = max(len(samples) // STRETCHES, 1)
    from_the_end = np.arange(len(samples))[::-1]
    return np.asarray(samples[from_the_end % length < length * MOST_KEPT_ROWS / len(samples)])


def _nuisance(rows: Rows, series: Series, setting: Setting) -> Nuisance | None:
    """All that could pass for a direct effect, if that is more than the clock's own terms."""
    theirs = np.flatnonzero(rows.columns.owners >= rows.columns.nodes).tolist()
    covariates = [ColumnTerm(it, lag) for it in theirs for lag in range(setting.max_lag + 1)]
    kinds = dict.fromkeys(it for it in setting.kinds if not it.period)
    if not (covariates or kinds):
        return None
    nuisance = Nuisance(orthonormal(rows.design(0, covariates)[:-1]))
    calendar = Calendar.of(series, rows.samples)
    for kind in kinds:
        nuisance = nuisance.including(kind, calendar.term(kind))
    return nuisance
