"""Leave out what would spoil a fit, and say so."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.data.notes import (
    speaking_only_of,
    with_channel_notes,
    with_missing_count,
    without_missing_count,
)
from gccore.data.series import ChannelNote, Series, find_name
from gccore.readers.options import ReadOptions
from gccore.readers.tables.cells import Spelling

FEWEST_PLACEHOLDERS, GLANCED_SAMPLES = 50, 1000
SENTINELS = (-99, -200, -999, -9999, -99999, -999.9, -99.99, -999.99, 999, 9999, 99999)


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
        if not (codes or column[0] == 0 or np.isinf(ends).any() or {*ends} & {*SENTINELS}):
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
    for code in {values.min(initial=0), values.max(initial=0)}.intersection(SENTINELS):
        rest = values[values != code]
        if len(rest) and (spread := rest.std()):
            repeats = len(values) - len(rest) > 1
            far = np.abs(rest - code).min() > (3 if repeats else 10) * spread
            if far or (repeats and code < 0 <= rest.min()):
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
    values, names = series.values, np.array(series.channels, dtype=object)
    present = np.isfinite(values)
    whole = bool(present.all())
    counts = np.full(len(names), len(values)) if whole else np.count_nonzero(present, axis=0)
    keep = counts > counts.max(initial=0) / 2
    why = {"mostly missing": names[~keep].tolist(), "constant": [], "copies": []}
    complete = np.arange(len(values)) if whole else np.flatnonzero(present[:, keep].all(axis=1))
    glance = values[
        complete[:: 1 + len(complete) // GLANCED_SAMPLES]
    ]  # spares most channels a full pass
    glances = [column.tobytes() for column in glance.T]
    shared = {key for key, count in Counter(glances).items() if count > 1}
    seen: dict[bytes, str] = {}
    for at in np.flatnonzero(keep) if len(complete) > 1 else ():
        if glances[at] in shared or is_constant(glance[:, at]):
            cells = np.where(present[:, at], values[:, at], np.inf)
            first = seen.setdefault(hashlib.sha256(cells.data).digest(), names[at])
            if is_constant(values[complete, at]):
                why["constant"].append(names[at])
                keep[at] = False
            elif first != names[at]:
                why["copies"].append(f"{names[at]} = {first}")
                keep[at] = False
    series = with_channel_notes(
        _keep(series, names[keep].tolist()),
        *(ChannelNote(f"Left out, as {reason}:", tuple(which)) for reason, which in why.items()),
    )
    if keep.sum() < 2:
        raise InputError(
            " ".join([f"A graph needs 2 channels, and there is {keep.sum()}.", *series.notes])
        )
    series = series.with_one_spelling()
    return series if whole else with_missing_count(series)


def is_constant(values: Array) -> bool:
    return bool(np.ptp(values) <= 4 * np.spacing(np.abs(values[0])))


def _keep(series: Series, channels: list[str]) -> Series:
    if tuple(channels) == series.channels:
        return series
    place = {name: at for at, name in enumerate(series.channels)}
    values = series.values[:, [place[name] for name in channels]]
    return replace(without_missing_count(series), values=values, channels=tuple(channels))
