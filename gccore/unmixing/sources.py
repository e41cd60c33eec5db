"""The strongest sources behind some sensors, and whether they come out the same twice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import optimize

from gccore.base.arrays import Array, since
from gccore.settings.components import USUAL_WIDTH, afforded
from gccore.unmixing.ica import principal_axes
from gccore.unmixing.innovations import source_filters, usual_strength

BLOCK = 250  # samples; what is slower than this is drift
TURNS = 10
# Among the ten strongest components, the median pair had up to 0.0013 nats on simulated heads, and
# from 0.0017 on two real recordings. On one of those, a seizure, the leader was the known one with
# 95 to 98% of the variance, and changed from seed to seed with all of it.
STRONGEST, CONNECTED = 10, 0.0015
MOST_VARIANCE, FEWEST_AXES = 0.97, 6


@dataclass(frozen=True, eq=False)
class Sensors:
    values: Array  # (sample, sensor), centred, in comparable units, and 0 where missing
    history: Array  # (sample,), as a Series has it

    def without_drift(self) -> Array:
        """(sample, sensor), of the samples that are there. Drift would outweigh every source."""
        values, history = self.values[self.history >= 0], self.history[self.history >= 0]
        starts = np.flatnonzero(history % BLOCK == 0)
        lengths = np.diff(starts, append=len(values))
        means = np.add.reduceat(values, starts) / lengths[:, None]
        return np.asarray(values - means.repeat(lengths, axis=0))

    def only(self, chosen: Array) -> "Sensors":
        """chosen is (sample,), and the rest become missing."""
        history = np.minimum(self.history, since(np.r_[True, ~chosen[:-1]]))
        return Sensors(self.values * chosen[:, None], np.where(chosen, history, -1))


@dataclass(frozen=True, eq=False)
class Components:
    """Each has a variance of 1, apart from its drift."""

    filters: Array  # (component, sensor): the weights that make it from the sensors
    patterns: Array  # the same shape: how it shows at them

    @classmethod
    def along(cls, axes: Array, filters: Array, covariance: Array) -> "Components":
        """From filters on those principal axes, strongest first. covariance is the sensors'."""
        patterns, filters = np.linalg.inv(filters).T @ axes, filters @ axes
        spreads = np.sqrt(((filters @ covariance) * filters).sum(axis=1))
        order = np.argsort(-spreads * np.linalg.norm(patterns, axis=1))
        return cls(filters / spreads[:, None], patterns * spreads[:, None]).at(order)

    def at(self, places: Array | slice) -> "Components":
        return Components(self.filters[places], self.patterns[places])


def find_sources(sensors: Sensors, least: int, rng: Generator) -> Components:
    """All that were unmixed, strongest first. They are `least` or more, if the rank allows.

    Sources that are truly apart leave most pairs unconnected. Where they do not, the weak axes have
    only split the strong sources into pieces that forecast each other, so those axes are let go.
    """
    steady = sensors.without_drift()
    covariance = steady.T @ steady / len(steady)
    axes = principal_axes(steady, max(least, min(afforded(len(steady)), USUAL_WIDTH)))
    found = _along(axes, sensors, covariance, rng)
    held = np.cumsum(((axes @ covariance) * axes).sum(axis=1)) / covariance.trace()
    fewer = max(least, FEWEST_AXES, 1 + int(np.searchsorted(held, MOST_VARIANCE)))
    strongest = sensors.values @ found.filters[:STRONGEST].T
    if fewer < len(axes) and usual_strength(strongest, sensors.history) > CONNECTED:
        return _along(axes[:fewer], sensors, covariance, rng)
    return found


def agreement(sensors: Sensors, found: Components, rng: Generator) -> Array:
    """(component,): the correlation between its two versions, each from half of the samples.

    The halves take turns, so that each has some of every stretch and condition.
    """
    steady = sensors.without_drift()
    covariance, axes = steady.T @ steady / len(steady), principal_axes(steady, len(found.filters))
    first = np.cumsum(sensors.history >= 0) * TURNS // (len(steady) + 1) % 2 == 0
    versions = []
    for half in (first, ~first):
        filters = _along(axes, sensors.only(half), covariance, rng).filters
        likeness = np.abs(found.filters @ covariance @ filters.T)
        versions.append(filters[optimize.linear_sum_assignment(likeness, maximize=True)[1]])
    return np.asarray(np.abs(((versions[0] @ covariance) * versions[1]).sum(axis=1)))


def shown_by_all(subjects: Sequence[Sensors], found: Components, rng: Generator) -> Array:
    """(component,): its pattern's least likeness, over the subjects, to one of their own."""

    def directions(patterns: Array) -> Array:
        return np.asarray(patterns / np.linalg.norm(patterns, axis=1, keepdims=True))

    least = np.ones(len(found.patterns))
    for subject in subjects:
        own = directions(find_sources(subject, 2, rng).patterns)
        likeness, matched = np.abs(directions(found.patterns) @ own.T), np.zeros(len(least))
        ours, theirs = optimize.linear_sum_assignment(likeness**8, maximize=True)
        matched[ours] = likeness[ours, theirs]
        least = np.minimum(least, matched)
    return least


def _along(axes: Array, sensors: Sensors, covariance: Array, rng: Generator) -> Components:
    filters = source_filters(sensors.values @ axes.T, sensors.history, rng)
    return Components.along(axes, filters, covariance)
