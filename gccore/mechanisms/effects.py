"""What a mechanism says of how one source acts: at which lag, along which curve, and which way."""

from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.regression import Regression

MONOTONE = 0.75  # a curve's least correlation with a line, over the source's usual values
NOTABLE_SLOPE = 1 / 3  # of the largest, for a lag to count towards the span


class Effect(NamedTuple):
    lag: int
    curve: Array  # (point,): what the source adds at that lag, at each of the given values
    sign: float  # NaN if the curve turns back, or if a partner decides it
    slopes: dict[int, float]  # of its curve at each of its lags, in the whole mechanism

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last lag of the unbroken run around `lag` that acts the same way."""
        ahead = {lag: slope * self.sign for lag, slope in self.slopes.items()}
        least, first, last = NOTABLE_SLOPE * max(*ahead.values(), 0), self.lag, self.lag
        while ahead.get(first - 1, 0) > least:
            first -= 1
        while ahead.get(last + 1, 0) > least:
            last += 1
        return first, last


def places_by_lag(fit: Regression, channel: int) -> dict[int, list[int]]:
    """For each lag at which the mechanism reads that channel, the places of those terms."""
    places: dict[int, list[int]] = {}
    for at, term in enumerate(fit.terms):
        for lag in term.lags_of(channel):
            places.setdefault(lag, []).append(at)
    return places


def effect_of(fit: Regression, source: int, values: Array) -> Effect:
    """The lag is the one that would forecast best if the source had no other, and so is the curve.

    A smooth source's lags are nearly equal, and get large weights that cancel. So the largest
    weight would tell neither when nor which way it acts.
    """
    places = places_by_lag(fit, source)
    every = {at for theirs in places.values() for at in theirs}
    alone = {lag: fit.without([*every.difference(theirs)]) for lag, theirs in places.items()}
    lag = min(alone, key=lambda it: alone[it][1])
    weights, centred = alone[lag][0], values - values.mean()

    def curve_at(lag: int, weights: Array) -> Array:
        """Any partner is at its mean."""
        additive = (at for at in places[lag] if fit.terms[at].is_additive)
        curve = sum((weights[at] * fit.terms[at].of_value(values) for at in additive), 0 * values)
        return np.asarray(curve - curve.mean())

    def variance(of_products: bool) -> float:
        ours = [at for at in places[lag] if fit.terms[at].is_additive != of_products]
        return float(weights[ours] @ fit.products[ours][:, ours] @ weights[ours])

    curve, spread = curve_at(lag, weights), max(centred @ centred, 1e-30)
    rise = curve @ centred
    is_monotone = rise**2 > MONOTONE**2 * spread * (curve @ curve)
    has_sign = is_monotone and variance(of_products=False) >= variance(of_products=True)
    slopes = {it: float(curve_at(it, fit.weights) @ centred / spread) for it in places}
    return Effect(lag, curve, float(np.sign(rise)) if has_sign else np.nan, slopes)
