"""From the mechanisms that a fit chose to the system that its result keeps.

Those were fitted without what the clock explains. A forecast has to put that back, so their terms
are fitted again here, to the series as it was.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gccore.base.algebra import orthonormal
from gccore.base.arrays import Array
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
from gccore.mechanisms.system.offered import offered
from gccore.mechanisms.system.rows import Rows
from gccore.mechanisms.system.system import Recent, System
from gccore.mechanisms.system.terms import ColumnTerm, Terms
from gccore.mechanisms.terms import Term
from gccore.prepare.calendar import Calendar, Kind
from gccore.prepare.nuisance import Nuisance
from gccore.runtime.parallel import map_on_cores

MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Chosen:
    """What the fit found of one node."""

    terms: Sequence[Term]  # of its mechanism
    sources: Mapping[int, float]  # that may be direct, with their probabilities
    lags: Mapping[int, Sequence[int]]  # at which each of those may act, and the node itself
    strongest: Mapping[int, int]  # the lag of each source that is likely


def fit_system(
    series: Series,
    data: Standardised,
    channels: Channels,
    chosen: Sequence[Chosen],
    kinds: Sequence[Kind],
    lags: tuple[int, int],
    is_closed: bool,
) -> System:
    """`data` is `series` with no holes or outliers, and `kinds` are what the clock explains.

    `lags` are max_lag and the longest that the rows afford. `is_closed` says that the channels
    share no shocks.
    """
    columns = Columns.of(
        series,
        [*data.nodes, *(it for it in series.channels if it in data.covariates)],
        len(data.nodes),
    )
    offers = [
        offered(channels, columns, at, it.terms, it.lags, it.strongest)
        for at, it in enumerate(chosen)
    ]
    for channel in range(len(chosen), len(columns.channels)):
        offers.append(offered(channels, columns, channel, [], {channel: range(1, lags[0] + 1)}, {}))
    order, components = order_for(data.count_rows(lags[1]), len(columns.owners), lags[0])
    order = min(order, lags[1])
    depth = max(order, lags[0], Terms.of([it.every for it in offers]).depth)
    values, samples = _values(series, data, columns), np.flatnonzero(data.is_row(depth))
    samples = _some(samples)
    clock = Clock.of(series, kinds, values, samples)
    seen = np.ones((len(values), len(samples)), dtype=bool)
    if data.unseen is not None:
        places = np.array([*map(series.channels.index, columns.channels)])[columns.owners]
        seen = ~data.unseen[samples][:, places].T
    held = np.isin(samples, split_in_blocks(series, samples)[1])
    ticks = clock.ticks(series)
    rows = Rows(columns, values, samples, held, seen, clock.terms(ticks[samples]))
    nuisance = _nuisance(rows, series, kinds, lags[0])

    def fit_column(target: int, _: object) -> tuple[Own, fit_direct.Kept]:
        design = rows.design(target, (ours := offers[columns.owners[target]]).every)
        if columns.owners[target] >= columns.nodes:  # nothing is known to act on a covariate
            return fit_own(rows, target, ours, design), fit_direct.Kept({}, np.ones(1), 1)
        kept = fit_direct.keep(rows, target, ours, design, nuisance, is_closed)
        return fit_own(rows, target, ours, design), kept

    fitted = map_on_cores(fit_column, range(len(values)))
    own, kept = [it[0] for it in fitted], [it[1] for it in fitted]
    forecaster, errors = fit_forecaster(rows, own, order, components)
    if is_explosive(forecaster):  # mechanisms that each fit well can be unstable together
        alone = [offers[channel].own_past(columns, channel) for channel in columns.owners]
        own = [fit_own(rows, at, it, rows.design(at, it.every)) for at, it in enumerate(alone)]
        forecaster, errors = fit_forecaster(rows, own, order, components)
    direct = fit_direct.direct(kept, [it.sources for it in chosen])
    original = columns.original(series)
    recent = Recent.of(series, original, ticks, depth)
    normal = Normal.of(errors / forecaster.spreads[:, None], original)
    return System(columns, clock, forecaster, direct, normal, recent, len(samples))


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
    from_the_end = np.arange(len(samples))[::-1]
    return np.asarray(
        samples[
            from_the_end % (length := max(len(samples) // 40, 1))
            < length * MOST_ROWS / len(samples)
        ]
    )


def _nuisance(rows: Rows, series: Series, kinds: Sequence[Kind], max_lag: int) -> Nuisance:
    """What could pass for a direct effect: the clock's terms, and the covariates."""
    theirs = np.flatnonzero(rows.columns.owners >= rows.columns.nodes).tolist()
    covariates = rows.design(
        0, [ColumnTerm(it, lag) for it in theirs for lag in range(max_lag + 1)]
    )
    nuisance = Nuisance(orthonormal(np.vstack([rows.clock, covariates[:-1]])))
    calendar = Calendar.of(series, rows.samples) if kinds else None
    for kind in dict.fromkeys(it for it in kinds if not it.period):  # the clock has the periods
        assert calendar
        nuisance = nuisance.including(kind, calendar.term(kind))
    return replace(nuisance, kinds=())
