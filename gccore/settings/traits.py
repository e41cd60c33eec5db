"""What is known of the subjects, as the groups and scores that a study compares or adjusts for."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.design import StudyOutline
from gccore.data.labels import folded, is_control, respellings
from gccore.data.lookup import as_spelled

FEWEST_IN_GROUP, MOST_LEVELS = 3, 10
_NAMES_GROUPS = re.compile(
    r"(?i).*(group|site|cohort|arm|genotype|diagnosis|centre|center|scanner|batch).*"
)


@dataclass(frozen=True, eq=False)
class Trait:
    name: str
    levels: list[str]  # of groups; a score has none
    values: Array  # (subject,): the score, or the place in `levels`; NaN where it is not known

    @classmethod
    def of_groups(cls, name: str, cells: Sequence[str]) -> "Trait":
        """An empty cell is not known. Spellings of a word are one group. Controls come first."""
        usual = respellings(Counter(filter(None, cells)))
        cells = [usual.get(cell, cell) for cell in cells]
        levels = sorted(
            {*cells} - {""}, key=lambda it: (not is_control(it), _number(it) or 0, folded(it))
        )
        return cls(name, levels, np.array([levels.index(it) if it else np.nan for it in cells]))

    def large_levels(self) -> list[int]:
        """The places of the groups with enough subjects to be compared."""
        return [
            at for at in range(len(self.levels)) if (self.values == at).sum() >= FEWEST_IN_GROUP
        ]


def trait_of(name: str, cells: Sequence[str]) -> Trait:
    """Numbers are a score, unless they take only two values or the column's name means groups."""
    numbers = {cell: _number(cell) for cell in cells if cell}
    words = [cell for cell, number in numbers.items() if number is None]
    if not _NAMES_GROUPS.fullmatch(name):
        if not words and len({*numbers.values()}) > 2:
            return Trait(name, [], np.array([numbers.get(cell) for cell in cells], dtype=float))
        if len(numbers) - len(words) > max(2 * len(words), 4):
            raise InputError(f"{name!r} holds numbers, but also {listed(words)}. Correct those.")
    return Trait.of_groups(name, cells)


def find_trait(name: str, outline: StudyOutline, subjects: Sequence[str], setting: str) -> Trait:
    """That which a setting names, if it can be used."""
    if not (names := outline.trait_names()):
        raise InputError(
            f"{setting} names {name[:80]!r}, but nothing is known of the subjects. Give a table of "
            "participants with that column. To compare labels, set by_label=true.",
            setting,
        )
    name = as_spelled(name, names, setting, "traits of the subjects")
    cells = [outline.traits.get(subject, {}).get(name, "") for subject in subjects]
    if not (trait := trait_of(name, cells)).levels and any(cells):
        return trait
    if len(trait.levels) < 2:
        raise InputError(f"{setting} names {name!r}, which is the same in every subject.", setting)
    if setting == "compare" and not 2 <= len(trait.large_levels()) <= MOST_LEVELS:
        sizes = [f"{(trait.values == at).sum()} in {it!r}" for at, it in enumerate(trait.levels)]
        raise InputError(
            f"To compare by {name!r} takes 2 to {MOST_LEVELS} groups with {FEWEST_IN_GROUP} "
            f"subjects or more. There are {', '.join(sizes[:MOST_LEVELS])}"
            + ", …" * bool(sizes[MOST_LEVELS:])
            + ".",
            setting,
        )
    return trait


def _number(cell: str) -> float | None:
    try:
        number = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if np.isfinite(number) else None
