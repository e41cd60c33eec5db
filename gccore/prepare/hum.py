"""Narrow lines that several channels share, such as the mains, and how each lies across them."""

import numpy as np
from scipy import ndimage

from gccore.base.arrays import Array
from gccore.data.lagged import Standardised
from gccore.prepare.passband import LINE, decibels, is_near_mains, smoothed

ANY_LINE = 12  # dB above its neighbours. A brain's rhythm is broader, and stays below that
MOST_LINES, PEAK_BINS = 3, 9
APART = 0.03  # in cycles per sample: so far from a line, its shoulders have ended
SEGMENT, MOST_SEGMENTS = 128, 400


def find_lines(data: Standardised, steady: Standardised, floor: float) -> list[float]:
    """The frequencies of the strongest few, in cycles per sample.

    `steady` is the series without what the clock explains. A fixed cycle is gone from that, and is
    not listed. Of a line whose phase wanders only the peak is gone, and its shoulders remain.
    Below the passband's `floor`, a peak is only a ripple of the filter.
    """
    level, rest = decibels(data), decibels(steady)
    if level is None or rest is None:
        return []
    cycles, smooth = np.linspace(0, 0.5, len(level)), smoothed(level)
    mains = is_near_mains(cycles, data.series.sampling_rate)
    stands_out = level - smooth > np.where(mains, LINE, ANY_LINE)
    stands_out &= (level == ndimage.maximum_filter1d(level, PEAK_BINS)) & (mains | (cycles > APART))
    stands_out &= 10 ** (level / 10) > floor
    around = sum(np.interp(cycles + it, cycles, smooth) for it in (-APART, APART)) / 2
    left = np.interp(
        cycles, np.linspace(0, 0.5, len(rest)), ndimage.maximum_filter1d(rest, PEAK_BINS)
    )
    peaks = np.flatnonzero(stands_out & (left - around > LINE))
    return [float(cycles[at]) for at in peaks[np.argsort((smooth - level)[peaks])][:MOST_LINES]]


def patterns(values: Array, history: Array, lines: list[float]) -> Array:
    """(channel, 2 × line), of values (sample, channel), with `history` as a series has it.

    A line reaches the channels at different phases, so it takes two directions among them.
    """
    length = min(SEGMENT, int(np.median(history[history >= 0])) + 1)
    ends = np.flatnonzero((history >= length - 1) & ((history + 1) % max(length // 2, 1) == 0))
    segments = values[ends[:: 1 + len(ends) // MOST_SEGMENTS, None] - np.arange(length)]
    found = []
    for cycles in lines:
        wave = np.hanning(length + 2)[1:-1] * np.exp(2j * np.pi * cycles * np.arange(length))
        pattern = np.linalg.svd(wave @ segments, full_matrices=False)[2][0]
        found += [pattern.real, pattern.imag]
    return np.column_stack(found)
