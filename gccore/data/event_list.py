"""A list of events, such as spikes or alarms, and their counts in bins of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from gccore.base.arrays import Array

# In mean times between any two events. By chance no silence reaches 25, so the recorder was off.
PAUSE = 200
ROUNDING = 1e-3  # of a bin: an event so little before its start is on it


class Counts(NamedTuple):
    values: Array  # (bin, kind)
    times: Array  # (bin,): where each starts
    trial_starts: tuple[int, ...]
    gaps: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class EventList:
    """The events are in order of trial, and then of time."""

    names: Sequence[str]  # of the kinds
    times: Array
    kinds: Array  # (event,): a place among the names
    trial_starts: Array  # the first event of each trial

    ARRAYS: ClassVar = ("times", "kinds", "trial_starts")

    def runs(self) -> tuple[Array, Array]:
        """The first event of each stretch that was recorded, and its span (run, start and end).

        Trials that overlap in time are taken to be timed from a stimulus, and to have one span.
        """
        steps = np.diff(self.times)
        steps[self.trial_starts[1:] - 1] = 0
        firsts = np.union1d(self.trial_starts, np.flatnonzero(steps > PAUSE * steps.mean()) + 1)
        spans = np.column_stack([self.times[firsts], self.times[np.r_[firsts[1:], 0] - 1]])
        if len(firsts) == len(self.trial_starts) and np.median(spans[:, 0]) < spans[:, 1].min():
            spans[:] = spans.min(), spans.max()
        return firsts, spans

    def counted(self, step: float) -> Counts:
        def bins(times: Array) -> Array:
            return np.asarray(np.floor(times / step + ROUNDING).astype(np.int64))

        firsts, spans = self.runs()
        lowest, highest = bins(spans).T
        starts = np.r_[0, np.cumsum(highest + 1 - lowest)]
        values = np.zeros((starts[-1], len(self.names)))
        for run, (first, end) in enumerate(pairwise([*firsts, len(self.times)])):
            for start in range(first, end, 1 << 20):  # so that no copy of a long list is made
                ours = slice(start, min(start + (1 << 20), end))
                rows = bins(self.times[ours]) - lowest[run] + starts[run]
                np.add.at(values.reshape(-1), rows * len(self.names) + self.kinds[ours], 1)
        numbers = np.arange(len(values)) + (lowest - starts[:-1]).repeat(np.diff(starts))
        begins_trial = np.isin(firsts, self.trial_starts)
        trials, gaps = (tuple(starts[:-1][it].tolist()) for it in (begins_trial, ~begins_trial))
        return Counts(values, numbers * step, trials, gaps)
