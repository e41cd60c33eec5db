"""Linear evidence, all from one Gram matrix of the lagged rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gccore.base.algebra import as_normal
from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, diagonal, identity, library, to_host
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
from gccore.linear.roots import inverse_roots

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
    """Each matrix is (graph, target, source)."""

    wald: Array  # the z of a source's lags, squashed
    wald_given_present: Array  # the same, given the other channels at the same sample too
    weights: Array  # (lag, graph, target, source)
    z: Array  # of each weight, and last, of their sum over the lags
    errors: Array  # their covariance
    partial: Array  # their partial correlation


@dataclass(frozen=True, eq=False)
class Products:
    gram: Placed  # (graph, lag from 0, channel, lag from 0, channel), of centred rows
    rows: int

    @classmethod
    def of(cls, runs: Runs, order: int) -> "Products":
        rows, values = runs.rows(order), runs.values.reshape(len(runs.values), -1, runs.channels)
        return cls(lagged_gram(values, rows, order), max(len(rows), 1))

    @property
    def order(self) -> int:
        return int(self.gram.shape[1]) - 1

    @property
    def channels(self) -> int:
        return int(self.gram.shape[2])

    @cached_property
    def own(self) -> Array:
        """(graph, channel, lag, lag): each channel's products with itself."""
        return to_host(library(self.gram).einsum("gacbc->gcab", self.gram))

    @cached_property
    def with_present(self) -> Array:
        """(lag from 0, graph, later channel, earlier channel)"""
        return to_host(self.gram[:, 0]).transpose(2, 0, 1, 3)

    @cached_property
    def flat(self) -> Placed:
        return self.gram.reshape(len(self.gram), (self.order + 1) * self.channels, -1)

    def up_to(self, order: int) -> "Products":
        return Products(self.gram[:, : order + 1, :, : order + 1], self.rows)

    def reversed(self) -> "Products":
        return Products(library(self.gram).flip(self.gram, (1, 3)), self.rows)

    def mixed(self, mixing: Array) -> "Products":
        """Those of the series times a matrix, (graph, channel, mixture)."""
        graphs, mixing = len(mixing), beside(self.gram, mixing)
        half = self.gram.reshape(graphs, -1, self.channels) @ mixing
        both = mixing.mT[:, None] @ half.reshape(graphs, self.order + 1, self.channels, -1)
        return Products(both.reshape(self.gram.shape), self.rows)

    def own_filters(self, shared: bool = False) -> Array:
        """(lag from 0, graph, channel): what whitens each channel, or the filter that suits all."""
        own = self.own.mean(axis=1, keepdims=True) if shared else self.own
        ridge = 1e-7 * self.rows * np.eye(self.order)
        weights = np.linalg.solve(own[..., 1:, 1:] + ridge, own[..., 1:, :1])[..., 0]
        return np.concatenate([np.ones((1, *own.shape[:2])), -weights.transpose(2, 0, 1)])

    def regress(self) -> DenseFit:
        """Every channel on the past of all, shrunk as far as the rows are few for that."""
        order, channels, rows = self.order, self.channels, self.rows
        ridge, by_source, weights, left = self._ridge_regression()
        variances = diagonal(by_source)  # (graph, source, lag)
        used = order * channels - ridge * variances.sum(axis=(1, 2))
        errors = left / np.maximum(rows - used, rows / 10)[:, None, None]
        precision = np.linalg.inv(correlation(errors) + (channels / rows + 1e-3) * np.eye(channels))
        scaled = weights / np.sqrt(np.maximum(diagonal(errors), 1e-14))[:, None]
        given_present = scaled @ (precision / np.sqrt(np.abs(diagonal(precision)))[:, None])
        both = np.array([scaled, given_present]).reshape(2, -1, order, channels, channels)
        both = both.swapaxes(2, 3)  # (2, graph, source, lag, target)
        chi_squares = np.einsum("kgsat,kgsat->kgts", np.linalg.inv(by_source) @ both, both)
        wald, wald_given_present = squashed(as_normal(chi_squares, order))
        variances = np.concatenate([variances, by_source.sum(axis=(2, 3))[..., None]], axis=2)
        z = np.concatenate([both[0], both[0].sum(axis=2, keepdims=True)], axis=2)
        z = (z / np.sqrt(variances.clip(1e-30))[..., None]).transpose(2, 0, 3, 1)
        weights = weights.reshape(-1, order, channels, channels).transpose(1, 0, 3, 2)
        return DenseFit(wald, wald_given_present, weights, z, errors, -correlation(precision))

    def _ridge_regression(self) -> tuple[Array, Array, Array, Array]:
        """For each graph: the ridge, each source's block of the inverse (source, lag, lag), the
        weights (lag × source, target), and the products of the errors."""
        channels, flat = self.channels, self.flat
        past, cross = flat[:, channels:, channels:], flat[:, channels:, :channels]
        present, ones = flat[:, :channels, :channels], np.ones(len(flat))
        by_last = inverse_roots(past[:, :channels, :channels], ones) @ cross[:, :channels]
        noise = to_host(diagonal(present).sum(axis=1) - (by_last * by_last).sum(axis=(1, 2)))
        crowding = (past.shape[1] / self.rows) ** 2
        ridge = 1e-4 + 0.15 * crowding * np.minimum(noise / channels, self.rows)
        root = inverse_roots(past, ridge)
        explained = root @ cross
        columns = root.mT.reshape(len(flat), self.order, channels, -1).swapaxes(1, 2)
        by_source, left = columns @ columns.mT, present - explained.mT @ explained
        return ridge, to_host(by_source), to_host(root.mT @ explained), to_host(left)

    def unmixing(self, errors: Array) -> Array:
        """The symmetric matrix that uncorrelates the errors, as if sensors had mixed them."""
        energies, axes = np.linalg.eigh(correlation(errors))
        energies = np.abs(energies) + self.channels / self.rows + 0.003
        root = axes / np.sqrt(energies)[:, None] @ axes.mT
        matrix = root / np.sqrt(diagonal(errors).clip(1e-14))[..., None]
        sizes = np.abs((matrix * (self.with_present[0] @ matrix)).sum(axis=1)) / self.rows
        return np.asarray(matrix / np.sqrt(sizes + 1e-30)[:, None])


