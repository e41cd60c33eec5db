"""Whether states differ by more than their trials do when the labels are dealt out at random.

One model is fitted to all the states. A unit's *pull* on a pair is how far its rows would move that
pair's effect, and does not depend on its label. If the effect differs between states, then a
state's units pull the same way. So a relabelling is one weighted sum of the pulls, and thousands go
in a batch. With labels that were assigned at random the test is exact, however the system drifts.
"""

from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array
from gccore.inference.repeats import Blocks, firsts_of, labellings, summing

# No q-value can be below 1 over the relabellings. Few pairs afford more of them.
FEWEST_RELABELLINGS, MOST_RELABELLINGS, USUAL_STATISTICS = 2_000, 20_000, 2_000_000
VALUES_AT_ONCE = 2_000_000
BINS_PER_ROOT, LARGEST_ROOT = 256, 200  # the statistics are too many to keep, and are tallied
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

    count = int(np.clip(USUAL_STATISTICS // pairs, FEWEST_RELABELLINGS, MOST_RELABELLINGS))
    dealt = np.tile(units.states, (count, 1))
    dealt[1:] = np.random.default_rng(seed).permuted(dealt[1:], axis=1)  # the first is the real one
    weights = _contrasts(dealt, units.sizes)
    by_pair = units.pulls.reshape(len(units.states), pairs, -1)
    step = max(VALUES_AT_ONCE // (weights[..., 0].size * by_pair.shape[2]), 1)
    real, tally = np.zeros(pairs, dtype=int), np.zeros(BINS_PER_ROOT * LARGEST_ROOT + 1)
    for some in (slice(start, start + step) for start in range(0, pairs, step)):
        roots = np.sqrt(_statistics(weights, by_pair[:, some])).clip(max=LARGEST_ROOT)
        bins = (BINS_PER_ROOT * roots).astype(int)
        real[some] = bins[0]
        tally += np.bincount(bins.ravel(), minlength=len(tally))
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
    same = units.states[:, None] == units.states
    centring = np.eye(len(same)) - same * (units.sizes / (same @ units.sizes))[:, None]
    products = centring @ (units.pulls @ units.pulls.T) @ centring.T
    lengths = np.sqrt(products.diagonal().clip(1e-30))
    others = same & ~np.eye(len(same), dtype=bool)
    cosines = products / np.outer(lengths, lengths) * others
    cosines -= (same @ cosines.sum(axis=1) / (same @ others.sum(axis=1)).clip(1))[:, None]
    if not (neighbours := others.diagonal(1)).any():
        return 0.0
    spread = cosines[others].std() * np.sqrt(neighbours.sum())
    return float(cosines.diagonal(1)[neighbours].sum() / (spread + 1e-30))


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


def _statistics(weights: Array, pulls: Array) -> Array:
    """(labelling, pair), from pulls (unit, pair, term).

    Each is a chi-square in a covariance that is partly the rows' and partly the units' own.
    """
    units, pairs, terms = pulls.shape
    by_pair = pulls.swapaxes(0, 1).astype(float)
    covariance = (1 - UNITS_SHARE) * np.eye(terms) + UNITS_SHARE * by_pair.mT @ by_pair
    white = np.linalg.solve(np.linalg.cholesky(covariance), by_pair.mT).astype(np.float32)
    sums = weights.reshape(-1, units) @ white.transpose(2, 1, 0).reshape(units, -1)
    return np.asarray(np.square(sums, out=sums).reshape(len(weights), -1, pairs).sum(axis=1))
