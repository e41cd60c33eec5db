"""Linear evidence, all from one Gram matrix of the lagged rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gccore.base.algebra import as_normal
from gccore.base.arrays import Array
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import correlation, partial_correlation, squashed
from gccore.linear.hierarchical import FromGram, posterior
from gccore.linear.moments import lagged_gram


class Autoregression(NamedTuple):
    """Each matrix is (target, source)."""

    wald: Array  # the z of a source's lags, squashed
    wald_given_present: Array  # the same, given the other channels at the same sample too
    weights: Array  # (lag, target, source)
    z: Array  # of each weight, and last, of their sum over the lags
    errors: Array  # their covariance
    partial: Array  # their partial correlation


@dataclass(frozen=True, eq=False)
class Moments:
    gram: Array  # (lag from 0, channel, lag from 0, channel), of centred rows
    rows: int

    @classmethod
    def of(cls, runs: Runs, order: int) -> "Moments":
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

    def up_to(self, order: int) -> "Moments":
        return Moments(self.gram[: order + 1, :, : order + 1], self.rows)

    def reversed(self) -> "Moments":
        return Moments(self.gram[::-1, :, ::-1], self.rows)

    def mixed(self, mixing: Array) -> "Moments":
        """Those of the series times a matrix."""
        half = (self.gram @ mixing).reshape(len(self.gram), self.channels, -1)
        return Moments((mixing.T @ half).reshape(self.gram.shape), self.rows)

    def own_filters(self, shared: bool = False) -> Array:
        """(lag from 0, channel): what whitens each channel, or the one filter that suits all."""
        own = self.own.mean(axis=0, keepdims=True) if shared else self.own
        ridge = 1e-7 * self.rows * np.eye(self.order)
        weights = np.linalg.solve(own[:, 1:, 1:] + ridge, own[:, 1:, :1])[..., 0]
        return np.vstack([np.ones(len(own)), -weights.T])

    def regress(self) -> Autoregression:
        """Every channel on the past of all, shrunk as far as the rows are few for that."""
        channels, order, rows, flat = self.channels, self.order, self.rows, self.flat()
        past, cross, present = (
            flat[channels:, channels:],
            flat[channels:, :channels],
            flat[:channels, :channels],
        )
        last = past[:channels, :channels] + np.eye(channels)
        noise = np.trace(present - cross[:channels].T @ np.linalg.solve(last, cross[:channels]))
        ridge = 1e-4 + 0.15 * (len(past) / rows) ** 2 * min(noise / channels, rows)
        inverse = linalg.inv(past + ridge * np.eye(len(past)), check_finite=False, assume_a="gen")
        weights = inverse @ cross
        degrees_of_freedom = max(rows - len(past) + ridge * np.trace(inverse), rows / 10)
        errors = (present - cross.T @ weights) / degrees_of_freedom
        spread = np.sqrt(errors.diagonal().clip(1e-14))
        precision = np.linalg.inv(correlation(errors) + (channels / rows + 1e-3) * np.eye(channels))
        by_source = np.einsum("asbs->sab", inverse.reshape(self.gram[1:, :, 1:].shape))
        information = np.linalg.inv(by_source)

        def wald(scaled: Array) -> Array:
            ours = scaled.reshape(order, channels, channels).swapaxes(0, 1)
            return squashed(as_normal((information @ ours * ours).sum(axis=1).T, order))

        scaled = weights / spread
        by_lag = scaled.reshape(order, channels, channels).swapaxes(1, 2)
        variances = np.vstack([np.einsum("saa->as", by_source), by_source.sum(axis=(1, 2))])
        z = (
            np.concatenate([by_lag, by_lag.sum(axis=0)[None]])
            / np.sqrt(variances.clip(1e-30))[:, None]
        )
        return Autoregression(
            wald(scaled),
            wald(scaled @ precision / np.sqrt(np.abs(precision.diagonal()))),
            by_lag * spread[:, None],
            z,
            errors,
            -correlation(precision),
        )

    def unmixing(self, errors: Array) -> Array:
        """The symmetric matrix that uncorrelates the errors, as if sensors had mixed them."""
        energies, axes = np.linalg.eigh(correlation(errors))
        root = axes / np.sqrt(np.abs(energies) + self.channels / self.rows + 0.003) @ axes.T
        matrix = root / np.sqrt(errors.diagonal().clip(1e-14))[:, None]
        sizes = np.abs(np.einsum("ca,cd,da->a", matrix, self.gram[0, :, 0], matrix)) / self.rows
        return np.asarray(matrix / np.sqrt(sizes + 1e-30))


def both_ways(moments: Moments) -> tuple[Autoregression, list[Array]]:
    """A real effect is weaker in reversed time, and what mixing makes is not."""
    ahead, back = moments.regress(), moments.reversed().regress()
    walds = [ahead.wald, ahead.wald_given_present, back.wald, back.wald_given_present]
    same_sample = [
        correlation(ahead.errors),
        ahead.partial,
        squashed(ahead.partial * moments.rows**0.5),
    ]
    return ahead, walds + same_sample


def levels(moments: Moments) -> list[Array]:
    present = moments.gram[0, :, 0]
    partial = partial_correlation(present, moments.channels / moments.rows)
    return [correlation(present), partial, squashed(partial * moments.rows**0.5 / 1.5)]


def shrunk(moments: Moments) -> list[Array]:
    """Ridge regressions of what each target's own past leaves. They suit many weak candidates."""
    channels, rows, filters = moments.channels, moments.rows, moments.own_filters()
    past = moments.flat()[channels:, channels:]
    cross = np.einsum("asbt,bt->ast", moments.gram[1:], filters).reshape(-1, channels)
    left = np.einsum("at,tab,bt->t", filters, moments.own, filters).clip(1e-9) / rows
    cross, found = cross / np.sqrt(left), []
    for ridge in (0.05 * rows + channels, rows + 10.0 * channels):
        inverse = np.linalg.inv(past + ridge * np.eye(len(past)))
        weights, covariance = inverse @ cross, inverse - ridge * inverse @ inverse
        z = weights / np.sqrt(covariance.diagonal().clip(1e-30))[:, None]
        blocks = covariance.reshape(2 * (moments.order, channels))
        summed = weights.reshape(moments.order, channels, -1).sum(axis=0)
        summed = summed / np.sqrt(np.einsum("asbs->s", blocks).clip(1e-30))[:, None]
        found += [*z.reshape(moments.order, channels, -1)[:2], summed]
    return [squashed(z.T) for z in found]


def with_hubs(moments: Moments) -> list[Array]:
    """The Bayesian regression of `auto`, in which a source learns from all its targets."""
    channels, order = moments.channels, moments.order
    by_source = np.arange(channels)[:, None] + channels * np.arange(1, order + 1)
    columns = np.r_[by_source.ravel(), :channels]
    mask, sweep = np.ones((channels, channels, order), bool), np.argsort(moments.own[:, 0, 1])
    gram = FromGram(moments.flat()[np.ix_(columns, columns)], channels)
    fit = posterior(gram, moments.rows, mask, np.ones((channels, channels)), sweep)
    sizes = np.linalg.norm(fit.mean, axis=2) + 1e-9
    usual = np.median(sizes[~np.eye(channels, dtype=bool)])
    return [
        np.log(sizes / usual) / 2,
        np.log(sizes + 1e-4) / 2 + 2,
        squashed(fit.mean.sum(axis=2) * np.sqrt(moments.rows / fit.noise)[:, None]),
        np.log(fit.by_edge),
        np.tile(np.log(fit.by_source / np.median(fit.by_source)), (channels, 1)),
    ]
