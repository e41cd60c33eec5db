"""Preparing a series."""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress, pairwise
from math import ceil

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.electrodes import may_be_electrodes
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.data.notes import SeriesNote, is_of_kind, narrowed
from gccore.data.outline import Outline
from gccore.data.series import Series, has_no_logarithm
from gccore.data.slicing import at_samples
from gccore.prepare import filters
from gccore.prepare.angles import find_angles, unwrapped
from gccore.prepare.categories import with_categories, with_text_channels
from gccore.prepare.expectation import expected
from gccore.prepare.holes import with_holes_filled
from gccore.prepare.naming import (
    ALL,
    angle_channels,
    category_channels,
    differences,
    kept_channels,
    logged_channels,
    named,
    no_logarithm,
    slow_channels,
)
from gccore.prepare.pace import bin_of, common_bin
from gccore.prepare.reference import referenced
from gccore.prepare.resampling import counted_again, resampled
from gccore.prepare.skew import without_skew
from gccore.prepare.trials import around_events
from gccore.prepare.typos import without_typos
from gccore.prepare.uneven import with_dropped_samples
from gccore.settings.preparation import Preparation


def prepared(
    series: Series,
    how: Preparation,
    covariates: list[str],
    absent: Collection[str] = (),
    fewest_rows: int = FEWEST_ROWS,
) -> Series:
    """The series after each step that was asked for, up to any unmixing.

    The covariates are always kept. `absent` channels only stand in for some that a subject lacks.
    """
    series = with_text_channels(series, how)
    series = with_dropped_samples(series) if how.clean and not how.resample else series
    outline = series.outline()
    names = kept_channels(outline, how, covariates)
    is_changed = bool(how.asked().keys() - {"clean"}) or names != series.channels
    if is_changed:
        expected(
            outline, how.changed(components=None), covariates, fewest_rows=fewest_rows
        )  # to refuse
    step = common_bin(outline, how, names)
    if step and series.event_list and step.unit != "month":
        series, step = counted_again(series, step), None
    if how.clean and (how.components or may_be_electrodes(series.channels)):
        series = without_skew(series)
    series = referenced(series, how, covariates, absent) if how.reference else series
    if is_changed:
        series = _on_the_others(_selected(series, how, names), outline, how, covariates)
    series = with_categories(series, category_channels(outline, how, names))
    logged, turns = logged_channels(outline, how, names), angle_channels(outline, how, names)
    if look := how.angles is None and how.clean:
        turns = {**find_angles(series, [*series.categories, *logged * isinstance(how.log, list)])}
    series = unwrapped(series, turns, were_found=look)
    if step:
        series = resampled(series, step, was_asked=bool(how.resample)).with_missing_count()
        series = with_dropped_samples(series) if how.clean else series
    as_read = series.values
    if logged := [name for name in logged if name not in turns]:
        series = _logarithm(series, np.isin(names, logged))
    if how.clean:  # before a filter or a difference spreads them over several samples
        series = without_typos(series, as_read, _first_sample(series, how))
    if how.notch or how.band_pass or how.downsample:
        series = _through_filters(series, how)
    times = np.array(differences(outline, how, names))
    if times.any() or how.detrend:
        counts = {name: int(it) for name, it in zip(names, times, strict=True) if it}
        series = replace(series, original=series.values, differenced=counts)
    for done in range(times.max()):
        steps = np.diff(series.values, axis=0, prepend=np.nan)
        steps[series.breaks()] = np.nan
        series = replace(series, values=np.where(done < times, steps, series.values))
    if how.events:
        series = around_events(series, how)
        series = with_categories(series, [*series.categories])  # some levels may be gone
    series = _detrended(series) if how.detrend else series
    return _with_angles_left(series, how, times) if turns else series


def _on_the_others(
    series: Series, read: Outline, how: Preparation, covariates: list[str]
) -> Series:
    """With a note on the channels that are too slow, and none on those that no longer matter."""
    gone = ["slower", *["restated"] * (not how.clean or bool(how.channels))]
    series = replace(series, notes=tuple(it for it in series.notes if not is_of_kind(it, *gone)))
    asked = named(how.channels or [ALL], read.channels, "channels")
    if how.channels and (
        twice := [it for it in read.restated if it in {*asked} - {*series.channels}]
    ):
        series = series.noting(
            SeriesNote("left out", twice, why="they follow from another channel")
        )
    if not (slow := slow_channels(read, how, covariates)):
        return series
    step = bin_of(max(read.slower[name] for name in slow), read)
    return series.noting(SeriesNote("too slow", slow, step=step.typed()))


