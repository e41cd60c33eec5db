"""A series as unbroken runs of samples, and the other series that are made from one.

Its values may lie on a GPU. What is worked out from them is small, and is brought to the host.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.special import ndtri

from gccore.base.arrays import Array
from gccore.base.placement import (
    Placed,
    beside,
    contiguous,
    library,
    products,
    single,
    to_host,
    zeros,
)

CACHED_VALUES = 250_000  # so many are transformed at once on a CPU
DIRECT_LAGS = 8  # past this, correlations cost less by Fourier transforms


@dataclass(frozen=True, eq=False)
class Runs:
    # (sample, graph, channel), with 0 at a sample that is missing. A lone graph needs no axis.
    values: Placed
    history: Array  # (sample,): how many samples run unbroken before each; -1 if it is missing

    @classmethod
    def standardised(cls, values: Placed, history: Array) -> "Runs":
        """It takes the values over, and changes them."""
        missing = np.flatnonzero(history < 0)
        count = max(len(history) - len(missing), 1)
        values[missing] = 0
        values -= library(values).einsum("s...->...", values) / count
        values[missing] = 0
        values *= (library(values).einsum("s...,s...->...", values, values) / count + 1e-60) ** -0.5
        return cls(values, history)

    @property
    def channels(self) -> int:
        return int(self.values.shape[-1])

    @cached_property
    def count(self) -> int:
        """Of the samples that are present."""
        return int((self.history >= 0).sum())

    @cached_property
    def usual_length(self) -> int:
        """Of a run: what they all have, if they are equal."""
        known = self.history[self.history >= 0]
        return int(min(2 * np.median(known), known.max())) + 1

    def rows(self, lag: int) -> Array:
        return np.flatnonzero(self.history >= lag)

    def lagged(self, rows: Array, lag: int) -> Placed:
        """(row, lag from 0, graph, channel)"""
        return self.values[rows[:, None] - np.arange(lag + 1)]

    def filtered(self, weights: Array) -> "Runs":
        """Each channel through its own filter, (lag from 0, graph, channel), then standardised."""
        values, size = self.values.reshape(len(self.values), -1), len(weights)
        if isinstance(values, np.ndarray):
            pasts = sliding_window_view(values, size, axis=0)
        else:
            pasts = values.unfold(0, size, 1)
        taps = beside(values, (weights[::-1] * np.ones(self.values.shape[1:])).reshape(size, -1))
        total = zeros(values, *values.shape)
        total[size - 1 :] = library(values).einsum("slc,lc->sc", pasts.swapaxes(1, 2), taps)
        history = (self.history - size + 1).clip(-1)
        return Runs.standardised(total.reshape(self.values.shape), history)

    def steps(self) -> "Runs":
        return self.filtered(np.array([1.0, -1.0])[:, None, None])

    def normal_scores(self) -> "Runs":
        """Each value replaced by the normal one of the same rank, which undoes a sensor's curve."""
        rows, xp = self.rows(0), library(self.values)
        columns = _transposed(self.values[rows].reshape(len(rows), -1))
        by_halves = beside(columns, ndtri(np.arange(2 * len(rows)).clip(1) / (2 * len(rows))))
        for column in columns:
            order = column.argsort()
            rising = column[order]
            if xp is np and (rising[1:] > rising[:-1]).all():  # a device would be waited for
                column[order] = by_halves[1::2]
            else:  # equal values share a rank
                twice = sum(xp.searchsorted(rising, rising, side=it) for it in ("left", "right"))
                column[order] = by_halves[twice]
        scores = zeros(columns, *self.values.shape)
        scores[rows] = _transposed(columns).reshape(len(rows), *scores.shape[1:])
        return Runs.standardised(scores, self.history)

    def coarser(self, factor: int) -> "Runs":
        """The mean of each `factor` samples in a row."""
        ends = np.flatnonzero((self.history >= 0) & (self.history % factor == factor - 1))
        totals = library(self.values).einsum("sl...->s...", self.lagged(ends, factor - 1))
        return Runs.standardised(totals, self.history[ends] // factor)

    def through_holes(self, elapsed: Array) -> "Runs":
        """With a 0 for each missing sample that `elapsed` counts on through, and no break there."""
        return Runs(self.values, elapsed.clip(-1))

    def correlations(self, longest: int) -> Array:
        """(lag from 0, graph, later channel, earlier). No product reaches across a break."""
        present = self.history >= 0
        places = np.arange(present.sum()) + longest * np.cumsum(self.history[present] == 0)
        end, size = int(places[-1]) + 1, fft.next_fast_len(3 * longest, real=True)
        values = single(self.values)[self.rows(0)]
        spaced = zeros(values, end + size, *values.shape[1:])
        spaced[places] = values
        if longest <= DIRECT_LAGS:
            by_lag = [products(spaced[lag : end + lag], spaced[:end]) for lag in range(longest + 1)]
            sums = to_host(library(values).stack(by_lag))
        else:  # each stretch meets itself and the `longest` samples that follow it
            starts = np.arange(0, end, size - longest)
            cross = cross_spectra(spaced, starts, np.ones(size), earlier=size - longest)
            sums = to_host(by_lag_of(cross, size)[: longest + 1])
        return np.divide(sums, len(places), dtype=float)


def waves(values: Placed, size: int | None = None) -> Placed:
    """The Fourier transform along the first axis, in single precision."""
    transforms = fft if isinstance(values, np.ndarray) else library(values).fft
    return transforms.rfft(single(values), size, 0)


def by_lag_of(spectra: Placed, size: int | None = None) -> Placed:
    """The reverse of `waves`."""
    xp = library(spectra)
    return (fft if xp is np else xp.fft).irfft(xp.asarray(spectra, dtype=xp.complex64), size, 0)


def cross_spectra(values: Placed, starts: Array, window: Array, earlier: int = 0) -> Placed:
    """(frequency, graph, channel, channel), summed over the windowed segments of the values.

    If `earlier` is given, the second channel has only so many first samples of each segment.
    """
    size, (_, graphs, channels), xp = len(window), values.shape, library(values)
    shape = size // 2 + 1, graphs, channels, channels
    cross = xp.zeros(shape, dtype=xp.complex128, device=values.device)
    step = max(CACHED_VALUES // (size * channels), 128) if xp is np else 8192
    for first in range(0, len(starts), step):
        segments = values[np.arange(size)[:, None] + starts[first : first + step]]
        segments *= beside(values, window[:, None, None, None].astype(np.float32))
        later = waves(segments).swapaxes(1, 2)
        theirs = waves(segments[:earlier], size).swapaxes(1, 2) if earlier else later
        cross += later.mT @ theirs.conj()
    return cross


def _transposed(values: Placed) -> Placed:
    """A copy. NumPy makes it several times faster by tiles that fit its cache."""
    if not isinstance(values, np.ndarray):
        return contiguous(values.T)
    copy = np.empty(values.shape[::-1])
    for row in range(0, len(values), 512):
        for column in range(0, len(copy), 512):
            tile = values[row : row + 512, column : column + 512]
            copy[column : column + 512, row : row + 512] = tile.T
    return copy
