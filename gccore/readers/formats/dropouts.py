"""Where a stream of evenly spaced samples lost some, told from timestamps that jitter."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from gccore.base.arrays import Array
from gccore.readers.tables.jitter import on_lines

STRIDE_SECONDS = 0.5  # longer than a packet of samples, and shorter than the time between dropouts
CATCH_UP_SECONDS = 5.0  # samples that were only held up have all arrived after so long
LEAST_SETBACK_SECONDS = 0.25  # a clock that goes back by more was reset


def even_times(stamps: Array, nominal_rate: float) -> tuple[Array, Array]:
    """Each sample's time without the jitter, and the samples that follow a dropout.

    A packet that comes late is followed by others that are on time. After a dropout, every sample
    is late. The nominal rate only sets how many samples are compared.
    """
    stride = int(np.clip(STRIDE_SECONDS * nominal_rate, 1, len(stamps) // 8 + 1))
    ahead = int(np.clip(CATCH_UP_SECONDS * nominal_rate, 20, max(len(stamps), 20)))
    # Dropouts only lengthen a stride, so a short one gives a first step. The fit then corrects it.
    step = float(np.quantile(stamps[stride:] - stamps[:-stride], 0.25)) / stride
    for _ in range(2):
        breaks = _breaks(stamps, step, ahead)
        times = on_lines(stamps, np.r_[True, breaks])
        step = float(np.diff(times)[breaks.argmin()])
    return times, np.flatnonzero(breaks) + 1


def _breaks(stamps: Array, step: float, ahead: int) -> Array:
    """(sample - 1,): where the next `ahead` samples are all later than jitter can explain."""
    delay = stamps - stamps[0] - step * np.arange(len(stamps))
    least_ahead = minimum_filter1d(delay, ahead, origin=-(ahead // 2), mode="nearest")
    jitter = np.quantile(delay - least_ahead, 0.9)
    lasting = least_ahead[1:] - delay[:-1] > max(step / 2, jitter)
    return np.asarray(lasting | (np.diff(stamps) < -max(LEAST_SETBACK_SECONDS, 10 * step)))
