"""The lag of `var` and `auto` when the user gives none. recipe.max_lag is the longest to try."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from gccore.data.lagged import lag_series
from gccore.data.series import Array, Outline, Series
from gccore.inference.edge_test import F_NUISANCE_LEVEL, NUISANCE_LEVEL
from gccore.inference.greedy import TargetModel
from gccore.inference.sample import take
from gccore.inference.score_test import LENIENCE
from gccore.inference.terms import Inputs, Term
from gccore.runtime.parallel import each
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

SHORTEST = 3  # for auto, which shrinks the lags that it does not need
LEVEL = 0.01  # that any target takes any term by chance
HINT_LEVEL = 0.2  # that one target does
OWN_LEVEL = 1e-4  # for var, of all the channels' own weights at one lag
LEAST_GAIN = 0.02  # of a target's error; with enough rows, every lag matters a little
MOST_CELLS = 1_500_000
MOST_STEPS = 12


class _Need(NamedTuple):
    """The lag that one target calls for, and a long one that it only hints at."""

    lag: int
    hint: int | None


def choose(series: Series, recipe: Recipe) -> int:
    return by_bic(series, recipe) if recipe.spec.network == "linear" else by_terms(series, recipe)


def by_bic(series: Series, recipe: Recipe) -> int:
    """The lag with the least BIC, or a longer one at which a few coefficients clearly matter.

    A whole lag's BIC charges for channels² coefficients, and so overlooks a sparse one. A lag too
    short makes false edges.
    """
    channels, longest = len(recipe.channels), recipe.max_lag
    most = 10 * MOST_CELLS // (channels * longest)
    sample = take(series, recipe, longest, most, F_NUISANCE_LEVEL, linear=True)
    both = sample.nuisance.remove(sample.at(sample.values, np.r_[1 : longest + 1, 0]))
    columns = both.swapaxes(0, 1).reshape(-1, len(sample.rows))
    rows = len(sample.rows) - sample.nuisance.size
    gram = columns @ columns.T + 1e-9 * rows * np.eye(len(columns))
    triangle = linalg.cholesky(gram)
    present, single_cost = triangle[:, -channels:], np.log(rows) + 2 * np.log(channels**2 * longest)
    bics, sparse = [], 1
    for lag in range(1, longest + 1):
        used, last = lag * channels, slice((lag - 1) * channels, lag * channels)
        if lag > 1 and rows < 2 * (used + channels):
            break
        errors = present[used:].T @ present[used:]
        bics.append(rows * np.linalg.slogdet(errors)[1] + np.log(rows) * used * channels)
        inverse = np.linalg.inv(triangle[last, last])
        gains = np.square(inverse @ present[last]) / np.square(inverse).sum(axis=1)[:, None]
        evidence = (rows - used) * np.log1p(gains / errors.diagonal())
        if evidence.max() > single_cost or special.chdtrc(channels, evidence.trace()) < OWN_LEVEL:
            sparse = lag
    return max(int(np.argmin(bics)) + 1, sparse)


def by_terms(series: Series, recipe: Recipe) -> int:
    """The longest lag in any term, linear or not, that clearly improves some target's forecast."""
    channels, longest = len(recipe.channels), recipe.max_lag
    if longest <= SHORTEST:
        return longest
    most = min(5000, max(500, MOST_CELLS // (channels * longest)))
    inputs = Inputs(take(series, recipe, longest, most, NUISANCE_LEVEL, linear=False), longest)
    waiting = np.argsort(lag_series(series, 1, recipe.covariates).ranks()).tolist()
    outline, chosen, hints = series.outline(), SHORTEST, []
    while waiting and chosen < longest:
        needs = _until_one_needs_more(partial(_need, inputs, outline, channels), waiting, chosen)
        waiting, chosen = waiting[len(needs) :], needs[-1].lag
        hints += [need.hint for need in needs if need.hint]
    # Effects too weak to show in any one target still count if many targets hint at them.
    if (
        special.bdtrc(len(hints) - 1, channels, HINT_LEVEL / 2) < LEVEL
        and len(hints) > channels / 4
    ):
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

    needs = each(attempt, range(len(targets)))
    return [found for found in needs[: min(longer, default=len(needs)) + 1] if found]


def _need(inputs: Inputs, outline: Outline, channels: int, target: int, chosen: int) -> _Need:
    lag_of, hint = np.arange(inputs.count) % inputs.lags + 1, None
    model = TargetModel(inputs, target, own_lags=inputs.lags)
    model.open = lag_of <= chosen  # short lags go first, so that a long one is no stand-in
    model.grow(LENIENCE, MOST_STEPS)
    model.open = np.ones(inputs.count, dtype=bool)
    for step in range(MOST_STEPS):
        if (found := model.best_term(HINT_LEVEL)) is None:
            break
        lag = int(lag_of[list(found[0].inputs)].max())
        gain, p_value = _evidence(model, *found)
        if gain < LEAST_GAIN + 1 - outline.rows(max(lag, chosen)) / outline.rows(chosen):
            break  # not worth the rows that short trials would lose
        if step == 0 and lag > SHORTEST and p_value <= 1:
            hint = lag
        if p_value > LEVEL / channels:
            break
        model.add(*found)
        chosen = max(chosen, lag)
    return _Need(chosen, hint)


def _evidence(model: TargetModel, term: Term, directions: Array) -> tuple[float, float]:
    """A term's share of the error, and a p-value that a few rows with large errors cannot make."""
    pulls = directions * model.residual
    score = pulls.sum(axis=1)
    p_value = special.chdtrc(len(score), score @ np.linalg.lstsq(pulls @ pulls.T, score)[0])
    return float(score @ score / model.error), float(p_value * term.family_size(model.inputs))