def _with_angles_left(series: Series, how: Preparation, differenced: Array) -> Series:
    """An angle that has lost its level no longer points anywhere, and is a plain number."""
    lost = (differenced > 0) | how.detrend | bool(how.band_pass and how.band_pass[0])
    gone = {*compress(series.channels, lost)}
    return replace(series, angles={k: turn for k, turn in series.angles.items() if k not in gone})


def _first_sample(series: Series, how: Preparation) -> int:
    """With no clock, start_time counts samples."""
    return 0 if series.times is not None else ceil(max(how.time_range(False)[0], 0))


def _through_filters(series: Series, how: Preparation) -> Series:
    """A filter starts afresh at each break. So holes are filled for it, and then opened again."""
    data = with_holes_filled(Standardised(series, clean=how.clean))
    series = replace(data.series, gaps=series.gaps)
    if how.notch or how.band_pass:
        series = replace(series, values=filters.filtered(series, filters.as_asked(series, how)))
    if how.downsample:  # a sample that is kept draws on many, of which few were filled
        return _downsampled(series, how.downsample, data.unseen)
    return replace(data, series=series).with_holes().series


def _selected(series: Series, how: Preparation, names: tuple[str, ...]) -> Series:
    """The channels and the range of time that were asked for, with notes that are true of them."""
    was_counted = any(is_of_kind(note, "missing count") for note in series.notes)
    values = series.values[:, [*map(series.channels.index, names)]]
    series = replace(series, values=values, channels=names)
    if how.channels not in (None, [ALL]):
        series = replace(series, notes=narrowed(series.notes, lambda name: name in names))
    if series.times is None and series.sampling_rate:
        series = replace(series, times=series.in_trial() / series.sampling_rate)
    if how.start_time is not None or how.stop_time is not None:
        series = _within(series, how)
    return series.with_missing_count() if was_counted else series


def _within(series: Series, how: Preparation) -> Series:
    times = series.in_trial() if series.times is None else series.times
    low, high = how.time_range(series.dated)
    slack = 1e-6 / series.sampling_rate if series.sampling_rate else 0  # for rounding
    samples = np.flatnonzero((times >= low - slack) & (times < high - slack))
    if not len(samples):
        raise InputError("No sample lies between start_time and stop_time.")
    return at_samples(series, samples)


def _logarithm(series: Series, which: Array) -> Series:
    if (wrong := which & has_no_logarithm(series.values)).any():
        raise no_logarithm(np.array(series.channels)[wrong])
    if (counts := which & (series.values == 0).any(axis=0)).any():
        names = listed(np.array(series.channels)[counts])
        series = series.noting(f"The log is that of 1 + x for the counts with zeros: {names}.")
    values = series.values + counts
    logged = {series.channels[at]: float(counts[at]) for at in np.flatnonzero(which)}
    return replace(series, values=np.log(values, out=values, where=which), logged=logged)


def _downsampled(series: Series, factor: int, filled: Array | None) -> Series:
    smooth = filters.filtered(series, filters.against_aliasing(factor))
    if filled is not None:  # only a long hole is opened again
        smooth[filled & np.roll(filled, 1, 0) & np.roll(filled, factor, 0)] = np.nan
    samples = np.flatnonzero(series.in_trial() % factor == 0)
    rate = series.sampling_rate and series.sampling_rate / factor
    after_missing = np.flatnonzero(series.history() == 0).tolist()
    note = (
        f"Downsampled by {factor}. An effect quicker than the new step may be missed, or show in "
        "both directions."
    )
    broken = replace(series, values=smooth, sampling_rate=rate, gaps=tuple(after_missing))
    return at_samples(broken, samples, factor).noting(note)


def _detrended(series: Series) -> Series:
    """Less a straight line through each trial. Categories stay as they are."""
    values = series.values.copy()
    timed = series.times is not None and np.isfinite(series.times).all() and series.gaps
    clock = series.times if timed and series.times is not None else np.arange(len(values))
    for start, stop in pairwise([*series.trial_starts, len(values)]):
        seen = np.isfinite(values[start:stop])
        count = seen.sum(axis=0).clip(1)
        time, centred = (
            np.where(seen, it - np.where(seen, it, 0).sum(axis=0) / count, 0)
            for it in (clock[start:stop, None] - clock[start], values[start:stop])
        )
        slopes = (time * centred).sum(axis=0) / np.square(time).sum(axis=0).clip(1e-300)
        values[start:stop] = np.where(seen, centred - time * slopes, np.nan)
    is_category = np.isin(series.channels, [*series.categories])
    return replace(series, values=np.where(is_category, series.values, values))
