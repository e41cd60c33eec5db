"""One channel's mechanism: how it is fitted, and what it says of how each source acts."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import Self

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.bends import Bends, some_rows
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.terms import Channels, Term

# The chi-square that a term must gain. A line's is low, since its source is likely already and a
# line that is left out takes from the strength. A bend must stand out among all that were tried.
LINE_PRICE, HINGE_PRICE, BEND_PRICE = 4.0, 6.0, 7.0
# Of a product's price, in the screen. That is robust, and so understates a product that is strong.
SCREENED_SHARE = 0.3  # tuned on Lorenz-96 at T=100 and 250, seeds 0 to 2
HOPEFUL_SHARE = 0.3  # of its price; a bend that was left out with less is not offered again
ROUNDS, CURVES_PER_ROUND, PRODUCTS_PER_ROUND = 3, 2, 12
FACTOR_KNOTS = [5, 11]  # those at about one standard deviation from the middle
MONOTONE = 0.7  # a curve's net rise, as a share of all its rises and falls


@dataclass(frozen=True, eq=False)
class Mechanism:
    """In standard units, the target is `intercept`, plus the weighted terms, plus noise."""

    target: int
    terms: list[Term]
    weights: Array  # (term,)
    intercept: float
    # For each channel that it reads, what the error would gain without each of its lags.
    gains: dict[int, dict[int, float]]

    @classmethod
    def of(cls, target: int, fit: Regression) -> Self:
        places: dict[tuple[int, int], list[int]] = {}
        for at, term in enumerate(fit.terms):
            for read in {term[:2], (term.partner, term.partner_lag)}:
                places.setdefault(read, []).append(at)
        gains: dict[int, dict[int, float]] = {}
        for (channel, lag), theirs in places.items():
            if channel >= 0:
                gains.setdefault(channel, {})[lag] = fit.without(theirs)[1] / fit.columns.shape[1]
        weights = fit.weights
        intercept = float(fit.means[-1] - weights @ fit.means[:-1])
        return cls(target, fit.terms, weights, intercept, gains)

    def lag_of(self, source: int) -> int:
        """The lag that the forecast would miss most."""
        return max(self.gains[source], key=self.gains[source].__getitem__)

    def response(self, source: int, lag: int, values: Array) -> Array:
        """What the source adds to the target at those values, while any partner is at its mean."""
        effect = np.zeros(len(values))
        for term, weight in zip(self.terms, self.weights.tolist(), strict=True):
            if term[:2] == (source, lag) and term.is_additive:
                effect += weight * term.of_value(values)
        return effect

    def sign_of(self, source: int, grid: Array) -> float:
        """That of its response at `lag_of`; NaN if that turns back, or if a partner decides it."""
        lag = self.lag_of(source)
        effect = self.response(source, lag, grid)
        by_partners = sum(
            weight**2
            for term, weight in zip(self.terms, self.weights.tolist(), strict=True)
            if not term.is_additive and lag in term.lags_of(source)
        )
        steps = np.diff(effect)
        steady = abs(steps.sum()) > MONOTONE * np.abs(steps).sum()
        return float(np.sign(steps.sum())) if steady and effect.var() >= by_partners else np.nan


def fit_mechanism(
    channels: Channels,
    target: int,
    rows: Array,
    lines: Sequence[Term],
    may_bend: Sequence[Term],
    covariates: Sequence[Term],
) -> Regression:
    """Choose among the lines, and then among the bends that show in what is left, in rounds.

    Every channel of `lines` keeps at least one term, so that each likely edge has a strength.
    """
    prices = dict.fromkeys(covariates, REQUIRED) | {it: LINE_PRICE + log(it.lag) for it in lines}
    fit = Regression.of(channels, target, rows, prices)
    if may_bend:
        fit = _with_bends(channels, target, rows, fit, prices, may_bend)
    used = {channel for term in fit.terms for channel in (term.channel, term.partner)}
    unused = sorted((it for it in fit.gains if it.channel not in used), key=fit.gains.__getitem__)
    if best := {term.channel: term for term in unused if term.channel != target}:
        terms = [*fit.terms, *best.values()]
        return Regression.of(channels, target, rows, dict.fromkeys(terms, REQUIRED))
    return fit


def _with_bends(
    channels: Channels,
    target: int,
    rows: Array,
    fit: Regression,
    lines: dict[Term, float],
    inputs: Sequence[Term],
) -> Regression:
    """`fit` has chosen among the `lines`, which are given with their prices."""
    some = some_rows(len(rows))
    bends = Bends(channels.columns(inputs, np.ascontiguousarray(rows[some]))[0])
    curved, offered = list[Term](), dict[Term, float]()
    for _ in range(ROUNDS):
        errors = fit.residuals(fit.weights)[None, some]
        curves = [it for it in _best_curves(bends, errors, inputs) if it not in curved]
        new = {term: HINGE_PRICE for line in curves for term in _hinges(line, channels.knots)}
        if not (new := new | _best_products(bends, errors, inputs)):
            break
        # A hinge is mostly a line, so what it adds shows only once the line is in.
        curved, lines = curved + curves, lines | dict.fromkeys(curves, REQUIRED)
        fit = Regression.of(channels, target, rows, lines | offered | new)
        offered = {
            term: price
            for term, price in (offered | new).items()
            if term in fit.terms or fit.gains.get(term, 0) > HOPEFUL_SHARE * price
        }
        if new.keys().isdisjoint(fit.terms):
            break
    if not (details := _details(channels, rows, fit, curved)):
        return fit
    kept = dict.fromkeys(fit.terms, REQUIRED)
    return Regression.of(channels, target, rows, lines | details | kept)


def _best_curves(bends: Bends, errors: Array, inputs: Sequence[Term]) -> list[Term]:
    (gains,), price = bends.of_curves(errors), BEND_PRICE + 2 * log(2 * len(inputs))
    return [inputs[at] for at in np.argsort(-gains)[:CURVES_PER_ROUND] if gains[at] > price]


def _best_products(bends: Bends, errors: Array, inputs: Sequence[Term]) -> dict[Term, float]:
    ((factors,), (gains,)), count = bends.of_products(errors), len(inputs)
    price, found = BEND_PRICE + 2 * log(count * (count + 1) / 2), {}
    clear = np.flatnonzero(gains > SCREENED_SHARE * price)
    for at in clear[np.argsort(-gains.ravel()[clear])][:PRODUCTS_PER_ROUND].tolist():
        first, second = sorted([inputs[factors[at // count]], inputs[at % count]])
        found[first._replace(partner=second.channel, partner_lag=second.lag)] = price
    return found


def _details(
    channels: Channels, rows: Array, fit: Regression, curved: Sequence[Term]
) -> dict[Term, float]:
    """What the bends may miss, with its price: a jump in a curve, or a factor that levels off.

    These come last, or a jump would be taken for every curve that is steep.
    """
    found, errors = {}, fit.residuals(fit.weights)
    for line in curved:
        values = channels.values[line.channel, rows - line.lag]
        order = np.argsort(values)  # errors turn from one sign to the other at a jump
        knot = values[order[np.abs(errors[order].cumsum()).argmax()]]
        found[line._replace(knot=knot, is_jump=True)] = BEND_PRICE + log(len(rows))
    for product in (term for term in fit.terms if not term.is_additive):
        factors = Term(*product[:2]), Term(product.partner, product.partner_lag)
        for first, second in (factors, factors[::-1]):
            for knot in channels.knots[first.channel, FACTOR_KNOTS].tolist():
                found[Term(*first[:2], knot, *second[:2])] = HINGE_PRICE
    return found


def _hinges(line: Term, knots: Array) -> list[Term]:
    """The pieces of a curve of that input. Its square saves a parabola many hinges."""
    square = line._replace(partner=line.channel, partner_lag=line.lag)
    return [square, *(line._replace(knot=knot) for knot in knots[line.channel].tolist())]
