"""A series as unbroken runs of samples, and the other series that are made from one.

Its values may lie on a GPU. What is worked out from them is small, and is brought to the host.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, contiguous, library, single, to_host, zeros

CACHED_VALUES = 30_000


@dataclass(frozen=True, eq=False)
class Runs:
    values: Placed  # (sample, channel), with 0 at a sample that is missing
    history: Array  # (sample,): how many samples run unbroken before each; -1 if it is missing

    @classmethod
    def standardised(cls, values: Placed, history: Array) -> "Runs":
        """It takes the values over, and changes them."""
        missing = np.flatnonzero(history < 0)
        count = max(len(history) - len(missing), 1)
        values[missing] = 0
        values -= values.sum(axis=0) / count
        values[missing] = 0
        values *= (library(values).einsum("sc,sc->c", values, values) / count + 1e-60) ** -0.5
        return cls(values, history)

    @property
    def channels(self) -> int:
        return int(self.values.shape[1])

    @property
    def count(self) -> int:
        """Of the samples that are present."""
        return int((self.history >= 0).sum())

    @property
    def usual_length(self) -> int:
        """Of a run: what they all have, if they are equal."""
        known = self.history[self.history >= 0]
        return int(min(2 * np.median(known), known.max())) + 1

    def rows(self, lag: int) -> Array:
        return np.flatnonzero(self.history >= lag)

    def lagged(self, rows: Array, lag: int) -> Placed:
        """(row, lag from 0, channel)"""
        return self.values[rows[:, None] - np.arange(lag + 1)]

    def filtered(self, weights: Array) -> "Runs":
        """Each channel through its own filter, (lag from 0, channel), then standardised."""
        values, order, end = self.values, len(weights) - 1, len(self.values)
        taps = beside(values, weights)
        total = taps[0] * values
        step = CACHED_VALUES // self.channels if isinstance(values, np.ndarray) else end
        for start in range(order, end, step):
            piece = total[start : start + step]
            for lag in range(1, order + 1):
                piece += taps[lag] * values[start - lag :][: len(piece)]
        return Runs.standardised(total, (self.history - order).clip(-1))

    def steps(self) -> "Runs":
        return self.filtered(np.array([[1.0], [-1.0]]))

    def normal_scores(self) -> "Runs":
        """Each value replaced by the normal one of the same rank, which undoes a sensor's curve."""
        rows, xp, scores = (
            self.rows(0),
            library(self.values),
            zeros(self.values, self.channels, len(self.history)),
        )
        by_halves = beside(scores, ndtri(np.arange(2 * len(rows)).clip(1) / (2 * len(rows))))
        places = beside(scores, rows)
        for channel, column in enumerate(self.values[rows].T):
            order = column.argsort()
            rising = column[order]
            twice = sum(xp.searchsorted(rising, rising, side=side) for side in ("left", "right"))
            scores[channel, places[order]] = by_halves[twice]  # equal values share a rank
        return Runs.standardised(contiguous(scores.T), self.history)

    def coarser(self, factor: int) -> "Runs":
        """The mean of each `factor` samples in a row."""
        ends = np.flatnonzero((self.history >= 0) & (self.history % factor == factor - 1))
        return Runs.standardised(
            self.lagged(ends, factor - 1).mean(axis=1), self.history[ends] // factor
        )

    def through_holes(self, elapsed: Array) -> "Runs":
        """With a 0 for each missing sample that `elapsed` counts on through, and no break there."""
        return Runs(self.values, elapsed.clip(-1))

    def correlations(self, longest: int) -> Array:
        """(lag from 0, later channel, earlier channel). No product reaches across a break."""
        present = self.history >= 0
        places = np.arange(present.sum()) + longest * np.cumsum(self.history[present] == 0)
        values = single(self.values)[self.rows(0)]
        spaced = zeros(values, end := int(places[-1]) + 1, self.channels)
        spaced[places] = values
        by_lag = [spaced[lag:].T @ spaced[: end - lag] for lag in range(longest + 1)]
        return np.divide(to_host(library(values).stack(by_lag)), len(places), dtype=float)
