"""Whether states differ by more than their trials do when the labels are dealt out at random.

One model is fitted to all the states. A unit's *pull* on a pair is how far its rows would move that
pair's effect, and does not depend on its label. If the effect differs between states, then a
state's units pull the same way. So a relabelling is one weighted sum of the pulls, and thousands go
in a batch. With labels that were assigned at random the test is exact, however the system drifts.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array
from gccore.inference.intervals import TINY
from gccore.inference.repeats import Blocks, firsts_of, labellings, summing

# No q-value can be below 1 over the relabellings. Few pairs afford more of them.
FEWEST_RELABELLINGS, MOST_RELABELLINGS, USUAL_STATISTICS = 2_000, 20_000, 2_000_000
VALUES_AT_ONCE = 2_000_000
BINS, BINS_PER_ROOT = 50_000, 256  # the statistics are too many to keep, so their roots are tallied
# The three below were tuned on random labellings of real EEG, and on the power in autoregressions.
# Any share keeps the test exact. This one holds back the pairs that drift, at little cost in power.
UNITS_SHARE = 0.2
ALIKE_Z = 1.25  # at which neighbours are joined
FEWEST_LABELLINGS = 60  # that joining must leave, or no difference could be called


@dataclass(frozen=True, eq=False)
class _Units:
    pulls: Array  # (unit, pair × term)
    states: Array  # (unit,)
    sizes: Array

    def joined(self, groups: Array) -> "_Units":
        """groups is (unit,), from 0."""
        sums = summing(groups, groups.max() + 1)
        return _Units(sums @ self.pulls, self.states[firsts_of(groups)], sums @ self.sizes)

    @property
    def runs(self) -> Array:
        """(unit,): equal for neighbours with the same label."""
        return np.cumsum(np.diff(self.states, prepend=self.states[0]) != 0)


def p_values(pulls: Array, blocks: Blocks, seed: int) -> Array:
    """pulls is (..., block, term), and the answer (...). Both are NaN for a pair with no test.

    A pair's pulls are scaled so that their sum would have a variance of 1 in each term, if the rows
    were independent. All pairs then share one null distribution: that of them all under every
    relabelling. Benjamini and Hochberg's rule on these p-values is the plug-in estimate of the
    false discovery rate (Storey and Tibshirani 2003).
    """
    tested = np.isfinite(pulls).all(axis=(-2, -1))
    found = np.full(tested.shape, np.nan)
    if not tested.any():
        return found
    pairs = int(tested.sum())
    by_block = pulls[tested].swapaxes(0, 1).reshape(len(blocks.states), -1)
    units = _Units(by_block, blocks.states, blocks.sizes)
    units = _independent(units.joined(blocks.repeats) if blocks.has_enough_repeats else units)

    white = _whitened(units.pulls.reshape(len(units.states), pairs, -1))
    real = np.concatenate([*_binned_statistics(units.states[None], units.sizes, white)], axis=1)[0]

    contrasts = len(np.unique(units.states)) - 1
    count = USUAL_STATISTICS // (contrasts * max(pairs, len(units.states)))
    count = int(np.clip(count, FEWEST_RELABELLINGS, MOST_RELABELLINGS))
    at_once = max(VALUES_AT_ONCE // (contrasts * len(units.states)), 1)
    random, tally = np.random.default_rng(seed), np.bincount(real, minlength=BINS + 1)
    for done in range(1, count, at_once):  # the real labels count as one
        dealt = random.permuted(np.tile(units.states, (min(at_once, count - done), 1)), axis=1)
        for bins in _binned_statistics(dealt, units.sizes, white):
            tally += np.bincount(bins.ravel(), minlength=BINS + 1)
    found[tested] = np.cumsum(tally[::-1])[::-1][real] / (count * pairs)
    return found


def _independent(units: _Units) -> _Units:
    """Neighbours of one label are joined in twos, for as long as they pull alike.

    Such neighbours share a slow drift. A relabelling would part them, while the real labels keep
    them together, and so the drift would pass for a difference.
    """
    while _likeness_of_neighbours(units) > ALIKE_Z:
        place_in_run = np.arange(len(units.runs)) - np.searchsorted(units.runs, units.runs)
        longer = units.joined(np.cumsum(place_in_run % 2 == 0) - 1)
        if labellings(longer.states) < FEWEST_LABELLINGS:
            break
        units = longer
    return units


def _likeness_of_neighbours(units: _Units) -> float:
    """A z: the cosine between the pulls of neighbours, against that of any two of their state."""
    of_neighbours, of_any = [], []
    for state in np.flatnonzero(np.bincount(units.states) > 1):
        places = np.flatnonzero(units.states == state)
        pulls, shares = units.pulls[places], units.sizes[places] / units.sizes[places].sum()
        centring = np.eye(len(places)) - shares[:, None]  # takes out the state's own pull
        products = centring @ (pulls @ pulls.T) @ centring.T
        lengths = np.sqrt(products.diagonal().clip(TINY))
        cosines, others = products / np.outer(lengths, lengths), np.triu_indices(len(places), 1)
        cosines -= cosines[others].mean()
        of_neighbours += cosines.diagonal(1)[np.diff(places) == 1].tolist()
        of_any += cosines[others].tolist()
    if not of_neighbours:
        return 0.0
    return float(np.sum(of_neighbours) / (np.std(of_any) * np.sqrt(len(of_neighbours)) + 1e-9))


def _whitened(pulls: Array) -> Array:
    """(unit, term, pair) from (unit, pair, term).

    The covariance that is taken out is partly the rows' and partly the units' own.
    """
    by_pair = pulls.transpose(1, 2, 0)
    rows = np.eye(pulls.shape[2], dtype=np.float32)
    covariance = (1 - UNITS_SHARE) * rows + UNITS_SHARE * by_pair @ by_pair.mT
    return np.ascontiguousarray(np.linalg.solve(np.linalg.cholesky(covariance), by_pair).T)


def _binned_statistics(dealt: Array, sizes: Array, white: Array) -> Iterator[Array]:
    """(labelling, pair), a few pairs at a time: the bin of each chi-square between the states."""
    units, terms, pairs = white.shape
    weights = _contrasts(dealt, sizes).reshape(-1, units)
    step = max(VALUES_AT_ONCE // (len(weights) * terms), 1)
    for some in (white[:, :, start : start + step] for start in range(0, pairs, step)):
        sums = (weights @ some.reshape(units, -1)).reshape(len(dealt), -1, some.shape[2])
        roots = np.sqrt(np.square(sums, out=sums).sum(axis=1))
        yield (BINS_PER_ROOT * roots).clip(max=BINS).astype(int)


def _contrasts(dealt: Array, sizes: Array) -> Array:
    """(labelling, contrast, unit), from (labelling, unit): each state against those before it.

    These are Helmert's contrasts, so their squares add up to the variance between the states.
    """
    shares, weights = sizes / sizes.sum(), []
    for state in np.unique(dealt[0])[1:]:
        ours, earlier = dealt == state, dealt < state
        one, other = (ours @ shares)[:, None], (earlier @ shares)[:, None]
        weights.append((ours / one - earlier / other) / np.sqrt(1 / one + 1 / other))
    return np.stack(weights, axis=1).astype(np.float32)
