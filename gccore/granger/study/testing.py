"""Testing a pair's aspects over subjects, and joining their tests into one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array, by_block
from gccore.granger.study.aspects import STRENGTH_WORTH, Aspect
from gccore.granger.study.second_level import Estimates, GroupModel
from gccore.results.measures import step_up

# Where the scales follow a contrast as clearly as this, its effect must hold in each reading.
SCALE_LEVEL = 0.02


@dataclass(frozen=True, eq=False)
class Contrast:
    """One number is taken from each subject's conditions, and a model is fitted to those."""

    conditions: Array  # (subject, condition): the weight of each
    model: GroupModel

    def of(self, values: Array, power: int = 1) -> Array:
        """(subject, condition, ...) as (subject, ...). A power of 2 is for variances."""
        weights = self.conditions.reshape(*self.conditions.shape, *[1] * (values.ndim - 2))
        return np.asarray(np.where(weights != 0, values * weights**power, 0).sum(axis=1))

    def estimate(self, values: Array, variances: Array | None = None) -> Estimates:
        return self.model.fit(self.of(values), None if variances is None else self.of(variances, 2))

    @property
    def is_within(self) -> bool:
        """Whether it sets a subject's conditions against each other."""
        return bool((self.conditions < 0).any())


@dataclass(frozen=True, eq=False)
class Tested:
    """Each array is (target, source)."""

    estimates: Estimates
    p_values: Array
    weights: Array  # 0 where there is no p-value

    @classmethod
    def of(cls, estimates: Estimates, p_values: Array, weights: Array | float) -> "Tested":
        return cls(estimates, p_values, np.where(np.isfinite(p_values), weights, 0))


def difference(aspect: Aspect, contrast: Contrast) -> Tested:
    """That the contrast is not 0, however the channels' scales are read."""
    found = contrast.estimate(aspect.values, aspect.variances)
    p_values = found.p_values
    for reading in aspect.other_readings:
        if contrast.is_within and not contrast.model.term:  # a subject's own gains do not matter
            used = Contrast(np.abs(contrast.conditions) / 2, contrast.model)
            reading = reading - used.of(reading)[:, None]
        follows = contrast.estimate(reading).p_values < SCALE_LEVEL
        if contrast.is_within and contrast.model.term:  # a group's gains scale its differences
            overall = Contrast(np.abs(contrast.conditions), contrast.model)
            follows |= overall.estimate(reading).p_values < SCALE_LEVEL
        if follows.any():
            read = aspect.read_as(reading)
            other = contrast.estimate(read.values, read.variances)
            agreed = np.where(other.effects * found.effects > 0, other.p_values, 1)
            p_values = np.where(follows, np.maximum(p_values, agreed), p_values)
    return Tested.of(found, p_values, aspect.weights)


def presence(aspect: Aspect, mean: Contrast) -> Tested:
    """That the subjects' mean is not 0. A strength's weight rests on that mean, so is not used."""
    found = mean.estimate(aspect.values, aspect.variances)
    if aspect.signed:
        return Tested.of(found, found.p_values, aspect.weights)
    return Tested.of(found, found.p_above_zero, STRENGTH_WORTH)


@dataclass(frozen=True, eq=False)
class Joined:
    """Of each pair of nodes."""

    p_values: Array  # by Bonferroni's rule, with weights
    weights: Array
    leading: Array  # the place of the test that gave the p-value


def joined(tests: Sequence[Tested], blocks: Sequence[Sequence[Array] | None]) -> Joined:
    """For each test, blocks has the nodes' channels if its pairs are not those of nodes yet."""
    ratios, weights = [], []
    for test, groups in zip(tests, blocks, strict=True):
        ratio, weight = test.p_values / np.where(test.weights > 0, test.weights, 1), test.weights
        if groups:
            ratio, weight = by_block(ratio, groups, np.fmin), by_block(weight, groups, np.add)
            np.fill_diagonal(weight, 0)
        ratios.append(np.nan_to_num(ratio, nan=np.inf))
        weights.append(weight)
    total = np.sum(weights, axis=0)
    least = np.where(total > 0, np.min(ratios, axis=0), np.nan)
    return Joined(np.minimum(least * total, 1), total, np.argmin(ratios, axis=0))


def weighted_q_values(p_values: Array, weights: Array) -> Array:
    """Benjamini and Hochberg's, with weights (Genovese, Roeder and Wasserman 2006).

    None is below its own p-value, whatever its weight.
    """
    tested, q_values = np.isfinite(p_values), np.full(p_values.shape, np.nan)
    if tested.any():
        weighed = np.minimum(p_values[tested] * weights[tested].mean() / weights[tested], 1)
        q_values[tested] = np.maximum(step_up(weighed), p_values[tested])
    return q_values
