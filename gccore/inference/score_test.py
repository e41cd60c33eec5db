"""The edge test of every model but var: robust score tests against a greedy null model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from gccore.data.series import Array
from gccore.inference.algebra import SMALLEST_P, as_normal, f_tail
from gccore.inference.greedy import TargetModel
from gccore.inference.sample import Sample
from gccore.inference.terms import Inputs

LENIENCE = 0.5  # a term left out of the null model costs validity; one too many only a little power
# How the error rate is shared among the ways in which a source can act.
WEIGHTS = {"first_lags": 0.2, "sum_of_lags": 0.3, "one_lag": 0.1, "curve": 0.2, "product": 0.2}
MONOTONE = 0.7  # a curve's net rise, as a share of all its rises and falls
FIXED = 1e-9  # of its variance: a target with no more error than this has nothing to test
SOURCES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Evidence:
    """About the sources of one target, each (source,), with NaN for those not tested."""

    p_values: Array
    strengths: Array  # as a z
    lags: Array
    signs: Array


class ScoreTest:
    def __init__(self, sample: Sample, max_lag: int, lags: tuple[int, ...], own_lags: int) -> None:
        self.inputs, self.own_lags = Inputs(sample, max_lag), own_lags
        self.lags = np.array(lags)
        # Lag max_lag + 1 is conditioned on but not tested, which makes a unit root harmless.
        kept = [*(self.lags - 1), max_lag]
        self._splines = np.array(
            [self.inputs.splines(at)[kept] for at in range(len(sample.values))]
        )

    def of_target(self, target: int, wanted: Array, leak: float = 0.0) -> Evidence:
        """wanted (source,) is true for those to test. `leak` is as for TargetModel."""
        found = np.full((4, len(wanted)), np.nan)
        model = TargetModel(self.inputs, target, self.own_lags, leak)
        if model.error <= FIXED * self.inputs.rows or model.freedom < 5:
            return Evidence(*found)
        if wanted[target]:
            found[0, target] = f_tail(
                model.total - model.error, self.own_lags, model.error, model.freedom
            )
        model.grow(LENIENCE)
        sources = np.flatnonzero(wanted & (np.arange(len(wanted)) != target))
        for null, tested in self._null_models(model, sources):
            if null.error > FIXED * self.inputs.rows:
                found[:, tested] = self._against(null, tested)
        return Evidence(*found)

    def _null_models(
        self, model: TargetModel, sources: Array
    ) -> Iterator[tuple[TargetModel, Array]]:
        """A source that the model never took has that model as its null."""
        taken = np.isin(sources, list(model.sources))
        for start in range(0, int((~taken).sum()), SOURCES_AT_ONCE):
            yield model, sources[~taken][start : start + SOURCES_AT_ONCE]
        for source in sources[taken]:
            yield model.without(source, LENIENCE), np.array([source])

    def _against(self, null: TargetModel, sources: Array) -> tuple[Array, Array, Array, Array]:
        residual = null.residual
        variance = np.square(residual) / (1 - null.leverage.clip(max=0.9))  # of each row's error
        variance *= self.inputs.sample.nuisance.inflation
        index = sources[:, None] * self.inputs.lags + self.lags - 1  # (source, lag)
        splines = null.outside(self._splines[sources])  # (source, lag, line and bends, row)
        curves, guards = splines[:, :-1], splines[:, -1]
        lines = _beyond(curves[:, :, 0], guards[:, :1])
        curves = _beyond(curves.reshape(len(sources), -1, len(residual)), guards).reshape(
            curves.shape
        )

        # The robust variance collapses when rare events happen never to meet, and the plain one
        # is wrong when the variance changes. So each statistic is the smaller of the two.
        even = np.full(len(residual), variance.mean())
        robust, plain = (
            self._blocks(null, index, lines, curves, each) for each in (variance, even)
        )
        faked = null.leak * np.sqrt(len(residual))
        blocks = {
            name: (np.square((np.sqrt(np.minimum(robust[name][0], value)) - faked).clip(0)), count)
            for name, (value, count) in plain.items()
        }
        partners = len(null.open[null.partners()])
        p_values = {name: special.chdtrc(count, value) for name, (value, count) in blocks.items()}
        p_values["product"] = np.minimum(p_values["product"] * partners, 1)
        inverse = sum(
            WEIGHTS[name] * (1 / p.clip(SMALLEST_P)).mean(axis=1) for name, p in p_values.items()
        )

        blocks["product"] = (np.maximum(blocks["product"][0] - 2 * np.log(partners), 0), 1)
        z = {name: as_normal(value, count) for name, (value, count) in blocks.items()}
        additive = np.maximum(z["one_lag"], z["curve"])
        best = np.arange(len(sources)), np.maximum(additive, z["product"]).argmax(axis=1)
        signs = self._signs(index[best], lines[best], curves[best], residual, variance)
        signs[z["product"][best] > additive[best]] = np.nan
        return (
            1 / np.asarray(inverse),
            np.max([*z.values()], axis=(0, 2)),
            self.lags[best[1]],
            signs,
        )

    def _blocks(
        self, null: TargetModel, index: Array, lines: Array, curves: Array, variance: Array
    ) -> dict[str, tuple[Array, Array | int]]:
        """Each a chi-square (source, lag), and its degrees of freedom."""
        score, covariance = lines @ null.residual, _covariance(lines, variance)
        summing = np.tri(len(self.lags))
        by_curve = _whitened(curves @ null.residual, _covariance(curves, variance))
        return {
            "first_lags": (np.square(_whitened(score, covariance)).cumsum(axis=1), summing.sum(1)),
            "sum_of_lags": (
                score.cumsum(axis=1) ** 2 / _diagonal(summing @ covariance @ summing.T),
                1,
            ),
            "one_lag": (score**2 / _diagonal(covariance), 1),
            "curve": (np.square(by_curve).sum(axis=2), by_curve.shape[2]),
            "product": (self._products(null, index, variance), 1),
        }

    def _products(self, null: TargetModel, index: Array, variance: Array) -> Array:
        """The largest chi-square of an input times any partner.

        The products are not residualised, which only makes the test cautious.
        """
        inputs, partners = self.inputs, null.partners()
        factors, squares = inputs.factors[index.ravel()], inputs.squares[index.ravel()]
        score = (factors * null.residual.astype(np.float32)) @ inputs.factors[partners].T
        spread = (squares * variance.astype(np.float32)) @ inputs.squares[partners].T
        largest = (np.square(score) / spread.clip(1e-30)).max(axis=1)
        return np.asarray(largest.reshape(index.shape), dtype=float)

    def _signs(
        self, index: Array, lines: Array, curves: Array, residual: Array, variance: Array
    ) -> Array:
        """The direction of each source's effect at its best lag; NaN where its curve turns back."""
        signs = np.sign(lines @ residual)
        z = _whitened(curves @ residual, _covariance(curves, variance))
        bent = special.chdtrc(z.shape[1] - 1, np.square(z[:, 1:]).sum(axis=1)) < 0.01
        for at in np.flatnonzero(bent):
            effect = np.linalg.lstsq(curves[at].T, residual)[0] @ self.inputs.smooth(index[at])
            order = np.argsort(self.inputs.raw[index[at]])
            steps = np.diff(effect[order[(len(order) * np.linspace(0.04, 0.96, 20)).astype(int)]])
            monotone = abs(steps.sum()) >= MONOTONE * np.abs(steps).sum()
            signs[at] = np.sign(steps.sum()) if monotone else np.nan
        return np.asarray(signs)


def _covariance(variables: Array, variance: Array) -> Array:
    """Of the scores of (..., variable, row), whatever each row's variance."""
    floor = 1e-10 * variance.sum() * np.eye(variables.shape[-2])
    return np.asarray((variables * variance) @ variables.swapaxes(-1, -2) + floor)


def _whitened(score: Array, covariance: Array) -> Array:
    """Independent z's, each for one variable given those before it."""
    return np.linalg.solve(np.linalg.cholesky(covariance), score[..., None])[..., 0]


def _beyond(variables: Array, given: Array) -> Array:
    """Each source's (variable, row), less what its own `given` explain."""
    gram = _covariance(given, np.ones(given.shape[-1]))
    weights = np.linalg.solve(gram, given @ variables.swapaxes(-1, -2))
    return np.asarray(variables - weights.swapaxes(-1, -2) @ given)


def _diagonal(matrices: Array) -> Array:
    return matrices.diagonal(axis1=-2, axis2=-1)
