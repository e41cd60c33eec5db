"""What departs from the normal distribution. Skew can orient an effect within one sample."""

import numpy as np

from gccore.base.placement import diagonal, double, library, products, single, to_host
from gccore.classifier.evidence.runs import Runs
from gccore.classifier.evidence.scales import (
    Named,
    by_lag,
    correlation,
    partial_correlation,
    squashed,
)


def of_pairs(runs: Runs) -> Named:
    """A cause passes its skew on to its effect, and gets none back (Hyvärinen and Smith 2013)."""
    values, xp = single(runs.values)[runs.rows(0)].clip(-4, 4), library(runs.values)
    rows, sizes, floor = len(values), abs(values), 1e-9 * np.eye(runs.channels)
    sizes -= sizes.mean(axis=0)
    likeness = correlation(to_host(products(values, values)) + floor)
    coskew, tails = (to_host(products(it(values), values)) / rows for it in (xp.square, xp.tanh))
    skew = diagonal(coskew)[..., None]
    excess = (coskew - likeness * skew) * np.tanh(skew * rows**0.5 / 5) * np.sign(likeness)
    return {
        "coskew": squashed(10 * coskew),
        "z of the excess coskew": squashed(excess * rows**0.5),
        "z of the direction by skew": squashed((excess - excess.mT) * rows**0.5),
        "z of the direction by tails": squashed(
            4 * (tails - tails.mT) * np.sign(likeness) * rows**0.5
        ),
        "correlation of sizes": correlation(to_host(products(sizes, sizes)) + floor),
    }


def of_steps(runs: Runs) -> Named:
    """Correlations of the steps' directions, which no outlier or skewed sensor can dominate."""
    steps = runs.steps()
    usual = abs(steps.values).sum(axis=0) / steps.count + 1e-20
    bounded = library(usual).tanh(single(steps.values) / single(usual))
    found = Runs.standardised(double(bounded), steps.history).correlations(3)  # the sums are long
    return by_lag("z", squashed(found * steps.count**0.5 / 1.5)) | {
        "correlation": found[0],
        "partial correlation": partial_correlation(found[0], runs.channels / steps.count),
    }


def of_channels(runs: Runs) -> Named:
    squares, einsum = runs.values * runs.values, library(runs.values).einsum
    skew, kurtosis = (
        to_host(einsum("sgc,sgc->gc", squares, it)) / runs.count for it in (runs.values, squares)
    )
    return {"skew": np.arcsinh(skew), "kurtosis": np.log(kurtosis / 3 + 1e-9)}


def flatness(runs: Runs) -> Named:
    """How often each channel repeats a value, as counts do, or a step, if it was interpolated."""
    rows = runs.rows(2)
    now, last, before = to_host(runs.lagged(rows[:: 1 + len(rows) // 2000], 2)).swapaxes(0, 1)
    changes = {"repeated values": abs(now - last), "repeated steps": abs(now - 2 * last + before)}
    tiny = 0.02 * changes["repeated values"].mean(axis=0)
    return {name: 2 * (change <= tiny).mean(axis=0) for name, change in changes.items()}
