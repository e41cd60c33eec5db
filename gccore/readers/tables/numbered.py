"""Samples with names such as D1, D2 and D29. Sorted as text, D10 would come before D2."""

import re
from collections.abc import Sequence

import numpy as np

from gccore.base.arrays import Array
from gccore.readers.tables.table import Table

FEWEST, MOST = 4, 100_000
_NUMBERED = re.compile(r"(.*?[^\d.])(\d+(?:\.\d+)?)(\D*)")
SAMPLE_NAME = re.compile(
    r"(?i)(sample|s|t|tp|time(point)?|obs|row|frame|scan|vol(ume)?|tr|d|day|week|step)s?"
    r"[-_ .]?(\d*|id|name)"
)
_OF_TIME = re.compile(r"(?i)(d|day|w|wk|week|h|hour|month|t|tp|time(point)?)[-_ ]?[\d.]+")
NOTE = "The samples were put in the order of the numbers in their names."


def numbers_in(names: Sequence[str]) -> Array | None:
    """None unless each has a number of its own, and they are otherwise alike."""
    if not FEWEST <= len(names) <= MOST or not _NUMBERED.fullmatch(names[-1].strip()):
        return None
    found = [_NUMBERED.fullmatch(name.strip().lower()) for name in names]
    if not all(found) or len({it.group(1, 3) for it in found if it}) > 1:
        return None
    numbers = np.array([float(it[2]) for it in found if it])
    return numbers if len(np.unique(numbers)) == len(numbers) else None


def by_numbers(table: Table, names: Sequence[str]) -> Table | None:
    """In the order of the numbers in its rows' names. None if it stands so, or they have none."""
    numbers = numbers_in(names) if len(names) == len(table.lines) else None
    if numbers is None or not (np.diff(numbers) < 0).any():
        return None
    return table.in_order(np.argsort(numbers)).noting(NOTE)


def are_times(names: Sequence[str]) -> bool:
    """Whether the samples' names give their times, as D29 does and S29 does not."""
    return bool(len(names) and _OF_TIME.fullmatch(names[0])) and numbers_in(names) is not None
