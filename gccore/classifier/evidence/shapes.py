"""What departs from the normal distribution. Skew can orient an effect within one sample."""

import numpy as np

from gccore.base.arrays import Array
from gccore.base.placement import library, single, to_host
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import correlation, partial_correlation, squashed


def of_pairs(runs: Runs) -> list[Array]:
    """A cause passes its skew on to its effect, and gets none back (Hyvärinen and Smith 2013)."""
    values, xp = single(runs.values)[runs.rows(0)].clip(-4, 4), library(runs.values)
    rows, sizes = len(values), abs(values)
    sizes -= sizes.mean(axis=0)
    likeness = correlation(to_host(values.T @ values) + 1e-9 * np.eye(runs.channels))
    coskew, tails = (to_host(bend(values).T @ values) / rows for bend in (xp.square, xp.tanh))
    skew = coskew.diagonal()[:, None]
    excess = (coskew - likeness * skew) * np.tanh(skew * rows**0.5 / 5) * np.sign(likeness)
    return [
        np.arcsinh(5 * coskew),
        squashed(excess * rows**0.5),
        squashed((excess - excess.T) * rows**0.5),
        squashed(4 * (tails - tails.T) * np.sign(likeness) * rows**0.5),
        correlation(to_host(sizes.T @ sizes) + 1e-9 * np.eye(runs.channels)),
    ]


def of_steps(runs: Runs) -> list[Array]:
    """Correlations of the steps' directions, which no outlier or skewed sensor can dominate."""
    steps = runs.steps()
    usual = abs(steps.values).sum(axis=0) / steps.count + 1e-20
    bounded = library(usual).tanh(steps.values / usual)
    by_lag = Runs.standardised(bounded, steps.history).correlations(3)
    partial = partial_correlation(by_lag[0], runs.channels / steps.count)
    return [*squashed(by_lag * steps.count**0.5 / 1.5), by_lag[0], partial]


def of_channels(runs: Runs) -> list[Array]:
    """Each (channel,): skew and kurtosis."""
    squares, einsum = runs.values * runs.values, library(runs.values).einsum
    skew, kurtosis = (to_host(einsum("sc,sc->c", squares, it)) for it in (runs.values, squares))
    return [np.arcsinh(skew / runs.count), np.log(kurtosis / runs.count / 3 + 1e-9)]


def flatness(runs: Runs) -> list[Array]:
    """Each (channel,): how often it repeats a value, as counts do, or a step, if interpolated."""
    rows = runs.rows(2)
    now, last, before = to_host(runs.lagged(rows[:: 1 + len(rows) // 2000], 2)).swapaxes(0, 1)
    tiny = 0.02 * np.abs(now - last).mean(axis=0)
    return [
        2 * (np.abs(change) <= tiny).mean(axis=0)
        for change in (now - last, now - 2 * last + before)
    ]
