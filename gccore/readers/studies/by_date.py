"""Files with different channels over the same dates, such as one download each, as one series."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.categories import Coded
from gccore.data.notes import is_of_kind
from gccore.data.series import Series
from gccore.data.study import Data
from gccore.readers.cleaning import clean, has_calendar
from gccore.readers.formats.frames import flattened, frame_to_series
from gccore.readers.options import ReadOptions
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
    runs = [*map(_with_dates, runs)]
    days = [*map(step_in_days, runs)]
    runs = runs if min(days) > 0.9 else _in_one_zone(runs, names)
    frames = [_by_date(it, _months(step)) for it, step in zip(runs, days, strict=True)]
    frames, cut = _along_the_quickest(frames, days)
    limits.check_size(max(map(len, frames)), sum(frame.shape[1] for frame in frames))
    frame = pd.concat(frames, axis=1, sort=True)
    starts, ends = zip(*((it.index.min(), it.index.max()) for it in frames), strict=True)
    meet = (frame.notna().sum(axis=1) > max(it.shape[1] for it in frames)).any()
    if not (meet or (max(days) > GAP * min(days) and max(starts) < min(ends))):
        raise InputError(
            "The files have different channels, and no date in common to join them by."
        )
    options = ReadOptions(time="date", channels=[*frame])
    whole = frame_to_series(flattened(frame.rename_axis("date")), options, limits)
    own = [note for it in runs for note in it.notes if not is_of_kind(note, "one series")]
    # The other notes of the whole speak of its column of dates, which no file has.
    gaps = [note for note in whole.notes if is_of_kind(note, "gaps")]
    whole = replace(whole, notes=(f"Joined by date: {listed(names)}.", *cut))
    # Files say their own steps, however their dates fall among each other's.
    paces = {
        name: DAY * step / whole.row_step
        for it, step in zip(runs, days, strict=True)
        for name in it.channels
    }
    slower = {name: pace for name, pace in paces.items() if pace > GAP}
    return clean(replace(whole, slower=slower).noting(*own, *gaps))


def _along_the_quickest(
    frames: list[pd.DataFrame], days: list[float]
) -> tuple[list[pd.DataFrame], list[str]]:
    """So that slower files leave the quickest one's rows as regular as they are; and any note."""
    if max(days) <= GAP * min(days):
        return frames, []
    dates, moved = frames[days.index(min(days))].index, []
    is_weekdays = min(days) == 1 and dates.day_of_week.max() < 5
    for frame, step in zip(frames, days, strict=True):
        if is_weekdays and step > 1:  # a month stays in its month, and a week keeps to its past
            roll: Any = "forward" if _months(step) else "backward"
            own = frame.index.to_numpy().astype("datetime64[D]")
            frame = frame.set_axis(pd.DatetimeIndex(np.busday_offset(own, 0, roll)))
        moved.append(frame[~frame.index.duplicated()])
    first, last = dates.min() - pd.Timedelta(days=max(days)), dates.max()
    within = [it.sort_index()[first:last] for it in moved]
    if sum(map(len, moved)) - sum(map(len, within)) < len(dates) / 5 or not all(map(len, within)):
        return moved, []
    return within, ["Only the dates that the file with the shortest step covers were read."]


def _months(days: float) -> int:
    """Of a step, or 0 if it is shorter than any month."""
    return round(days / MONTH) * (days > 0.9 * MONTH)


def step_in_days(series: Series) -> float:
    return float(np.nanmedian(np.diff(np.asarray(series.times)))) / DAY


def _is_one_run(data: Data) -> bool:
    if not isinstance(data, Series):
        return False
    return has_calendar(data) and len(data.trial_starts) == 1 < len(data.values)


def _with_dates(series: Series) -> Series:
    if series.dated:
        return series
    years = (np.asarray(series.times) - 1970).astype(int).astype("datetime64[Y]")
    return replace(series, times=years.astype("datetime64[s]").astype(float), dated=True)


def _in_one_zone(runs: list[Series], names: Sequence[str]) -> list[Series]:
    """That of the first. An hour's shift between two files would turn an edge round."""
    naive = [name for name, it in zip(names, runs, strict=True) if it.zone is None]
    if naive and any(it.zone for it in runs):
        raise InputError(
            f"The times in {listed(naive)} have no zone, and those of other files do. Give them "
            "all with their offset, such as 2020-12-31T18:00-05:00, or all in one zone with none."
        )
    first = runs[0].zone or 0
    return [replace(it, times=np.asarray(it.times) + first - (it.zone or 0)) for it in runs]


def _by_date(series: Series, months: int) -> pd.DataFrame:
    """A month, a quarter or a year may be dated by its first day, or by its last."""
    dates = pd.to_datetime(series.times, unit="s").round("ms").to_numpy()
    if months:
        counted = dates.astype("datetime64[M]").astype(int) // months * months
        firsts = counted.astype("datetime64[M]").astype(dates.dtype)
        dates = np.where(np.isnat(dates), dates, firsts)
    frame = pd.DataFrame(series.values, dates, [*series.channels])
    for name, levels in series.categories.items():
        frame[name] = Coded(levels, frame[name].to_numpy()).words()
    return frame[frame.index.notna() & ~frame.index.duplicated()]
