"""What a mechanism says of how one source moves the target's mean: when, how, and which way."""

from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.channels import Axis, Channels
from gccore.mechanisms.regression import Regression
from gccore.mechanisms.terms import JUMP, LEVEL, LINE, PULL

MONOTONE = 0.75  # a curve's least correlation with a line, over the source's usual values
NOTABLE = 1 / 3  # of the largest weight: for a lag to count, or a time to have a sign


class Effect(NamedTuple):
    """One that changes over time has its sign and its slopes from when it is largest."""

    lag: int
    axis: Axis
    # The samples between which it is constant or changes evenly. It has one if it never changes.
    times: Array
    curves: Array  # (time, point): what the source adds at that lag, along the axis
    weights: Array  # (time,): each curve's slope, or else its standard deviation
    are_slopes: bool
    sign: float  # NaN if the curve turns back, if a partner decides it, or if it has no order
    slopes: dict[int, float]  # the same weight at each of its lags, in the whole mechanism

    @property
    def span(self) -> tuple[int, int]:
        """The first and the last lag of the unbroken run around `lag` that acts the same way."""
        ahead = {lag: slope * self.sign for lag, slope in self.slopes.items()}
        least, first, last = NOTABLE * max(*ahead.values(), 0), self.lag, self.lag
        while ahead.get(first - 1, 0) > least:
            first -= 1
        while ahead.get(last + 1, 0) > least:
            last += 1
        return first, last

    @property
    def changes(self) -> bool:
        return len(self.times) > 1

    @property
    def reverses(self) -> bool:
        """Whether it notably acts one way at one time, and the opposite way at another."""
        least = NOTABLE * np.abs(self.weights).max()
        return bool(self.weights.min() < -least and self.weights.max() > least)


def places_by_lag(fit: Regression, channel: int) -> dict[int, list[int]]:
    """For each lag at which the mechanism reads that channel, the places of those terms."""
    places: dict[int, list[int]] = {}
    for at in fit.places_of(channel):
        for lag in fit.terms[at].lags_of(channel):
            places.setdefault(lag, []).append(at)
    return places


def effect_of(channels: Channels, fit: Regression, source: int, lag: int | None = None) -> Effect:
    """The lag is the one that would forecast best if the source had no other, and so is the curve.

    A smooth source's lags are nearly equal, and get large weights that cancel. So the largest
    weight would tell neither when nor which way it acts.
    """
    places, terms = places_by_lag(fit, source), fit.terms
    every = {at for theirs in places.values() for at in theirs}
    changing = [it for it in places if any(terms[at].has_ramp for at in places[it])]
    lags = [lag] if lag else changing or places
    alone = {it: fit.without([*every.difference(places[it])]) for it in lags}
    lag = min(alone, key=lambda it: alone[it][1])
    weights = alone[lag][0]

    def variance(ours: list[int]) -> float:
        return float(weights[ours] @ fit.products[ours][:, ours] @ weights[ours])

    products = [at for at in places[lag] if terms[at].is_product]
    by_shape: dict[int, list[int]] = {}
    for at in (
        it for it in places[lag] if it not in products and terms[it].has_ramp == (lag in changing)
    ):
        by_shape.setdefault(LINE if terms[at].shape == JUMP else terms[at].shape, []).append(at)
    shape = LINE  # the axis is that of the terms that do most, or that change most
    if by_shape.keys() - {LINE}:
        shape = max(by_shape, key=lambda it: variance(by_shape[it]))
    if any(terms[at].shape == LEVEL for at in places[lag]):
        shape = LEVEL  # along which a value's terms can be traced too
    axis, times = channels.axis(source, shape), fit.rows[:1]
    if changing:
        ends = [end for at in places[lag] if terms[at].has_ramp for end in terms[at][-2:]]
        times = np.unique([fit.rows[0], fit.rows[-1], *ends])

    # Any partner is at its mean, so a product adds nothing to a curve.
    pieces, ramps = np.zeros((len(terms), len(axis.x))), np.ones((len(times), len(terms)))
    for at in every:
        if not (term := terms[at]).is_product and (term.shape == PULL) == (shape == PULL):
            pieces[at] = term.of_input(axis.values, axis.codes)
        if term.has_ramp:
            ramps[:, at] = term.ramp(times)
    pieces -= pieces.sum(axis=1, keepdims=True) / len(axis.x)
    curves = (ramps * weights)[:, places[lag]] @ pieces[places[lag]]
    peak = np.vecdot(curves, curves).argmax()
    sign = _sign_of(curves[peak], axis)
    if products and variance(products) > variance([*{*places[lag]} - {*products}]):
        sign = np.nan
    along = axis.values - axis.values.mean()
    # The slope of a curve that has no sign would say nothing of its levels, or of how it changes.
    are_slopes = axis.is_ordered and not (np.isnan(sign) and (changing or axis.kind == "level"))
    if not are_slopes:
        along = curves[peak] / max(curves[peak].std(), 1e-30)
    along = along / max(along @ along, 1e-30)
    of_terms = (ramps[peak] * fit.weights * (pieces @ along)).tolist()
    slopes = {it: sum(of_terms[at] for at in theirs) for it, theirs in places.items()}
    return Effect(lag, axis, times, curves, curves @ along, are_slopes, sign, slopes)


def _sign_of(curve: Array, axis: Axis) -> float:
    """Of a centred curve: 1 if it rises, -1 if it falls, and otherwise NaN."""
    line = axis.values - axis.values.mean()
    rise = curve @ line
    is_monotone = axis.is_ordered and rise**2 > MONOTONE**2 * (line @ line) * (curve @ curve)
    return float(np.sign(rise)) if is_monotone else np.nan
