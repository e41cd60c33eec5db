"""Effects on a target's variance: how its sources set the size of its mechanism's errors.

The log of that variance is a weighted sum of inputs, and is fitted by Gaussian quasi-likelihood.
Twice the log-likelihood that a source gains in a row is the log ratio of the two forecast
variances, so its strength is in the same nats as that of an effect on the mean, and adds to it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isqrt, log
from typing import NamedTuple, Self

import numpy as np

from gccore.base.algebra import orthonormal, outside
from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.linear.intervals import Estimate
from gccore.mechanisms.channels import Axis, Channels
from gccore.mechanisms.regression import Regression
from gccore.mechanisms.strengths import estimate_of
from gccore.mechanisms.terms import LINE, at_lag
from gccore.mechanisms.variance_inputs import (
    INNOVATION,
    ITSELF,
    LARGEST,
    SPANS,
    Input,
    innovations_of,
    input_columns,
    over,
    own_past,
    signals_of,
    size_ahead,
)

# The chi-square that a source's first input must gain, which chance gives about once in a hundred,
# and that of a further input. Each rises by 2 log(lag).
FIRST_PRICE, LATER_PRICE = 11.0, 6.0
SCREENED_SHARE = 0.6  # of the first price, since the screen allows for no other input
MOST_TRIED, MOST_INPUTS = 24, 12  # of one source, and of all the sources in the fit
LEAST_ERROR = 1e-3  # of the mean squared error; a row with none would have infinite likelihood
SHARED = 0.15  # of a strength. Tuned on channels with one volatility, 1,000 samples, seeds 0 to 49
MOST_STEPS, TOLERANCE = 40, 1e-6


class VarianceEffect(NamedTuple):
    """Its lags, sign and curve are those of the source's input that would forecast best alone."""

    estimate: Estimate
    # The source's size just after an error tells much of it too, as when both grow noisy together.
    may_be_shared: bool
    span: tuple[int, int]
    by_size: bool  # the variance follows the source's size, and not its value
    sign: float  # NaN if it follows levels or an angle
    axis: Axis
    curve: Array  # (point,): the factor on the errors' standard deviation
    slopes: Array  # (lag - 1,): of the log variance on that signal, in the whole fit


def variance_effects(
    channels: Channels, fit: Regression, least: Mapping[int, float], lags: Sequence[int]
) -> dict[int, VarianceEffect]:
    """Of those sources that clearly act on the variance, each with its `least` strength or more.

    They must tell more than the target's own past does, with its own past errors.
    """
    rows, errors = fit.rows, fit.residuals(fit.weights)
    # The mechanism's error holds the noise floor too, as the strengths of its mean do.
    floor = max(fit.error - errors @ errors, 0) / len(rows)
    squares = np.square(errors) + floor + 1e-30
    squares = squares / squares.mean() + LEAST_ERROR
    windows = [(lag, 1) for lag in lags]
    windows += [(1, span) for span in SPANS if {*range(1, span + 1)} <= {*lags}]
    if not (tried := _screened(channels, rows, squares, least, windows)):
        return {}
    own = own_past(channels, fit, np.sqrt(squares), max(lags))
    columns = np.vstack([input_columns(channels, ours, rows) for ours in tried.values()])
    inputs = [it for ours in tried.values() for it in ours]
    chosen, whole = _select(inputs, columns, own, squares)
    found = {}
    for source in {inputs[at].term.channel for at in chosen}:
        theirs = [at for at in chosen if inputs[at].term.channel == source]
        rest = np.vstack([own, columns[[at for at in chosen if at not in theirs]]])
        estimate = _strength(_Fit.of(rest, squares), whole, len(theirs))
        if estimate.unbiased[0] >= least[source]:
            first, slopes = inputs[theirs[0]], np.zeros(max(lags))
            for at, weight in zip(chosen, whole.weights[len(own) :], strict=True):
                term, signal = inputs[at]
                if (term.channel, term.knot, signal) == (source, first.term.knot, first.signal):
                    slopes[term.lag - 1 :][: term.span] += weight / term.span
            later = np.vstack([own, columns[chosen], size_ahead(channels, source, rows)])
            ahead = (whole.losses - _Fit.of(later, squares).losses).mean()
            may_be_shared = bool(ahead > SHARED * estimate.raw[0])
            traced = _traced(channels, first, rows, rest, squares)
            span = first.term.lag, first.term.lag + first.term.span - 1
            found[source] = VarianceEffect(
                estimate, may_be_shared, span, first.signal != ITSELF, *traced, slopes
            )
    return found


@dataclass(frozen=True, eq=False)
class _Fit:
    weights: Array  # (input,)
    losses: Array  # (row,): twice the negative log-likelihood
    scores: Array  # (row,): how much larger each squared error is than forecast, within a limit

    @property
    def by_chance(self) -> float:
        """What an input with no effect takes off the mean loss: 1 / rows, for normal errors."""
        return float(self.scores @ self.scores / 2 / len(self.scores) ** 2)

    @classmethod
    def of(cls, columns: Array, squares: Array) -> Self:
        """By Fisher's scoring, whose information is here the same at every step."""
        columns = np.vstack([columns, np.ones(len(squares))])
        inverse = np.linalg.inv(columns @ columns.T + 1e-6 * len(squares) * np.eye(len(columns)))

        def at(weights: Array) -> _Fit:
            logs = weights @ columns
            ratios = squares * np.exp(-logs.clip(-50, 50))
            limited = np.minimum(ratios, LARGEST**2)
            return cls(weights, logs + limited * (1 + np.log(ratios / limited)), limited - 1)

        fit, length = at(np.zeros(len(columns))), 1.0
        for _ in range(MOST_STEPS):
            step = inverse @ (slope := columns @ fit.scores)
            if step @ slope < TOLERANCE * len(squares):
                break
            moved = at(fit.weights + length * step)
            fit, length = (
                (moved, 1.0) if moved.losses.sum() < fit.losses.sum() else (fit, length / 2)
            )
        return cls(fit.weights[:-1], fit.losses, fit.scores)


