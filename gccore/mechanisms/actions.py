"""How each source acts on a target: on its mean, its variance or both, and how strongly in all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from gccore.linear.intervals import Estimate
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.effects import Effect, effect_of
from gccore.mechanisms.regression import Regression
from gccore.mechanisms.strengths import total
from gccore.mechanisms.variance import VarianceEffect, variance_effects

# One way of acting counts beside the other if it has this share of its strength. With enough rows,
# the least flaw in a curve would otherwise pass for an effect on the variance.
MATERIAL = 0.25  # on Lorenz-96, seeds 0 to 2, such flaws reach 0.19
LEAST_STRENGTH = 0.01  # nats, of an effect on the variance
NOISELESS = 1e-3  # of a target's variance, in its mechanism's errors
BY_CHANCE = 0.01  # that an effect on the mean passes for clear


@dataclass(frozen=True, eq=False)
class Action:
    """One source's. It acts on the mean, on the variance, or on both."""

    estimate: Estimate  # its strength, with one value
    # Its effect on each output's mean, in order, or none if it acts only on the variance.
    effects: list[Effect]
    leading: int  # the place of the output that it tells most of
    variance: VarianceEffect | None

    @property
    def effect(self) -> Effect | None:
        return self.effects[self.leading] if self.effects else None

    @property
    def lag(self) -> int:
        return self.effect.lag if self.effect else self.span[0]

    @property
    def span(self) -> tuple[int, int]:
        if self.variance and not self.effect:
            return self.variance.span
        effect = self.effects[self.leading]
        return effect.span if len(self.effects) == 1 else (effect.lag, effect.lag)

    @property
    def sign(self) -> float:
        """NaN if it has no one sign."""
        if self.variance and not self.effect:
            return self.variance.sign
        effect = self.effects[self.leading]
        return np.nan if len(self.effects) > 1 or effect.reverses else effect.sign


def actions(
    channels: Channels,
    fits: Sequence[Regression],
    on_the_mean: Mapping[int, Estimate],
    lags: Sequence[int],
    is_bounded: bool,
) -> dict[int, Action]:
    """For each source that has a strength on the mean, however small.

    There is a fit for each output. The variance is sought at `lags`.
    """
    variances = _on_the_variance(channels, fits[0], on_the_mean, lags, is_bounded)
    found = {}
    for source, estimate in on_the_mean.items():
        leading = int(np.argmax([_told(it, source) for it in fits])) if len(fits) > 1 else 0
        effect = effect_of(channels, fits[leading], source)
        effects = [
            effect if at == leading else effect_of(channels, fit, source, effect.lag)
            for at, fit in enumerate(fits)
        ]
        if variance := variances.get(source):
            is_material = estimate.unbiased[0] >= MATERIAL * variance.estimate.unbiased[0]
            if not (is_material and _is_clear(estimate)):
                effects = []
            elif variance.may_be_shared:  # the mean is reason enough for the edge
                variance = None
        estimate = total([estimate, variance.estimate]) if variance else estimate
        found[source] = Action(estimate, effects, leading, variance)
    return found


def _on_the_variance(
    channels: Channels,
    fit: Regression,
    on_the_mean: Mapping[int, Estimate],
    lags: Sequence[int],
    is_bounded: bool,
) -> dict[int, VarianceEffect]:
    """The size of some targets' errors only follows from their mean.

    That is always so with few values. It is taken to be so, for a source that seems to move the
    mean, if the target `is_bounded` as a count is, or if it has no noise but the mechanism's flaws.
    """
    if not lags or channels.levels(fit.output.channel):
        return {}
    follows_its_mean = is_bounded or fit.error < NOISELESS * len(fit.rows)
    least = {
        source: max(MATERIAL * float(estimate.unbiased[0]), LEAST_STRENGTH)
        for source, estimate in on_the_mean.items()
        if not (follows_its_mean and _is_clear(estimate, robustly=False))
    }
    return variance_effects(channels, fit, least, lags)


def _is_clear(estimate: Estimate, robustly: bool = True) -> bool:
    """A slope above 1 says by how much a changing variance has swollen the chi-square."""
    swelling = estimate.slope.clip(1) if robustly else 1
    freedom, chi_square = estimate.bias / estimate.scale, estimate.raw / estimate.scale / swelling
    return bool(special.chdtrc(freedom, chi_square)[0] < BY_CHANCE)


def _told(fit: Regression, source: int) -> float:
    """The share of the output's variance that only the source explains."""
    return float(fit.without(fit.places_of(source))[1] / fit.products[-1, -1])
