"""Files with different channels over the same dates, such as one download each, as one series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.notes import without_missing_count
from gccore.data.series import Series
from gccore.data.study import Data
from gccore.readers.cleaning import ONE_SERIES, clean
from gccore.readers.formats.frames import flattened, frame_to_table
from gccore.readers.options import ReadOptions
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.tables.dates import DAY
from gccore.readers.tables.timeline import GAP

MONTH = 365.25 / 12  # days


def are_side_by_side(first: Data, second: Data) -> bool:
    """Whether each is one run of dates, and they have no channel in common."""
    return all(map(_is_one_run, (first, second))) and {*first.columns}.isdisjoint(second.columns)


def joined_by_date(pieces: Sequence[Data], names: Sequence[str], limits: Limits) -> Series:
    """A channel is missing on the dates that its file lacks."""
    runs = [it for it in pieces if isinstance(it, Series) and _is_one_run(it)]
    if odd := [name for name, it in zip(names, pieces, strict=True) if not _is_one_run(it)]:
        raise InputError(
            f"The files are joined by date, but {listed(odd)} is not one run of dates."
        )
    days = [float(np.nanmedian(np.diff(np.asarray(it.times)))) / DAY for it in runs]
    if max(days) > GAP * min(days):
        fast, slow = (listed([names[days.index(it)]]) for it in (min(days), max(days)))
        raise InputError(
            f"The files' steps differ: {min(days):.3g} days in {fast}, and {max(days):.3g} in "
            f"{slow}. Give them all at the longer step."
        )
    frames = [_by_date(it, round(min(days) / MONTH)) for it in runs]
    limits.check_size(max(map(len, frames)), sum(frame.shape[1] for frame in frames))
    frame = pd.concat(frames, axis=1, sort=True)
    if not (frame.notna().sum(axis=1) > max(it.shape[1] for it in frames)).any():
        raise InputError(
            "The files have different channels, and no date in common to join them by."
        )
    options = ReadOptions(time="date", channels=[*frame])
    table = frame_to_table(flattened(frame.rename_axis("date")), options, limits)
    whole = table_to_series(table, options, limits)
    own = [note for it in runs for note in without_missing_count(it).notes if note != ONE_SERIES]
    notes = (f"Joined by date: {listed(names)}.", *own, *whole.notes)
    return clean(replace(whole, notes=tuple(dict.fromkeys(notes))))


def _is_one_run(data: Data) -> bool:
    return (
        isinstance(data, Series) and data.dated and len(data.trial_starts) == 1 < len(data.values)
    )


def _by_date(series: Series, months: int) -> pd.DataFrame:
    """A month, a quarter or a year may be dated by its first day, or by its last."""
    dates = pd.to_datetime(series.times, unit="s").round("ms").to_numpy()
    if months:
        counted = dates.astype("datetime64[M]").astype(int) // months * months
        dates = np.where(
            np.isnat(dates), dates, counted.astype("datetime64[M]").astype(dates.dtype)
        )
    frame = pd.DataFrame(series.values, dates, [*series.channels])
    return frame[frame.index.notna() & ~frame.index.duplicated()]
