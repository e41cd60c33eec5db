"""The classical conditional Granger test: an F test of one source's lags in one equation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gccore.base.algebra import residuals
from gccore.base.arrays import Array, mid_ranks
from gccore.base.caps import MOST_LAGGED_VALUES
from gccore.base.sharing import shared_property
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.granger.edge_test import Evidence, Hypothesis, UntestableError
from gccore.granger.reversal import ReversibleTest
from gccore.linear.least_squares import Errors, LeastSquares, hac_lags
from gccore.linear.moments import Moments
from gccore.linear.sample import Sample
from gccore.prepare.diagnostics import Diagnosis
from gccore.results.notes import Note
from gccore.runtime.parts import Progress

UNIT_ROOT_REACH = 8  # a root within this many 1/rows of 1 cannot be told from it
CLUSTERING_Z = 5.0
HEAVY_KURTOSIS = 6.0  # twice a normal's
MOST_COEFFICIENTS = 5_000  # of one target
MOST_REPEATED_WORK = 2e11  # targets × rows × coefficients²: about half a minute
SPARE_ROWS = 5  # beyond the coefficients


class Corrections(NamedTuple):
    """Where the test departs from the textbook's, because the data break its assumptions."""

    extra_lag: bool  # for a unit root (Toda and Yamamoto 1995)
    errors: Errors


class FTest(ReversibleTest):
    """It assumes linear effects, and tests all pairs for the cost of one regression."""

    name = "F"

    def __init__(
        self,
        data: Standardised,
        max_lag: int,
        diagnosis: Diagnosis,
        errors: Errors | None = None,
        extra_lag: bool | None = None,
        moments: Moments | None = None,
    ) -> None:
        """The data decide each correction that is not given. `moments` are theirs, if known."""
        super().__init__(data, max_lag, diagnosis)
        self._errors, self._extra_lag = errors, extra_lag if data.clean else False
        self._moments = moments

    @shared_property
    def plain(self) -> LeastSquares:
        """The regression at max_lag itself. It raises UntestableError if the rows are too few."""
        self._require(self.max_lag, self.data.count_rows(self.max_lag))
        return self._regress(self.max_lag)

    @shared_property
    def corrections(self) -> Corrections:
        extra_lag = _has_unit_root(self.plain) if self._extra_lag is None else self._extra_lag
        errors = self._errors
        if errors is None:
            sample = self._longer.sample if extra_lag else self.plain.sample
            errors = "cautious" if _errors_are_uneven(sample, self.max_lag) else "classical"
        return Corrections(extra_lag, errors)

    def of_blocks(self, groups: Sequence[Array], allowed: Array, lags: list[int]) -> Evidence:
        """Between groups of channels, each of which is tested as a whole. allowed is theirs."""
        hypothesis = Hypothesis(np.arange(len(groups)), allowed, lags)
        testable = np.array([not self.diagnosis.untestable[group].any() for group in groups])
        pairs = allowed & testable & testable[:, None]
        return self._guarded(replace(hypothesis, pairs=pairs), lambda it: self._among(groups, it))

    def _evidence(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        evidence = self._among([*np.arange(len(self.data.nodes))[:, None]], hypothesis)
        lags, signs = self._tested.strongest_lags(hypothesis.lags)
        return replace(evidence, lags=lags[hypothesis.targets], signs=signs[hypothesis.targets])

    @property
    def _tested(self) -> LeastSquares:
        return self._longer if self.corrections.extra_lag else self.plain

    def _among(self, groups: Sequence[Array], hypothesis: Hypothesis) -> Evidence:
        extra_lag, errors = self.corrections
        fit, ours = self._tested, hypothesis.targets
        found = fit.wald(groups, hypothesis.lags, errors, self.diagnosis.leaks)
        evidence = self._on(fit.sample, hypothesis)
        if extra_lag:
            evidence.notes.append(Note.of("unit root"))
        if errors == "cautious" and not self.data.cleared:
            evidence.notes.append(Note.of("robust errors"))
        method = replace(
            evidence.method,
            extra_lag=extra_lag,
            hc3=errors in ("cautious", "hc3"),
            errors=errors,
            zero_sum=bool(self.diagnosis.leaks.any()),
            hac_lags=hac_lags(fit.rows) if errors == "hac" else None,
        )
        measures = {
            "statistics": found.statistics[ours],
            "degrees_of_freedom": found.degrees_of_freedom[ours],
        }
        p_values, z = found.p_values[ours], found.z[ours]
        return replace(evidence, p_values=p_values, z=z, method=method, measures=measures)

    def _worth_checking(self, forwards: Evidence, fdr: float) -> Array:
        """All of them, since that costs no more than one."""
        return np.full(forwards.z.shape, forwards.method.test is not None)

    def on(self, data: Standardised) -> "FTest":
        extra_lag, errors = self.corrections
        return FTest(data, self.max_lag, self.diagnosis, errors, extra_lag)

    def can_repeat(self) -> bool:
        nodes = len(self.data.nodes)
        inputs = nodes * self.max_lag
        rows = min(self.data.count_rows(self.max_lag), MOST_LAGGED_VALUES / inputs)
        return nodes * (rows + 3 * inputs) * inputs**2 <= MOST_REPEATED_WORK

    @shared_property
    def _longer(self) -> LeastSquares:
        """With the lag that is added for a unit root."""
        rows = self.data.count_rows(self.max_lag + 1)
        self._require(self.max_lag + 1, rows if rows >= FEWEST_ROWS else 0)
        return self._regress(self.max_lag + 1)

    def _regress(self, lags: int) -> LeastSquares:
        most_rows = MOST_LAGGED_VALUES // (len(self.data.nodes) * (lags + 1))
        sample = Sample.evenly(self.data, lags, most_rows, linear=True)
        self._require(lags, len(sample.rows), sample)
        return LeastSquares.of(sample, lags, self._moments, int(self.diagnosis.leaks.any()))

    def _require(self, lags: int, rows: int, sample: Sample | None = None) -> None:
        """Refuse a regression that is too large. Before there is a sample, it has an intercept."""
        count = len(self.data.nodes) * lags + (sample.nuisance.size if sample else 1)
        if count > MOST_COEFFICIENTS:
            raise UntestableError(
                "too many coefficients", coefficients=count, limit=MOST_COEFFICIENTS
            )
        if rows < count + SPARE_ROWS:
            raise UntestableError("few rows for coefficients", coefficients=count, rows=rows)


def _has_unit_root(fit: LeastSquares) -> bool:
    """It is taken to have one if the roots would take too long to find."""
    reach = UNIT_ROOT_REACH / min(fit.rows * fit.sample.stride, 2000)
    return fit.largest_root is None or fit.largest_root > 1 - reach


def _errors_are_uneven(sample: Sample, max_lag: int) -> bool:
    """Whether two channels have heavy tails, or large errors follow large errors."""
    own = sample.nuisance.remove(sample.at(sample.values, range(max_lag + 1)))
    surprise = np.square(residuals(own[:, 0], own[:, 1:]))
    surprise /= surprise.mean(axis=1, keepdims=True).clip(1e-30)
    if (np.square(surprise).mean(axis=1) > HEAVY_KURTOSIS).sum() > 1:
        return True
    ranks = mid_ranks(surprise.sum(axis=0))
    ranks = (ranks - ranks.mean()) / max(ranks.std(), 1)
    echoes = [ranks[lag:] @ ranks[:-lag] for lag in range(1, 6)]
    return bool(sum(echoes) / np.sqrt(len(echoes) * len(ranks)) > CLUSTERING_Z)
