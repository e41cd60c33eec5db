"""Values with no order, held as codes that count their levels from 0. NaN is missing."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.labels import respellings

MOST_LEVELS = 12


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
    usual = respellings(Counter(level for piece in pieces for level in piece.levels))
    places: dict[str, int] = {}
    codes = []
    for levels, own in pieces:
        shared = [places.setdefault(usual.get(it, it), len(places)) for it in levels]
        codes.append(np.array([*shared, np.nan])[np.nan_to_num(own, nan=-1).astype(int)])
    return Coded((*places,), np.concatenate(codes))


def by_frequency(values: Array, levels: Sequence[str] | None = None) -> Coded:
    """The commonest level first, and of two as common the earlier, however they are named.

    The values are codes of those levels. With none given, each number is its own name.
    """
    seen = np.isfinite(values)
    distinct, firsts, which, counts = np.unique_all(values[seen])
    order, codes = np.lexsort((firsts, -counts)), np.full(len(values), np.nan)
    codes[seen] = np.argsort(order)[which]
    names = (levels[int(it)] if levels else f"{it:.15g}" for it in distinct[order])
    return Coded((*names,), codes)


def too_many_levels(name: str, count: int) -> InputError:
    return InputError(
        f"{name[:60]!r} has {count:,} different values, and a channel of categories can have "
        f"{MOST_LEVELS}. Merge the rare ones, or leave it out.",
        "categories",
    )
