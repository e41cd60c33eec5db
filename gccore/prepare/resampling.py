"""A series at a longer step. A bin holds only its own samples, so nothing leaks backwards."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import listed
from gccore.data.bins import DAY, WEEK, Bin
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.notes import SeriesNote, doubt, is_of_kind
from gccore.data.series import Series, Span
from gccore.prepare.pace import CALENDAR_SLACK

ROUNDING = 1e-3  # of the rows' step: a sample so little before a bin's start is in it
WHOLE_BIN = 0.75  # of the usual number of rows; February has 0.9
LONGEST_MARKET_BREAK = 5  # days
CLOSE, CLOSER = 0.3, 2  # a correlation, and its lead over another in standard errors
MONDAY = 4 * DAY  # the first after 1970 began


def resampled(series: Series, step: Bin, was_asked: bool) -> Series:
    """Means, sums of counts, and the last level of a category."""
    if not np.isfinite(series.clock()).all():
        series = _with_times_filled(series)
    numbers, times = _bins(series, step, was_asked)
    begins = np.r_[True, np.diff(numbers) != 0]
    begins[[*series.trial_starts, *series.gaps * (series.times is None)]] = True
    firsts = np.flatnonzero(begins)
    lasts, place = np.r_[firsts[1:], len(begins)] - 1, np.cumsum(begins) - 1
    values, summed = _gathered(series, firsts)
    at_readings = _at_the_readings(series, step, firsts, values)
    trial_starts = place[[*series.trial_starts]]
    jumps = np.r_[False, np.diff(numbers[firsts]) > _longest_step(series, step, numbers)]
    jumps[place[[*series.gaps * (series.times is None)]]] = True
    jumps[trial_starts] = False
    labels = series.labels
    if labels is not None:  # a bin with two labels has none
        changes = np.r_[0, labels[1:] != labels[:-1]].cumsum()
        labels = np.where(changes[firsts] == changes[lasts], labels[firsts], "")
    slower = [*series.slower]
    return replace(
        series,
        values=values if at_readings is None else at_readings,
        trial_starts=tuple(trial_starts.tolist()),
        gaps=tuple(np.flatnonzero(jumps).tolist()),
        sampling_rate=step.rate(series.dated),
        labels=labels,
        times=times[firsts],
        events=tuple(dict.fromkeys((int(place[at]), name) for at, name in series.events)),
        spans=tuple(
            Span(int(place[a]), int(place[b - 1]) + 1, name) for a, b, name in series.spans
        ),
        uneven=False,
        slower={},
        clock_changes=(),
        event_list=None,
        notes=tuple(it for it in series.notes if not is_of_kind(it, "gaps", "slower", "binned")),
    ).noting(*_notes(step, summed if at_readings is None else None, [] if was_asked else slower))


def counted_again(series: Series, step: Bin) -> Series:
    """A list of events is counted anew, so that its step can be shorter too."""
    assert series.event_list
    values, times, trial_starts, gaps = series.event_list.counted(step.length)
    labels, lengths = series.labels, np.diff([*trial_starts, len(values)])
    # The new bin in which each old one starts. Only a list that is one trial has events and spans.
    starts = np.r_[series.clock(), np.inf] + ROUNDING * step.length
    place = (np.searchsorted(times, starts) - 1).clip(0)
    ours = values[:, [*map(series.event_list.names.index, series.channels)]]
    if len(trial_starts) == 1:  # what was marked as bad stays missing
        old = (np.searchsorted(series.clock(), times, "right") - 1).clip(0)
        ours[np.isnan(series.values[old])] = np.nan
    return replace(
        series,
        values=ours,
        trial_starts=trial_starts,
        gaps=gaps,
        sampling_rate=step.rate(series.dated),
        labels=None if labels is None else labels[[*series.trial_starts]].repeat(lengths),
        times=times,
        events=tuple((int(place[at]), name) for at, name in series.events),
        spans=tuple(
            Span(int(place[a]), int(max(place[b], place[a] + 1)), name)
            for a, b, name in series.spans
        ),
        event_list=None,
        notes=tuple(it for it in series.notes if not is_of_kind(it, "binned")),
    ).noting(f"The events were counted in bins of {step}.")


def _with_times_filled(series: Series) -> Series:
    """A row with no time lies between its neighbours."""
    times, every = series.clock(), np.arange(len(series.values))
    known = np.isfinite(times)
    return replace(series, times=np.interp(every, every[known], times[known]))


def _bins(series: Series, step: Bin, was_asked: bool) -> tuple[Array, Array]:
    """(sample,): the number of each one's bin, and the time that stands for that bin."""
    clock, length = series.clock(), step.length
    if series.clock_changes and length >= DAY:  # days begin at midnight, in summer too
        changes, offsets = np.transpose(series.clock_changes)
        clock = clock + np.r_[0, offsets][np.searchsorted(changes, clock, "right")]
    if step.unit == "month":
        months = pd.to_datetime(clock, unit="s").to_period("M").asi8 // int(step.size)
        starts = (months * int(step.size)).astype("datetime64[M]").astype("datetime64[s]")
        return months, starts.astype(float)
    if was_asked:
        origin = clock.min() // DAY * DAY * series.dated
        origin -= (origin - MONDAY) % WEEK * (series.dated and not length % WEEK)
        numbers = np.floor((clock - origin + ROUNDING * min(series.row_step, length)) / length)
    else:
        origin = _time_of_readings(series, clock, length)
        numbers = np.floor((clock - origin + series.row_step / 4) / length + 0.5)
    return numbers, origin + numbers * length


