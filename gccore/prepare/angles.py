"""Channels that wrap, as a phase or a wind's direction does.

Each wrap is a jump of a whole turn that other channels help to forecast, so it makes false edges.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from math import pi

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.categories import MOST_LEVELS
from gccore.data.notes import doubt
from gccore.data.series import Series

UNITS = {2 * pi: "radians", 360.0: "degrees"}  # by a full turn
ROUNDING = 0.003  # of a turn, by which a rounded value may pass the end of its range
MOST_STRAYS, MOST_STRAY_SHARE = 5, 0.1  # different values beyond a turn; their share of the rows
FEWEST_WRAPS, GLANCED_SAMPLES, MOST_SAMPLES = 2, 1000, 100_000
END_VALUES, WIDEST_SEAM = 10, 20  # the second is in the spacings of so many values at each end
STEADY = 0.45  # the length of the mean step on the unit circle, which is 0 for noise
BESIDE, USUAL_TRAFFIC = 1 / 24, 0.3  # turns from the seam; and its least share of crossings there
LONGEST_CROSSING, USUAL_CROSSING = 0.3, 2.0  # in turns; and in the 90th percentile of the steps


def find_angles(series: Series, passed_over: Collection[str] = ()) -> dict[str, float]:
    """The full turn of each channel that fills a usual range of angles, and wraps at its ends."""
    found = {}
    glance = series.values[:: 1 + len(series.values) // GLANCED_SAMPLES]
    for turn in UNITS:
        beyond = (np.abs(glance) > turn * (1 + ROUNDING)).mean(axis=0)
        is_wide = np.fmax.reduce(glance) - np.fmin.reduce(glance) > turn / 2
        for at in np.flatnonzero(is_wide & (beyond < 2 * MOST_STRAY_SHARE)):
            column = series.values[:, at]
            column = np.where(_strays(column, turn), np.nan, column) / turn
            low, high = np.fmin.reduce(column), np.fmax.reduce(column)
            start = 0 if low > -ROUNDING else -0.5
            fills = start - ROUNDING < low < high - 0.8 and high < start + 1 + ROUNDING
            name = series.channels[at]
            if fills and name not in passed_over and _wraps(column[:MOST_SAMPLES] - start, series):
                found[name] = turn
    return found


def unwrapped(series: Series, turns: Mapping[str, float | None], were_found: bool) -> Series:
    """With whole turns added to those channels. A turn that is None is told from the values."""
    if not turns:
        return series
    values, angles = series.values.astype(float), {}
    for name, given in turns.items():
        column = values[:, series.channels.index(name)]
        turn = angles[name] = given or _turn_of(column, name)
        if (were_found or not given) and (strays := _strays(column, turn)).any():
            which = ", ".join(f"{it:.10g}" for it in np.unique(column[strays]))
            series = series.noting(
                doubt(f"Taken as missing, since no angle is so large: {which} in {name[:60]!r}.")
            )
            column[strays] = np.nan
        if len(seen := np.flatnonzero(np.isfinite(column))) > 2:
            column[seen] += turn * _turns_to_add(column[seen] / turn, seen, series.trial_of(seen))
    kinds = [
        f"{listed(name for name in angles if angles[name] == turn)} "
        + (f"in {UNITS[turn]}" if turn in UNITS else f"with a full turn of {turn:g}")
        for turn in dict.fromkeys(angles.values())
    ]
    way_out = " If they are not, set angles to those that are, or to none." * were_found
    note = f"Taken as angles, and unwrapped: {'; '.join(kinds)}.{way_out}"
    return replace(series, values=values, angles=angles).noting(note)


def _turn_of(values: Array, name: str) -> float:
    largest = np.fmax.reduce(np.abs(values))
    for turn in UNITS:
        if not largest > turn * (1 + ROUNDING) or _strays(values, turn).any():
            return turn
    raise InputError(
        f"angles names {name!r}, which reaches {largest:g}, so it is not plainly in radians or "
        f"degrees. Give its full turn too, as angles={name}:360.",
        "angles",
    )


def _strays(values: Array, turn: float) -> Array:
    """(sample,): those beyond a turn, if they are few enough to be slips or a code such as 990."""
    beyond = np.abs(values) > turn * (1 + ROUNDING)
    are_few = beyond.mean() < MOST_STRAY_SHARE and len(np.unique(values[beyond])) <= MOST_STRAYS
    return np.asarray(beyond & are_few)


def _wraps(turns: Array, series: Series) -> bool:
    """Whether values from 0 to 1 cross the seam between the two as they cross any other place."""
    breaks = np.array([*series.trial_starts[1:], *series.gaps], dtype=int)
    steps = np.diff(turns)
    steps[breaks[breaks < len(turns)] - 1] = np.nan
    moves = np.abs(steps) > 0
    before, steps = turns[:-1][moves], steps[moves]
    distinct = np.unique(turns[np.isfinite(turns)])
    if np.count_nonzero(np.abs(steps) > 0.5) < FEWEST_WRAPS or len(distinct) <= MOST_LEVELS:
        return False
    spacing = np.median(np.diff([distinct[:END_VALUES], distinct[-END_VALUES:]]))
    if 1 - np.ptp(distinct) > WIDEST_SEAM * spacing:
        return False  # a saw tooth of another height
    mean_step = _mean_direction(steps)
    if abs(mean_step) < max(STEADY, 3 / len(steps) ** 0.5):
        return False  # noise between two bounds
    as_written, steps = steps, _nearest(steps, _in_turns(mean_step))
    if np.isclose(steps, np.median(steps), rtol=0.01).mean() > 0.95:
        return False  # a counter
    at_seam = np.abs(steps - as_written) > 0.5
    beside = [np.floor(before - at) != np.floor(before + steps - at) for at in (BESIDE, -BESIDE)]
    if at_seam.sum() <= USUAL_TRAFFIC * np.sum(beside) / 2:
        return False  # it turns back at its bounds
    # Noise that happens to fit the range seems to cross only by its longest jumps.
    lengths = np.abs(steps - _in_turns(mean_step))
    longest = min(LONGEST_CROSSING, USUAL_CROSSING * np.quantile(lengths, 0.9))
    return bool(np.median(lengths[at_seam]) < longest)


def _turns_to_add(turns: Array, samples: Array, trials: Array) -> Array:
    """(sample,): those that leave an angle easiest to forecast from its last value.

    One that hovers about a direction is kept within half a turn of that. To follow its steps would
    make a lasting turn of every large one. One that rotates or wanders has to be followed.
    """
    centre = _nearest(_in_turns(_mean_direction(turns)), np.median(turns))
    centred = np.round(centre - turns)
    steps, apart, goes_on = np.diff(turns), np.diff(samples), np.diff(trials) == 0
    if np.count_nonzero(is_next := goes_on & (apart == 1)) < 2:
        return np.asarray(centred)
    drift = _in_turns(_mean_direction(steps[is_next]))
    followed = np.r_[0, np.round(drift * apart - steps).cumsum()]
    followed += (centred - followed)[np.searchsorted(trials, trials)]  # each trial starts afresh

    def error(added: Array) -> float:
        last, now = (turns + added)[:-1][is_next], (turns + added)[1:][is_next]
        (own, shared), (_, spread) = np.cov(now, last)
        return float(own - shared**2 / max(spread, 1e-300))

    # An angle with no direction and no memory is as hard to forecast either way, and stays.
    is_better = error(followed) < (1 - 2 / len(turns) ** 0.5) * error(centred)
    return np.asarray(followed if is_better else centred)


def _mean_direction(turns: Array) -> complex:
    return complex(np.exp(2j * pi * turns).mean())


def _in_turns(direction: complex) -> float:
    return float(np.angle(direction) / (2 * pi))


def _nearest(turns: Array | float, to: Array | float) -> Array:
    return np.asarray(turns + np.round(to - turns))
