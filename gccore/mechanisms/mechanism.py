"""Fitting one channel's mechanism: a regression on a few lines, curves and products."""

from collections.abc import Sequence
from math import log

import numpy as np

from gccore.base.arrays import Array
from gccore.mechanisms.bends import Bends, in_unit_variance, some_rows
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.terms import JUMP, LINE, Term

# The chi-square that a term must gain. A line's is low, since its source is likely already and a
# line that is left out takes from the strength. A bend must stand out among all that were tried.
LINE_PRICE, HINGE_PRICE, BEND_PRICE = 4.0, 6.0, 7.0
# Of a product's price, in the screen. That is robust, and so understates a product that is strong.
SCREENED_SHARE = 0.3  # tuned on Lorenz-96 at T=100 and 250, seeds 0 to 2
HOPEFUL_SHARE = 0.3  # of its price; a bend that was left out with less is not offered again
ROUNDS, CURVES_PER_ROUND, PRODUCTS_PER_ROUND = 3, 2, 12
FACTOR_KNOTS = [5, 11]  # those at about one standard deviation from the middle
FIRST_LAGS = 4  # whose lines are tried together
OVERSHOOT = 1.25  # bends that raise the held-out error so much have followed a few extreme values


def fit_mechanism(
    channels: Channels,
    output: Term,
    rows: Array,
    lines: Sequence[Term],
    may_bend: Sequence[Term],
    covariates: Sequence[Term],
    held: Array,
) -> Regression:
    """Choose among the lines, and then among the bends that show in what is left, in rounds.

    held is (row,), and true for those on which the bends are checked.
    """
    prices = dict.fromkeys(covariates, REQUIRED) | {it: LINE_PRICE + log(it.lag) for it in lines}
    # A slow source may act by its change, which no one lag shows. So the first are dropped in turn.
    first = {term: REQUIRED for term in prices if term.lag <= FIRST_LAGS}
    needed = Regression.of(channels, output, rows, first).worth_keeping(prices)
    prices |= dict.fromkeys(needed, REQUIRED)
    read = dict.fromkeys(it[:2] for it in may_bend)
    extras = [term for channel, lag in read for term in channels.extras(channel, lag)]
    prices |= dict.fromkeys(extras, BEND_PRICE + 2 * log(len(extras) or 1))
    fit = Regression.of(channels, output, rows, prices)
    # Which level the others are measured from, or where an angle is 0, must not shape a curve.
    if begun := {_kin(it) for it in fit.terms if it.shape != LINE}:
        prices |= {term: REQUIRED for term in prices if _kin(term) in begun}
        fit = Regression.of(channels, output, rows, prices)
    if may_bend and (bent := _with_bends(channels, fit, prices, may_bend)) is not fit:
        fit = fit if bent.held_out_error(held) > OVERSHOOT * fit.held_out_error(held) else bent
    return fit


def with_every_source(channels: Channels, fit: Regression, silent: Sequence[int]) -> Regression:
    """The sources that earned no term get their best one, so that each has a strength."""
    unused = sorted((it for it in fit.gains if it.channel in silent), key=fit.gains.__getitem__)
    terms = [*fit.terms, *{term.channel: term for term in unused}.values()]
    return Regression.of(channels, fit.output, fit.rows, dict.fromkeys(terms, REQUIRED))


def _kin(term: Term) -> Term:
    """It is the same for all the levels of a channel at one lag, and for a sine and its cosine."""
    return term._replace(knot=0)


def _with_bends(
    channels: Channels, fit: Regression, lines: dict[Term, float], inputs: Sequence[Term]
) -> Regression:
    """`fit` has chosen among the `lines`, which are given with their prices."""
    output, rows = fit.output, fit.rows
    some = some_rows(len(rows))
    bends = Bends(channels.columns(inputs, np.ascontiguousarray(rows[some]))[0])
    curved, offered = list[Term](), dict[Term, float]()
    for _ in range(ROUNDS):
        errors = in_unit_variance(fit.residuals(fit.weights)[None, some])
        curves = [it for it in _best_curves(bends, errors, inputs) if it not in curved]
        new = {term: HINGE_PRICE for line in curves for term in _hinges(line, channels.knots)}
        if not (new := new | _best_products(bends, errors, inputs)):
            break
        # A hinge is mostly a line, so what it adds shows only once the line is in.
        curved, lines = curved + curves, lines | dict.fromkeys(curves, REQUIRED)
        fit = Regression.of(channels, output, rows, lines | offered | new)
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
    return Regression.of(channels, output, rows, lines | details | kept)


def _best_curves(bends: Bends, errors: Array, inputs: Sequence[Term]) -> list[Term]:
    (gains,), price = bends.of_curves(errors), BEND_PRICE + 2 * log(2 * len(inputs))
    best = (at for at in np.argsort(-gains)[:CURVES_PER_ROUND] if gains[at] > price)
    return [inputs[at] for at in best if inputs[at].shape == LINE]


def _best_products(bends: Bends, errors: Array, inputs: Sequence[Term]) -> dict[Term, float]:
    ((factors,), (gains,)), count = bends.of_products(errors), len(inputs)
    price, found = BEND_PRICE + 2 * log(count * (count + 1) / 2), {}
    clear = np.flatnonzero(gains > SCREENED_SHARE * price)
    for at in clear[np.argsort(-gains.ravel()[clear])][:PRODUCTS_PER_ROUND].tolist():
        first, second = sorted([inputs[factors[at // count]], inputs[at % count]])
        if first.shape == LINE and second.shape != LINE:  # only a value can be a partner
            first, second = second, first
        if second.shape == LINE:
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
        found[line._replace(knot=knot, shape=JUMP)] = BEND_PRICE + log(len(rows))
    for product in (term for term in fit.terms if term.is_product and term.shape == LINE):
        factors = Term(*product[:2]), Term(product.partner, product.partner_lag)
        for first, second in (factors, factors[::-1]):
            for knot in channels.knots[first.channel, FACTOR_KNOTS].tolist():
                found[Term(*first[:2], knot, *second[:2])] = HINGE_PRICE
    return found


def _hinges(line: Term, knots: Array) -> list[Term]:
    """The pieces of a curve of that input. Its square saves a parabola many hinges."""
    square = line._replace(partner=line.channel, partner_lag=line.lag)
    return [square, *(line._replace(knot=knot) for knot in knots[line.channel].tolist())]
