"""What a labelled recording repeats: its trials and its runs of one label, in blocks of time.

Real systems drift, so two sets of trials differ by more than the errors of their rows allow. The
unit of a comparison must therefore be what was repeated, and never the row.
"""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy import sparse

from gccore.base.arrays import Array
from gccore.data.series import Series

# About how many blocks each state is cut into. With half as many, a test of clean data lost a
# tenth more of its power. Past the most, neighbouring repeats share a block, which bounds the cost.
BLOCKS, MOST_BLOCKS = 24, 48
ENOUGH_LABELLINGS = 5000  # 8 repeats against 8 have that many, and 7 against 7 have not


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks of time, each of one state, in the order of their starts."""

    of_sample: Array  # (sample,): its block, or -1
    states: Array  # (block,)
    repeats: Array  # (block,): from 0, and equal for the blocks of one trial or run
    sizes: Array  # (block,): in samples

    @classmethod
    def of(cls, series: Series, state: Array) -> "Blocks":
        """state is (sample,), with -1 for a sample that is not to be compared."""
        begins = np.diff(state, prepend=-1) != 0
        begins[[*series.trial_starts]] = True
        samples = np.flatnonzero((state >= 0) & (series.history() >= 0))
        repeat, piece = np.cumsum(begins)[samples], np.zeros(len(samples), dtype=int)
        for ours in (state[samples] == it for it in np.unique(state[samples])):
            names, firsts, place, sizes = np.unique(repeat[ours], True, True, True)
            if len(names) > MOST_BLOCKS:
                group = np.arange(len(names)) * MOST_BLOCKS // len(names)
                repeat[ours] = names[np.searchsorted(group, group)][place]
            else:
                pieces = np.round(BLOCKS * sizes / sizes.sum()).astype(int).clip(1)
                in_repeat = np.arange(len(place)) - firsts[place]
                piece[ours] = in_repeat * pieces[place] // sizes[place]
        _, firsts, block, sizes = np.unique(repeat * BLOCKS + piece, True, True, True)
        of_sample = np.full(len(state), -1)
        of_sample[samples] = block
        repeats = np.unique(repeat[firsts], return_inverse=True)[1]
        return cls(of_sample, state[samples[firsts]], repeats, sizes)

    @property
    def has_enough_repeats(self) -> bool:
        """Whether they can be relabelled as wholes. Otherwise their blocks must be."""
        return labellings(self.states[firsts_of(self.repeats)]) >= ENOUGH_LABELLINGS

    def sums(self, samples: Array) -> sparse.csr_array:
        """(block, sample): what adds up a value of each of those samples by block."""
        return summing(self.of_sample[samples], len(self.states))


def labellings(states: Array) -> int:
    """In how many ways some units could have been given the label that has the fewest such ways."""
    counts = np.unique(states, return_counts=True)[1].tolist()
    return min((comb(len(states), count) for count in counts), default=1)


def firsts_of(groups: Array) -> Array:
    """The place of each group's first member."""
    return np.unique(groups, return_index=True)[1]


def summing(groups: Array, count: int) -> sparse.csr_array:
    """(group, member). A member of group -1 is in none."""
    members = np.flatnonzero(groups >= 0)
    ones = np.ones(len(members), dtype=np.float32)
    return sparse.csr_array((ones, (groups[members], members)), shape=(count, len(groups)))
