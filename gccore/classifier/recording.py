"""A series as the classifier reads it, and parts of one."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

import numpy as np

from gccore.base.arrays import Array, since
from gccore.classifier.known import Known
from gccore.data.labels import read_labels
from gccore.data.lagged import Standardised

USUAL_HORIZON = 42  # the longest delay looked for, in samples
PIECES = 16  # from which a recording that is too long is sampled
LONGEST_HOLE = 10  # samples


@dataclass(frozen=True, eq=False)
class Recording:
    values: Array  # (sample, channel)
    history: Array  # (sample,): how many samples run unbroken before each; -1 if it is missing
    elapsed: Array  # (sample,): the same, but counting on through samples that are missing
    trials: Array  # (sample,): each one's trial, from 0
    phases: Array | None  # (sample,): equal where an evoked response would be; None for one trial
    turns: Array  # (channel,): a full turn, in the units of `values`; NaN unless it is an angle
    is_category: Array  # (channel,): true if its values are known to have no order
    known: Known
    clean: bool = True  # what the clock explains may be taken out of it
    unmixed: bool = False  # its channels are the components that gclab made of some sensors

    @classmethod
    def of(cls, data: Standardised, assumed: Collection[str] = ()) -> "Recording":
        """The nodes, and then the covariates. Long stretches that are missing take up no room."""
        series, lagged = data.series, data.lagged(0)
        starts, samples = np.array(series.trial_starts), np.arange(len(series.values))
        trials = np.searchsorted(starts, samples, "right") - 1
        phases = samples - starts[trials] if len(starts) > 1 else None
        labels = read_labels(series.labels)
        if phases is not None and labels and not labels.continuous:
            phases = phases * (len(labels.names) + 1) + labels.classes + 1
        values = np.hstack([lagged.values, lagged.covariates]) if data.covariates else lagged.values
        elapsed = since(np.isin(samples, [*series.trial_starts, *series.gaps]))
        order = np.argsort(~data.is_node, kind="stable")
        names = [series.channels[at] for at in order]
        turns = np.array([series.angles.get(name, np.nan) for name in names])
        if series.angles:
            turns /= replace(data, covariates=()).units[1][order]
        is_category = np.array([name in series.categories for name in names])
        history, known = series.history(), Known.of(series, assumed)
        whole = cls(values, history, elapsed, trials, phases, turns, is_category, known, data.clean)
        if len(lagged.rows) > 0.8 * len(samples):
            return whole
        # Short holes stay, since a delay or a season is counted through them.
        near = np.convolve(whole.history >= 0, np.ones(LONGEST_HOLE + 1))[LONGEST_HOLE // 2 :]
        return whole._at(samples[near[: len(samples)] > 0])

    @property
    def channels(self) -> int:
        return int(self.values.shape[1])

    @property
    def layout(self) -> Hashable:
        """Equal for recordings that can be judged together: their samples lie alike in time."""
        clocks = self.history, self.elapsed, self.trials, self.phases
        return self.channels, self.unmixed, *(it is not None and it.tobytes() for it in clocks)

    def of_channels(self, channels: Array) -> "Recording":
        return replace(
            self,
            values=self.values.take(channels, axis=1),
            turns=self.turns[channels],
            is_category=self.is_category[channels],
        )

    def at_most(self, samples: int) -> "Recording":
        """Evenly spaced pieces of it, if it is longer than that."""
        length = len(self.values)
        return self if length <= samples else self._at(in_pieces(length, samples)[0])

    def _at(self, samples: Array) -> "Recording":
        unbroken = _unbroken(samples)
        return replace(
            self,
            values=self.values[samples],
            history=np.minimum(self.history[samples], unbroken),
            elapsed=np.minimum(self.elapsed[samples], unbroken),
            trials=np.unique(self.trials[samples], return_inverse=True)[1],
            phases=None if self.phases is None else self.phases[samples],
        )


def in_pieces(length: int, most: int) -> tuple[Array, Array]:
    """At most so many samples in evenly spaced pieces, and how many run unbroken before each."""
    samples = np.arange(length)
    if length > most:
        starts = np.linspace(0, length - most // PIECES, PIECES).astype(int)
        samples = (starts[:, None] + np.arange(most // PIECES)).ravel()
    return samples, _unbroken(samples)


def _unbroken(samples: Array) -> Array:
    return since(np.diff(samples, prepend=-2) != 1)
