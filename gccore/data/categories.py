"""Values with no order, held as codes that count their levels from 0. NaN is missing."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.labels import folded, is_control, respellings

MOST_LEVELS = 12
LOW_WORDS = {"no", "n", "false", "off", "none", "absent", "without", "low"}


class Coded(NamedTuple):
    levels: tuple[str, ...]
    codes: Array  # (sample,)

    def words(self) -> Array:
        """(sample,): empty where a value is missing."""
        return np.take([*self.levels, ""], np.nan_to_num(self.codes, nan=-1).astype(int))


class TextColumn(NamedTuple):
    """A table's column of a few words, which is no channel until a fit's settings name it."""

    coded: Coded
    place: int  # how many of the columns of numbers stand before it

    def taking(self, samples: Array | slice) -> "TextColumn":
        return TextColumn(Coded(self.coded.levels, self.coded.codes[samples]), self.place)


def joined(pieces: Sequence[Coded]) -> Coded:
    """End to end. Levels are matched by name, and spellings of one word are one level."""
    counts = Counter[str]()
    for levels, own in pieces:
        rows = np.bincount(own[np.isfinite(own)].astype(int), minlength=len(levels))
        counts.update(dict(zip(levels, rows.tolist(), strict=True)))
    usual = respellings(counts)
    places: dict[str, int] = {}
    codes = []
    for levels, own in pieces:
        shared = [places.setdefault(usual.get(it, it), len(places)) for it in levels]
        codes.append(np.array([*shared, np.nan])[np.nan_to_num(own, nan=-1).astype(int)])
    return Coded((*places,), np.concatenate(codes))


def in_order(values: Array, levels: Sequence[str] | None = None) -> Coded:
    """The values are codes of those levels. With none given, each number is its own name.

    Two levels give an edge a sign, which must mean the same in every recording, so their names
    order them. Of more, the commonest comes first, and of two as common the earlier.
    """
    seen = np.isfinite(values)
    distinct, firsts, which, counts = np.unique_all(values[seen])
    names = [levels[int(it)] if levels else f"{it:.15g}" for it in distinct]
    order, codes = np.lexsort((firsts, -counts)), np.full(len(values), np.nan)
    if len(names) == 2:
        order = np.array([0, 1] if _rank(names[0]) <= _rank(names[1]) else [1, 0])
    codes[seen] = np.argsort(order)[which]
    return Coded(tuple(names[at] for at in order), codes)


def _rank(name: str) -> tuple[bool, float, str]:
    """Words such as "no" and "placebo" come first, then numbers by size, and then other words."""
    word = folded(name)
    number = float(word) if re.fullmatch(r"-?\d+(\.\d+)?", word) else np.inf
    return not (word in LOW_WORDS or is_control(name)), number, word


def too_many_levels(name: str, count: int) -> InputError:
    return InputError(
        f"{name[:60]!r} has {count:,} different values, and a channel of categories can have "
        f"{MOST_LEVELS}. Merge the rare ones, or leave it out.",
        "categories",
    )
