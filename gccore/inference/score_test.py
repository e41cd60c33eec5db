"""The non-linear test of edges: robust score tests against a greedy null model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.inference.algebra import SMALLEST_P, as_normal, f_tail
from gccore.inference.edge_test import Evidence, Hypothesis, too_few
from gccore.inference.greedy import LENIENCE, TargetModel
from gccore.inference.intervals import Estimate, saturation
from gccore.inference.reversal import ReversibleTest
from gccore.inference.sample import MOST_NONLINEAR_ROWS, Sample
from gccore.inference.terms import Inputs
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress

# How the error rate is shared among the ways in which a source can act.
BLOCK_SHARES = {"first_lags": 0.2, "sum_of_lags": 0.3, "one_lag": 0.1, "curve": 0.2, "product": 0.2}
MONOTONE = 0.7  # a curve's net rise, as a share of all its rises and falls
FIXED = 1e-9  # of its variance: a target with no more error than this has nothing to test
SOURCES_AT_ONCE = 32
FINDINGS = 9  # of each pair, as `_Scores.of_target` lists them
MOST_INPUT_VALUES = 3_000_000  # rows × channels × lags; past this, the rows are thinned


class ScoreTest(ReversibleTest):
    """docs/edges.md has its four steps. Targets are tested side by side, each on a core."""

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
        p_values, z, lags, signs, *estimate, bent = found
        return replace(
            evidence,
            p_values=p_values,
            z=z,
            lags=lags,
            signs=signs,
            method=replace(evidence.method, zero_sum=bool(leaks.any())),
            measures=Estimate(*estimate).as_strengths() | {"bent": bent},
        )

    def on(self, data: Standardised) -> "ScoreTest":
        return ScoreTest(data, self.max_lag, self.diagnosis)

    @shared_property
    def _prepared(self) -> tuple[Inputs, Array]:
        """The inputs, and their splines as (source, lag, line and bends, row)."""
        own_lags, channels = self.diagnosis.own_lags, len(self.data.nodes)
        if (rows := self.data.count_rows(own_lags)) < max(FEWEST_ROWS, 2 * own_lags):
            shorter = "Lower max_lag, or give" if 1 < self.max_lag == own_lags - 1 else "Give"
            why = f"it looks back {own_lags} samples, which leaves {rows} rows"
            raise too_few(why, f"{shorter} longer unbroken runs.")
        most_rows = min(MOST_NONLINEAR_ROWS, MOST_INPUT_VALUES // (channels * self.max_lag))
        sample = Sample.evenly(self.data, own_lags, max(most_rows, 500), linear=False)
        inputs = Inputs(sample, self.max_lag)
        return inputs, np.array([inputs.splines(source) for source in range(channels)])


class _Scores:
    """The statistics of one hypothesis, a target at a time."""

    def __init__(self, inputs: Inputs, splines: Array, lags: list[int], own_lags: int) -> None:
        self.inputs, self.splines, self.own_lags = inputs, splines, own_lags
        self.lags = np.array(lags)
        # Lag max_lag + 1 is conditioned on but not tested, which makes a unit root harmless.
        self.used_lags = np.r_[self.lags - 1, inputs.lags]

    def of_target(self, target: int, wanted: Array, leak: float) -> Array:
        """(finding, source), for the sources that are `wanted`.

        The findings are the p-value, z, lag and sign; the four fields of an Estimate of the
        strength; and whether the target's model is bent. `leak` is as for TargetModel.
        """
        found = np.full((FINDINGS, len(wanted)), np.nan)
        model = TargetModel(self.inputs, target, self.own_lags, leak)
        if model.error <= FIXED * self.inputs.rows or model.degrees_of_freedom < 5:
            return found
        if wanted[target]:
            found[0, target] = f_tail(
                model.total - model.error, self.own_lags, model.error, model.degrees_of_freedom
            )
        model.grow(LENIENCE)
        found[-1] = model.is_bent()
        sources = np.flatnonzero(wanted & (np.arange(len(wanted)) != target))
        for null, tested in self._null_models(model, sources):
            if null.error > FIXED * self.inputs.rows:
                *test, linear = self._against(null, tested)
                found[:4, tested] = test
                found[4:-1, tested] = self._strength(null, model, linear)
        return found

    def _strength(self, null: TargetModel, model: TargetModel, linear: Array) -> Array:
        """The fields of an Estimate, as (field, source).

        A source that the model took has what the error gains without it. For any other, that is
        what its lines would take off, which the chi-square `linear` tells.
        """
        spare = max(model.degrees_of_freedom, 1)
        if null is model:
            raw, count, slope = np.log1p(linear / spare), len(self.lags), 1.0
        else:
            error = max(model.error, FIXED * self.inputs.rows)
            raw = np.full(1, max(np.log(null.error / error), 1e-12))
            count = max(model.size - null.size, 1)
            by_row = np.square(null.residual) / null.error - np.square(model.residual) / error
            slope = max(by_row @ by_row * spare / (4 * raw[0]), saturation(raw)[0])
        return np.array(np.broadcast_arrays(raw, count / spare, 1 / spare, slope))

    def _null_models(
        self, model: TargetModel, sources: Array
    ) -> Iterator[tuple[TargetModel, Array]]:
        """A source that the model never took has that model as its null."""
        taken = np.isin(sources, list(model.sources))
        for start in range(0, int((~taken).sum()), SOURCES_AT_ONCE):
            yield model, sources[~taken][start : start + SOURCES_AT_ONCE]
        for source in sources[taken]:
            yield model.without(source, LENIENCE), np.array([source])

    def _against(self, null: TargetModel, sources: Array) -> tuple[Array, ...]:
        """The p-values, z, lags and signs, and the chi-square of all the lines."""
        residual = null.residual
        variance = np.square(residual) / (1 - null.leverage.clip(max=0.9))  # of each row's error
        variance *= self.inputs.sample.nuisance.inflation
        index = sources[:, None] * self.inputs.lags + self.lags - 1  # (source, lag)
        splines = null.outside(self.splines[sources[:, None], self.used_lags])
        curves, guards = splines[:, :-1], splines[:, -1]
        lines = _beyond(curves[:, :, 0], guards[:, :1])
        curves = _beyond(curves.reshape(len(sources), -1, len(residual)), guards).reshape(
            curves.shape
        )

        # The robust variance collapses when rare events happen never to meet, and the plain one
        # is wrong when the variance changes. So each statistic is the smaller of the two.
        even = np.full(len(residual), variance.mean())
        robust, plain = (
            self._blocks(null, index, lines, curves, variances) for variances in (variance, even)
        )
        leaked = null.leak * np.sqrt(len(residual))
        blocks = {
            name: (np.square((np.sqrt(np.minimum(robust[name][0], value)) - leaked).clip(0)), count)
            for name, (value, count) in plain.items()
        }
        partners = len(null.open[null.partners()])
        p_values = {name: special.chdtrc(count, value) for name, (value, count) in blocks.items()}
        p_values["product"] = np.minimum(p_values["product"] * partners, 1)
        inverse = sum(
            BLOCK_SHARES[name] * (1 / p.clip(SMALLEST_P)).mean(axis=1)
            for name, p in p_values.items()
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
            blocks["first_lags"][0][:, -1],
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
