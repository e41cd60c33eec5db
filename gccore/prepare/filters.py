"""The filters of preparation. SciPy's are imported late, since most fits have none.

Each is causal, so no sample takes in its own future. It is the same for every channel, which leaves
Granger causality as it was within the band that it passes (Barnett and Seth 2011).
"""

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.settings.preparation import Preparation

# A lower cut-off, as a share of the new Nyquist frequency, would leave a band with no signal in
# it, and that defeats any Granger test.
ALIASING_ORDER, CUT_OFF = 8, 0.9
BAND_ORDER = 4
NOTCH_WIDTH = 2.0  # Hz, or a fifth of its frequency if that is less


def against_aliasing(factor: int) -> Array:
    from scipy import signal

    return np.asarray(signal.butter(ALIASING_ORDER, CUT_OFF / factor, output="sos"))


def as_asked(series: Series, how: Preparation) -> Array:
    """The second-order sections of the notches and the band."""
    from scipy import signal

    rate = series.sampling_rate
    sections = [
        signal.tf2sos(*signal.iirnotch(hertz, hertz / notch_width(hertz), rate))
        for hertz in how.notch or ()
    ]
    for hertz, kind in zip(how.band_pass or (0, 0), ("highpass", "lowpass"), strict=True):
        if hertz:
            sections.append(signal.butter(BAND_ORDER, hertz, kind, fs=rate, output="sos"))
    return np.vstack(sections)


def notch_width(hertz: float) -> float:
    return min(NOTCH_WIDTH, hertz / 5)


def filtered(series: Series, sections: Array) -> Array:
    """The values. Each unbroken stretch starts afresh, as if its first value had always held."""
    from scipy import signal

    values, history = np.full_like(series.values, np.nan), series.history()
    gain = np.prod(sections[:, :3].sum(axis=1) / sections[:, 3:].sum(axis=1))  # of a constant
    for last in np.flatnonzero((history >= 0) & np.r_[history[1:] <= 0, True]):
        stretch = slice(last - history[last], last + 1)
        first = series.values[stretch.start]
        values[stretch] = signal.sosfilt(sections, series.values[stretch] - first, 0) + gain * first
    return values