def _time_of_readings(series: Series, clock: Array, length: float) -> float:
    """When the slowest channel is usually read. Bins have that as their middle.

    If they ended there, its readings would be newer than the other channels' means, and it would
    seem to drive any that merely moved with it.
    """
    slowest = series.channels.index(max(series.slower, key=series.slower.__getitem__))
    times = clock[np.isfinite(series.values[:, slowest])]
    if not len(times):
        return 0.0
    phases = np.round((times - times[0]) % length / series.row_step)
    return float(times[phases == np.bincount(phases.astype(int)).argmax()][0])


def _longest_step(series: Series, step: Bin, numbers: Array) -> int:
    """In bins, that is no gap. Where some day of the week never has data, weekends are none."""
    is_daily = series.dated and step.length == DAY
    return LONGEST_MARKET_BREAK if is_daily and len(np.unique(numbers % 7)) < 7 else 1


def _gathered(series: Series, firsts: Array) -> tuple[Array, list[str]]:
    """(bin, channel), and the channels that were summed."""
    rows = np.diff(firsts, append=len(series.values))
    # A sum over a bin that lacks many rows is scaled up to a whole one.
    rows = np.where(rows < WHOLE_BIN * np.median(rows), np.median(rows), rows)
    values, summed = np.empty((len(firsts), len(series.channels))), []
    for name, column, means in zip(series.channels, series.values.T, values.T, strict=True):
        seen = np.isfinite(column)
        counts = np.add.reduceat(seen, firsts, dtype=int)
        if name in series.categories:
            means[:] = column[np.maximum.reduceat(np.arange(len(seen)) * seen, firsts)]
        else:
            means[:] = np.add.reduceat(np.where(seen, column, 0), firsts) / counts.clip(1)
        means[counts == 0] = np.nan
        if name not in series.not_amounts and _are_counts(column[seen]):
            whole = np.median(counts[counts > 0]) if name in series.slower else rows
            means[:] = (means * whole).round(9)
            summed += [name] * bool(np.max(whole) > 1)
    return values, summed


def _at_the_readings(series: Series, step: Bin, firsts: Array, means: Array) -> Array | None:
    """(bin, channel): the rows of the slowest channel's readings, if it is of one moment.

    A mean is older than a bin's last row and newer than its first, so beside it a reading of one
    moment would seem to drive, or to follow, any channel that merely moves with it. Such a reading
    shows itself: it moves more closely with that channel's value of the same moment.
    """
    paces = np.array([series.slower.get(name, 1) for name in series.channels])
    slow = paces * series.row_step * CALENDAR_SLACK > step.length
    read = np.isfinite(series.values[:, paces.argmax()])
    if paces.min() > 1 or slow.all() or not slow.any() or len(firsts) < FEWEST_ROWS:
        return None
    rows = np.maximum.reduceat(np.where(read, np.arange(len(read)), -1), firsts)
    spots = np.where(paces > 1, means, np.where(rows[:, None] < 0, np.nan, series.values[rows]))

    def closeness(values: Array) -> float:
        """The largest rank correlation between the steps of a slow channel and of a quick one."""
        ranks = pd.DataFrame(np.diff(values, axis=0)).rank()
        ranks = (ranks - ranks.mean()).fillna(0).to_numpy()
        ranks = ranks / np.linalg.norm(ranks, axis=0).clip(1e-9)
        return float(np.abs(ranks[:, slow].T @ ranks[:, ~slow]).max().clip(max=0.9999))

    ours, theirs = closeness(spots), closeness(means)
    lead = (np.arctanh(ours) - np.arctanh(theirs)) * len(firsts) ** 0.5
    return spots if ours > CLOSE and lead > CLOSER else None


def _are_counts(values: Array) -> bool:
    """Whole numbers from 0 that vary at least half as much as Poisson's. A pressure does not."""
    if not len(values) or values.min() < 0 or (values[:1000] % 1).any() or (values % 1).any():
        return False
    return bool(values.var() >= values.mean() / 2)


def _notes(step: Bin, summed: list[str] | None, slower: list[str]) -> Iterator[str]:
    """summed is None where no means were taken."""
    if slower:
        yield doubt(
            f"All channels were fitted at {step}, the step of {listed(slower)}. To keep the "
            "quicker step, leave the slower ones out with the setting channels."
        )
    if summed is None:
        yield SeriesNote("at readings", step=step)
    elif summed:
        yield SeriesNote("summed", summed, step=step)
    else:
        yield f"Each value is the mean over a step of {step}."
