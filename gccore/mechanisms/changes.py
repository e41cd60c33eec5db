"""Effects that change over time, abruptly or slowly.

A change is one of the source's terms times a ramp. It is looked for by the largest score test over
all the times at which a weight could step (Andrews 1993), and fitted only where that shows one.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.jit import kernel
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.effects import NOTABLE, Effect
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.terms import CONSTANT, Term

# The chi-square that the best step in one term passes by chance about once in a hundred, and the
# one that a further change of a source that is known to change must gain.
FIRST_PRICE, LATER_PRICE = 13.0, 8.0
LEAST_CHANGE = 0.08  # of all that the source explains. A weight that halves midway gives a tenth
MARGIN = 0.05  # of the series, at either end, in which no step is sought
WIDTHS = 1 / 8, 1 / 4, 1 / 2, 1, 2  # of the ramps that are tried beside a step, over the series'
MOST_CHANGES = 12  # in one mechanism


class Turn(NamedTuple):
    """A time at which an effect passes from one extreme of its weight towards the other."""

    sample: int
    before: int  # the places of those extremes among the effect's times
    after: int


def with_changes(channels: Channels, fit: Regression, lines: Sequence[Term]) -> Regression:
    """With the changes that are clear and material. `lines` are the target's own and its sources'.

    A shift in the target's mean or in its own memory competes with each, since either could pass
    for a change in a slow source.
    """
    target, rows = fit.output.channel, fit.rows
    inputs = dict.fromkeys([*lines, *(it for it in fit.terms if not it.is_product)])
    sources = {it.channel for it in lines} - {target}
    tried = [it for it in inputs if it.channel in sources]
    rivals = [Term(CONSTANT, 0), *(it for it in inputs if it.channel == target)]
    columns, _ = channels.columns(tried, rows)
    owners = np.array([it.channel for it in tried])
    searched = 2 * np.log((owners[:, None] == owners).sum(axis=1))
    changing, settled = set[int](), set[int]()
    for _ in range(MOST_CHANGES * bool(tried)):
        chi_squares, gains, places = _best_steps(columns, fit.residuals(fit.weights))
        prices = np.where([it in changing for it in owners], LATER_PRICE, FIRST_PRICE + searched)
        least = dict.fromkeys(changing, 0.0) | dict.fromkeys(settled, np.inf)
        for at in np.argsort(-chi_squares)[: np.count_nonzero(chi_squares > prices.min())]:
            if (source := tried[at].channel) not in least:
                least[source] = LEAST_CHANGE * fit.without(fit.places_of(source))[1]
            if chi_squares[at] > prices[at] and gains[at] > least[source]:
                break
        else:
            break
        theirs = [it for it in tried if it.channel == source]
        offered = dict.fromkeys([*fit.terms, *theirs], REQUIRED)
        for start, stop in _ramps(rows, places[at]):
            for term in (*theirs, *rivals):
                offered.setdefault(term._replace(ramp_start=start, ramp_stop=stop), LATER_PRICE)
        wider = Regression.of(channels, fit.output, rows, offered)
        if any(it.has_ramp and it.channel == source for it in {*wider.terms} - {*fit.terms}):
            fit = wider
            changing.add(source)
        else:
            settled.add(source)
    return fit


def turns_of(effect: Effect) -> list[Turn]:
    """Where its weight crosses 0, if it reverses, and otherwise the middle of its range."""
    weights = effect.weights
    middle = 0 if effect.reverses else (weights.max() + weights.min()) / 2
    apart = weights - middle
    # A weight that only grazes the middle has not turned.
    far = np.flatnonzero(np.abs(apart) > NOTABLE * np.abs(apart).max())
    stretches = np.split(far, np.flatnonzero(np.diff(apart[far] > 0)) + 1)
    turns = []
    for early, late in pairwise(stretches):
        way = np.sign(apart[late[0]])
        past = early[-1] + int(np.argmax(way * apart[early[-1] :] > 0))
        between = slice(past - 1, past + 1)
        sample = np.interp(0, way * apart[between], effect.times[between])
        before, after = (int(it[np.abs(apart[it]).argmax()]) for it in (early, late))
        turns.append(Turn(int(np.ceil(sample)), before, after))
    return turns


def _ramps(rows: Array, place: int) -> Iterator[tuple[int, int]]:
    """The first and last samples of a step just before that row, and of slower ramps around it."""
    for half in (0, *(int(width * len(rows) / 2) for width in WIDTHS)):
        yield int(rows[max(place - 1 - half, 0)]), int(rows[min(place + half, len(rows) - 1)])


@kernel
def _best_steps(columns: Array, errors: Array) -> tuple[Array, Array, Array]:
    """For each column, the best step in its weight: a chi-square, the error saved, and its row.

    The chi-square takes the larger of the plain and the robust variance, so that a stretch of
    large errors cannot pass for a change.
    """
    count, noise = len(columns), np.mean(np.square(errors))
    chi_squares, gains, places = np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
    for at, column in enumerate(columns):
        whole_score = whole_size = whole_spread = score = size = spread = 1e-30
        for row in range(len(errors)):
            whole_score += column[row] * errors[row]
            whole_size += column[row] ** 2
            whole_spread += (column[row] * errors[row]) ** 2
        per_size, best = 1 / whole_size, 0.0
        for row in range(len(errors) - 1):
            score += column[row] * errors[row]
            size += column[row] ** 2
            spread += (column[row] * errors[row]) ** 2
            share = size * per_size
            if MARGIN < share < 1 - MARGIN:
                excess, plain = (score - share * whole_score) ** 2, size * (1 - share)
                robust = (1 - share) ** 2 * spread + share**2 * (whole_spread - spread)
                variance = max(robust, plain * noise)
                if excess > best * variance:
                    best, gains[at], places[at] = excess / variance, excess / plain, row + 1
        chi_squares[at] = best
    return chi_squares, gains, places
