"""A series in standard units, its lagged rows, and which of them are held out from training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.data.series import Series

FEWEST_ROWS = 20  # of any fit or test; it leaves four to hold out
HELD_OUT_SHARE = 0.2
HELD_OUT_EVERY = round(1 / HELD_OUT_SHARE)
TIME_BLOCKS = 20  # so that the held-out rows come from four places in the recording

Split = tuple[Array, Array]  # the rows to train on, and those held out


@dataclass(frozen=True, eq=False)
class Lagged:
    """A row is a sample to forecast. Its inputs are gathered on demand, never stored."""

    values: Array  # (sample, node), standardised
    covariates: Array  # (sample, covariate), standardised
    rows: Array  # the samples with a whole past: no trial's edge, gap or missing value in it
    max_lag: int

    def inputs(self, rows: Array) -> Array:
        """(row, lag, source), with lag 1 first."""
        return self.values[rows[:, None] - np.arange(1, self.max_lag + 1)]

    def conditions(self, rows: Array) -> Array:
        """(row, column): the covariates from lag 0 to max_lag."""
        return self.covariates[rows[:, None] - np.arange(self.max_lag + 1)].reshape(len(rows), -1)

    def ranks(self) -> Array:
        """(node,): an order of the nodes that depends on their values alone.

        Random starts are dealt out in this order, so that moving a column changes no score.
        """
        return ranks_by_value(self.values, self.rows)


class Cleared(NamedTuple):
    """What removing the clock's terms cost a series, in degrees of freedom for each of its rows."""

    columns: float = 0.0
    per_trial: float = 0.0  # those of them that belong to single trials


@dataclass(frozen=True, eq=False)
class Standardised:
    """What models and tests work on: a series whose channels have mean 0 and variance 1.

    Its nodes are the channels of the graph, which are all but the covariates. The values are scaled
    on first use, and then serve every lag.
    """

    series: Series
    covariates: Sequence[str] = ()
    clean: bool = True  # outliers, and what the clock explains, may be taken out of it
    unseen: Array | None = None  # (sample, channel): true where a value was filled in, if any was
    only_rows: Array | None = None  # (sample,): true for those that may be rows, if not all may
    cleared: Cleared | None = None  # is set once the clock has been searched for, and removed
    # The nodes that are totals of others, each with its parts.
    totals: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    trend: str | None = (
        None  # a regression's terms, if the user named them: none, constant or linear
    )

    def without_totals(self) -> "Standardised":
        """With each total held at 0, so that it keeps its place and gives away no part."""
        if not self.totals:
            return self
        values = self.series.values * ~np.isin(self.series.channels, [*self.totals])
        return replace(self, series=replace(self.series, values=values), totals={})

    def with_holes(self) -> "Standardised":
        """As it was seen, for what is only right on complete rows."""
        if self.unseen is None:
            return self
        values = np.where(self.unseen, np.nan, self.series.values)
        return replace(self, series=replace(self.series, values=values), unseen=None)

    def shares_seen(self) -> Array:
        """(target, source): of the rows, those where the target and the source's last were seen.

        A filled value neither takes an effect nor has one, so a strength falls by about this.
        """
        if self.unseen is None:
            return np.ones(2 * [len(self.nodes)])
        rows, seen = self.lagged(1).rows, (~self.unseen[:, self.is_node]).astype(np.float32)
        return np.asarray(seen[rows].T @ seen[rows - 1] / max(len(rows), 1), dtype=float)

    @shared_property
    def is_node(self) -> Array:
        return ~np.isin(self.series.channels, [*self.covariates])

    @property
    def is_total(self) -> Array:
        """(node,)"""
        return np.isin(self.nodes, [*self.totals])

    @shared_property
    def nodes(self) -> tuple[str, ...]:
        return tuple(name for name in self.series.channels if name not in self.covariates)

    @property
    def units(self) -> tuple[Array, Array]:
        """Each (node,): the means and the standard deviations that were taken out."""
        _, _, means, spreads = self._scaled
        return means[self.is_node], spreads[self.is_node]

    def count_rows(self, max_lag: int) -> int:
        if self.only_rows is None:
            return self.series.outline().rows(max_lag)
        return int(self.is_row(max_lag).sum())

    def is_row(self, max_lag: int) -> Array:
        """(sample,)"""
        has_past = self.series.history() >= max_lag
        return has_past if self.only_rows is None else has_past & self.only_rows

    def lagged(self, max_lag: int) -> Lagged:
        return Lagged(*self._scaled[:2], np.flatnonzero(self.is_row(max_lag)), max_lag)

    def with_same_values(self, **changes: Any) -> "Standardised":
        """As `replace`, for fields that do not bear on the values, which are not scaled again."""
        changed = replace(self, **changes)
        vars(changed)["_scaled"] = self._scaled
        return changed

    @shared_property
    def _scaled(self) -> tuple[Array, Array, Array, Array]:
        """The nodes and the covariates, and each channel's mean and standard deviation."""
        complete = (self.series.history() >= 0)[:, None]
        # The layout is fixed, since it decides how sums are rounded.
        values = np.ascontiguousarray(np.where(complete, self.series.values, 0.0))
        # Dividing by the peak first keeps the squares of very large or small units in range.
        peak = np.maximum(values.max(axis=0), -values.min(axis=0)).clip(np.finfo(float).tiny)
        values /= peak
        mean = values.sum(axis=0) / complete.sum()
        np.subtract(values, mean, out=values, where=complete)
        spread = np.sqrt(np.einsum("sc,sc->c", values, values) / complete.sum())
        spread = np.where(spread > 0, spread, 1.0)
        values /= spread
        nodes = np.ascontiguousarray(values[:, self.is_node]) if self.covariates else values
        return nodes, values[:, ~self.is_node], mean * peak, spread * peak


def ranks_by_value(values: Array, rows: Array) -> Array:
    """(channel,): an order that depends on the values in those rows alone, and not on signs."""
    rows = rows[:: max(1, len(rows) // 1000)]
    probe = np.random.default_rng(0).normal(size=len(rows))
    return np.argsort(np.argsort(np.abs(probe @ values[rows])))


def split_in_blocks(series: Series, rows: Array) -> Split:
    """Hold out whole trials or blocks of time, since neighbouring rows leak into each other."""
    _, block = np.unique(series.trial_of(rows), return_inverse=True)
    shares = np.bincount(block % HELD_OUT_EVERY, minlength=HELD_OUT_EVERY) / len(rows)
    if shares.min() < HELD_OUT_SHARE / 2 or shares.max() > HELD_OUT_SHARE * 1.7:
        block = np.arange(len(rows)) * TIME_BLOCKS // len(rows)
    held = block % HELD_OUT_EVERY == HELD_OUT_EVERY // 2
    return rows[~held], rows[held]


def split_at_random(rows: Array, seed: int) -> Split:
    """Hold out single rows, as Horváth et al. do."""
    held = np.random.default_rng(seed).permutation(len(rows)) < round(len(rows) * HELD_OUT_SHARE)
    return rows[~held], rows[held]
