"""The contrasts that a study's design and its settings ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from gccore.base.arrays import Array
from gccore.data.labels import is_control
from gccore.granger.study.second_level import GroupModel
from gccore.granger.study.testing import Contrast
from gccore.settings.traits import Trait

# As a factor on a contrast's variance. Two splits of 12 subjects that differ in two give 1.8, and
# so do a score and groups that correlate at 0.67.
ENTANGLED = 1.75


@dataclass(frozen=True, eq=False)
class Question:
    kind: str  # conditions, groups, slope or interaction
    name: str
    contrast: Contrast
    # What it sets against each other, with the second less the first. Each is (subject, condition).
    sides: dict[str, Array]
    labels: tuple[str, ...]  # the conditions or the groups that it speaks of
    trait: str | None = None  # that it is about
    words: tuple[str, ...] = ()  # an interaction's first contrast, and where it may be higher

    @property
    def members(self) -> Array:
        """(subject,): true for those that it rests on."""
        return np.asarray(np.any([*self.sides.values()], axis=(0, 2)))

    @property
    def is_entangled(self) -> bool:
        """Whether the traits that it allows for nearly give away its groups or its score."""
        model = self.contrast.model
        return self.kind in ("groups", "slope") and model.inflation(model.term + 1) > ENTANGLED

    @property
    def subjects(self) -> int:
        return int(self.members.sum())


@dataclass(frozen=True, eq=False)
class _Between:
    """Two groups, or a score."""

    trait: Trait
    column: Array  # (subject,): -0.5 and 0.5, or the score less its mean; NaN for other subjects
    sides: tuple[str, str]

    @property
    def name(self) -> str:
        return " − ".join(self.sides[::-1]) if self.trait.levels else f"slope on {self.trait.name}"

    def members(self) -> dict[str, Array]:
        return dict(zip(self.sides, (self.column < 0, self.column >= 0), strict=True))


def questions(
    labels: Sequence[str], fitted: Array, compared: Sequence[Trait], adjusters: Sequence[Trait]
) -> list[Question]:
    """fitted is (subject, condition). labels are the conditions', if they have any.

    Labels that most subjects have several of are paired. Otherwise they are groups.
    """
    counts = fitted.sum(axis=1)
    paired = 2 * (counts > 1).sum() > (counts > 0).sum()
    factors, usual = [*compared], 2 * fitted.sum(axis=0) > len(fitted)
    if paired:  # a subject's level is its mean over the conditions that most subjects have
        level = np.broadcast_to(usual / max(usual.sum(), 1), fitted.shape)
    else:
        level = fitted / counts.clip(1)[:, None]
        if labels:
            own = [labels[it.argmax()] if it.sum() == 1 else "" for it in fitted]
            factors.insert(0, Trait.of_groups("label", own))
    design = _Design(fitted, [*factors, *adjusters])
    betweens = [between for trait in factors for between in _betweens(trait)]
    found = [design.between(level, between) for between in betweens]
    order = sorted(range(len(labels)), key=lambda at: not is_control(labels[at]))
    for first, second in combinations(order, 2) if paired else ():
        found += design.within({labels[first]: first, labels[second]: second}, betweens)
    for one, other in combinations(betweens * bool(labels and not paired), 2):
        if one.trait is factors[0] and other.trait is not factors[0]:
            found.append(design.interaction(level, one, other))
    return sorted(found, key=lambda it: (it.kind == "interaction", it.kind != "conditions"))


def _betweens(trait: Trait) -> Iterator[_Between]:
    if not trait.levels:
        sides = f"lower {trait.name}", f"higher {trait.name}"
        yield _Between(trait, trait.values - np.nanmean(trait.values), sides)
    for first, second in combinations(trait.large_levels(), 2):
        column = np.select([trait.values == first, trait.values == second], [-0.5, 0.5], np.nan)
        yield _Between(trait, column, (trait.levels[first], trait.levels[second]))


@dataclass(frozen=True, eq=False)
class _Design:
    fitted: Array  # (subject, condition)
    traits: Sequence[Trait]  # a contrast is adjusted for all of these that it is not itself about

    def between(self, level: Array, between: _Between) -> Question:
        contrast, cells = self._contrast(level, [between])
        sides = {name: cells & ours[:, None] for name, ours in between.members().items()}
        kind, labels = ("groups", between.sides) if between.trait.levels else ("slope", ())
        return Question(kind, between.name, contrast, sides, labels, between.trait.name)

    def within(self, pair: dict[str, int], betweens: Sequence[_Between]) -> Iterator[Question]:
        """The second condition less the first, and how that differs between subjects."""
        weights, name = np.zeros(self.fitted.shape), " − ".join([*pair][::-1])
        weights[:, [*pair.values()]] = -1, 1
        only = {label: np.arange(len(weights.T)) == at for label, at in pair.items()}
        contrast, cells = self._contrast(weights, [])
        sides = {label: cells & its for label, its in only.items()}
        yield Question("conditions", name, contrast, sides, (*pair,))
        for between in betweens:
            contrast, cells = self._contrast(weights, [between])
            sides = {
                f"{label}, {group}": cells & only[label] & members[:, None]
                for (group, members), label in product(between.members().items(), pair)
            }
            yield _interaction(name, between, contrast, sides)

    def interaction(self, level: Array, first: _Between, second: _Between) -> Question:
        contrast, cells = self._contrast(level, [first, second])
        sides = {
            f"{label}, {group}": cells & (ours & theirs)[:, None]
            for group, theirs in second.members().items()
            for label, ours in first.members().items()
        }
        return _interaction(first.name, second, contrast, sides)

    def _contrast(self, weights: Array, about: Sequence[_Between]) -> tuple[Contrast, Array]:
        """With the cells that it rests on. Its term is the product of what it is about."""
        columns = [np.ones(len(weights)), *(between.column for between in about)]
        columns += [first.column * second.column for first, second in combinations(about, 2)]
        others = [
            column
            for trait in self.traits
            if all(trait is not between.trait for between in about)
            for column in _columns(trait)
        ]
        if not about:  # the mean over subjects needs no trait, so one that is not known is average
            others = [np.where(np.isnan(it), np.nanmean(it), it) for it in others]
        design = np.column_stack([*columns, *others])
        used = weights != 0
        taking_part = np.isfinite(design).all(axis=1) & (self.fitted >= used).all(axis=1)
        taking_part &= used.any(axis=1)
        if taking_part.any():  # centred, so that the first term is the mean of these subjects
            rest = design[:, len(columns) :]
            rest -= rest[taking_part].mean(axis=0)
            rest /= rest[taking_part].std(axis=0).clip(1e-12)
        design[~taking_part] = np.nan
        groups = np.zeros(len(design), dtype=int)
        for between in (between for between in about if between.trait.levels):
            groups = 2 * groups + (between.column > 0)
        model = GroupModel(design, len(columns) - 1, groups)
        return Contrast(weights, model), used & taking_part[:, None]


def _interaction(
    first: str, second: _Between, contrast: Contrast, sides: dict[str, Array]
) -> Question:
    low, high = second.sides
    where = f"in {high} than in {low}" if second.trait.levels else f"with {high}"
    name = f"({first}) × ({second.name})"
    return Question("interaction", name, contrast, sides, (), second.trait.name, (first, where))


def _columns(trait: Trait) -> list[Array]:
    if not trait.levels:
        return [trait.values]
    known = np.where(np.isnan(trait.values), np.nan, 0)
    return [known + (trait.values == at) for at in range(1, len(trait.levels))]
