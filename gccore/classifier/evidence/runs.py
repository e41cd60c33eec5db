"""A series as unbroken runs of samples, and the other series that are made from one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from gccore.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Runs:
    values: Array  # (sample, channel), with 0 at a sample that is missing
    history: Array  # (sample,): how many samples run unbroken before each; -1 if it is missing

    @classmethod
    def standardised(cls, values: Array, history: Array) -> "Runs":
        present = (history >= 0)[:, None]
        count, values = max(int(present.sum()), 1), np.where(present, values, 0.0)
        values = (values - values.sum(axis=0) / count) * present
        return cls(values / np.sqrt(np.square(values).sum(axis=0) / count + 1e-60), history)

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

    def lagged(self, rows: Array, lag: int) -> Array:
        """(row, lag from 0, channel)"""
        return np.asarray(self.values.take(rows[:, None] - np.arange(lag + 1), axis=0))

    def filtered(self, weights: Array) -> "Runs":
        """Each channel through its own filter, (lag from 0, channel), then standardised."""
        order, total = len(weights) - 1, weights[0] * self.values
        for lag in range(1, order + 1):
            total[lag:] += weights[lag] * self.values[:-lag]
        return Runs.standardised(total, (self.history - order).clip(-1))

    def steps(self) -> "Runs":
        return self.filtered(np.array([[1.0], [-1.0]]))

    def normal_scores(self) -> "Runs":
        """Each value replaced by the normal one of the same rank, which undoes a sensor's curve."""
        present, scores = self.history >= 0, np.zeros(self.values.shape)
        for channel, column in enumerate(self.values[present].T):
            _, places, ties = np.unique(column, return_inverse=True, return_counts=True)
            scores[present, channel] = ndtri((ties.cumsum() - ties / 2) / len(column))[places]
        return Runs.standardised(scores, self.history)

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
        spaced = np.zeros((places[-1] + 1, self.channels), np.float32)
        spaced[places] = self.values[present]
        end = len(spaced)
        by_lag = [spaced[lag:].T @ spaced[: end - lag] for lag in range(longest + 1)]
        return np.asarray(np.array(by_lag, dtype=float) / len(places))
