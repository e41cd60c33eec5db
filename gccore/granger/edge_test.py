"""What every test of edges has in common: from rows and a hypothesis, to evidence."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.data.lagged import Standardised
from gccore.linear.sample import Sample
from gccore.prepare import calendar
from gccore.prepare.diagnostics import Diagnosis
from gccore.prepare.own_rows import own_rows
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.runtime.parallel import map_on_cores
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
    notes: list[Note] = field(default_factory=list)
    measures: dict[str, Array] = field(default_factory=dict)  # any more, by their names in a graph
    removed: list[dict[str, Any]] = field(default_factory=list)  # what was regressed out first

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("p_values", "z", "lags", "signs")}

    @classmethod
    def none(cls, hypothesis: Hypothesis) -> "Evidence":
        p_values, z, lags, signs = np.full((4, *hypothesis.pairs.shape), np.nan)
        return cls(p_values, z, lags, signs)


class UntestableError(Exception):
    """The rows do not allow the test. Its note tells the user why."""

    def __init__(self, kind: str, **values: Any) -> None:
        super().__init__(kind)
        self.note = Note.of(kind, **values)


class EdgeTest(ABC):
    """A test on the rows of `data`, given every node's past up to `max_lag`.

    A test keeps what it has prepared, so that later hypotheses cost less.
    """

    name: ClassVar[str]

    def __init__(self, data: Standardised, max_lag: int, diagnosis: Diagnosis) -> None:
        self.data, self.max_lag, self.diagnosis = data, max_lag, diagnosis

    def run(self, hypothesis: Hypothesis, progress: Progress = lambda done: None) -> Evidence:
        """Test the pairs that can be tested. A channel that cannot is no source and no target."""
        testable = ~(self.diagnosis.untestable | self.data.is_total)
        pairs = hypothesis.pairs & testable & testable[hypothesis.targets, None]
        hypothesis = replace(hypothesis, pairs=pairs)
        if self.data.totals:
            return self.on(self.data.without_totals()).run(hypothesis, progress)
        if self.data.unseen is None:
            return self._guarded(hypothesis, lambda it: self._evidence(it, progress))
        found = self._guarded(hypothesis, lambda it: self._on_own_rows(it, progress))
        rows = (self._own_rows & self.data.is_row(self.max_lag)).sum(axis=1)
        return replace(
            found,
            method=replace(found.method, filled=int(self.data.unseen.sum())),
            measures=found.measures | {"target_rows": rows[hypothesis.targets]},
        )

    def on(self, data: Standardised) -> "EdgeTest":
        """The same test on other data, with the choices that it made on its own."""
        return type(self)(data, self.max_lag, self.diagnosis)

    def can_repeat(self) -> bool:
        """Whether it costs little enough to be run for each target by itself."""
        return True

    @shared_property
    def _own_rows(self) -> Array:
        return own_rows(self.data, self.max_lag)

    def _on_own_rows(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        """Each target by itself, where holes were filled. One with too few rows is not tested."""
        if not self.can_repeat():
            return self._evidence(hypothesis, progress)

        def of_target(at: int, told: Progress) -> Evidence:
            ours = Hypothesis(hypothesis.targets[[at]], hypothesis.pairs[[at]], hypothesis.lags)
            test = self.on(self.data.with_same_values(only_rows=self._own_rows[ours.targets[0]]))
            return test._guarded(ours, lambda it: test._evidence(it, told))

        found = map_on_cores(of_target, range(len(hypothesis.targets)), progress)
        if not (tested := [each for each in found if each.method.test]):
            return found[0]
        arrays: dict[str, Any] = {
            name: np.concatenate([each.arrays[name] for each in found]) for name in found[0].arrays
        }
        measures = {
            name: np.concatenate([each.measures.get(name, like * np.nan) for each in found])
            for name, like in tested[0].measures.items()
        }
        is_short = [bool(each.notes) and not each.method.test for each in found]
        notes = [*tested[0].notes]
        if short := np.array(self.data.nodes)[hypothesis.targets][is_short].tolist():
            notes.append(Note.of("short targets", channels=short))
        return replace(tested[0], **arrays, measures=measures, notes=notes)

    def _guarded(self, hypothesis: Hypothesis, test: Callable[[Hypothesis], Evidence]) -> Evidence:
        """What the test finds for the hypothesis's own pairs, or else why it found nothing."""
        if not (pairs := hypothesis.pairs).any():
            return Evidence.none(hypothesis)
        try:
            found = test(hypothesis)
        except UntestableError as why:
            return replace(Evidence.none(hypothesis), notes=[why.note])
        arrays: dict[str, Any] = {
            key: np.where(pairs, it, np.nan) for key, it in found.arrays.items()
        }
        measures = {name: np.where(pairs.T, it.T, np.nan).T for name, it in found.measures.items()}
        return replace(found, **arrays, measures=measures)

    @abstractmethod
    def _evidence(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        """Test at least the pairs asked for, or raise UntestableError."""

    def _on(self, sample: Sample, hypothesis: Hypothesis) -> Evidence:
        """Evidence with its arrays still to fill in, which says what was done to the rows."""
        notes = [Note.of("thinned", stride=sample.stride)] * (sample.stride > 1)
        method = Method(self.name, nuisances=sample.nuisance.names, stride=sample.stride)
        listing = calendar.listing(sample.nuisance.kinds, self.data.series, sample.stride)
        return replace(Evidence.none(hypothesis), method=method, notes=notes, removed=listing)
