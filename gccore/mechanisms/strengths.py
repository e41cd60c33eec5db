"""The strength of each source in a mechanism: what the forecast loses without it, in nats.

To drop a source's terms alone would overstate that. Much of what a source is about to do shows in
the target's longer past, and in the source's own causes and effects. So those stand in for it, as
they do in Geweke's conditional measure.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from gccore.base.arrays import Array
from gccore.linear.intervals import Estimate, saturation
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.terms import Channels, Term

# A stand-in's past is cut here, counted from its first lag. Later lags matter less and alike, so
# each of these stretches is one term.
STRETCHES = (0, 1, 2, 3, 4, 6, 9, 14, 22)
BLOCK_ROWS, FEWEST_BLOCKS = 10, 50  # for the variance


def stand_ins(starts: Sequence[tuple[int, int]], longest: int) -> Iterator[Term]:
    """Terms for each (channel, first lag), up to lag `longest`, with the nearest lags first."""
    for first, stop in pairwise(STRETCHES):
        for channel, start in starts:
            if (lag := start + first) <= longest:
                yield Term(channel, lag, span=min(stop - first, longest - lag + 1))


def strengths(
    channels: Channels,
    target: int,
    rows: Array,
    terms: Collection[Term],
    others: Sequence[Term],
    sources: Sequence[int],
) -> Estimate:
    """(source,), in the mechanism with those terms. `others` are its stand-ins.

    Both forecasts have the stand-ins, so that what these fit by chance cancels.
    """
    fit = Regression.of(channels, target, rows, dict.fromkeys([*terms, *others], REQUIRED))
    weights, counts = [], []
    for source in sources:
        theirs = [at for at, it in enumerate(fit.terms) if source in (it.channel, it.partner)]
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
    slope = variance * spare / (4 * np.maximum(raw, np.sqrt(variance)) + 1e-30)
    scale = np.full(len(sources), 1 / spare)
    return Estimate(raw, np.array(counts) * scale, scale, np.maximum(slope, saturation(raw) / 2))
