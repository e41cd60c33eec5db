"""Samples at which several channels jump at once, as in a movement artefact."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from gccore.base.algebra import residuals
from gccore.base.arrays import Array
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.data.slicing import moment

JUMP = 6.0  # robust standard deviations of the forecast from a channel's last sample
CHANCE = 1e-3  # that so many channels would jump together by accident
RESPONSE_ROWS, FEWEST_PULSES = 10, 3
VALUES_AT_ONCE, MOST_SORTED = 400_000, 20_000  # the second is in rows, for a median
FEW, FEW_SHARE = 20, 0.005  # more events than both are what the series is made of


def without_outliers(data: Standardised, max_lag: int) -> tuple[Standardised, list[dict[str, Any]]]:
    """The data without those samples, and a listing of them, unless that costs half of the rows.

    One such sample would make each channel look useful in forecasting the others.
    """
    if not data.clean or data.count_rows(1) < FEWEST_ROWS or not len(samples := _outliers(data)):
        return data, []
    series, values = data.series, data.series.values.copy()
    values[samples] = np.nan
    cleaned = replace(data, series=replace(series, values=values))
    if cleaned.count_rows(max_lag) < max(FEWEST_ROWS, data.count_rows(max_lag) / 2):
        return data, []
    return cleaned, [{"kind": "outlier"} | moment(series, at) for at in samples.tolist()]


def _outliers(data: Standardised) -> Array:
    lagged = data.lagged(1)
    rows, channels = lagged.rows, lagged.values.shape[1]
    pieces = min(channels, 1 + lagged.values.size // VALUES_AT_ONCE)
    groups = np.array_split(lagged.values.T, pieces)
    by_channel = np.concatenate([_jumps(it.take(rows, 1), it.take(rows - 1, 1)) for it in groups])
    by_channel[np.isin(data.nodes, [*data.series.categories])] = False
    jumps = by_channel.sum(axis=0)
    tails = special.pdtrc(np.arange(channels), np.minimum(jumps, 2).mean() + 1e-9)
    by_accident = int((tails > CHANCE).sum())
    samples = rows[jumps > max(1, min(by_accident, channels - 1))]
    few = 0 < _count_events(samples) <= max(FEW, FEW_SHARE * len(rows))
    return samples if few and not _follow_a_pulse(by_channel, np.isin(rows, samples)) else rows[:0]


def _count_events(samples: Array) -> int:
    return int((np.diff(samples, prepend=-2) > 1).sum())


def _follow_a_pulse(jumps: Array, shared: Array) -> bool:
    """Whether one channel jumps alone just before most events, which are then responses to it.

    jumps is (channel, row), and shared (row,) is true where several channels jump.
    """
    starts = np.flatnonzero(np.diff(shared, prepend=False) & shared)
    before = (starts[:, None] - np.arange(1, RESPONSE_ROWS + 1)).clip(0)
    led = (jumps[:, before] & ~shared[before]).any(axis=2).sum(axis=1)
    return bool(led.max() >= max(FEWEST_PULSES, 0.75 * len(starts)))


def _jumps(present: Array, last: Array) -> Array:
    """Both (channel, row). So is the answer: true where a channel jumps."""

    def median(values: Array) -> Array:
        some = np.sort(values[:, :: 1 + values.shape[1] // MOST_SORTED])  # quicker than np.median
        return np.asarray((some[:, [(some.shape[1] - 1) // 2]] + some[:, [some.shape[1] // 2]]) / 2)

    present, last = present - median(present), last - median(last)
    surprise = residuals(present, last[:, None])
    spread = median(np.abs(surprise - median(surprise))) / special.ndtri(0.75)
    varies = spread > 1e-6 * np.abs(surprise).mean(axis=1, keepdims=True)
    return np.asarray((np.abs(surprise) > JUMP * spread) & varies)
