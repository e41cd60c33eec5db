"""How many sources a channel leans on, at a glance. It tells what the score test will cost.

That test fits a target anew for each source that the target's model took. In a simulation that is
one or two, and in scalp EEG most of them.
"""

from dataclasses import replace

import numpy as np

from gccore.data.series import Outline, Series
from gccore.data.study import Data

MOST_CHANNELS, MOST_ROWS, LAGS, CLEAR_T = 40, 20_000, 2, 4.0


def with_crowding(data: Data) -> Outline:
    """Its outline. A study's subjects get the F test, which costs the same however crowded."""
    return (
        replace(data.outline(), crowding=crowding(data))
        if isinstance(data, Series)
        else data.outline()
    )


def crowding(series: Series) -> float:
    """The mean number of other channels with a clear coefficient in a short autoregression."""
    rows = np.flatnonzero(series.history() >= LAGS)
    rows, channels = rows[:: 1 + len(rows) // MOST_ROWS], min(len(series.channels), MOST_CHANNELS)
    if len(rows) < 2 * LAGS * channels:
        return 0.0
    both = np.hstack([series.values[rows - lag, :channels] for lag in range(LAGS + 1)])
    both /= np.abs(both).max(axis=0).clip(np.finfo(float).tiny)
    both -= both.mean(axis=0)
    present, past = both[:, :channels], both[:, channels:]
    inverse = np.linalg.pinv(past.T @ past, 1e-10, hermitian=True)
    weights = inverse @ (past.T @ present)
    variances = np.outer(inverse.diagonal(), (present - past @ weights).var(axis=0))
    clear = (np.square(weights) > CLEAR_T**2 * variances).reshape(LAGS, channels, channels)
    return round(float((clear.any(axis=0) & ~np.eye(channels, dtype=bool)).sum() / channels), 2)
