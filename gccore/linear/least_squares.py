"""Every channel regressed on the past of all: its coefficients, their errors, and Wald tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import ndimage

from gccore.base.algebra import as_normal, f_tail
from gccore.base.arrays import Array, of_each_size
from gccore.base.sharing import shared_property
from gccore.linear.moments import Moments
from gccore.linear.sample import Sample

RANK_TOLERANCE = 1e-6  # above the rounding of single-precision files
MOST_LEVERAGE = 0.9
MOST_ROOTS = 1500
MOST_ROBUST_TERMS = 1500  # restrictions in one robust test; past this its covariance is too large

# "cautious" takes the classical test or that with HC3 errors, whichever is the less sure.
Errors = Literal["classical", "hc3", "hac", "cautious"]


class Wald(NamedTuple):
    """Each array is (target, source), with NaN where the other inputs fix either."""

    statistics: Array  # F
    degrees_of_freedom: Array  # with a last axis: those of the numerator and the denominator
    p_values: Array
    z: Array


@dataclass(frozen=True, eq=False)
class LeastSquares:
    sample: Sample
    basis: Array  # (direction, row): orthonormal, and spanning the past
    loading: Array  # (source, lag - 1, direction): turns `along` into that coefficient
    along: Array  # (target, direction)
    residual: Array  # (target, row)
    fixed: Array  # (source, lag - 1): true where the other inputs determine that one

    @classmethod
    def of(
        cls, sample: Sample, lags: int, moments: Moments | None = None, lacking: int = 0
    ) -> "LeastSquares":
        """`lacking` is the number of directions that the channels are known not to span."""
        channels, rows = len(sample.values), len(sample.rows)
        present = sample.nuisance.remove(sample.at(sample.values, range(1))[:, 0])
        past = sample.nuisance.remove(sample.at(sample.values, range(1, lags + 1)))
        past = past.reshape(-1, rows)
        if moments and sample.nuisance.is_the_mean and sample.stride == 1:
            by_source = np.arange(len(past)).reshape(lags, channels).T.ravel()
            gram = sample.gram(lags, moments)[np.ix_(by_source, by_source)]
        else:
            gram = past @ past.T
        energy, axes = np.linalg.eigh(gram)
        kept = (energy > RANK_TOLERANCE**2 * rows) & (np.arange(len(past)) >= lacking * lags)
        loading = axes[:, kept] / np.sqrt(energy[kept])
        if energy[kept].min(initial=np.inf) < 1e-6 * energy.max():
            # Squaring the past lost digits of its weak directions, and a second pass restores them.
            rough = loading.T @ past
            loading = loading @ np.linalg.inv(np.linalg.cholesky(rough @ rough.T)).T
        basis = loading.T @ past
        along = present @ basis.T
        fixed = np.square(axes[:, ~kept]).sum(axis=1).reshape(channels, lags) > RANK_TOLERANCE
        loading = loading.reshape(channels, lags, -1)
        return cls(sample, basis, loading, along, present - along @ basis, fixed)

    @property
    def rows(self) -> int:
        return len(self.sample.rows)

    @property
    def degrees_of_freedom(self) -> int:
        return self.rows - self.sample.nuisance.size - len(self.basis)

    @shared_property
    def noise(self) -> Array:
        """(channel, channel): the covariance of the errors."""
        return np.asarray(self.residual @ self.residual.T / self.degrees_of_freedom)

    @property
    def coefficients(self) -> Array:
        """(target, source, lag - 1)"""
        return np.tensordot(self.along, self.loading, (1, 2))

    @shared_property
    def largest_root(self) -> float | None:
        """The largest modulus among the companion matrix's eigenvalues, unless it has too many."""
        channels, lags = self.fixed.shape
        if channels * lags > MOST_ROOTS:
            return None
        companion = np.eye(channels * lags, k=-channels)
        companion[:channels] = self.coefficients.swapaxes(1, 2).reshape(channels, -1)
        return float(np.abs(np.linalg.eigvals(companion)).max())

    def strongest_lags(self, lags: list[int]) -> tuple[Array, Array]:
        """Each (target, source): that of those lags with the surest coefficient, and its sign."""
        tested = np.array(lags) - 1
        t = (self.coefficients / np.linalg.norm(self.loading, axis=2).clip(1e-300))[:, :, tested]
        best = np.abs(t).argmax(axis=2)
        return tested[best] + 1.0, np.sign(np.take_along_axis(t, best[..., None], axis=2)[..., 0])

    def standard_errors(self, influence: Array, errors: Errors) -> Array:
        """(target, estimate), for estimates that are influence (estimate, row) times a target."""
        classical = np.outer(self.noise.diagonal(), np.square(influence).sum(axis=1))
        if errors == "classical":
            return np.asarray(np.sqrt(classical))
        residual = self._robust_residual(errors)
        if errors == "hac":
            robust = np.array([np.square(self._smoothed(influence * it)).sum(1) for it in residual])
        else:
            robust = np.square(residual) @ np.square(influence).T
        return np.asarray(np.sqrt(np.maximum(robust, classical * (errors == "cautious"))))

    def wald(self, groups: Sequence[Array], lags: list[int], errors: Errors, leaks: Array) -> Wald:
        """Of each group of channels on each other, at those lags, given all the rest.

        leaks is (channel,), as in Diagnosis. Channels that sum to a constant fix each other, so
        such a source is tested in its own direction, and must exceed what its share can leak.
        """
        sizes, tested = np.array([*map(len, groups)]), np.array(lags) - 1
        chi_squares, noise = np.full((len(groups), len(groups)), np.nan), self.noise
        by_size = [*of_each_size(groups)]
        whitening = [_whitening(noise, members) for _, members in by_size]
        fixed = self.fixed[:, tested].any(axis=1) & (leaks == 0)
        sources = [at for at, source in enumerate(groups) if not fixed[source].any()]
        # Dropping a source adds to the error exactly what lies in the span of its loadings.
        loadings = (self.loading[groups[at]][:, tested] for at in sources)
        spans = [np.linalg.qr(it.reshape(-1, len(self.basis)).T).Q for it in loadings]
        owns: Sequence[Array | None] = [None] * len(spans)
        if errors != "classical" and spans:
            ends = np.cumsum([span.shape[1] for span in spans])[:-1]
            owns = np.split(np.hstack(spans).T @ self.basis, ends)
        for at, span, own in zip(sources, spans, owns, strict=True):
            scores = self.along @ span
            for (places, targets), whiten in zip(by_size, whitening, strict=True):
                score = scores[targets]  # (target, member, restriction)
                found = np.square(whiten @ score).sum(axis=(1, 2))
                if own is not None:
                    robust = self._robust(score, own, targets, errors)
                    robust = np.fmin(found, robust) if errors == "cautious" else robust
                    found = np.where(np.isnan(found), np.nan, robust)
                chi_squares[places, at] = found
        # Rounding can take a robust statistic below 0, where channels nearly fix each other.
        chi_squares = chi_squares.clip(0) / self.sample.nuisance.inflation
        if leaks.any():
            leaked = np.array([[leaks[group].max()] for group in groups]) * self.rows**0.5
            chi_squares = np.square((np.sqrt(chi_squares) - leaked).clip(0))
        count, spare = np.outer(sizes, sizes) * len(lags), self.degrees_of_freedom
        # For a block of targets, the textbook's degrees of freedom are too many. These give the F
        # the statistic's true mean, and for one target the two agree.
        below = sizes * spare if errors == "classical" else 2 * spare / (sizes + 1)
        below = np.broadcast_to(below[:, None], count.shape)
        return Wald(
            chi_squares / count,
            np.where(np.isnan(chi_squares)[..., None], np.nan, np.dstack([count, below])),
            f_tail(chi_squares, count, below, below),
            as_normal(spare * np.log1p(chi_squares / spare), count),
        )

    def _robust(self, score: Array, own: Array, targets: Array, errors: Errors) -> Array:
        """(target,): the chi-squares with a sandwich covariance. own is (restriction, row)."""
        score = score.reshape(len(score), -1, 1)
        if (terms := score.shape[1]) > min(MOST_ROBUST_TERMS, self.rows / 2):
            return np.full(len(score), np.nan)
        if errors != "hac" and targets.shape[1] == 1 and terms <= 2 * len(targets):
            # The usual case, in which one product serves all the targets.
            first, second = np.triu_indices(terms)
            covariance = np.empty((len(targets), terms, terms))
            products = (self._variances @ (own[first] * own[second]).T)[targets[:, 0]]
            covariance[:, first, second] = covariance[:, second, first] = products
        else:
            residual = self._robust_residual(errors)
            covariance = np.array([self._sandwich(own, residual[it], errors) for it in targets])
        # A switch that seldom moves can have errors in fewer rows than there are terms.
        covariance += (1e-13 * covariance + 1e-20) * np.eye(terms)
        found = np.linalg.solve(covariance, score) * score
        return np.asarray(found.sum(axis=(1, 2)))

    def _sandwich(self, own: Array, residual: Array, errors: Errors) -> Array:
        by_row = (residual[:, None] * own).reshape(-1, self.rows)
        by_row = self._smoothed(by_row) if errors == "hac" else by_row
        return np.asarray(by_row @ by_row.T)

    def _robust_residual(self, errors: Errors) -> Array:
        return self.residual if errors == "hac" else self._left_out_residual

    @shared_property
    def _variances(self) -> Array:
        return np.asarray(np.square(self._left_out_residual))

    @shared_property
    def _left_out_residual(self) -> Array:
        """(target, row): what each row's error would be, had the row been left out (HC3)."""
        leverage = np.einsum("dr,dr->r", self.basis, self.basis) + self.sample.nuisance.leverage
        return np.asarray(self.residual / (1 - leverage.clip(max=MOST_LEVERAGE)))

    def _smoothed(self, by_row: Array) -> Array:
        """Moving sums, whose products have the Bartlett weights of Newey and West (1987)."""
        width = hac_lags(self.rows) + 1
        padded = np.pad(by_row, [(0, 0)] * (by_row.ndim - 1) + [(width, width)])
        return np.asarray(ndimage.uniform_filter1d(padded, width, mode="constant") * width**0.5)


def hac_lags(rows: int) -> int:
    """Newey and West's (1994) rule, which statsmodels and EViews follow too."""
    return int(4 * (rows / 100) ** (2 / 9))


def _whitening(noise: Array, targets: Array) -> Array:
    """(target, member, member); NaN for a target that the past, or its other members, determine."""
    energy, axes = np.linalg.eigh(noise[targets[:, :, None], targets[:, None]])
    energy = np.where(energy > RANK_TOLERANCE**2, energy, np.nan)
    return np.asarray((axes / np.sqrt(energy)[:, None]).mT)
