"""Numbers that stand for a missing value, such as -999.

To take a real value for one loses data, so each rule asks for what no measurement would give.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.data.notes import SeriesNote
from gccore.data.series import Series
from gccore.readers.tables.table import Column

SMALL_CODES = (-1, -9, -9.9, -9.99)  # these may well be values, and so need more evidence
OTHER_CODES = (-200, -32768)
_NINES = re.compile(r"-?99+(\.9+)?")
HUGE = 1e20  # NetCDF and climate models fill with this, or more
FEWEST_LEVELS = 5  # a channel with fewer may be a stimulus, of which the code is one more level
FEWEST_PLACEHOLDERS = 50


def without_missing_codes(series: Series, given: list[float]) -> Series:
    """Make holes of the codes that the user gave and of customary ones, with a note of those."""
    values, found, kept = series.values, defaultdict(list), defaultdict(list)
    extremes = zip(np.fmin.reduce(values), np.fmax.reduce(values), strict=True)
    for at, (name, ends) in enumerate(zip(series.channels, extremes, strict=True)):
        column = values[:, at]
        if name in series.categories or not (
            given or column[0] == 0 or any(map(_is_customary, ends))
        ):
            continue
        missing = np.isinf(column) | np.isin(column, given)
        seen = column[np.isfinite(column) & ~missing]
        for code in filter(_is_customary, (seen.min(initial=0), seen.max(initial=0))):
            if not _stands_apart(code, seen):
                continue
            if _is_out_of_reach(code, seen):
                missing |= column == code
                found[f"{code:g}"].append(name)
            else:
                kept[f"{code:g}"].append(name)
        if waiting := _unrecorded_volume(name, np.where(missing, np.nan, column)):
            missing[:waiting] = True
            found["A long run of 0 at the start"].append(name)
        if missing.any():
            values = values.copy("K") if values is series.values else values
            values[missing, at] = np.nan
    if values is not series.values:
        series = replace(series.without_missing_count(), values=values)
    return series.noting_channels(
        *(SeriesNote("missing code", names, code=code) for code, names in found.items()),
        *(SeriesNote("kept code", names, code=code) for code, names in kept.items()),
    )


def _is_customary(code: float) -> bool:
    """To seven digits, since it may have been stored in single precision."""
    spelled = f"{code:.7g}"
    listed = float(spelled) in (*SMALL_CODES, *OTHER_CODES)
    return listed or abs(code) >= HUGE or bool(_NINES.fullmatch(spelled))


def _stands_apart(code: float, values: Array) -> bool:
    """Whether it lies far outside the channel's other values; further if it comes only once."""
    rest = values[values != code]
    if not len(rest):
        return False
    if abs(code) >= HUGE:
        return bool(np.abs(rest).max() < abs(code) / 1e9)
    if np.abs(rest).max() >= HUGE or not (spread := rest.std()):
        return False
    repeats = len(values) - len(rest) > 1
    far = np.abs(rest - code).min() > (3 if repeats else 10) * spread
    only_negative = repeats and code < 0 <= rest.min() and len(np.unique(rest)) >= FEWEST_LEVELS
    if code in SMALL_CODES:
        return bool(far and only_negative and rest.min() > 0)
    return bool(far or only_negative)


def _is_out_of_reach(code: float, values: Array) -> bool:
    """Whether no other value gets half as far from 0. A level of 900 may well rise to 999."""
    return bool((values[values != code] / code).max() < 0.5)


def _unrecorded_volume(name: str, values: Array) -> int:
    """How many zeros stand before a trading volume was first recorded.

    Only the name tells them from the real zeros before an epidemic or before a machine starts.
    The volume must then set in at its full size, and never be 0 again.
    """
    first = int(np.argmax(values != 0))
    later = values[first:]
    if "volume" not in Column.key_of(name).split() or not FEWEST_PLACEHOLDERS <= first < len(later):
        return 0
    sets_in_at_once = later[0] > np.nanmedian(later[:FEWEST_PLACEHOLDERS]) / 10
    is_varied = len(np.unique(later[:1000])) > len(later[:1000]) / 10
    return first if sets_in_at_once and is_varied and np.mean(later <= 0) <= 0.001 else 0
