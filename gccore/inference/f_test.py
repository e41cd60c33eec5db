"""The classical conditional Granger test: an F test of one source's lags in one equation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from gccore.base.arrays import Array
from gccore.base.errors import how_to_shrink
from gccore.base.sharing import shared_property
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.inference.algebra import as_normal, f_tail, residuals
from gccore.inference.diagnostics import Diagnosis
from gccore.inference.edge_test import Evidence, Hypothesis, too_few
from gccore.inference.reversal import ReversibleTest
from gccore.inference.sample import Sample
from gccore.runtime.parts import Progress

RANK_TOLERANCE = 1e-6  # above the rounding of single-precision files
UNIT_ROOT_REACH = 8  # a root within this many 1/rows of 1 cannot be told from it
MOST_ROOTS = 1500  # past this the roots take too long to find, and the lag is added anyway
CLUSTERING_Z = 5.0
HEAVY_KURTOSIS = 6.0  # twice a normal's
MOST_LAGGED_VALUES = 50_000_000  # rows × channels × lags; past this, the rows are thinned
MOST_COEFFICIENTS = 5_000  # of one target
SPARE_ROWS = 5  # beyond the coefficients


class Corrections(NamedTuple):
    """Where the test departs from the textbook's, because the data break its assumptions."""

    extra_lag: bool  # for a unit root (Toda and Yamamoto 1995)
    hc3: bool  # for heavy tails or a changing variance