def both_ways(moments: Products) -> tuple[DenseFit, Named]:
    """A real effect is weaker in reversed time, and what mixing makes is not."""
    ahead, back = moments.regress(), moments.reversed().regress()
    found = [ahead.wald, ahead.wald_given_present, back.wald, back.wald_given_present]
    found += [correlation(ahead.errors), ahead.partial, squashed(ahead.partial * moments.rows**0.5)]
    return ahead, dict(zip(BOTH_WAYS, found, strict=True))


def levels(moments: Products) -> Named:
    present = moments.with_present[0]
    partial = partial_correlation(present, moments.channels / moments.rows)
    return {
        "correlation": correlation(present),
        "partial correlation": partial,
        "z of the partial correlation": squashed(partial * moments.rows**0.5 / 1.5),
    }


def leads(moments: Products, count: int) -> Named:
    """By how much a source's past matches the target better than the reverse; and its memory."""
    spreads = np.sqrt(np.abs(diagonal(moments.own))).transpose(2, 0, 1) + 1e-20
    lead = moments.with_present / (spreads[0, :, :, None] * spreads[:, :, None])
    z, own = squashed(2 * (lead - lead.mT)[:4] * count**0.5), diagonal(lead)
    found = {f"z of the lead at lag {lag}": z[lag] for lag in (1, 3)}
    return found | by_lag("autocorrelation", own[1:4], 1) | {"last autocorrelation": own[-1]}


def shrunk(moments: Products) -> Named:
    """Ridge regressions of what each target's own past leaves. They suit many weak candidates."""
    channels, rows, filters = moments.channels, moments.rows, moments.own_filters()
    gram, by_lags = to_host(moments.gram), (-1, moments.order, channels, channels)
    past = gram[:, 1:, :, 1:].reshape(len(gram), moments.order * channels, -1)
    cross = np.einsum("gasbt,bgt->gast", gram[:, 1:], filters).reshape(len(gram), -1, channels)
    left = np.einsum("agt,gtab,bgt->gt", filters, moments.own, filters).clip(1e-9) / rows
    cross /= np.sqrt(left)[:, None]
    found: Named = {}
    for name, ridge in {"light": 0.05 * rows + channels, "heavy": rows + 10.0 * channels}.items():
        inverse = np.linalg.inv(past + ridge * identity(past))
        weights, covariance = inverse @ cross, inverse - ridge * inverse @ inverse
        z = weights / np.sqrt(diagonal(covariance).clip(1e-30))[..., None]
        blocks = covariance.reshape(-1, *2 * (moments.order, channels))
        summed = weights.reshape(by_lags).sum(axis=1)
        summed = summed / np.sqrt(np.einsum("gasbs->gs", blocks).clip(1e-30))[..., None]
        each = by_lag("z", squashed(z.reshape(by_lags).transpose(1, 0, 3, 2)), first=1)
        found |= under(f"{name} ridge", each | {"z of the sum": squashed(summed.mT)})
    return found


def with_hubs(moments: Products) -> Named:
    """A hierarchical Bayesian regression, in which a source learns from all its targets."""
    channels, order = moments.channels, moments.order
    by_source = np.arange(channels)[:, None] + channels * np.arange(1, order + 1)
    columns = np.r_[by_source.ravel(), :channels]
    mask, sweep = np.ones((channels, channels, order), bool), np.argsort(moments.own[..., 0, 1])
    gram = to_host(moments.flat).take(columns, axis=1).take(columns, axis=2)
    fit = posterior(gram, moments.rows, mask, np.ones((channels, channels)), sweep)
    sizes = np.linalg.norm(fit.mean, axis=3) + 1e-9
    usual = np.median(sizes[:, ~np.eye(channels, dtype=bool)], axis=1)
    hubs = np.log(fit.by_source / np.median(fit.by_source, axis=1, keepdims=True))
    found = [
        np.log(sizes / usual[:, None, None]) / 2,
        np.log(sizes + 1e-4) / 2 + 2,
        squashed(fit.mean.sum(axis=3) * np.sqrt(moments.rows / fit.noise)[..., None]),
        np.log(fit.by_edge),
        np.broadcast_to(hubs[:, None], sizes.shape),
    ]
    return dict(zip(WITH_HUBS, found, strict=True))
