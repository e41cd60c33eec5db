"""A few thousand samples of a recording, with what each of two forecasts leaves of them.

The evidence on variances, changes and levels is taken from this, on the host.
"""

from dataclasses import dataclass, replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import to_host
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.recording import in_pieces

MOST_SAMPLES, MOST_VALUES = 12_000, 250_000  # the second is samples × channels


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The first three are (sample, graph, channel), standardised, and 0 where there is none."""

    values: Array
    surprises: Array  # what each channel's own past leaves
    errors: Array  # what a sparse linear forecast from all the channels leaves
    history: Array  # as in Runs
    rows: Array  # the samples that have errors
    samples: Array  # the place of each in the recording

    @classmethod
    def of(cls, runs: Runs, surprise: Runs, weights: Array) -> "Excerpt":
        """weights are the sparse forecast's, (graph, target, lag from 1 × source)."""
        most = min(MOST_SAMPLES, MOST_VALUES // runs.channels)
        samples, unbroken = in_pieces(len(runs.history), most)
        history = np.minimum(runs.history[samples], unbroken)
        values, surprises = (to_host(it.values[samples]) for it in (runs, surprise))
        by_lag = weights.reshape(*weights.shape[:2], -1, runs.channels).transpose(2, 0, 3, 1)
        errors = values.copy()
        for lag, each in enumerate(by_lag, 1):
            errors[lag:] -= (values[:-lag].swapaxes(0, 1) @ each).swapaxes(0, 1)
        errors = Runs.standardised(errors, (history - len(by_lag)).clip(-1)).values
        singles = (it.astype(np.float32) for it in (values, surprises, errors))
        values, surprises, errors = singles
        rows = np.flatnonzero(history >= len(by_lag))
        return cls(values, surprises, errors, history, rows if len(rows) else samples[:1], samples)

    @property
    def channels(self) -> int:
        return int(self.values.shape[-1])

    def of_graph(self, graph: int) -> "Excerpt":
        """Without the axis of graphs."""
        values, surprises, errors = (
            it[:, graph] for it in (self.values, self.surprises, self.errors)
        )
        return replace(self, values=values, surprises=surprises, errors=errors)

    def some_rows(self, most: int) -> Array:
        """One row in so many, if there are more than that."""
        return self.rows[:: -(-len(self.rows) // most)]


def as_columns(values: Array) -> Array:
    """A copy of (column, row, graph, channel) as (graph, column, channel, row)."""
    return values.transpose(2, 0, 3, 1).copy()


def unit_columns(columns: Array) -> Array:
    """Of (..., row): each with mean 0 and variance 1, in place."""
    columns -= columns.mean(axis=-1, keepdims=True)
    columns *= (np.vecdot(columns, columns)[..., None] / columns.shape[-1] + 1e-12) ** -0.5
    return columns
