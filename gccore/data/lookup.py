"""Finding the channel or column that a user means, however they spell its name."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from gccore.base.errors import InputError, listed
from gccore.data.labels import folded


def find_name(name: str, names: Sequence[str], option: str, what: str = "columns") -> int:
    """Where a name that the user typed stands: as it is, or else in another case or form.

    EDF pads names with dots, as in `C3..`, and a name pasted from a message has its quotes.
    """
    if name in names:
        return names.index(name)
    for plain in (folded, _bare):
        if (alike := [*map(plain, names)]).count(plain(name)) == 1:
            return alike.index(plain(name))
    known = f"the {what} are {listed(names, 30)}.{suggestion(name, names)}"
    raise InputError(f"{option} names {name[:80]!r}, but {known}", option)


def as_spelled(name: str, names: Iterable[str], option: str, what: str = "columns") -> str:
    """The one of the names that `find_name` finds."""
    known = [*names]
    return known[find_name(name, known, option, what)]


def suggestion(name: str, names: Sequence[str]) -> str:
    """For the end of a refusal: the one name that holds this as a word, or else one like it."""
    by_bare, wanted = {_bare(it): it for it in names}, _bare(name)[:80]
    close = [it for it in by_bare if wanted in re.findall(r"[^\W_]+", it)]
    close = close or get_close_matches(wanted, by_bare, 1)
    return f" Did you mean {by_bare[close[0]][:60]!r}?" if len(close) == 1 else ""


def _bare(name: str) -> str:
    return folded(name).strip(". '\"")
