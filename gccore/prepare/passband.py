"""The frequencies that a recording holds: those that no filter has taken out, and no hum fills."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from gccore.base.arrays import Array
from gccore.data.lagged import Standardised

SHORTEST_SEGMENT, LONGEST_SEGMENT, MOST_VALUES = 64, 2048, 2_000_000
# A spectrum that falls faster than this, in dB per decade, has been filtered. A resonance falls at
# 40, and the usual Butterworth filter adds 80 to that, or 160 if it is run both ways.
STEEPEST_FALL, STEEPEST_RISE = 60, 30
CLIFF, EDGE = 25, 6  # dB below that slope: where a filter is certain, and where its band ends
NOTCH, LINE = 12, 6  # dB below, or above, the neighbouring frequencies
MAINS, MAINS_WIDTH = (50, 60), 1.5  # Hz


@dataclass(frozen=True, eq=False)
class Passband:
    """Frequencies are in cycles per sample."""

    low: float = 0.0
    high: float = 0.5
    holes: tuple[tuple[float, float], ...] = ()  # notches and lines of hum
    stride: int = 1  # one sample in so many is enough for the band
    floor: float = 0.0  # the power at the foot of the filter's cliff, against the mean power

    def holds(self, cycles: Array) -> Array:
        inside = (self.low <= cycles) & (cycles <= self.high + 1e-12)
        for start, stop in self.holes:
            inside &= (cycles < start) | (stop < cycles)
        return np.asarray(inside)


def find_passband(data: Standardised) -> Passband:
    if (level := decibels(data)) is None:
        return Passband()
    cycles = np.linspace(0, 0.5, len(level))
    smooth = smoothed(level)
    decades = np.log10(cycles.clip(cycles[1] / 2))
    low, high, stride, floor = 0.0, 0.5, 1, 0.0
    if cliff := _cliff(smooth, STEEPEST_FALL * decades):
        high, stride = cycles[cliff[0]], int(0.5 / cycles[cliff[1]])
        floor = 10 ** (smooth[cliff[1]] / 10)
    top = int(np.searchsorted(cycles, high))
    if cliff := _cliff(smooth[top::-1], -STEEPEST_RISE * decades[top::-1]):
        low, floor = cycles[top - cliff[0]], floor or 10 ** (smooth[top - cliff[1]] / 10)
    found = _holes(level - smooth, cycles, data.series.sampling_rate)
    holes = tuple((start, stop) for start, stop in found if low < start and stop < high)
    return Passband(float(low), float(high), holes, stride, float(floor))


def can_tell_its_band(data: Standardised) -> bool:
    return _segment(data) > 0


def _segment(data: Standardised) -> int:
    """The longest of which the runs have enough, or 0."""
    length = LONGEST_SEGMENT
    while length >= SHORTEST_SEGMENT:
        if data.count_rows(length) >= max(3 * length, data.count_rows(1) / 5):
            return length
        length //= 2
    return 0


def decibels(data: Standardised) -> Array | None:
    """(frequency,): Welch's spectrum of the median channel. None if the runs are too short."""
    if not (length := _segment(data)):
        return None
    values = data.lagged(0).values
    history = data.series.history()
    ends = np.flatnonzero((history >= length - 1) & ((history + 1) % (length // 4) == 0))
    ends = ends[:: 1 + len(ends) // max(MOST_VALUES // (length * values.shape[1]), 8)]
    segments = values[ends[:, None] - np.arange(length)]
    window = np.kaiser(length, 10)[:, None]
    waves = fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * window, axis=1)
    power = np.square(np.abs(waves)).mean(axis=0) / np.square(window).sum()
    return np.asarray(10 * np.log10(np.median(power, axis=1) + 1e-20))


def smoothed(level: Array) -> Array:
    """A spectrum without its lines and notches."""
    size = max(17, len(level) // 25 | 1)
    return np.asarray(ndimage.median_filter(level, size, mode="nearest"))


def is_near_mains(cycles: Array, rate: float | None) -> Array:
    """True for the frequencies at which the mains or a harmonic may hum."""
    near = np.zeros(len(cycles), dtype=bool)
    for hertz in MAINS if rate else ():
        nearest = np.maximum((cycles * rate / hertz).round(), 1) * hertz
        near |= np.abs(cycles * rate - nearest) <= MAINS_WIDTH
    return near


def _cliff(level: Array, allowed: Array) -> tuple[int, int] | None:
    """Where the level starts to fall faster than `allowed` rises, and where it is clearly gone."""
    shortfall = np.maximum.accumulate(level + allowed) - allowed - level
    if shortfall.max() < CLIFF:
        return None
    foot = int((shortfall >= CLIFF).argmax())
    edge = int(np.flatnonzero(shortfall[:foot] <= EDGE)[-1])
    return (edge, foot) if level[foot:].max() < level[edge] - (CLIFF - EDGE) / 2 else None


def _holes(above: Array, cycles: Array, rate: float | None) -> list[tuple[float, float]]:
    """above is each frequency's level over its neighbours'. Only the mains' lines count as hum.

    At those, a shallower dip is taken for a notch too.
    """
    gone = (above < -NOTCH) | (is_near_mains(cycles, rate) & (np.abs(above) > LINE))
    spans = ndimage.find_objects(ndimage.label(ndimage.binary_dilation(gone, iterations=2))[0])
    return [(float(cycles[span.start]), float(cycles[span.stop - 1])) for (span,) in spans]
