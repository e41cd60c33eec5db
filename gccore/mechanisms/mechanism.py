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
ROUNDS, CURVES_PER_ROUND, PRODUCTS_PER_ROUND = 3, 3, 12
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
    fit, some = Regression.of(channels, target, rows, prices), some_rows(len(rows))
    if may_bend:
        bends = Bends(channels.columns(may_bend, np.ascontiguousarray(rows[some]))[0])
        curved: set[Term] = set()
        for _ in range(ROUNDS):
            errors = fit.residuals(fit.weights)[None, some]
            curves = [it for it in _best_curves(bends, errors, may_bend) if it not in curved]
            products = _best_products(bends, errors, may_bend)
            if not curves and products.keys() <= prices.keys():
                break
            curved.update(curves)
            hinges = [term for line in curves for term in _hinges(line, channels.knots)]
            # A hinge is mostly a line, so what it adds shows only once the line is in.
            prices |= (
                dict.fromkeys(curves, REQUIRED) | dict.fromkeys(hinges, HINGE_PRICE) | products
            )
            fit = Regression.of(channels, target, rows, prices)
    used = {channel for term in fit.terms for channel in (term.channel, term.partner)}
    unused = sorted((it for it in fit.gains if it.channel not in used), key=fit.gains.__getitem__)
    if best := {term.channel: term for term in unused if term.channel != target}:
        terms = [*fit.terms, *best.values()]
        return Regression.of(channels, target, rows, dict.fromkeys(terms, REQUIRED))
    return fit


def _best_curves(bends: Bends, errors: Array, inputs: Sequence[Term]) -> list[Term]:
    (gains,), price = bends.of_curves(errors), BEND_PRICE + 2 * log(2 * len(inputs))
    return [inputs[at] for at in np.argsort(-gains)[:CURVES_PER_ROUND] if gains[at] > price]


def _best_products(bends: Bends, errors: Array, inputs: Sequence[Term]) -> dict[Term, float]:
    ((factors,), (gains,)), count = bends.of_products(errors), len(inputs)
    price, found = BEND_PRICE + 2 * log(count * (count + 1) / 2), {}
    clear = np.flatnonzero(gains > SCREENED_SHARE * price)
    for at in clear[np.argsort(-gains.ravel()[clear])][: 2 * PRODUCTS_PER_ROUND].tolist():
        first, second = sorted([inputs[factors[at // count]], inputs[at % count]])
        found[first._replace(partner=second.channel, partner_lag=second.lag)] = price
    return found


def _hinges(line: Term, knots: Array) -> list[Term]:
    """The pieces of a curve of that input. Its square saves a parabola many hinges."""
    square = line._replace(partner=line.channel, partner_lag=line.lag)
    return [square, *(line._replace(knot=knot) for knot in knots[line.channel].tolist())]
