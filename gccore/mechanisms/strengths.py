"""The strength of each source in a mechanism: what the forecast loses without it, in nats.

To drop a source's terms alone would overstate that. Much of what a source is about to do shows in
the target's longer past, and in the source's own causes and effects. So those stand in for it, as
they do in Geweke's conditional measure.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from gccore.base.arrays import Array
from gccore.linear.intervals import TINY, Estimate, saturation
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.terms import Term

# A stand-in's past is cut here, counted from its first lag. Later lags matter less and alike, so
# each of these stretches is one term.
STRETCHES = (0, 1, 2, 3, 4, 6, 9, 14, 22)
CODED_LAGS = 3  # of a stand-in's levels, or its sine and cosine, which are many terms for each lag
BLOCK_ROWS, FEWEST_BLOCKS = 10, 50  # for the variance


def stand_ins(
    channels: Channels, starts: Sequence[tuple[int, int]], longest: int
) -> Iterator[Term]:
    """Terms for each (channel, first lag), up to lag `longest`, with the nearest lags first."""
    for first, stop in pairwise(STRETCHES):
        for channel, start in starts:
            if (lag := start + first) <= longest:
                if first < CODED_LAGS:
                    yield from channels.lines(channel, lag)
                else:
                    yield Term(channel, lag, span=min(stop - first, longest - lag + 1))


def strengths(
    channels: Channels,
    outputs: Sequence[Term],
    rows: Array,
    terms: Collection[Term],
    others: Sequence[Term],
    sources: Sequence[int],
) -> Estimate:
    """(source,), in the mechanism with those terms. `others` are its stand-ins.

    Both forecasts have the stand-ins, so that what these fit by chance cancels. Where the outputs
    are levels, each is forecast given those before it, and the last then follows. The sum is
    Geweke's measure for a block, in whatever order they come.
    """
    estimates = []
    for at, output in enumerate(outputs[:-1] or outputs):
        offered = dict.fromkeys([*outputs[:at], *terms, *others], REQUIRED)
        estimates.append(_in(Regression.of(channels, output, rows, offered), terms, sources))
    return total(estimates)


def total(parts: Sequence[Estimate]) -> Estimate:
    """The sum of estimates whose errors are taken to be independent."""
    if len(parts) == 1:
        return parts[0]
    raws, biases = np.array([it.raw for it in parts]), np.array([it.bias for it in parts])
    scales, slopes = np.array([it.scale for it in parts]), np.array([it.slope for it in parts])
    scale = np.average(scales, axis=0, weights=biases + TINY)
    slope = np.average(scales * slopes, axis=0, weights=raws + TINY) / scale
    return Estimate(raws.sum(axis=0), biases.sum(axis=0), scale, slope)


def estimate_of(raw: Array, variance: Array, counts: Array, scale: float) -> Estimate:
    """For log ratios with that variance, each of so many terms that gain `scale` by chance."""
    slope = variance / scale / (4 * np.maximum(raw, np.sqrt(variance)) + TINY)
    slope = np.maximum(slope, saturation(raw) / 2)
    return Estimate(raw, counts * scale, np.full(len(raw), scale), slope)


def _in(fit: Regression, terms: Collection[Term], sources: Sequence[int]) -> Estimate:
    rows, weights, counts = fit.rows, [], []
    for source in sources:
        theirs = fit.places_of(source)
        extra = [at for at in theirs if fit.terms[at] not in terms]
        weights.append([fit.without(theirs)[0], fit.without(extra)[0]])
        counts.append(len(theirs) - len(extra))
    both: Array = np.array(weights).reshape(2 * len(sources), -1)
    squares = np.square(fit.residuals(both))
    errors = squares.sum(axis=1) + fit.floor * (1 + np.square(both).sum(axis=1))
    raw, spare = np.log(errors[::2] / errors[1::2]).clip(0), len(rows) - len(fit.terms) - 1

    # Each row moves the log ratio by its share of one error, less its share of the other. Rows are
    # summed in blocks, since a source that is slow stays large for a while.
    blocks = np.arange(0, len(rows), np.clip(len(rows) // FEWEST_BLOCKS, 1, BLOCK_ROWS))
    shares = np.add.reduceat(squares, blocks, axis=1) / errors[:, None]
    variance = np.square(shares[::2] - shares[1::2]).sum(axis=1) * len(rows) / spare
    return estimate_of(raw, variance, np.array(counts), 1 / spare)
