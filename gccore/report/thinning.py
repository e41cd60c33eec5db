"""A series thinned for a screen."""

from typing import Any

import numpy as np

from gccore.base.arrays import as_lists
from gccore.data.series import Series
from gccore.data.study import Data

MOST_CHANNELS, MOST_BINS, MOST_MARKS = 64, 600, 500
MOST_POOLED_VALUES = 5_000_000


def preview(data: Data) -> dict[str, Any]:
    """The least and greatest value in each bin of samples, so that a spike still shows.

    Of a study that is too large to pool, it shows the first subject.
    """
    if isinstance(data, Series):
        series = data
    elif data.outline().samples * len(data.channels) <= MOST_POOLED_VALUES:
        series = data.as_series()
    else:
        series = data.series_of(next(iter(data.outline().subjects)))
    samples, values = len(series.values), series.values[:, :MOST_CHANNELS]
    starts = np.arange(0, samples, -(-samples // MOST_BINS))
    return {
        "channels": list(series.channels[:MOST_CHANNELS]),
        "n_samples": samples,
        "samples": starts.tolist(),
        "low": as_lists(np.fmin.reduceat(values, starts).T),
        "high": as_lists(np.fmax.reduceat(values, starts).T),
        "trial_starts": list(series.trial_starts[:MOST_MARKS]),
        "gaps": list(series.gaps[:MOST_MARKS]),
    }
