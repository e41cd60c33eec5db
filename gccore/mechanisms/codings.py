"""Channels that are more than numbers: categories, angles, and those with only a few values."""

from dataclasses import dataclass
from math import pi, tau

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import Standardised
from gccore.mechanisms.terms import LEVEL, PULL, SINE, Term

MOST_LEVELS = 12
FIRST_LOOK = 100  # samples, which show that most channels have more values than that
NEAR_ZERO = 4  # standard deviations. From further off, a mean moves too little to move a variance
PHASES = 0, pi / 2  # a sine and a cosine
HARMONICS = 2, 3  # for an effect that is confined to a part of the turn


@dataclass(frozen=True, eq=False)
class Levels:
    """A channel with few values. Its codes count them from 0, and are -1 where none was seen."""

    values: Array  # (level,), rising, in the channel's unit
    counts: Array  # (level,)
    names: tuple[str, ...]  # only if it is known to be a category

    @property
    def is_unordered(self) -> bool:
        """Whether it is known that its values say nothing but which level it is at."""
        return len(self.names) > 2

    @property
    def labels(self) -> list[str]:
        return [*self.names] or [f"{value:g}" for value in self.values]

    def indicators(self, channel: int, lag: int) -> list[Term]:
        return [Term(channel, lag, code, shape=LEVEL) for code in range(len(self.values))]

    def lines(self, channel: int, lag: int) -> list[Term]:
        """The terms that always stand for it."""
        return self.contrasts(channel, lag) if self.is_unordered else [Term(channel, lag)]

    def extras(self, channel: int, lag: int) -> list[Term]:
        """Those that must stand out to be taken."""
        return [] if self.is_unordered or len(self.values) < 3 else self.contrasts(channel, lag)

    def contrasts(self, channel: int, lag: int) -> list[Term]:
        """Each level but the commonest, which the others are measured from."""
        usual = self.counts.argmax()
        return [it for it in self.indicators(channel, lag) if it.knot != usual]


@dataclass(frozen=True)
class Angle:
    """Its codes are in radians. Its value is its step: how far it turned since the last sample."""

    turn: float  # in the channel's unit

    def lines(self, channel: int, lag: int) -> list[Term]:
        return [Term(channel, lag), *(Term(channel, lag, it, shape=SINE) for it in PHASES)]

    def extras(self, channel: int, lag: int) -> list[Term]:
        return [
            Term(channel, lag, phase, shape=SINE, harmonic=harmonic)
            for harmonic in HARMONICS
            for phase in PHASES
        ]


Coding = Levels | Angle


def pulls(source: int, lag: int, target: int) -> list[Term]:
    """The terms by which one angle acts on another, through how far it is ahead of that."""
    return [Term(source, lag, phase, target, 1, shape=PULL) for phase in PHASES]


def is_bounded(data: Standardised, node: int) -> bool:
    """Whether it keeps to one side of 0 and comes near it, as a count does."""
    values, (mean, spread) = data.lagged(0).values[:, node], (it[node] for it in data.units)
    zero = -mean / spread
    beyond = values.min() < zero - 1e-9 if zero < 0 else values.max() > zero + 1e-9
    return bool(not beyond and abs(zero) < NEAR_ZERO)


def coded(data: Standardised, name: str) -> tuple[Coding, Array] | None:
    """A channel's coding and its codes (sample,), or None if it is a plain number."""
    series = data.series
    at = series.channels.index(name)
    values = series.values[:, at]
    if turn := series.angles.get(name):
        return Angle(turn), np.nan_to_num(values) * (tau / turn)
    seen = series.history() >= 0
    if data.unseen is not None:
        seen &= ~data.unseen[:, at]
    if len({*values[:FIRST_LOOK][seen[:FIRST_LOOK]].tolist()}) > MOST_LEVELS:
        return None
    levels, which, counts = np.unique(values[seen], return_inverse=True, return_counts=True)
    if not 1 < len(levels) <= MOST_LEVELS:
        return None
    codes, known = np.full(len(values), -1.0), dict(enumerate(series.categories.get(name, ())))
    codes[seen] = which
    names = tuple(known[it] for it in levels) if known.keys() >= {*levels} else ()
    return Levels(levels, counts, names), codes
