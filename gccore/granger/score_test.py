"""The non-linear test of edges: robust score tests against a greedy null model."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import special

from gccore.base.algebra import SMALLEST_P, as_normal, f_tail
from gccore.base.arrays import Array
from gccore.base.caps import most_scored_rows
from gccore.base.sharing import shared_property
from gccore.data.lagged import FEWEST_ROWS
from gccore.granger import kernels
from gccore.granger.edge_test import Evidence, Hypothesis, UntestableError
from gccore.granger.greedy import LENIENCE, TargetModel
from gccore.granger.reversal import ReversibleTest
from gccore.granger.terms import Inputs
from gccore.linear.sample import MOST_NONLINEAR_ROWS, Sample
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress

# How the error rate is shared among the ways in which a source can act.
BLOCK_SHARES = {"first_lags": 0.2, "sum_of_lags": 0.3, "one_lag": 0.1, "curve": 0.2, "product": 0.2}
MONOTONE = 0.7  # a curve's net rise, as a share of all its rises and falls
FIXED = 1e-9  # of its variance: a target with no more error than this has nothing to test
SOURCES_AT_ONCE, CACHED_VALUES = 32, 100_000
FINDINGS = 4  # of each pair: the p-value, z, lag and sign


class ScoreTest(ReversibleTest):
    """docs/method.md has its outline. Targets are tested side by side, each on a core."""

    name = "score"

    def _evidence(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        inputs, splines = self._prepared
        scores = _Scores(inputs, splines, hypothesis.lags, self.diagnosis.own_lags)
        leaks, asked = self.diagnosis.leaks, np.flatnonzero(hypothesis.pairs.any(axis=1)).tolist()

        def of_target(at: int, _: Progress) -> Array:
            target = hypothesis.targets[at]
            return scores.of_target(target, hypothesis.pairs[at], leaks[target])

        evidence = self._on(inputs.sample, hypothesis)
        found = np.full((FINDINGS, *hypothesis.pairs.shape), np.nan)
        found[:, asked] = np.swapaxes(map_on_cores(of_target, asked, progress), 0, 1)
        p_values, z, lags, signs = found
        method = replace(evidence.method, zero_sum=bool(leaks.any()))
        return replace(evidence, p_values=p_values, z=z, lags=lags, signs=signs, method=method)

    @shared_property
    def _prepared(self) -> tuple[Inputs, Array]:
        """The inputs, and their splines as (source, lag, line and bends, row)."""
        own_lags, channels = self.diagnosis.own_lags, len(self.data.nodes)
        if (rows := self.data.count_rows(own_lags)) < max(FEWEST_ROWS, 2 * own_lags):
            kind = "long test" if 1 < self.max_lag == own_lags - 1 else "short runs for the test"
            raise UntestableError(kind, lag=own_lags, rows=rows)
        most_rows = min(MOST_NONLINEAR_ROWS, most_scored_rows(channels * self.max_lag))
        sample = Sample.evenly(self.data, own_lags, most_rows, linear=False)
        inputs = Inputs(sample, self.max_lag)
        return inputs, np.array([inputs.splines(source) for source in range(channels)])


class _Moments(NamedTuple):
    """Of some sources, each against its own null model. Each array's first axis is the source."""

    sources: Array
    lines: Array  # as `kernels.block_moments` gives them
    curves: Array
    products: Array  # as `_Scores._products` gives them
    variance: Array  # the mean of the errors'
    partners: Array


