"""Standardised, lagged rows, and their split into those to train on and those held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gccore.data.memo import once_per_series
from gccore.data.series import Array, Series
from gccore.settings.recipe import HELD_OUT_SHARE, Recipe

HELD_OUT_EVERY = round(1 / HELD_OUT_SHARE)
TIME_BLOCKS = 20  # so that the held-out rows come from four places in the recording


@dataclass(frozen=True, eq=False)
class Lagged:
    """A row is a sample to forecast. Its inputs are gathered on demand, never stored."""

    values: Array  # (sample, channel), standardised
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
        """(channel,): an order of the channels that depends on their values alone.

        Random starts are dealt out in this order, so that moving a column changes no score.
        """
        rows = self.rows[:: max(1, len(self.rows) // 1000)]
        probe = np.random.default_rng(0).normal(size=len(rows))
        return np.argsort(np.argsort(np.abs(probe @ self.values[rows])))


def lag_series(series: Series, max_lag: int, covariates: Sequence[str] = ()) -> Lagged:
    rows = np.flatnonzero(series.history() >= max_lag)
    return Lagged(*_standardise(series, tuple(covariates)), rows, max_lag)


@once_per_series
def _standardise(series: Series, covariates: tuple[str, ...]) -> tuple[Array, Array]:
    """The nodes and the covariates."""
    complete = (series.history() >= 0)[:, None]
    values = np.ascontiguousarray(np.where(complete, series.values, 0.0))  # sums round by layout
    # Dividing by the peak first keeps the squares of very large or small units in range.
    values /= np.maximum(values.max(axis=0), -values.min(axis=0)).clip(np.finfo(float).tiny)
    np.subtract(values, values.sum(axis=0) / complete.sum(), out=values, where=complete)
    spread = np.sqrt(np.einsum("sc,sc->c", values, values) / complete.sum())
    values /= np.where(spread > 0, spread, 1.0)
    apart = np.isin(series.channels, covariates)
    nodes = np.ascontiguousarray(values[:, ~apart]) if covariates else values
    return nodes, values[:, apart]


def split_rows(series: Series, rows: Array, recipe: Recipe, fold: int = 0) -> tuple[Array, Array]:
    """The training and held-out rows.

    Neighbouring rows leak into each other, so whole trials or blocks of time are held out.
    Only the paper's protocol splits at random.
    """
    if recipe.paper and recipe.spec.network != "factors":
        order = np.random.default_rng(recipe.seed).permutation(len(rows))
        held = order < round(len(rows) * HELD_OUT_SHARE)
        return rows[~held], rows[held]
    turn = (2 + 2 * fold) % HELD_OUT_EVERY
    _, trial = np.unique(np.searchsorted(series.trial_starts, rows, "right"), return_inverse=True)
    held = trial % HELD_OUT_EVERY == turn
    shares = np.bincount(trial % HELD_OUT_EVERY, minlength=HELD_OUT_EVERY) / len(rows)
    if shares.min() < HELD_OUT_SHARE / 2 or shares.max() > HELD_OUT_SHARE * 1.7:
        block = np.arange(len(rows)) * TIME_BLOCKS // len(rows)
        held = block % HELD_OUT_EVERY == turn
    return rows[~held], rows[held]
