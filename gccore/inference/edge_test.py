"""What every test of edges has in common: from rows and a hypothesis, to evidence."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import Standardised
from gccore.inference.diagnostics import Diagnosis
from gccore.inference.sample import Sample
from gccore.results.method import Method
from gccore.runtime.parts import Progress


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The null hypothesis of each of some pairs: that the source has no effect at these lags."""

    targets: Array  # (target,): their places among the nodes
    pairs: Array  # (target, source): true for each pair to test
    lags: list[int]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Against a hypothesis. Each array is (target, source), with NaN where there is no value."""

    p_values: Array
    z: Array  # the statistic on the normal's scale, which still ranks where p-values underflow
    lags: Array  # where the effect is strongest, if the test can tell
    signs: Array
    method: Method = field(default_factory=Method)
    notes: list[str] = field(default_factory=list)
    measures: dict[str, Array] = field(default_factory=dict)  # any more, by their names in a graph
    removed: list[dict[str, Any]] = field(default_factory=list)  # what was regressed out first

    @classmethod
    def none(cls, hypothesis: Hypothesis) -> "Evidence":
        p_values, z, lags, signs = np.full((4, *hypothesis.pairs.shape), np.nan)
        return cls(p_values, z, lags, signs)


class UntestableError(Exception):
    """The rows do not allow the test. The message is a note that tells the user why."""


class EdgeTest(ABC):
    """A test on the rows of `data`, given every node's past up to `max_lag`.

    A test keeps what it has prepared, so that later hypotheses cost less.
    """

    name: ClassVar[str]

    def __init__(self, data: Standardised, max_lag: int, diagnosis: Diagnosis) -> None:
        self.data, self.max_lag, self.diagnosis = data, max_lag, diagnosis

    def run(self, hypothesis: Hypothesis, progress: Progress = lambda done: None) -> Evidence:
        """Test the pairs that can be tested. A channel that cannot is no source and no target."""
        testable = ~self.diagnosis.untestable
        pairs = hypothesis.pairs & testable & testable[hypothesis.targets, None]
        return self._guarded(
            replace(hypothesis, pairs=pairs), lambda it: self._evidence(it, progress)
        )

    def _guarded(self, hypothesis: Hypothesis, test: Callable[[Hypothesis], Evidence]) -> Evidence:
        """What the test finds for the hypothesis's own pairs, or else why it found nothing."""
        if not (pairs := hypothesis.pairs).any():
            return Evidence.none(hypothesis)
        try:
            found = test(hypothesis)
        except UntestableError as why:
            return replace(Evidence.none(hypothesis), notes=[str(why)])
        arrays = (found.p_values, found.z, found.lags, found.signs)
        p_values, z, lags, signs = (np.where(pairs, values, np.nan) for values in arrays)
        measures = {name: np.where(pairs.T, it.T, np.nan).T for name, it in found.measures.items()}
        return replace(found, p_values=p_values, z=z, lags=lags, signs=signs, measures=measures)

    @abstractmethod
    def _evidence(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        """Test at least the pairs asked for, or raise UntestableError."""

    def _on(self, sample: Sample, hypothesis: Hypothesis) -> Evidence:
        """Evidence with its arrays still to fill in, which says what was done to the rows."""
        notes, removed = [], sample.nuisance.names
        if removed:
            notes.append(
                f"The test allows for {', '.join(removed)}. An effect that the clock alone "
                "explains is not called."
            )
        if sample.stride > 1:
            notes.append(f"The test used one row in {sample.stride}: {len(sample.rows):,} of them.")
        method = Method(self.name, nuisances=removed, stride=sample.stride)
        listing = sample.removed(self.data.series)
        return replace(Evidence.none(hypothesis), method=method, notes=notes, removed=listing)


def too_few(why: str, advice: str) -> UntestableError:
    return UntestableError(f"The data are too few for the test: {why}. {advice}")
