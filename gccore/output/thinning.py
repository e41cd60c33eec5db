"""A series thinned for a screen."""

from typing import Any

import numpy as np

from gccore.base.arrays import as_lists
from gccore.data.series import Series

MOST_CHANNELS, MOST_BINS, MOST_MARKS = 64, 600, 500


def preview(series: Series) -> dict[str, Any]:
    """The least and greatest value in each bin of samples, so that a spike still shows."""
    samples, values = len(series.values), series.values[:, :MOST_CHANNELS]
    starts = np.arange(0, samples, -(-samples // MOST_BINS))
    return {
        "channels": list(series.channels[:MOST_CHANNELS]),
        "samples": starts.tolist(),
        "low": as_lists(np.fmin.reduceat(values, starts).T),
        "high": as_lists(np.fmax.reduceat(values, starts).T),
        "trial_starts": list(series.trial_starts[:MOST_MARKS]),
        "gaps": list(series.gaps[:MOST_MARKS]),
    }