def _screened(
    channels: Channels,
    rows: Array,
    squares: Array,
    least: Mapping[int, float],
    windows: Sequence[tuple[int, int]],
) -> dict[int, list[Input]]:
    """The best inputs of each source that has one whose score test comes near to passing."""
    scores, spans = np.minimum(squares, LARGEST**2), np.array(windows)
    scores -= scores.mean()
    nats, tried = scores @ scores / 2 / len(rows) ** 2, {}  # for each unit of chi-square
    for source, strength in least.items():
        if strength > nats * len(rows):
            continue  # not even an input that told every error's size would do
        signals, _, totals = signals_of(channels, source)
        chi_squares = _score_tests(totals, spans, rows, scores)
        margins = chi_squares - 2 * np.log(spans[:, 0])
        if margins.max() > max(SCREENED_SHARE * FIRST_PRICE, strength / nats):
            best = np.unravel_index(np.argsort(-margins, axis=None)[:MOST_TRIED], margins.shape)
            tried[source] = [
                over(signals[signal], *windows[window])
                for signal, window in zip(*best, strict=True)
            ]
    return tried


def _select(
    inputs: Sequence[Input], columns: Array, own: Array, squares: Array
) -> tuple[list[int], _Fit]:
    """Take the best input while its chi-square exceeds its price.

    That has the larger of the plain and the robust variance, so heavy tails cannot pass for one.
    """
    chosen: list[int] = []
    while True:
        fit = _Fit.of(known := np.vstack([own, columns[chosen]]), squares)
        new, taken = (
            outside(columns, orthonormal(known)),
            {inputs[at].term.channel for at in chosen},
        )
        sizes, noise = np.square(new), np.square(fit.scores)
        variances = np.maximum(sizes @ noise, sizes.sum(axis=1) * noise.mean()) + 1e-3
        prices = [
            (LATER_PRICE if term.channel in taken else FIRST_PRICE) + 2 * log(term.lag)
            for term, _ in inputs
        ]
        margins = np.square(new @ fit.scores) / variances - prices
        if margins.max() <= 0 or len(chosen) == MOST_INPUTS:
            return chosen, fit
        # The robust variance grows with the effect, so it would not tell the best of several.
        gains = np.square(new @ fit.scores) / (sizes.sum(axis=1) * noise.mean() + 1e-3) - prices
        chosen.append(int(np.where(margins > 0, gains, -np.inf).argmax()))


def _strength(without: _Fit, whole: _Fit, count: int) -> Estimate:
    """Rows are summed in long blocks for its variance, since volatility lasts.

    Without the source the errors have heavier tails, so the other inputs fit more by chance.
    """
    gains, rows = without.losses - whole.losses, len(whole.losses)
    raw = max(gains.mean() + len(without.weights) * (without.by_chance - whole.by_chance), 0)
    blocks = np.add.reduceat(gains - gains.mean(), np.arange(0, rows, isqrt(rows))) / rows
    return estimate_of(
        np.array([raw]), np.array([blocks @ blocks]), np.array([count]), whole.by_chance
    )


def _traced(
    channels: Channels, first: Input, rows: Array, rest: Array, squares: Array
) -> tuple[float, Axis, Array]:
    """The sign, the axis and the curve, from all the source's signals along the first's axis."""
    term, source = first.term, first.term.channel
    axis, alike = channels.axis(source, term.shape), [first]
    if first.signal == INNOVATION:
        values = channels.grid[source] * innovations_of(channels.values[source]).std()
        axis = Axis("innovation", values * channels.units[source], values, 0 * values)
    else:
        signals = (over(it, term.lag, term.span) for it in signals_of(channels, source)[0])
        alike = [it for it in signals if it.term.shape == term.shape and it.signal != INNOVATION]
    columns = input_columns(channels, alike, rows)
    weights = _Fit.of(np.vstack([columns, rest]), squares).weights
    points = np.array([it.term.of_input(axis.values, axis.codes) for it in alike])
    points = np.where([[it.signal != ITSELF] for it in alike], np.abs(points), points)
    logs = weights[: len(alike)] @ points.clip(-LARGEST, LARGEST)
    along = axis.values if first.signal == ITSELF else np.abs(axis.values)
    sign = np.sign((logs - logs.mean()) @ along) if term.shape == LINE else np.nan
    return float(sign), axis, np.exp((logs - logs.mean()) / 2)


@kernel
def _score_tests(totals: Array, windows: Array, rows: Array, scores: Array) -> Array:
    """(signal, window): the chi-square of each against centred scores. A window is (lag, span)."""
    chi_squares, noise = np.empty((len(totals), len(windows))), np.mean(np.square(scores))
    for signal in range(len(totals)):
        for at in range(len(windows)):
            lag, span = windows[at, 0], windows[at, 1]
            upto = at_lag(totals[signal, 1:], rows, lag)
            before = at_lag(totals[signal], rows, lag + span - 1)
            score = total = size = 0.0
            for row in range(len(rows)):
                value = upto[row] - before[row]
                score, total, size = score + value * scores[row], total + value, size + value**2
            chi_squares[signal, at] = score**2 / ((size - total**2 / len(rows)) * noise + 1e-3)
    return chi_squares
