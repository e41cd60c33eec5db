"""Filling scattered missing values, which would otherwise break every channel into short runs."""

from dataclasses import replace

import numpy as np

from gccore.data.lagged import Standardised

USUAL_PAST, HARMLESS_LOSS = 10, 0.15  # holes stay unless they cost that share of such rows
LONGEST_FILLED, MOST_SHARE = 3, 0.1  # samples in a row; of a channel's samples


def with_holes_filled(data: Standardised) -> Standardised:
    """Each filled value is forecast from the channel's own last, so it holds nothing of the future.

    The error is like a sensor's noise. A sample that no channel has stays missing.
    """
    series = data.series
    missing = np.isnan(series.values)
    scattered = missing & ~missing.all(axis=1, keepdims=True)
    if not scattered.any():
        return data
    values, may_fill = series.values.copy(), scattered & (scattered.mean(axis=0) <= MOST_SHARE)
    may_fill[[*series.trial_starts, *series.gaps]] = False
    mean = np.nanmean(values, axis=0)
    centred = np.nan_to_num(values - mean)
    centred /= np.abs(centred).max(axis=0).clip(np.finfo(float).tiny)
    energy = (np.square(centred[:-1]) * ~missing[1:]).sum(axis=0) + 1e-12
    memory = ((centred[1:] * centred[:-1]).sum(axis=0) / energy).clip(-1, 1)
    for _ in range(LONGEST_FILLED):
        at, channel = np.nonzero(may_fill & np.isnan(values))
        values[at, channel] = mean[channel] + memory[channel] * (
            values[at - 1, channel] - mean[channel]
        )
    filled = replace(data, series=replace(series, values=values))
    costly = data.count_rows(USUAL_PAST) < (1 - HARMLESS_LOSS) * filled.count_rows(USUAL_PAST)
    return filled if costly else data
