"""Linear evidence, all from one Gram matrix of the lagged rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from gccore.base.algebra import as_normal
from gccore.base.arrays import Array
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import (
    Named,
    by_lag,
    correlation,
    partial_correlation,
    squashed,
    under,
)
from gccore.linear.hierarchical import posterior
from gccore.linear.moments import lagged_gram

BOTH_WAYS = (
    "Wald",
    "Wald given the present",
    "reversed Wald",
    "reversed Wald given the present",
    "errors' correlation",
    "errors' partial correlation",
    "z of the errors' partial correlation",
)
WITH_HUBS = ("size against the usual", "size", "z of the sum", "edge's factor", "source's factor")


class DenseFit(NamedTuple):
    """Each matrix is (target, source)."""

    wald: Array  # the z of a source's lags, squashed
    wald_given_present: Array  # the same, given the other channels at the same sample too
    weights: Array  # (lag, target, source)
    z: Array  # of each weight, and last, of their sum over the lags
    errors: Array  # their covariance
    partial: Array  # their partial correlation


@dataclass(frozen=True, eq=False)
class Products:
    gram: Array  # (lag from 0, channel, lag from 0, channel), of centred rows
    rows: int

    @classmethod
    def of(cls, runs: Runs, order: int) -> "Products":
        rows = runs.rows(order)
        return cls(lagged_gram(runs.values, rows, order), max(len(rows), 1))

    @property
    def order(self) -> int:
        return len(self.gram) - 1

    @property
    def channels(self) -> int:
        return int(self.gram.shape[1])

    @property
    def own(self) -> Array:
        """(channel, lag, lag): each channel's products with itself."""
        return np.asarray(np.einsum("acbc->cab", self.gram))

    def flat(self) -> Array:
        return self.gram.reshape(len(self.gram) * self.channels, -1)

    def up_to(self, order: int) -> "Products":
        return Products(self.gram[: order + 1, :, : order + 1], self.rows)

    def reversed(self) -> "Products":
        return Products(self.gram[::-1, :, ::-1], self.rows)

    def mixed(self, mixing: Array) -> "Products":
        """Those of the series times a matrix."""
        half = (self.gram @ mixing).reshape(len(self.gram), self.channels, -1)
        return Products((mixing.T @ half).reshape(self.gram.shape), self.rows)

    def own_filters(self, shared: bool = False) -> Array:
        """(lag from 0, channel): what whitens each channel, or the one filter that suits all."""
        own = self.own.mean(axis=0, keepdims=True) if shared else self.own
        ridge = 1e-7 * self.rows * np.eye(self.order)
        weights = np.linalg.solve(own[:, 1:, 1:] + ridge, own[:, 1:, :1])[..., 0]
        return np.vstack([np.ones(len(own)), -weights.T])

    def regress(self) -> DenseFit:
        """Every channel on the past of all, shrunk as far as the rows are few for that."""
        channels, order, rows, flat = self.channels, self.order, self.rows, self.flat()
        past, cross = flat[channels:, channels:], flat[channels:, :channels]
        present, one = flat[:channels, :channels], np.eye(channels)
        by_last = _inverse_root(past[:channels, :channels], 1.0) @ cross[:channels]
        noise = present.trace() - np.vdot(by_last, by_last)
        ridge = 1e-4 + 0.15 * (len(past) / rows) ** 2 * min(noise / channels, rows)
        root = _inverse_root(past, ridge)
        explained = root @ cross
        columns = root.T.reshape(order, channels, -1).swapaxes(0, 1)
        by_source = columns @ columns.mT  # (source, lag, lag): its block of the inverse
        variances = by_source.diagonal(0, 1, 2).T
        degrees_of_freedom = max(rows - len(past) + ridge * variances.sum(), rows / 10)
        errors = (present - explained.T @ explained) / degrees_of_freedom
        precision = np.linalg.inv(correlation(errors) + (channels / rows + 1e-3) * one)
        weights = (root.T @ explained).reshape(order, channels, channels)  # (lag, source, target)
        scaled = weights / np.sqrt(np.maximum(errors.diagonal(), 1e-14))
        given_present = scaled @ (precision / np.sqrt(np.abs(precision.diagonal())))
        both = np.array([scaled, given_present]).swapaxes(1, 2)
        chi_squares = np.einsum("ksat,ksat->kts", np.linalg.inv(by_source) @ both, both)
        wald, wald_given_present = squashed(as_normal(chi_squares, order))
        variances = np.concatenate([variances, by_source.sum(axis=(1, 2))[None]]).clip(1e-30)
        z = np.concatenate([scaled, scaled.sum(axis=0)[None]]).mT / np.sqrt(variances)[:, None]
        return DenseFit(wald, wald_given_present, weights.mT, z, errors, -correlation(precision))

    def unmixing(self, errors: Array) -> Array:
        """The symmetric matrix that uncorrelates the errors, as if sensors had mixed them."""
        energies, axes = np.linalg.eigh(correlation(errors))
        root = axes / np.sqrt(np.abs(energies) + self.channels / self.rows + 0.003) @ axes.T
        matrix = root / np.sqrt(errors.diagonal().clip(1e-14))[:, None]
        sizes = np.abs(np.einsum("ca,cd,da->a", matrix, self.gram[0, :, 0], matrix)) / self.rows
        return np.asarray(matrix / np.sqrt(sizes + 1e-30))


