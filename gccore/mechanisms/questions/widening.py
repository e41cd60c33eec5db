"""What a forecast's interval holds beyond shocks of the usual size."""

from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.mechanisms.system.system import Recent, System

# A column wanders if it forgot its past fewer times than this in the fit. Least squares then gives
# it a pull to the mean that it may not have, which errs by about twice its standard error.
FEWEST_RETURNS, MISJUDGED_PULL = 30, 2
FORGETTING, CALMING = 0.9, 0.97  # a step: of an error's weight, and of a burst's excess


class Widening(NamedTuple):
    """Each is (column, step, ·), in standard units."""

    scales: Array  # of the shocks
    offsets: Array  # for each path: the error of the forecaster's own weights, which persists

    @classmethod
    def of(cls, system: System, recent: Recent, steps: int, count: int, rng: Generator) -> Self:
        columns, forecaster = system.columns, system.forecaster
        known = columns.as_fitted(recent.original, np.zeros(1, int))
        excess = _burst(system, known, recent.tick)[:, None] * CALMING ** np.arange(steps)
        # A trend is evenly spread over the ticks that were fitted, which span 1.
        trend = 12 * np.square(system.clock.terms(recent.tick + 1 + np.arange(steps))[1])
        wanders = np.exp(-(1 - forecaster.memories) * system.samples / FEWEST_RETURNS)
        pull = MISJUDGED_PULL**2 * wanders * (1 + np.nan_to_num(known[:, -1]) ** 2).clip(max=10)
        leverages = 1 + np.outer(forecaster.of_clock[:, 1] != 0, trend) + pull[:, None]
        half = forecaster.root @ rng.standard_normal((len(known), count // 2))
        pairs = np.stack([half, -half], axis=-1).reshape(-1, 1, count)
        sizes = np.sqrt(leverages / system.samples)[..., None]
        return cls(np.sqrt(1 + excess)[..., None], sizes * pairs)


def _burst(system: System, known: Array, tick: float) -> Array:
    """(column,): the share by which the next error's variance is above the usual.

    That goes by the last errors, as far as large ones followed each other in the fit.
    """
    forecaster, values = system.forecaster, np.nan_to_num(known)
    is_whole = np.asarray(np.isfinite(known).all(axis=0))
    rows = np.arange(forecaster.depth, len(is_whole))
    rows = rows[[is_whole[it - forecaster.depth : it + 1].all() for it in rows.tolist()]]
    if not len(rows):
        return np.zeros(len(known))
    ages = len(is_whole) - 1 - rows
    expected = forecaster.from_the_past(values, forecaster.components(values), rows, system.columns)
    errors = (values[:, rows] - expected - system.of_the_clock(tick - ages)).T / forecaster.spreads
    excess = (1 - FORGETTING) * FORGETTING**ages @ (np.square(errors) - 1)
    return np.asarray(excess.clip(0) * (1 - 1 / system.normal.clustering))
