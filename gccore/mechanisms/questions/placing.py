"""Where new data lie on a system's clock. Dates say so; without them, the data have to."""

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.mechanisms.system.system import System

FEWEST_ROWS, MOST_ROWS, FEWEST_PHASES, MOST_PHASES = 10, 128, 32, 400
CLEARLY_BETTER = 25  # the chi-square by which another place must beat the plain ones


def ticks_of(system: System, series: Series, values: Array, share: float = 1) -> Array:
    """(sample,). values is (column, sample), of which only that share at the start is trusted.

    Data with no dates follow on from the fit's, or keep their own clock, whichever suits the
    seasons and the trend. If neither does, they go where they suit them best.
    """
    clock, forecaster = system.clock, system.forecaster
    ticks = clock.ticks(series)
    if (clock.dated and series.dated) or not forecaster.of_clock[:, 1:].any():
        return ticks
    offsets = np.array([system.recent.tick + 1 - ticks[0], 0])
    rows = np.flatnonzero(series.history_of(np.asarray(np.isfinite(values).any(axis=0))) > 0)
    if not len(rows := rows[: max(int(share * len(rows)), FEWEST_ROWS)]):
        return np.asarray(ticks + offsets[0])
    # For this, a missing value is as its neighbours, and the past before the data as their start.
    depth, known = (
        forecaster.depth,
        pd.DataFrame(values.T).interpolate().bfill().fillna(0).to_numpy(),
    )
    rows = rows[rows >= min(depth, rows[len(rows) // 2])]
    rows, known = rows[:: -(-len(rows) // MOST_ROWS)], np.pad(known.T, ((0, 0), (depth, 0)), "edge")
    past = forecaster.from_the_past(
        known, forecaster.components(known), rows + depth, system.columns
    )
    rest = known[:, rows + depth] - past
    rest, weights = (it / forecaster.spreads[:, None] for it in (rest, forecaster.of_clock))
    along, squares = weights.T @ rest, weights.T @ weights

    def misfits(offsets: Array) -> Array:
        terms = clock.terms(ticks[rows] + offsets[:, None])
        return np.asarray(
            (terms * (np.tensordot(squares, terms, 1) - 2 * along[:, None])).sum(axis=(0, 2))
        )

    middle, period = offsets[0], 1 / clock.frequencies.min(initial=1)
    if squares[1, 1] * clock.slope:
        unexplained = along[1] - squares[1] @ clock.terms(ticks[rows] + middle)
        middle += round(unexplained.mean() / squares[1, 1] / clock.slope)
    phases = (
        round(period) if abs(period - round(period)) < 1e-6 else max(round(period), FEWEST_PHASES)
    )
    phases = min(phases, MOST_PHASES)
    offsets = np.r_[offsets, middle + (np.arange(phases) - phases // 2) * period / phases]
    handicaps = np.r_[0, 1, np.full(phases, CLEARLY_BETTER)]
    return np.asarray(ticks + offsets[(misfits(offsets) + handicaps).argmin()])
