"""Columns that name a time and a replicate, such as 0h_rep1, 0h_rep2 and 30min_rep1."""

import re
from typing import NamedTuple

import numpy as np

from gccore.base.arrays import Array

FEWEST_TIMES, MOST_COLUMNS = 4, 5000
_HOURS = {"s": 1 / 3600, "m": 1 / 60, "h": 1.0, "d": 24.0, "w": 168.0}  # by a unit's first letter
_TIME = (
    r"(?:(?:zt|ct|tp?|time|(?P<before>day|d|week|hour|h))[ _]?(?P<late>\d+(?:\.\d+)?)"
    r"|(?P<early>\d+(?:\.\d+)?)[ _]?(?P<after>s|secs?|m|mins?|h|hrs?|hours?|d|days?|w|weeks?))"
)
_REPLICATE = r"(?:rep(?:licate)?|r)?[ _]?(?P<replicate>\d{1,3}|[a-z])"
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"{_TIME}(?:[ _.-]+{_REPLICATE})?", rf"{_REPLICATE}[ _.-]+{_TIME}")
]


class Course(NamedTuple):
    first: int  # the place of its first column; those before describe the series
    times: Array  # in their own unit, or in hours if they have several
    replicates: Array


def find_course(cells: list[str]) -> Course | None:
    """None unless they name replicates or mix units. Plain times along the top need no more."""
    for spelling in _SPELLINGS if len(cells) < MOST_COLUMNS else ():
        if not (cells and spelling.fullmatch(cells[-1].strip())):
            continue
        matches = [spelling.fullmatch(cell.strip()) for cell in cells]
        first = max((at + 1 for at, it in enumerate(matches) if not it), default=0)
        found = [*filter(None, matches[first:])]
        units = [(it["before"] or it["after"] or "h")[0].lower() for it in found]
        times = np.array([float(it["early"] or it["late"]) for it in found])
        times *= [_HOURS[unit] for unit in units] if len({*units}) > 1 else 1
        replicates = np.unique([it["replicate"] or "" for it in found], return_inverse=True)[1]
        is_new = replicates.any() or len({*units}) > 1
        pairs = {*zip(times.tolist(), replicates.tolist(), strict=True)}
        if first and is_new and len({*times}) >= FEWEST_TIMES and len(pairs) == len(found):
            return Course(first, times, replicates + 1.0)
    return None
