"""Coherency by lag. A filter that all channels share changes it little, unlike a regression."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, contiguous, library, single, to_host
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import binned, correlation, partial_correlation

LONGEST_SEGMENT, SEGMENTS_AT_ONCE = 128, 1024
LINE_BANDS = 256  # in which a narrow line is looked for


def waves(values: Placed, size: int | None = None) -> Placed:
    """The Fourier transform along the last axis, in single precision."""
    transforms = fft if isinstance(values, np.ndarray) else library(values).fft
    return transforms.rfft(single(values), size)


class Spectrum(NamedTuple):
    cross: Array  # (frequency, channel, channel), summed over the segments
    segments: int
    rows: int

    @classmethod
    def of(cls, runs: Runs) -> "Spectrum":
        """Welch's estimate, with segments short enough to have more of them than channels."""
        longest = min(runs.count / (1.5 * runs.channels), LONGEST_SEGMENT)
        length = max(int(min(max(longest, 8), runs.usual_length)) // 2 * 2, 2)
        ends = np.flatnonzero(
            (runs.history >= length - 1) & ((runs.history + 1) % (length // 2) == 0)
        )
        window = beside(runs.values, np.hanning(length + 2)[1:-1, None].astype(np.float32))
        cross = np.zeros((length // 2 + 1, runs.channels, runs.channels), complex)
        for some in np.array_split(ends, 1 + len(ends) // SEGMENTS_AT_ONCE) if len(ends) else ():
            segments = single(runs.values[some[:, None] + np.arange(1 - length, 1)]) * window
            by_frequency = contiguous(waves(segments.swapaxes(1, 2)).swapaxes(0, 2))
            cross += to_host(by_frequency @ by_frequency.conj().swapaxes(1, 2))
        return cls(cross, max(len(ends), 1), runs.count)

    def power(self, whitening: Array) -> Array:
        """(frequency,): that of the channels before that filter, against their strong bands."""
        cycles = np.linspace(0, 0.5, len(self.cross))[:, None]
        gain = np.abs(np.exp(-2j * np.pi * cycles * np.arange(len(whitening))) @ whitening) ** 2
        power = np.einsum("fcc->f", self.cross).real / (gain + 1e-12) + 1e-30
        return np.asarray(power / np.quantile(power, 0.8))

    def plain(self) -> list[Array]:
        return self._by_lag(correlation(self.cross))

    def partial(self, *weightings: Array) -> list[Array]:
        """Given all the other channels: with all frequencies alike, then under each weighting."""
        coherency = partial_correlation(self.cross, 0.5 * self.cross.shape[1] / self.segments)
        found = self._by_lag(coherency)
        for weights in weightings:
            found += self._by_lag(
                coherency * (weights / np.sqrt(np.mean(weights**2)))[:, None, None]
            )
        return found

    def mixed(self, mixing: Array) -> "Spectrum":
        return self._replace(cross=mixing.T @ self.cross @ mixing)

    def _by_lag(self, coherency: Array) -> list[Array]:
        return binned(fft.irfft(coherency, axis=0)[: len(coherency) - 1] * self.rows**0.5)


def narrow_line(runs: Runs) -> Array:
    """(channel,): how far each stands above its neighbouring bands, where most channels do."""
    power = abs(waves(runs.values.T)) ** 2
    width = max(power.shape[1] // LINE_BANDS, 3)
    bands = power[:, : power.shape[1] // width * width].reshape(len(power), -1, width)
    level = np.log(to_host(bands.mean(axis=2)) + 1e-12)
    above = level - ndimage.median_filter(level, (1, 11), mode="nearest")
    return np.asarray(above[:, above.mean(axis=0).argmax()] / 2)