def _inverse_root(gram: Array, ridge: float) -> Array:
    """R, such that R'R is the inverse of the Gram matrix with a ridge."""
    regular = gram.copy()
    regular.flat[:: len(gram) + 1] += ridge
    factor, failed = lapack.dpotrf(regular.T, lower=True)
    if failed:  # it is all rounding where a channel hardly varies
        energies, axes = np.linalg.eigh(regular)
        return np.asarray((axes / np.sqrt(np.abs(energies))).T)
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


def both_ways(moments: Products) -> tuple[DenseFit, Named]:
    """A real effect is weaker in reversed time, and what mixing makes is not."""
    ahead, back = moments.regress(), moments.reversed().regress()
    found = [ahead.wald, ahead.wald_given_present, back.wald, back.wald_given_present]
    found += [correlation(ahead.errors), ahead.partial, squashed(ahead.partial * moments.rows**0.5)]
    return ahead, dict(zip(BOTH_WAYS, found, strict=True))


def levels(moments: Products) -> Named:
    present = moments.gram[0, :, 0]
    partial = partial_correlation(present, moments.channels / moments.rows)
    return {
        "correlation": correlation(present),
        "partial correlation": partial,
        "z of the partial correlation": squashed(partial * moments.rows**0.5 / 1.5),
    }


def leads(moments: Products, count: int) -> Named:
    """By how much a source's past matches the target better than the reverse; and its memory."""
    lead = correlation(moments.flat()).reshape(moments.gram.shape)[0].swapaxes(0, 1)
    z, own = squashed(2 * (lead - lead.mT)[:4] * count**0.5), lead.diagonal(0, 1, 2)
    found = {f"z of the lead at lag {lag}": z[lag] for lag in (1, 3)}
    return found | by_lag("autocorrelation", own[1:4], 1) | {"last autocorrelation": own[-1]}


def shrunk(moments: Products) -> Named:
    """Ridge regressions of what each target's own past leaves. They suit many weak candidates."""
    channels, rows, filters = moments.channels, moments.rows, moments.own_filters()
    past = moments.flat()[channels:, channels:]
    cross = np.einsum("asbt,bt->ast", moments.gram[1:], filters).reshape(-1, channels)
    left = np.einsum("at,tab,bt->t", filters, moments.own, filters).clip(1e-9) / rows
    cross /= np.sqrt(left)
    found: Named = {}
    for name, ridge in {"light": 0.05 * rows + channels, "heavy": rows + 10.0 * channels}.items():
        inverse = np.linalg.inv(past + ridge * np.eye(len(past)))
        weights, covariance = inverse @ cross, inverse - ridge * inverse @ inverse
        z = weights / np.sqrt(covariance.diagonal().clip(1e-30))[:, None]
        blocks = covariance.reshape(2 * (moments.order, channels))
        summed = weights.reshape(moments.order, channels, -1).sum(axis=0)
        summed = summed / np.sqrt(np.einsum("asbs->s", blocks).clip(1e-30))[:, None]
        each = by_lag("z", squashed(z.reshape(moments.order, channels, -1).mT), first=1)
        found |= under(f"{name} ridge", each | {"z of the sum": squashed(summed.T)})
    return found


def with_hubs(moments: Products) -> Named:
    """A hierarchical Bayesian regression, in which a source learns from all its targets."""
    channels, order = moments.channels, moments.order
    by_source = np.arange(channels)[:, None] + channels * np.arange(1, order + 1)
    columns = np.r_[by_source.ravel(), :channels]
    mask, sweep = np.ones((channels, channels, order), bool), np.argsort(moments.own[:, 0, 1])
    gram = moments.flat()[np.ix_(columns, columns)]
    fit = posterior(gram, moments.rows, mask, np.ones((channels, channels)), sweep)
    sizes = np.linalg.norm(fit.mean, axis=2) + 1e-9
    usual = np.median(sizes[~np.eye(channels, dtype=bool)])
    found = [
        np.log(sizes / usual) / 2,
        np.log(sizes + 1e-4) / 2 + 2,
        squashed(fit.mean.sum(axis=2) * np.sqrt(moments.rows / fit.noise)[:, None]),
        np.log(fit.by_edge),
        np.tile(np.log(fit.by_source / np.median(fit.by_source)), (channels, 1)),
    ]
    return dict(zip(WITH_HUBS, found, strict=True))
