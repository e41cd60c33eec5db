"""Timestamps that a computer gave to evenly spaced samples, as they happened to arrive."""

from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.readers.tables.clock import STRIDE, Clock

# How far back jitter can set the clock. Bluetooth and Windows' timer give tens of milliseconds.
MOST_SECONDS = 0.1
MOST_STEPS, FEWEST_SETBACKS = 25, 5  # in any unit, provided that it happens again and again
MOST_SHARE = 0.05  # of the time that the rows cover; a new trial goes back by most of it
MARGIN = 1.5  # jitter is as often late as early, so a jump this much larger is a true gap
SLOWEST_PACKETS = 0.25  # seconds a sample; slower ones that come in bursts do so by design
PACKET_STEP = 0.1  # of the usual step; the samples of one packet are stamped closer than this


def steadied(clock: Clock, trials: Array | None) -> Clock | None:
    """The clock with even steps, if it runs backwards in places or comes in packets; else None.

    Gaps and restarts stay where they are. trials numbers each row's trial, where a column does.
    """
    if clock.counter or not (clock.seconds_per_unit or "stamp" in clock.column.key):
        return None
    order = slice(None) if trials is None else np.argsort(trials, kind="stable")
    times = clock.times[order]
    steps = np.diff(times)
    if not (steps > 0).any():
        return None
    stride = min(STRIDE, len(times) // 8 + 1)
    strides = (times[stride:] - times[:-stride]) / stride
    step = float(np.median(strides[np.isfinite(strides)])) if np.isfinite(strides).any() else 0
    if not step or (clock.dated and abs(step) >= 1):
        return None
    if trials is not None:
        steps[np.diff(trials[order]) != 0] = np.nan
    onward, size = steps * np.sign(step), abs(step)
    jitter = _jitter(times, onward, size, clock.seconds_per_unit)
    if size * (clock.seconds_per_unit or 0) < SLOWEST_PACKETS:
        jitter = max(jitter, _packet_wait(onward, size))
    if not jitter or 3 * len(np.unique(times)) <= len(times):  # replicates share exact times
        return None
    steady = np.empty(len(times))
    steady[order] = on_lines(times, np.r_[True, ~(np.abs(steps - step) <= MARGIN * jitter)])
    return replace(clock, times=steady)


def _jitter(times: Array, steps: Array, step: float, seconds_per_unit: float | None) -> float:
    """The most by which a timestamp comes early, or 0 if time goes back for another reason."""
    setbacks = -steps[steps < 0]
    setbacks = setbacks[setbacks <= MOST_SHARE * (np.nanmax(times) - np.nanmin(times))]
    most = MOST_SECONDS / (seconds_per_unit or 1)  # a timestamp counts seconds, or a finer unit
    if np.count_nonzero(setbacks <= MOST_STEPS * step) >= FEWEST_SETBACKS:
        most = max(most, MOST_STEPS * step)
    setbacks = setbacks[setbacks <= most]
    if not len(setbacks) or np.nanmin(np.diff(np.sort(times))) > 0.9 * step:
        return 0  # times that are even once they are sorted are exact, and the rows out of order
    return float(setbacks.max() + step)


def _packet_wait(steps: Array, step: float) -> float:
    """The usual longest wait for a packet of samples, or 0 if they did not come in packets.

    Equal times are not packets: they may as well be several subjects' rows.
    """
    close = (steps > 0) & (steps < PACKET_STEP * step)
    waits = steps[steps > step]
    if close.mean() < 0.45 or len(waits) < max(FEWEST_SETBACKS, len(steps) / (2 * MOST_STEPS)):
        return 0
    return float(np.quantile(waits, 0.9))


def on_lines(times: Array, begins: Array) -> Array:
    """A least-squares line through each unbroken run of times, with one slope for them all."""
    run = np.cumsum(begins) - 1
    first = times[begins][run]  # seconds since 1970 would lose their fractions in a sum

    def mean(values: Array) -> Array:
        return np.asarray((np.bincount(run, values) / np.bincount(run))[run])

    rows = np.arange(len(times)) - mean(np.arange(len(times)))
    slope = np.nansum(rows * (times - first)) / (rows @ rows)
    return np.asarray(first + mean(times - first) + slope * rows)
