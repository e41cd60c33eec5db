"""Leave out what would spoil a fit, and say so."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.notes import (
    speaking_only_of,
    with_channel_notes,
    with_missing_count,
    without_missing_count,
)
from gccore.data.series import ChannelNote, Series, find_name
from gccore.readers.copies import find_copies
from gccore.readers.options import ReadOptions
from gccore.readers.tables.cells import Spelling

FEWEST_PLACEHOLDERS, GLANCED_SAMPLES = 50, 1000
LEAST_SHARE = 0.15  # of the fullest channel's values
ONE_SERIES = (
    "There is one series, and a graph needs two. Give it with other files, to be joined by date."
)
SMALL_SENTINELS = (-1, -9, -9.9, -9.99)  # these may be values too, and so must stand further out
OTHER_SENTINELS = (-200, -32768)
_NINES = re.compile(r"-?99+(\.9+)?")
HUGE = 1e20  # NetCDF and climate models fill with this, or more


def has_calendar(series: Series) -> bool:
    """Whether its times are dates or whole years, by which it can be joined with other files."""
    years = series.times
    if series.dated or years is None or series.sampling_rate:
        return series.dated
    return bool(((years > 1000) & (years < 2200) & (years % 1 == 0)).all())


def _is_customary(code: float) -> bool:
    """To seven digits, since it may have been stored in single precision."""
    spelled = f"{code:.7g}"
    listed_codes = (*SMALL_SENTINELS, *OTHER_SENTINELS)
    return float(spelled) in listed_codes or abs(code) >= HUGE or bool(_NINES.fullmatch(spelled))


def chosen(names: list[str], options: ReadOptions) -> Array:
    """(name,): which of them the options keep."""
    keep = np.full(len(names), options.channels is None)
    keep[[find_name(name, names, "channels") for name in options.channels or ()]] = True
    keep[[find_name(name, names, "exclude") for name in options.exclude]] = False
    return keep


def select(series: Series, options: ReadOptions) -> Series:
    """Apply the options that bear on any format, and find what stands for a missing value."""
    series = _as_asked(series, options)
    codes = [code for word in options.missing if (code := Spelling().number(word)) is not None]
    values, coded = series.values, defaultdict(list)
    extremes = zip(np.fmin.reduce(values), np.fmax.reduce(values), strict=True)
    for at, (name, ends) in enumerate(zip(series.channels, extremes, strict=True)):
        column = values[:, at]
        if not (codes or column[0] == 0 or any(map(_is_customary, ends))):
            continue
        missing = np.isinf(column) | np.isin(column, codes)
        if (code := _sentinel(column[~missing])) is not None:
            missing |= column == code
            coded[f"{code:g}"].append(name)
        elif waiting := _placeholders(column):
            missing[:waiting] = True
            coded["A long run of 0 at the start"].append(name)
        if missing.any():
            values = values.copy("K") if values is series.values else values
            values[missing, at] = np.nan
    notes = [ChannelNote(f"{code} was taken to mean missing in", (*coded[code],)) for code in coded]
    retimed = (
        options.sampling_rate
        and not series.dated
        and series.times is not None
        and options.sampling_rate != series.sampling_rate
    )
    series = replace(
        series if values is series.values else without_missing_count(series),
        values=values,
        sampling_rate=options.sampling_rate or series.sampling_rate,
        times=None if retimed else series.times,
    )
    return with_channel_notes(series, *notes)


def _as_asked(series: Series, options: ReadOptions) -> Series:
    """The channels that the options keep, in the order in which they are named."""
    names = [*series.channels, *series.left_aside]
    excluded = {names[find_name(name, names, "exclude")] for name in options.exclude}
    if options.channels is None:
        lead = "Left out, as trigger, head-position or system channels:"
        advice = "The read option channels can name them."
        series = with_channel_notes(series, ChannelNote(lead, series.auxiliary, advice))
        asked = [name for name in series.channels if name not in series.auxiliary]
    else:
        asked = [names[find_name(name, names, "channels")] for name in options.channels]
    series = speaking_only_of(
        series, lambda name: name not in excluded and (options.channels is None or name in asked)
    )
    available = {*series.channels} - excluded
    kept = [name for name in dict.fromkeys(asked) if name in available]
    return replace(_keep(series, kept), auxiliary=())


def _sentinel(values: Array) -> float | None:
    """A customary code for missing, far outside the channel's other values; further if alone."""
    values = values[np.isfinite(values)]
    for code in filter(_is_customary, (values.min(initial=0), values.max(initial=0))):
        rest = values[values != code]
        if abs(code) >= HUGE:
            if len(rest) and np.abs(rest).max() < abs(code) / 1e9:
                return float(code)
        elif len(rest) and np.abs(rest).max() < HUGE and (spread := rest.std()):
            repeats = len(values) - len(rest) > 1
            far = np.abs(rest - code).min() > (3 if repeats else 10) * spread
            if code in SMALL_SENTINELS:
                if far and repeats and rest.min() > 0 and len(np.unique(rest)) > 4:
                    return float(code)
            elif far or (repeats and code < 0 <= rest.min()):
                return float(code)
    return None


