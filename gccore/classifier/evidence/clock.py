"""Removing what the clock explains, before any other statistic is taken.

A response to every trial, or a season, makes each channel forecast the others. A channel that is
nothing but such a schedule is a stimulus, though, and then the schedule is the effect to be found.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import fft, sparse

from gccore.base.algebra import as_normal, autoregress
from gccore.base.arrays import Array
from gccore.base.placement import Placed, beside, to_host, zeros
from gccore.classifier.evidence.autoregression import Products
from gccore.classifier.evidence.runs import Runs, waves

EVOKED = "evoked response"
CLEAR = 5.0  # the z at which a grouping is taken to be real
# The z that a schedule must be able to lend to a pair. In a long series of many channels, a mere
# rhythm that two own lags leave is clear too, and would be listed as a season.
LEAST_HARM = 0.25
FEWEST_REPEATS, LONGEST_PERIOD = 4, 400
BOUND = 3.0  # in standard deviations, so that a few wild samples do not choose the period
SCHEDULE = 5e-4  # the most of its variance that a grouping leaves of a stimulus


class Unscheduled(NamedTuple):
    runs: Runs
    left: Array  # (channel,): the share of its variance
    removed: list[dict[str, Any]]  # as a result's `removed` has them
    response: Placed | None  # (sample, channel): the evoked response, if one was taken out


def without_schedules(runs: Runs, phases: Array | None, clean: bool) -> Unscheduled:
    """Remove a clear evoked response, and then a season, if one graph's runs are to be cleaned.

    phases (sample,) are equal for samples that an evoked response would reach alike.
    """
    left, response = np.ones(runs.channels), None
    removed: list[dict[str, Any]] = []
    for groups in (phases, None) * clean:  # so with no phases, a second season may follow the first
        surprise = runs.filtered(Products.of(runs, 2).own_filters()[:, 0])
        term: dict[str, Any] = {"kind": EVOKED}
        if groups is None:
            bounded = Runs.standardised(surprise.values.clip(-BOUND, BOUND), surprise.history)
            period, shortest = _best_period(bounded)
            groups = np.arange(len(runs.history)) % period
            term = {"kind": "season", "period": shortest}
        if _is_clear(surprise, groups):
            is_season = "period" in term
            rest = (_less_season if is_season else _less_means)(runs, groups)
            shares = to_host((rest * rest).sum(axis=0)) / runs.count
            helps = not is_season or _roughness(rest, runs) <= _roughness(runs.values, runs)
            if helps and shares.min() > SCHEDULE:
                response = response if is_season else runs.values - rest
                runs, left = Runs.standardised(rest, runs.history), left * shares
                removed += [term] * (term not in removed)
        if phases is None and not removed:
            break
    return Unscheduled(runs, left, removed, response)


def _is_clear(surprise: Runs, groups: Array) -> bool:
    """Whether the groups' means differ, over all the channels or in one.

    A group with a wild sample is judged by its own spread, and channels that move together count
    as fewer (Satterthwaite).
    """
    sizes = np.bincount(groups[surprise.history >= 0], minlength=groups.max() + 1)
    count, values = int((sizes > 0).sum()), surprise.values
    if count < 2 or surprise.count < FEWEST_REPEATS * count:
        return False
    spreads = to_host(_means(Runs(values * values, surprise.history), groups)).clip(1)
    explained = sizes @ (np.square(to_host(_means(surprise, groups))) / spreads)
    alike = max(np.square(to_host(values.T @ values) / surprise.count).sum() / surprise.channels, 1)
    pooled = as_normal(explained.sum() / alike, (count - 1) * surprise.channels / alike)
    matters = explained.max() > LEAST_HARM * surprise.count**0.5
    return bool(matters and max(pooled, as_normal(explained, count - 1).max() - 1) > CLEAR)


def _less_season(runs: Runs, groups: Array) -> Placed:
    """It is measured around any trend, since plain means would leave a sawtooth of that."""
    period, present = int(groups.max()) + 1, runs.rows(0)
    first, last = present[:period], present[-period:]
    rise = runs.values[last].mean(axis=0) - runs.values[first].mean(axis=0)
    time = (np.arange(len(groups)) - present.mean()) / (last.mean() - first.mean())
    line = beside(rise, time * (runs.history >= 0))[:, None] * rise
    return _less_means(Runs(runs.values - line, runs.history), groups) + line


def _roughness(values: Placed, runs: Runs) -> float:
    """The mean log of what each channel's own past leaves.

    Taking a season that is not there off a smooth series raises it.
    """
    moments = Products.of(Runs(values, runs.history), 2)
    return float(np.log(autoregress(moments.own[0], moments.rows)[0]).mean())


def without_drift(runs: Runs, trials: Array, response: Placed | None) -> Runs:
    """Less each trial's offset, and a polynomial over the whole recording.

    An evoked response varies by trial in size and timing, which to first order adds some of the
    response and of its slope. So each trial loses its own share of those too.
    """
    rest = _less_means(Runs(runs.values.reshape(len(trials), -1), runs.history), trials)
    shapes: list[Placed] = []
    if response is not None:
        response = response.reshape(rest.shape)
        slope = zeros(response, *response.shape)
        slope[1:-1] = response[2:] - response[:-2]
        for shape in (response, slope):
            shape = _less_means(Runs(shape, runs.history), trials)
            for earlier in shapes:
                shape = _less_share(shape, earlier, runs.history, trials)
            shapes.append(shape)
            rest = _less_share(rest, shape, runs.history, trials)
    time = np.linspace(-1, 1, len(rest))
    basis = np.polynomial.legendre.legvander(time, int(np.clip(runs.count // 40, 2, 10)))
    basis *= (runs.history >= 0)[:, None]
    inverse = np.linalg.inv(basis.T @ basis + 1e-6 * np.eye(basis.shape[1]))
    rest -= beside(rest, basis @ inverse) @ (beside(rest, basis).T @ rest)
    return Runs.standardised(rest.reshape(runs.values.shape), runs.history)


def _less_share(values: Placed, shape: Placed, history: Array, trials: Array) -> Placed:
    """What a regression on the shape leaves of each channel in each trial."""
    along, size = (_means(Runs(it * shape, history), trials) for it in (values, shape))
    return values - (along / (size + 1e-12))[trials] * shape


def _less_means(runs: Runs, groups: Array) -> Placed:
    rest = (-_means(runs, groups))[groups]
    rest += runs.values
    rest[np.flatnonzero(runs.history < 0)] = 0
    return rest


def _means(runs: Runs, groups: Array) -> Placed:
    """(group, channel)"""
    values, sizes = runs.values, np.bincount(groups, runs.history >= 0).clip(1)[:, None]
    if isinstance(values, np.ndarray):  # np.add.at would be many times slower
        sums = sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1))) @ values
    else:
        sums = zeros(values, len(sizes), runs.channels).index_add(0, beside(values, groups), values)
    return sums / beside(values, sizes)


def _best_period(surprise: Runs) -> tuple[int, int]:
    """The clearest, which is often a multiple of a strong season; and that season's own period."""
    periods = np.arange(2, min(LONGEST_PERIOD, surprise.count // FEWEST_REPEATS) + 1)
    if not len(periods):
        return 1, 1
    samples = len(surprise.values)
    size = fft.next_fast_len(2 * samples, real=True)
    spectra = waves(surprise.values, size)
    echoes = fft.irfft(to_host((abs(spectra) ** 2).sum(axis=1)), size)[:samples].astype(float)
    # The squared sums over a period's phases add up to the autocovariances at its multiples.
    folded = np.array([echoes[::period].sum() for period in periods.tolist()])
    explained = (2 * folded - echoes[0]).clip(0) * periods / surprise.count
    best = as_normal(explained, (periods - 1) * surprise.channels).argmax()
    noise = max(1 - explained[best] / (surprise.count * surprise.channels), 1e-3)
    more = (periods[best] - periods).clip(1) * surprise.channels
    as_good = as_normal((explained[best] - explained) / noise, more) < CLEAR
    return int(periods[best]), int(periods[as_good & (periods[best] % periods == 0)][0])
