"""Linear evidence, all from one Gram matrix of the lagged rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gccore.base.arrays import Array
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import correlation, partial_correlation, squashed
from gccore.inference.algebra import as_normal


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
        size = (order + 1) * runs.channels
        gram, sums, rows = np.zeros((size, size)), np.zeros(size), 0
        for some, lagged in runs.chunks(order):
            flat = lagged.reshape(len(some), size)
            gram, sums, rows = gram + flat.T @ flat, sums + flat.sum(axis=0), rows + len(some)
        gram -= np.outer(sums, sums) / max(rows, 1)
        return cls(gram.reshape(2 * (order + 1, runs.channels)), max(rows, 1))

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
    """Ridge regressions of what each target's own past leaves. They suit many weak candidates.

    The last lets each source have its own prior variance, learned from all its targets, which
    finds hubs.
    """
    channels, rows, filters = moments.channels, moments.rows, moments.own_filters()
    past = moments.flat()[channels:, channels:]
    cross = np.einsum("asbt,bt->ast", moments.gram[1:], filters).reshape(-1, channels)
    left = np.einsum("at,tab,bt->t", filters, moments.own, filters).clip(1e-9) / rows
    cross, found = cross / np.sqrt(left), []
    others = np.tile(~np.eye(channels, dtype=bool), (moments.order, 1))
    ridge = np.full(len(past), 0.3 * rows + 5.0 * channels)
    for penalty in (0.05 * rows + channels, rows + 10.0 * channels, None, None):
        ridges = ridge if penalty is None else np.full(len(past), penalty)
        inverse = np.linalg.inv(past + np.diag(ridges))
        weights, covariance = inverse @ cross, inverse - inverse * ridges @ inverse
        z = weights / np.sqrt(covariance.diagonal().clip(1e-30))[:, None]
        blocks = covariance.reshape(2 * (moments.order, channels))
        summed = weights.reshape(moments.order, channels, -1).sum(axis=0)
        summed = summed / np.sqrt(np.einsum("asbs->s", blocks).clip(1e-30))[:, None]
        found.append([*z.reshape(moments.order, channels, -1)[:2], summed])
        if penalty is None:
            excess = ((np.square(z) * others).sum(axis=1) + 3) / (channels + 2)
            ridge = ridge / excess.clip(0.3, 5) ** 2
    return [squashed(z.T) for fit in (found[0], found[1], found[3]) for z in fit]
