"""Series whose samples are not evenly spaced in time."""

from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import LONGEST_SHARED_HOLE, Series, Span

# Of decay, in each usual step: from a channel that hardly forgets to one with no memory.
RATES = np.geomspace(0.01, 8, 14)


def steps_before(series: Series, rows: Array) -> Array:
    """The time from the sample before each row, in units of the median step."""
    assert series.times is not None
    steps = np.abs(series.times[rows] - series.times[rows - 1])
    usual = np.nanmedian(steps)
    return np.asarray(np.nan_to_num(steps / usual, nan=1).clip(1e-6))


def noise_variance(rate: Array | float, steps: Array) -> Array:
    """What builds up over a step in a process that decays at that rate (Ornstein-Uhlenbeck)."""
    return np.asarray(-np.expm1(-2 * rate * steps) / (2 * rate))


def decay_rates(before: Array, after: Array, steps: Array) -> Array:
    """(channel,): the likeliest of RATES for each by itself. The others are (row, channel)."""
    misfits = []
    for rate in RATES:
        variance = noise_variance(rate, steps)[:, None]
        errors = np.square(after - np.exp(-rate * steps)[:, None] * before) / variance
        misfits.append(np.log(errors.mean(axis=0) + 1e-300) + np.log(variance).mean())
    return np.asarray(RATES[np.argmin(misfits, axis=0)])


def evened(series: Series) -> Series:
    """The series that each channel's own innovations would make, were every step the usual one.

    The models count lags in samples, and so need that. A wide step then holds no more surprise than
    a narrow one.
    """
    history = series.history()
    if len(rows := np.flatnonzero(history >= 1)) < 2:
        return series
    mean = series.values[history >= 0].mean(axis=0)
    spread = np.abs(series.values[history >= 0] - mean).max(axis=0).clip(np.finfo(float).tiny)
    values, steps = (series.values - mean) / spread, steps_before(series, rows)
    rates = decay_rates(values[rows - 1], values[rows], steps)
    surprises = values[rows] - np.exp(-rates * steps[:, None]) * values[rows - 1]
    shrinkage = noise_variance(rates, np.ones(1)) / noise_variance(rates, steps[:, None])
    values[rows] = surprises * np.sqrt(shrinkage)
    for row in rows:
        values[row] += np.exp(-rates) * values[row - 1]
    stays = np.isin(series.channels, [*series.not_amounts])
    return replace(series, values=np.where(stays, series.values, values * spread + mean))


def with_dropped_samples(series: Series) -> Series:
    """Where time jumps by a few whole steps, the samples that are not there become holes.

    That is done only if such gaps would otherwise cost many rows.
    """
    if series.times is None or not series.gaps:
        return series
    gaps, steps = np.array(series.gaps), np.diff(series.times)
    jumps = steps[gaps - 1] / np.nanmedian(np.delete(steps, gaps - 1))
    whole = np.abs(jumps - jumps.round()) < 0.2
    short = whole & (jumps > 1.5) & (jumps < LONGEST_SHARED_HOLE + 1.5)
    added = np.zeros(len(series.values), dtype=int)
    added[gaps[short]] = jumps[short].round() - 1
    if not added.any():
        return series
    place = np.arange(len(added)) + added.cumsum()
    values = np.full((place[-1] + 1, len(series.channels)), np.nan)
    values[place], every = series.values, np.arange(len(values))
    ends, latest = np.r_[place, len(values)].tolist(), np.searchsorted(place, every, "right") - 1
    restored = replace(
        series,
        values=values,
        times=np.interp(every, place, series.times),
        labels=None if series.labels is None else series.labels[latest],
        trial_starts=tuple(ends[at] for at in series.trial_starts),
        gaps=tuple(ends[at] for at in gaps[~short]),
        events=tuple((ends[at], name) for at, name in series.events),
        spans=tuple(Span(ends[start], ends[stop], name) for start, stop, name in series.spans),
    ).noting(f"The {added.sum()} samples that short jumps in time pass over were taken as missing.")
    return series if restored.outline().filled_stretches is None else restored
