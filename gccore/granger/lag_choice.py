"""Ways to choose a lag when the user gives none. Each is told the longest to try."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy import special

from gccore.base.algebra import outside
from gccore.base.arrays import Array
from gccore.base.placement import to_device
from gccore.data.lagged import Standardised
from gccore.data.outline import Outline
from gccore.granger.greedy import LENIENCE, TargetModel
from gccore.granger.terms import Inputs
from gccore.linear.moments import Moments
from gccore.linear.order import best_lag
from gccore.linear.sample import Sample
from gccore.prepare.diagnostics import independent_channels
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress

SHORTEST = 3  # unless the rows are too few. A weak effect at lag 2 or 3 escapes any criterion
LEVEL = 0.01  # that any target takes any term by chance
HINT_LEVEL = 0.2  # that one target does
LEAST_TERM_GAIN = 0.02  # of a target's error; with enough rows, every lag matters a little
MOST_BIC_VALUES, MOST_GREEDY_VALUES = 15_000_000, 1_500_000  # rows × channels × lags
MOST_TERMS_TRIED = 12


class _Need(NamedTuple):
    """The lag that one target calls for, and a long one that it only hints at."""

    lag: int
    hint: int | None


def by_bic(data: Standardised, longest: int, moments: Moments | None = None) -> int:
    """The lag with the least BIC, or a longer one at which a few coefficients clearly matter.

    A lag too short makes false edges. Data that are not to be cleaned get the BIC's own.
    """
    channels, sample = len(data.nodes), for_criteria(data, longest)
    rows = len(sample.rows) - sample.nuisance.size * data.clean
    gram = sample.gram(longest, moments)
    # Where channels are functions of each other, no one coefficient has a value. So each direction
    # that the data lack is taken to hold noise of its own.
    if lacking := channels - len(independent_channels(sample.values.T, data.series.history())):
        empty = np.linalg.eigh(gram[-channels:, -channels:])[1][:, :lacking]
        gram += np.kron(np.eye(longest + 1), rows * empty @ empty.T)
    return best_lag(gram, channels, rows, lambda rows, _: np.log(rows), data.clean)


def by_lines(data: Standardised, longest: int, moments: Moments, device: str = "cpu") -> int:
    """As `by_bic`, but no shorter than SHORTEST, if a regression on all channels affords that."""
    channels, lags = len(data.nodes), range(1, longest + 1)
    with_rows = [lag for lag in lags if data.count_rows(lag) >= 2 * channels * (lag + 1)]
    if (affordable := max(with_rows, default=1)) <= SHORTEST:
        return affordable
    if device != "cpu":  # the moments keep these products for every later step
        moments.gram(affordable, to_device(moments.values, device))
    return max(by_bic(data, affordable, moments), SHORTEST)


def for_criteria(data: Standardised, longest: int) -> Sample:
    """The rows on which all the lags up to `longest` are compared."""
    if data.cleared and not data.covariates:  # its rows are never formed
        return Sample.evenly(data, longest, data.count_rows(longest), linear=True)
    return Sample.evenly(data, longest, MOST_BIC_VALUES // (len(data.nodes) * longest), linear=True)


def by_terms(data: Standardised, longest: int) -> int:
    """The longest lag in any term, linear or not, that clearly improves some target's forecast."""
    channels = len(data.nodes)
    if longest <= SHORTEST:
        return longest
    most = min(5000, max(500, MOST_GREEDY_VALUES // (channels * longest)))
    inputs = Inputs(Sample.evenly(data, longest, most, linear=False), longest)
    waiting = np.argsort(data.lagged(1).ranks()).tolist()
    outline, chosen, hints = data.series.outline(), SHORTEST, []
    while waiting and chosen < longest:
        needs = _until_one_needs_more(partial(_need, inputs, outline, channels), waiting, chosen)
        waiting, chosen = waiting[len(needs) :], needs[-1].lag
        hints += [need.hint for need in needs if need.hint]
    # Effects too weak to show in any one target still count if many targets hint at them.
    by_chance = special.bdtrc(len(hints) - 1, channels, HINT_LEVEL / 2)
    if by_chance < LEVEL and len(hints) > channels / 4:
        return max(chosen, int(np.quantile(hints, 0.75, method="lower")))
    return chosen


def _until_one_needs_more(
    need: Callable[[int, int], _Need], targets: list[int], chosen: int
) -> list[_Need]:
    """Targets run side by side, but those after that one must start again from its lag."""
    longer: list[int] = []

    def attempt(at: int, progress: Progress) -> _Need | None:
        if at > min(longer, default=at):
            return None
        found = need(targets[at], chosen)
        if found.lag > chosen:
            longer.append(at)
        return found

    needs = map_on_cores(attempt, range(len(targets)))
    return [found for found in needs[: min(longer, default=len(needs)) + 1] if found]


def _need(inputs: Inputs, outline: Outline, channels: int, target: int, chosen: int) -> _Need:
    lag_of, hint = np.arange(inputs.count) % inputs.lags + 1, None
    model = TargetModel(inputs, target, own_lags=inputs.lags)
    model.open = lag_of <= chosen  # short lags go first, so that a long one is no stand-in
    model.grow(LENIENCE, MOST_TERMS_TRIED)
    model.open = np.ones(inputs.count, dtype=bool)
    before = len(model.terms)
    while (tried := len(model.terms) - before) < MOST_TERMS_TRIED:
        if (found := model.best_terms(HINT_LEVEL, MOST_TERMS_TRIED - tried)) is None:
            break
        taken, residual = 0, model.residual
        for term, alike in groupby(found.terms):
            lag = int(lag_of[list(term.inputs)].max())
            directions = found.directions[taken:][: len(list(alike))]
            gain, p_value = _evidence(directions, residual, term.family_size(inputs))
            if taken and lag > chosen:
                break  # only the best of all terms may raise the lag, so they are screened again
            if gain < LEAST_TERM_GAIN + 1 - outline.rows(max(lag, chosen)) / outline.rows(chosen):
                break  # not worth the rows that short trials would lose
            if not tried and lag > SHORTEST and p_value <= 1:
                hint = lag
            if p_value > LEVEL / channels:
                break
            taken, tried, chosen = taken + len(directions), tried + 1, max(chosen, lag)
            residual = outside(residual, directions)
        if not taken:
            break
        model.add(found.first(taken))
    return _Need(chosen, hint)


def _evidence(directions: Array, residual: Array, family_size: int) -> tuple[float, float]:
    """A term's share of the error, and a p-value that a few rows with large errors cannot make."""
    by_row = directions * residual
    score = by_row.sum(axis=1)
    p_value = special.chdtrc(len(score), score @ np.linalg.lstsq(by_row @ by_row.T, score)[0])
    return float(score @ score / (residual @ residual)), float(p_value * family_size)
