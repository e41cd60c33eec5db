"""A series' sizes and names, without its values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gccore.data.head import Position


@dataclass(frozen=True)
class Outline:
    """Enough of a series to tell whether a job can work, without its values."""

    channels: Sequence[str]
    columns: Sequence[str]
    stretches: Sequence[Sequence[int]]  # (length, how many) of the unbroken runs of samples
    n_trials: int = 1
    trial_length: int = 0  # which half of the trials reach
    classes: Sequence[str] = ()  # of the labels
    scored: bool = False  # the labels are a continuous score, and the classes its two ends
    samples: int = 0
    sampling_rate: float | None = None
    span: Sequence[float] = (-1e300, 1e300)  # the first and last time, or else sample of a trial
    dated: bool = False
    events: Mapping[str, int] = field(default_factory=dict)  # how many there are of each
    not_positive: Sequence[str] = ()  # the channels with a value of 0 or less, but for counts
    # For each event that has durations, their (length in samples, how many).
    durations: Mapping[str, Sequence[Sequence[int]]] = field(default_factory=dict)
    # The stretches once the holes are filled, if they cost enough rows for that to be done.
    filled_stretches: Sequence[Sequence[int]] | None = None
    categories: Sequence[str] = ()
    text_columns: Mapping[str, int] = field(default_factory=dict)  # each with its place
    # These four are as a Series has them.
    types: Mapping[str, str] = field(default_factory=dict)
    positions: Mapping[str, Position] = field(default_factory=dict)
    slower: Mapping[str, float] = field(default_factory=dict)
    restated: Mapping[str, Sequence[str]] = field(default_factory=dict)
    row_step: float = 0.0  # the usual time between samples, in the unit of `span`; 0 if not known
    lists_events: bool = False  # it can be counted again at any step
    transformed: bool = False  # by the codes in its file

    def when_filled(self, clean: bool = True) -> "Outline":
        """Data that are not to be cleaned keep their holes."""
        if self.filled_stretches is None or not clean:
            return self
        return replace(self, stretches=self.filled_stretches, filled_stretches=None)

    def rows(self, lag: int) -> int:
        """How many samples have `lag` unbroken samples before them."""
        return sum(max(length - lag, 0) * count for length, count in self.stretches)

    def describe(self) -> dict[str, Any]:
        return {
            "channels": list(self.channels),
            "n_trials": self.n_trials,
            "n_samples": self.samples,
            "sampling_rate": self.sampling_rate,
            "dates": [str(it) for it in np.array(self.span).astype("M8[s]").astype("M8[D]")]
            if self.dated
            else None,
            "labels": list(self.classes[:100]),
            "events": dict(sorted(self.events.items())),
            "text_columns": list(self.text_columns),
        }

    def respelled(self, usual: Mapping[str, str]) -> "Outline":
        """With those spellings for its labels and events."""
        return replace(
            self,
            classes=[usual.get(name, name) for name in self.classes],
            events={usual.get(name, name): count for name, count in self.events.items()},
            durations={usual.get(name, name): each for name, each in self.durations.items()},
        )
