"""Whether states differ by more than their trials do when the labels are dealt out at random.

One model is fitted to all the states. A unit's *pull* on a pair is how far its rows would move that
pair's effect, and does not depend on its label. If the effect differs between states, then a
state's units pull the same way. So a relabelling is a few sums of the pulls, and thousands go
in a batch. With labels that were assigned at random the test is exact, however the system drifts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.granger.repeats import Blocks, firsts_of, labellings, summing
from gccore.linear.intervals import TINY

# No q-value can be below 1 over the relabellings. Few pairs afford more of them.
FEWEST_RELABELLINGS, MOST_RELABELLINGS, USUAL_STATISTICS = 2_000, 20_000, 2_000_000
VALUES_AT_ONCE = 2_000_000
BINS, BINS_PER_ROOT = 50_000, 256  # the statistics are too many to keep, so their roots are tallied
LEAST_VARIANCE = 1e-9  # of a state, which may have no row that bears on a pair
# The three below were tuned on random labellings of real EEG, and on the power in autoregressions.
# Any share keeps the test exact. This one holds back the pairs that drift, at little cost in power.
UNITS_SHARE = 0.2
ALIKE_Z = 1.25  # at which neighbours are joined
FEWEST_LABELLINGS = 60  # that joining must leave, or no difference could be called


class Pulls(NamedTuple):
    """Of each block of time on each pair. All are NaN for a pair with no test.

    They are scaled so that, if the rows were independent, the sum over all the blocks would have a
    variance of 1 in each term.
    """

    values: Array  # (..., block, term)
    variances: Array  # (..., block): each one's share of that variance
    leverages: Array  # (..., block): its share in fixing the effect; large if the source is loud


@dataclass(frozen=True, eq=False)
class _Units:
    pulls: Array  # (unit, pair × term)
    variances: Array  # (unit, pair)
    leverages: Array  # (unit, pair)
    sizes: Array  # (unit,)
    states: Array  # (unit,)

    def joined(self, groups: Array) -> "_Units":
        """groups is (unit,), from 0."""
        sums = summing(groups, groups.max() + 1)
        added = sums @ self.pulls, sums @ self.variances, sums @ self.leverages, sums @ self.sizes
        return _Units(*added, self.states[firsts_of(groups)])

    @property
    def runs(self) -> Array:
        """(unit,): equal for neighbours with the same label."""
        return np.cumsum(np.diff(self.states, prepend=self.states[0]) != 0)


def p_values(pulls: Pulls, blocks: Blocks, seed: int) -> Array:
    """(...), for each pair of the pulls.

    All pairs share one null distribution: that of them all under every relabelling. Benjamini and
    Hochberg's rule on these p-values is then the plug-in estimate of the false discovery rate.
    """
    tested = np.isfinite(pulls.values).all(axis=(-2, -1))
    found = np.full(tested.shape, np.nan)
    if not (pairs := int(tested.sum())):
        return found
    values, variances, leverages = (
        it[tested].swapaxes(0, 1).reshape(len(blocks.states), -1).astype(np.float32, copy=False)
        for it in pulls
    )
    units = _Units(values, variances, leverages, blocks.sizes, blocks.states)
    units = _independent(units.joined(blocks.repeats) if blocks.has_enough_repeats else units)
    white = _whitened(units.pulls.reshape(len(units.states), pairs, -1))
    real = np.concatenate([*_binned_statistics(units.states[None], units, white)], axis=1)[0]

    contrasts = len(np.unique(units.states)) - 1
    count = USUAL_STATISTICS // (contrasts * max(pairs, len(units.states)))
    count = int(np.clip(count, FEWEST_RELABELLINGS, MOST_RELABELLINGS))
    at_once = max(VALUES_AT_ONCE // (contrasts * len(units.states)), 1)
    random, tally = np.random.default_rng(seed), np.bincount(real, minlength=BINS + 1)
    for done in range(1, count, at_once):  # the real labels count as one
        dealt = random.permuted(np.tile(units.states, (min(at_once, count - done), 1)), axis=1)
        for bins in _binned_statistics(dealt, units, white):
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


def _binned_statistics(dealt: Array, units: _Units, white: Array) -> Iterator[Array]:
    """(labelling, pair), a few pairs at a time, for the labels (labelling, unit).

    A state's effect is its pull over its leverage. The statistic is the chi-square of those effects
    about their weighted mean. Each has its own variance, or a loud state would hide a quiet one.
    """
    count, terms, pairs = white.shape
    members = (dealt == np.unique(dealt[0])[:, None, None]).astype(np.float32)

    def by_state(values: Array) -> Array:
        """(state, labelling, term, pair) from (unit, term, pair), or with one term."""
        sums = members.reshape(-1, count) @ values.reshape(count, -1)
        return np.asarray(sums.reshape(*members.shape[:2], -1, values.shape[-1]))

    step = max(VALUES_AT_ONCE // (members[..., 0].size * terms), 1)
    for some in (slice(start, start + step) for start in range(0, pairs, step)):
        errors = np.sqrt(by_state(units.variances[:, some]) + LEAST_VARIANCE)
        z, weights = by_state(white[:, :, some]), by_state(units.leverages[:, some]) / errors
        z /= errors
        weights /= np.sqrt(np.square(weights).sum(axis=0) + TINY)
        z -= weights * (weights * z).sum(axis=0)
        roots = np.sqrt(np.einsum("sltp,sltp->lp", z, z))
        yield (BINS_PER_ROOT * roots).clip(max=BINS).astype(int)