class FTest(ReversibleTest):
    """It assumes linear effects, and tests all pairs for the cost of one regression."""

    name = "F"

    def __init__(
        self,
        data: Standardised,
        max_lag: int,
        diagnosis: Diagnosis,
        corrections: Corrections | None = None,
    ) -> None:
        """With no corrections given, the data decide which are needed."""
        super().__init__(data, max_lag, diagnosis)
        self._given = corrections

    def _evidence(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        sample, (extra_lag, hc3) = self._prepared
        p_values, z = _statistics(sample, hypothesis.lags, self.max_lag + extra_lag, hc3)
        evidence = self._on(sample, hypothesis)
        if extra_lag:
            evidence.notes.append(
                "The series may have a unit root, so the test conditions on lag "
                f"{self.max_lag + 1} too (Toda-Yamamoto)."
            )
        if hc3:
            evidence.notes.append(
                "The noise has heavy tails or changing variance, so the test is robust (HC3)."
            )
        return replace(
            evidence,
            p_values=p_values[hypothesis.targets],
            z=z[hypothesis.targets],
            method=replace(evidence.method, extra_lag=extra_lag, hc3=hc3),
        )

    def _worth_checking(self, forwards: Evidence, fdr: float) -> Array:
        """All of them, since that costs no more than one."""
        return np.full(forwards.z.shape, forwards.method.test is not None)

    def _reversed_test(self) -> "FTest":
        return FTest(self._reversed_data(), self.max_lag, self.diagnosis, self._prepared[1])

    @shared_property
    def _prepared(self) -> tuple[Sample, Corrections]:
        if self._given is not None:
            sample = self._sample(self.max_lag + self._given.extra_lag)
            self._require(self.max_lag + self._given.extra_lag, len(sample.rows), sample)
            return sample, self._given
        self._require(self.max_lag, self.data.count_rows(self.max_lag))
        sample = self._sample(self.max_lag)
        extra_lag = _has_unit_root(sample, self.max_lag)
        lags = self.max_lag + extra_lag
        if extra_lag and self.data.count_rows(lags) >= FEWEST_ROWS:
            sample = self._sample(lags)
        rows = min(len(sample.rows), self.data.count_rows(lags))
        self._require(lags, rows if rows >= FEWEST_ROWS else 0, sample)
        return sample, Corrections(extra_lag, _errors_are_uneven(sample, self.max_lag))

    def _sample(self, lags: int) -> Sample:
        most_rows = MOST_LAGGED_VALUES // (len(self.data.nodes) * (lags + 1))
        return Sample.evenly(self.data, lags, most_rows, linear=True)

    def _require(self, lags: int, rows: int, sample: Sample | None = None) -> None:
        """Refuse a regression that is too large. Before there is a sample, it has an intercept."""
        count = len(self.data.nodes) * lags + (sample.nuisance.size if sample else 1)
        if count > MOST_COEFFICIENTS:
            why = (
                f"it has {count:,} coefficients per target, and the limit is {MOST_COEFFICIENTS:,}"
            )
        elif rows < count + SPARE_ROWS:
            why = f"its {count:,} coefficients per target need more than {rows:,} usable rows"
        else:
            return
        raise too_few(why, how_to_shrink(self.max_lag))


def _has_unit_root(sample: Sample, max_lag: int) -> bool:
    channels = len(sample.values)
    if channels * max_lag > MOST_ROOTS:
        return True
    rows = sample.nuisance.remove(sample.at(sample.values, range(max_lag + 1))).swapaxes(0, 1)
    past = rows[1:].reshape(channels * max_lag, -1)
    companion = np.eye(len(past), k=-channels)
    companion[:channels] = np.linalg.lstsq(past.T, rows[0].T, rcond=RANK_TOLERANCE)[0].T
    reach = UNIT_ROOT_REACH / min(len(sample.rows) * sample.stride, 2000)
    return bool(np.abs(np.linalg.eigvals(companion)).max() > 1 - reach)


def _errors_are_uneven(sample: Sample, max_lag: int) -> bool:
    """Whether two channels have heavy tails, or large errors follow large errors."""
    own = sample.nuisance.remove(sample.at(sample.values, range(max_lag + 1)))
    surprise = np.square(residuals(own[:, 0], own[:, 1:]))
    surprise /= surprise.mean(axis=1, keepdims=True).clip(1e-30)
    if (np.square(surprise).mean(axis=1) > HEAVY_KURTOSIS).sum() > 1:
        return True
    ranks = stats.rankdata(surprise.sum(axis=0))
    ranks = (ranks - ranks.mean()) / max(ranks.std(), 1)
    echoes = [ranks[lag:] @ ranks[:-lag] for lag in range(1, 6)]
    return bool(sum(echoes) / np.sqrt(len(echoes) * len(ranks)) > CLUSTERING_Z)


def _statistics(sample: Sample, lags: list[int], longest: int, robust: bool) -> tuple[Array, Array]:
    """The p-values and their z's, (target, source).

    `lags` are tested, given all those up to `longest`. `robust` allows for changing variance (HC3),
    where that is the more cautious. NaN where the other inputs fix a source, or the past a target.
    """
    channels, rows, count = len(sample.values), len(sample.rows), len(lags)
    order = np.array([0, *lags, *(lag for lag in range(1, longest + 1) if lag not in lags)])
    both = sample.nuisance.remove(sample.at(sample.values, order))
    present, past = both[:, 0], both[:, 1:].reshape(-1, rows)
    left, singular, right = linalg.svd(past.T, full_matrices=False)
    kept = singular > RANK_TOLERANCE * np.sqrt(rows)
    left, rotated = left[:, kept], present @ left[:, kept]
    residual = present - rotated @ left.T
    error, degrees_of_freedom = (
        np.square(residual).sum(axis=1),
        rows - sample.nuisance.size - int(kept.sum()),
    )

    # Row c of `loading` turns the rotated targets into coefficient c. Dropping a source's lags
    # adds to the error exactly the part of a target that lies in the span of their rows.
    loading = (right[kept].T / singular[kept]).reshape(channels, longest, -1)[:, :count]
    spans = np.linalg.qr(loading.swapaxes(1, 2)).Q  # (source, direction, lag)
    score = (rotated @ spans).swapaxes(0, 1)  # (target, source, lag)
    explained = np.square(score).sum(axis=2)
    if robust:
        leverage = (np.square(left).sum(axis=1) + sample.nuisance.leverage).clip(max=0.9)
        variance = np.square(residual / (1 - leverage)) + 1e-20
        for source, span in enumerate(spans):
            own = left @ span
            covariance = np.stack([(variance * column) @ own for column in own.T], axis=1)
            solved = np.linalg.solve(covariance, score[:, source, :, None])[..., 0]
            wald = (solved * score[:, source]).sum(axis=1)
            explained[:, source] = np.minimum(
                explained[:, source], wald * error / degrees_of_freedom
            )

    explained /= sample.nuisance.inflation
    error = np.where(error > RANK_TOLERANCE**2 * rows, error, np.nan)[:, None]
    in_null_space = np.square(right[~kept]).sum(axis=0).reshape(channels, -1)[:, :count].sum(axis=1)
    explained[:, in_null_space > RANK_TOLERANCE] = np.nan
    z = as_normal(degrees_of_freedom * np.log1p(explained / error), count)
    return f_tail(explained, count, error, degrees_of_freedom), z
