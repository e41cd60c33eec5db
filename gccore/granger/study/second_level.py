"""A linear model over subjects, fitted to many effects at once. Each subject is one row.

The test is Student's t, and not a permutation: 6 subjects against 6 allow no p-value below 1/462,
which no correction for many pairs would let through. docs/studies.md has its measured error rates.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.settings.traits import FEWEST_IN_GROUP

FEWEST_SPARE = 2  # degrees of freedom
# A smaller group is too often close together by chance: for 3 subjects against 17, Welch's test
# passes 0.006 nearly four times too often. So for each that it lacks, this share is pooled.
ENOUGH_FOR_WELCH, POOLED_SHARE = 5, 0.25


class Estimates(NamedTuple):
    """Each has the shape of one subject's effects, with NaN where too few subjects have one."""

    effects: Array
    errors: Array
    degrees_of_freedom: Array
    subjects: Array  # how many it rests on

    @property
    def p_above_zero(self) -> Array:
        return np.asarray(special.stdtr(self.degrees_of_freedom, -self.effects / self.errors))

    @property
    def p_values(self) -> Array:
        t = np.abs(self.effects / self.errors)
        return np.asarray(2 * special.stdtr(self.degrees_of_freedom, -t))

    def interval(self) -> tuple[Array, Array]:
        """At 95%."""
        half = special.stdtrit(self.degrees_of_freedom, 0.975) * self.errors
        return self.effects - half, self.effects + half


@dataclass(frozen=True, eq=False)
class GroupModel:
    design: Array  # (subject, term), with NaN for a subject that takes no part
    term: int  # the one whose coefficient is wanted
    groups: Array  # (subject,): those with the same number are taken to vary alike

    @classmethod
    def of_the_mean(cls, members: Array) -> "GroupModel":
        """members is (subject,), and true for those that take part."""
        return cls(np.where(members, 1.0, np.nan)[:, None], 0, np.zeros(len(members), dtype=int))

    @property
    def _members(self) -> Array:
        return np.asarray(np.isfinite(self.design).all(axis=1))

    def can_be_fitted(self) -> bool:
        return self._influence(self._members) is not None

    def inflation(self, terms: int) -> float:
        """By how much the terms after the first so many raise the coefficient's variance."""
        alone = replace(self, design=self.design[:, :terms])
        whole, plain = (it._influence(self._members) for it in (self, alone))
        return np.inf if whole is None or plain is None else float(whole @ whole / (plain @ plain))

    def fit(self, effects: Array, variances: Array | None = None) -> Estimates:
        """effects is (subject, ...), with NaN where a subject lacks one.

        variances are those within each subject. The answer is never surer than they allow, since a
        few subjects may all happen to lie close together. Of a skewed effect, they often do.
        """
        flat = effects.reshape(len(effects), -1)
        known = np.isfinite(flat) & self._members[:, None]
        found = np.full((4, flat.shape[1]), np.nan)
        packed = np.ascontiguousarray(np.packbits(known, axis=0).T)
        _, firsts, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
        for number, first in enumerate(firsts):
            subjects, columns = known[:, first], np.flatnonzero(pattern == number)
            if (influence := self._influence(subjects)) is None:
                continue
            ours = flat[subjects][:, columns]
            variance, degrees_of_freedom = self._variance(subjects, influence, ours)
            if variances is not None:
                within = variances.reshape(flat.shape)[subjects][:, columns]
                variance = np.fmax(variance, np.square(influence) @ within)
            found[3, columns] = len(ours)
            found[:3, columns] = influence @ ours, np.sqrt(variance + 1e-300), degrees_of_freedom
        return Estimates(*found.reshape(4, *effects.shape[1:]))

    def _influence(self, subjects: Array) -> Array | None:
        """What turns those subjects' effects into the coefficient. None if they do not fix it."""
        design, groups = self.design[subjects], self.groups[subjects]
        in_design = np.unique(self.groups[self._members])
        if min([(groups == it).sum() for it in in_design], default=0) < FEWEST_IN_GROUP:
            return None
        inverse = np.linalg.pinv(design, 1e-9)
        identified = (inverse @ design).diagonal()
        if identified[self.term] < 1 - 1e-6 or len(design) - round(identified.sum()) < FEWEST_SPARE:
            return None
        return np.asarray(inverse[self.term])

    def _variance(self, subjects: Array, influence: Array, effects: Array) -> tuple[Array, Array]:
        """The larger of Welch's variance and HC2, with Satterthwaite's degrees of freedom.

        Groups may differ in their spread, so each has its own: a pooled one would charge a small,
        quiet group with the noise of a large one. With no covariate the two agree.
        """
        design, groups = self.design[subjects], self.groups[subjects]
        inverse = np.linalg.pinv(design, 1e-9)
        spare = (1 - np.einsum("st,ts->s", design, inverse)).clip(1e-9)
        squares, weights = np.square(effects - design @ (inverse @ effects)), np.square(influence)
        member = groups == np.unique(groups)[:, None]
        in_group = member @ spare
        welch = (member @ weights / in_group)[:, None] * (member @ squares) + 1e-150
        variance = np.maximum(welch.sum(axis=0), weights / spare @ squares)
        pooled = weights.sum() * squares.sum(axis=0) / spare.sum()
        lacking = max(ENOUGH_FOR_WELCH - member.sum(axis=1).min(), 0)
        variance += POOLED_SHARE * lacking * np.maximum(pooled - variance, 0)
        shares = welch / welch.sum(axis=0)
        return variance, 1 / (np.square(shares) / in_group[:, None]).sum(axis=0)
