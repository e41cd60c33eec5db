"""Cells that leap far from their own channel for one sample, and leave no trace in it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array, quantile

GLANCED_ROWS, LONGEST_HOLE = 2000, 3
# In standard deviations of the channel's steps: a leap, and a step beside it that is still calm.
LEAP, CALM = 6.0, 3.5
LEAST_ECHO = 0.05  # of a leap; a smaller step beside it is no echo of it
# A channel may have one in so many rows, within those bounds. More are what it is made of.
ROWS_PER_CELL, MOST_CELLS = 500, (5, 20)
FEWEST_ROWS_PER_CELL = 12  # or the cells would move the spread that they are measured by
APART = 2.5  # times the largest step that the channel takes otherwise
# That the channel's own tail would give such a leap, without and with a slip to explain it.
CHANCE, CHANCE_OF_A_SLIP = 1e-3, 0.03
TAIL_STEPS = 8, 75  # the fewest and the most that a tail is fitted to
LIGHTEST_TAIL = 6.0  # about the index that a normal's largest twentieth shows
SLIPS = np.array([-1, *(10.0**power for power in range(-6, 7) if power)])


class Cell(NamedTuple):
    sample: int
    channel: int
    leap: float  # in standard deviations of its channel's steps, with its sign
    is_slip: bool  # it would fit with its decimal point moved, or with the other sign


def wild_sets(values: Array, as_read: Array, run: Array, channels: Array) -> list[list[list[Cell]]]:
    """For each of those channels that has any, the sets of cells that stand apart, largest first.

    Each set holds the next. `as_read` has the values before any logarithm, and run (sample,)
    numbers the stretches between breaks in time.
    """
    rows = glanced_rows(run)
    changes = [values[rows] - values[rows - lag] for lag in (1, 2)]
    drift = quantile(changes[0], 0.5)
    spreads = np.array([spread_of(it - lag * drift) for lag, it in enumerate(changes, start=1)])
    found = []
    for channel in channels[(spreads[:, channels] > 0).all(axis=0)].tolist():
        # Its values are taken to follow each other across a short hole.
        seen, (spread, over_two) = (
            np.flatnonzero(np.isfinite(values[:, channel])),
            spreads[:, channel],
        )
        column = (values[seen, channel] - drift[channel] * seen) / spread
        steps = np.abs(np.diff(column))
        if not (steps > LEAP).any() or _is_sparse(values[rows, channel]):
            continue
        own_run = run[seen] + np.r_[0, np.diff(seen) > LONGEST_HOLE + 1].cumsum()
        steps[np.diff(own_run) > 0] = 0
        places = np.flatnonzero(np.convolve(steps > LEAP, [1, 1]))
        leaps = _lone_leaps(_around(column, places, own_run), over_two / spread)
        most = min(
            np.clip(len(seen) // ROWS_PER_CELL, *MOST_CELLS), len(seen) // FEWEST_ROWS_PER_CELL
        )
        order = np.argsort(-np.abs(leaps), kind="stable")[: min(most, np.count_nonzero(leaps))]
        places, leaps = places[order], leaps[order]
        slips = _are_slips(_around(as_read[seen, channel], places, own_run), leaps)
        each = zip(seen[places].tolist(), leaps.tolist(), slips.tolist(), strict=True)
        cells = [Cell(sample, channel, leap, is_slip) for sample, leap, is_slip in each]
        if sets := [*_standing_apart(cells, places, steps)]:
            found.append(sets[::-1])
    return found


def glanced_rows(run: Array) -> Array:
    """Evenly spaced samples that have two before them."""
    rows = np.flatnonzero(run[2:] == run[:-2]) + 2
    return np.asarray(rows[:: 1 + len(rows) // GLANCED_ROWS])


def spread_of(errors: Array) -> Array:
    """(channel,): a standard deviation that a few wild rows of (row, channel) do not move."""
    usual = quantile(np.abs(errors), 0.75) / 1.15
    if (usual > 0).all():
        return usual
    return np.where(usual > 0, usual, quantile(np.abs(errors), 0.95) / 1.96)  # coarsely rounded


def _is_sparse(values: Array) -> bool:
    """Mostly 0, as spikes, rare counts or rain are. Their leaps are all that they say."""
    return bool(2 * np.count_nonzero(values == 0) >= np.isfinite(values).sum())


def _around(column: Array, samples: Array, run: Array) -> Array:
    """(cell, 5): each with two samples to either side, or NaN past a break."""
    wanted = samples[:, None] + np.arange(-2, 3)
    places = wanted.clip(0, len(run) - 1)
    return np.where(
        (places == wanted) & (run[places] == run[samples, None]), column[places], np.nan
    )


def _lone_leaps(around: Array, spread_over_two: float) -> Array:
    """(cell,): how far each is from the nearer of its neighbours, or 0 if those are not calm."""
    earlier, before, own, after, later = around.T
    after_is_nearer = np.isnan(before) | (np.abs(own - after) < np.abs(own - before))
    leaps = own - np.where(after_is_nearer, after, before)
    beside = np.abs([before - earlier, after - before, later - after])
    calm = np.maximum(CALM * np.array([[1], [spread_over_two], [1]]), LEAST_ECHO * np.abs(leaps))
    is_lone = np.isfinite(beside).any(axis=0) & ~(beside > calm).any(axis=0)
    return np.where(is_lone & (np.abs(leaps) > LEAP), leaps, 0.0)


def _are_slips(around: Array, leaps: Array) -> Array:
    """(cell,). Near 0 any value would fit once divided by enough, so the level must be far off."""
    usual = np.nanmean(around[:, [1, 3]], axis=1)
    spread = np.abs((around[:, 2] - usual) / leaps)
    misfit = np.abs(around[:, [2]] * SLIPS - usual[:, None]).min(axis=1)
    return np.asarray((misfit < CALM * spread) & (np.abs(usual) > LEAP * spread))


def _standing_apart(cells: list[Cell], places: Array, steps: Array) -> Iterator[list[Cell]]:
    """The first so many cells, wherever the rest of the channel has nothing like them.

    The rest's largest steps are taken to follow a power law (Hill 1975), so that a channel with
    heavy tails keeps its extremes. It uses up `steps`, among which the cells have those places.
    """
    tail = int(np.clip(len(steps) // 10, *TAIL_STEPS))
    for count, (cell, place) in enumerate(zip(cells, places, strict=True), start=1):
        steps[max(place - 1, 0) : place + 1] = 0
        if abs(cell.leap) < APART * steps.max():
            continue
        largest = np.sort(steps)[-tail - 1 :].clip(1)
        index = 1 / max(np.log(largest[1:] / largest[0]).mean(), 1 / LIGHTEST_TAIL)
        chance = tail * (largest[0] / abs(cell.leap)) ** index
        if chance < (CHANCE_OF_A_SLIP if cell.is_slip else CHANCE):
            yield cells[:count]