def _placeholders(values: Array) -> int:
    """How many zeros stand before a channel that is then positive and varied, as an unrecorded
    trading volume does. A stimulus that switches on has few levels, and is left alone."""
    first = int(np.argmax(values != 0))
    later = values[first:]
    if not FEWEST_PLACEHOLDERS <= first < len(later) or np.mean(later <= 0) > 0.001:
        return 0
    return first if len(np.unique(later[:1000])) > len(later[:1000]) / 10 else 0


def clean(series: Series) -> Series:
    """Leave out channels that are mostly missing, constant or copies; give labels one spelling."""
    names, (sparse, constant) = np.array(series.channels, dtype=object), unusable(series.values)
    keep = ~(sparse | constant)
    among = np.flatnonzero(keep)
    pairs = (
        find_copies(series.values if keep.all() else series.values[:, keep]) if len(among) else ()
    )
    copies = {among[copy]: among[original] for copy, original in pairs}
    keep[[*copies]] = False
    why = {
        "mostly missing": names[sparse].tolist(),
        "constant": names[constant].tolist(),
        "copies": [f"{names[it]} = {names[copies[it]]}" for it in copies],
    }
    series = with_channel_notes(
        _keep(series, names[keep].tolist()),
        *(ChannelNote(f"Left out, as {reason}:", tuple(which)) for reason, which in why.items()),
    )
    if keep.sum() < 2 - has_calendar(series):
        raise InputError(
            " ".join([f"A graph needs 2 channels, and there is {keep.sum()}.", *series.notes])
        )
    if keep.sum() == 1:
        series = replace(series, notes=tuple(dict.fromkeys([*series.notes, ONE_SERIES])))
    return with_missing_count(series.with_one_spelling())


def unusable(values: Array) -> tuple[Array, Array]:
    """Each (channel,): those that are mostly missing, and those of the rest that are constant.

    A channel that covers part of the time is kept. One that is seen only now and then is not, since
    it has no steps from one sample to the next.
    """
    present = np.isfinite(values)
    counts = (
        np.full(present.shape[1], len(values))
        if present.all()
        else np.count_nonzero(present, axis=0)
    )
    sparse = counts <= counts.max(initial=0) / 2
    for at in np.flatnonzero(
        sparse & (counts >= max(LEAST_SHARE * counts.max(initial=0), FEWEST_ROWS))
    ):
        sparse[at] = 3 * np.count_nonzero(present[1:, at] & present[:-1, at]) < counts[at]
    constant, glance = np.zeros_like(sparse), values[:: 1 + len(values) // GLANCED_SAMPLES]
    # The glance spares most channels a pass over all their values.
    for at in np.flatnonzero(~sparse & (counts > 1)):
        constant[at] = _is_constant(glance[:, at]) and _is_constant(values[:, at])
    return sparse, constant


def _is_constant(values: Array) -> bool:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return bool(np.isnan(low) or high - low <= 4 * np.spacing(np.abs(low)))


def _keep(series: Series, channels: list[str]) -> Series:
    if tuple(channels) == series.channels:
        return series
    place = {name: at for at, name in enumerate(series.channels)}
    values = series.values[:, [place[name] for name in channels]]
    return replace(without_missing_count(series), values=values, channels=tuple(channels))
