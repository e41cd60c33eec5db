"""Channels that are logged at a longer step than the rows, as a buoy's waves are."""

from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.data.bins import DAY
from gccore.data.series import Series

MOST_SEEN = 0.7  # of the rows; a channel that lacks only weekends has holes, and no step of its own
FEWEST_READINGS, MOST_READINGS = 8, 5000
SLACK = 0.1  # of a step, by which months or a logger's clock differ
REGULAR, MARGIN = 0.7, 0.3  # shares of the readings that another follows a step later
ON_TIME = 0.85  # of the changes in a repeated figure; now and then it comes out the same again


def find_slower(series: Series) -> dict[str, float]:
    """Each with how many rows its own step is. One whose holes keep no time is not among them."""
    seen = np.isfinite(series.values)
    if seen.all() or not np.isfinite(clock := series.clock()).all():
        return {}
    trials = series.trial_of(np.arange(len(clock)))
    rows = (clock - clock.min() + 2 * np.ptp(clock) * trials) / series.row_step
    found, live = {}, seen.any(axis=1).cumsum()
    for name, column in zip(series.channels, seen.T, strict=True):
        ours = np.flatnonzero(column)
        if len(ours) < FEWEST_READINGS or len(ours) > MOST_SEEN * (live[ours[-1]] - live[ours[0]]):
            continue
        if pace := _pace(np.unique(rows[ours])):
            found[name] = pace
    return found


def without_repeats(series: Series) -> Series:
    """A spreadsheet repeats a quarter's figure on each month's row. Only the first is a reading.

    Quicker series are left alone, since there a value that is held is as often a plant's input.
    """
    if not series.dated or series.row_step < DAY or len(series.trial_starts) > 1:
        return series
    values, rows = series.values, series.clock() / series.row_step
    repeats = np.vstack([np.zeros_like(values[:1], dtype=bool), values[1:] == values[:-1]])
    for column in np.flatnonzero(repeats.mean(axis=0) > 1 - MOST_SEEN):
        is_new = np.isfinite(values[:, column]) & ~repeats[:, column]
        if len(np.unique(np.diff(values[is_new, column]))) < FEWEST_READINGS:
            continue  # a design that alternates by the week, or a count of weeks
        steps = np.diff(rows[is_new])[1:]
        usual = np.median(steps)
        if usual > 1.5 and np.mean(np.abs(steps / usual - 1) < SLACK) >= ON_TIME:
            values = values.copy() if values is series.values else values
            values[repeats[:, column], column] = np.nan
    return replace(series, values=values)


def _pace(times: Array) -> float | None:
    """The shortest time after which a reading is nearly as sure to recur as after any.

    So readings that come in pairs, or that are half-hourly for a while and then hourly, get the
    step at which they can be counted on.
    """
    starts = times[:: 1 + len(times) // MOST_READINGS][:-1]

    def recurrence(step: float) -> float:
        ends = np.searchsorted(times, starts + step * np.array([[1 - SLACK], [1 + SLACK]]))
        return float(np.mean(ends[1] > ends[0]))

    spans = [times[apart:] - times[:-apart] for apart in (1, 2, 3)]
    steps = np.unique([np.quantile(it, [0.25, 0.5, 0.75, 0.9], method="lower") for it in spans])
    shares = np.array([*map(recurrence, steps)])
    best = int(np.argmax(shares >= 0.9 * shares.max()))
    is_regular = shares[best] >= max(REGULAR, recurrence(1) + MARGIN) and steps[best] > 1.5
    whole = round(steps[best])
    return (
        float(whole if abs(whole / steps[best] - 1) < 0.02 else steps[best]) if is_regular else None
    )
