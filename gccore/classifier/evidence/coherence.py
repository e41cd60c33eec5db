"""Coherency by lag. A filter that all channels share changes it little, unlike a regression."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, diagonal, single, to_host
from gccore.classifier.evidence.runs import Runs, by_lag_of, cross_spectra, waves
from gccore.classifier.evidence.scales import Named, binned, correlation, partial_correlation, under

LONGEST_SEGMENT = 128
LINE_BANDS = 256  # in which a narrow line is looked for


class Spectrum(NamedTuple):
    cross: Placed  # (frequency, graph, channel, channel), summed over the segments
    segments: int
    rows: int

    @classmethod
    def of(cls, runs: Runs) -> "Spectrum":
        """Welch's estimate, with segments short enough to have more of them than channels."""
        longest = min(runs.count / (1.5 * runs.channels), LONGEST_SEGMENT)
        length = max(int(min(max(longest, 8), runs.usual_length)) // 2 * 2, 2)
        at_half = (runs.history + 1) % (length // 2) == 0
        ends = np.flatnonzero((runs.history >= length - 1) & at_half)
        cross = cross_spectra(single(runs.values), ends + 1 - length, np.hanning(length + 2)[1:-1])
        return cls(cross, max(len(ends), 1), runs.count)

    def power(self, whitening: Array) -> Array:
        """(frequency, graph): that of the channels before that filter, against their strong bands.

        whitening is (lag from 0, graph).
        """
        cycles = np.linspace(0, 0.5, len(self.cross))[:, None]
        gain = np.abs(np.exp(-2j * np.pi * cycles * np.arange(len(whitening))) @ whitening) ** 2
        power = to_host(diagonal(self.cross).sum(axis=2)).real / (gain + 1e-12) + 1e-30
        return np.asarray(power / np.quantile(power, 0.8, axis=0))

    def features(self, power: Array, unmixing: Array) -> Named:
        """Partial coherency is given all the other channels."""
        ridge, weights = 0.5 * self.cross.shape[-1] / self.segments, power / (power + 0.03)
        partial = partial_correlation(self.cross, ridge)
        weights = beside(partial, (weights / np.mean(weights**2, axis=0) ** 0.5)[..., None, None])
        unmixing = beside(partial, unmixing.astype(complex))
        unmixed = unmixing.mT @ self.cross @ unmixing
        views = {
            "partial coherency": partial,
            "partial coherency in strong bands": partial * weights,
            "coherency": correlation(self.cross),
            "partial coherency, unmixed": partial_correlation(unmixed, ridge),
        }
        found: Named = {}
        for name, view in views.items():
            found |= under(name, binned(to_host(by_lag_of(view)[: len(view) - 1]) * self.rows**0.5))
        return found


def shape_of(power: Array) -> dict[str, Array]:
    """Each (graph,), of the spectrum that the channels share. A jump is a line, such as hum."""
    cycles, tenths = np.linspace(0, 1, len(power)), np.linspace(0, 1, 10)
    ten = np.array([np.interp(tenths, cycles, it) for it in power.T]).T
    jump = np.max(power[1:] / (power[:-1] + 1e-12), axis=0)
    return {
        "peak of power": np.log(power.max(axis=0)) / 6,
        "largest jump in power": np.log(jump + 1e-12) / 3,
    } | {f"power at {at}/9 of Nyquist": it for at, it in enumerate(np.log(ten + 1e-9) / 6)}


def narrow_line(runs: Runs) -> Array:
    """(graph, channel): how far each stands above its neighbouring bands, where most do."""
    power = abs(waves(runs.values)) ** 2
    width = max(len(power) // LINE_BANDS, 3)
    bands = power[: len(power) // width * width].reshape(-1, width, *power.shape[1:])
    level = np.log(to_host(bands.mean(axis=1)) + 1e-12)
    around = sliding_window_view(np.pad(level, [(5, 5), (0, 0), (0, 0)], "edge"), 11, 0)
    above = level - np.sort(around)[..., 5]
    return np.asarray(above[above.mean(axis=2).argmax(axis=0), range(level.shape[1])] / 2)