class _Scores:
    """The statistics of one hypothesis, a target at a time."""

    def __init__(self, inputs: Inputs, splines: Array, lags: list[int], own_lags: int) -> None:
        self.inputs, self.splines, self.own_lags = inputs, splines, own_lags
        self.lags = np.array(lags)
        # Lag max_lag + 1 is conditioned on but not tested, which makes a unit root harmless.
        self.used_lags = np.r_[self.lags - 1, inputs.lags]
        self._in_cache = max(1, CACHED_VALUES // splines[0].size)  # sources

    def of_target(self, target: int, wanted: Array, leak: float) -> Array:
        """(finding, source), for the sources that are `wanted`. `leak` is as for TargetModel."""
        found = np.full((FINDINGS, len(wanted)), np.nan)
        model = TargetModel(self.inputs, target, self.own_lags, leak)
        if model.error <= FIXED * self.inputs.rows or model.degrees_of_freedom < 5:
            return found
        if wanted[target]:
            found[0, target] = f_tail(
                model.total - model.error, self.own_lags, model.error, model.degrees_of_freedom
            )
        model.grow(LENIENCE)
        sources = np.flatnonzero(wanted & (np.arange(len(wanted)) != target))
        pieces = [
            self._moments(null, tested)
            for null, tested in self._null_models(model, sources)
            if null.error > FIXED * self.inputs.rows
        ]
        if pieces:
            moments = _Moments(*map(np.concatenate, zip(*pieces, strict=True)))
            found[:, moments.sources] = self._against(moments, leak)
        return found

    def _null_models(
        self, model: TargetModel, sources: Array
    ) -> Iterator[tuple[TargetModel, Array]]:
        """A source that the model never took has that model as its null."""
        taken = np.isin(sources, list(model.sources))
        for start in range(0, int((~taken).sum()), SOURCES_AT_ONCE):
            yield model, sources[~taken][start : start + SOURCES_AT_ONCE]
        for source in sources[taken]:
            yield model.without(source, LENIENCE), np.array([source])

    def _moments(self, null: TargetModel, sources: Array) -> _Moments:
        """All the work on rows. The rest of the test needs only these small matrices."""
        residual = null.residual
        variance = np.square(residual) / (1 - null.leverage.clip(max=0.9))  # of each row's error
        variance *= self.inputs.sample.nuisance.inflation
        groups = np.array_split(sources, ceil(len(sources) / self._in_cache))
        splines = (null.outside(self.splines[some[:, None], self.used_lags]) for some in groups)
        blocks = (kernels.block_moments(each, residual, variance) for each in splines)
        lines, curves = map(np.concatenate, zip(*blocks, strict=True))
        products, partners = self._products(null, sources, variance)
        alike = np.tile([variance.mean(), partners], (len(sources), 1))
        return _Moments(sources, lines, curves, products, alike[:, 0], alike[:, 1])

    def _products(self, null: TargetModel, sources: Array, variance: Array) -> tuple[Array, int]:
        """The largest chi-square of each input times any partner, and the number of partners.

        The first is (source, robust or plain, lag). The products are not residualised, which only
        makes the test cautious.
        """
        inputs, partners = self.inputs, null.partners()
        index = (sources[:, None] * inputs.lags + self.lags - 1).ravel()
        scores = (inputs.factors[index] * null.residual.astype("f4")) @ inputs.factors[partners].T
        robust = (inputs.squares[index] * variance.astype("f4")) @ inputs.squares[partners].T
        plain = inputs.product_energy(index, partners) * variance.mean()
        largest = (np.square(scores) / np.array([robust, plain]).clip(1e-30)).max(axis=2)
        return largest.reshape(2, len(sources), -1).swapaxes(0, 1), scores.shape[1]

    def _against(self, moments: _Moments, leak: float) -> tuple[Array, ...]:
        """The p-values, z, lags and signs."""
        rows, partners = self.inputs.rows, moments.partners[:, None]
        score, covariance = _unpacked(moments.lines, moments.variance, rows)
        curve_score, curve_covariance = _unpacked(moments.curves, moments.variance, rows)
        summing, by_curve = np.tri(len(self.lags)), _whitened(curve_score, curve_covariance)
        of_sums = _diagonal(summing @ covariance @ summing.T)
        both: dict[str, tuple[Array, Array | int]] = {  # chi-squares, and their degrees of freedom
            "first_lags": (np.square(_whitened(score, covariance)).cumsum(axis=2), summing.sum(1)),
            "sum_of_lags": (score.cumsum(axis=1) ** 2 / of_sums, 1),
            "one_lag": (score**2 / _diagonal(covariance), 1),
            "curve": (np.square(by_curve).sum(axis=3), by_curve.shape[3]),
            "product": (moments.products.swapaxes(0, 1), 1),
        }
        # The robust variance collapses when rare events happen never to meet, and the plain one
        # is wrong when the variance changes. So each statistic is the smaller of the two.
        blocks = {
            name: (np.square((np.sqrt(values.min(axis=0)) - leak * rows**0.5).clip(0)), count)
            for name, (values, count) in both.items()
        }
        p_values = {name: special.chdtrc(count, value) for name, (value, count) in blocks.items()}
        p_values["product"] = np.minimum(p_values["product"] * partners, 1)
        inverse = sum(
            BLOCK_SHARES[name] * (1 / p.clip(SMALLEST_P)).mean(axis=1)
            for name, p in p_values.items()
        )

        blocks["product"] = (np.maximum(blocks["product"][0] - 2 * np.log(partners), 0), 1)
        z = {name: as_normal(value, count) for name, (value, count) in blocks.items()}
        additive = np.maximum(z["one_lag"], z["curve"])
        best = np.arange(len(score)), np.maximum(additive, z["product"]).argmax(axis=1)
        signs, lags = np.sign(score[best]), self.lags[best[1]]
        bends = np.square(by_curve[0][best][:, 1:])
        for at in np.flatnonzero(special.chdtrc(bends.shape[1], bends.sum(axis=1)) < 0.01):
            weights = np.linalg.solve(curve_covariance[1][best][at], curve_score[best][at])
            signs[at] = self._sign(moments.sources[at] * self.inputs.lags + lags[at] - 1, weights)
        signs[z["product"][best] > additive[best]] = np.nan
        return 1 / np.asarray(inverse), np.max([*z.values()], axis=(0, 2)), lags, signs

    def _sign(self, index: int, weights: Array) -> float:
        """The direction of the spline of an input that has those weights; NaN if it turns back."""
        order = np.argsort(self.inputs.raw[index])
        spaced = order[(len(order) * np.linspace(0.04, 0.96, 20)).astype(int)]
        steps = np.diff(weights @ self.inputs.smooth(index)[:, spaced])
        monotone = abs(steps.sum()) >= MONOTONE * np.abs(steps).sum()
        return float(np.sign(steps.sum())) if monotone else np.nan


def _unpacked(moments: Array, variance: Array, rows: int) -> tuple[Array, Array]:
    """The scores, and their covariances as (robust or plain, source, ...), from `block_moments`."""
    size, variance = moments.shape[-1], variance.reshape(-1, *[1] * (moments.ndim - 1))
    robust, plain = moments[..., 1 : 1 + size, :], moments[..., 1 + size :, :] * variance
    floor = kernels.FLOOR * rows * variance * np.eye(size)
    return moments[..., 0, :], np.array([robust, plain]) + floor


def _whitened(score: Array, covariance: Array) -> Array:
    """Independent z's, each for one variable given those before it."""
    return np.linalg.solve(np.linalg.cholesky(covariance), score[..., None])[..., 0]


def _diagonal(matrices: Array) -> Array:
    return matrices.diagonal(axis1=-2, axis2=-1)
