"""Leave out what would spoil a fit, and say so."""

import hashlib
from collections import defaultdict
from dataclasses import replace

import numpy as np

from gccore.errors import InputError, listed
from gccore.readers.cells import Spelling
from gccore.readers.options import ReadOptions
from gccore.readers.table import find_name
from gccore.series import Array, Series

SENTINELS = (-99, -200, -999, -9999, -99999, -999.9, -99.99, -999.99, 999, 9999, 99999)


def select(series: Series, options: ReadOptions, others: list[str]) -> Series:
    """Apply the options that bear on any format. `others` are columns that are not channels."""
    names = [*series.channels, *others]
    keep = np.full(len(names), options.channels is None)
    keep[[find_name(name, names, "channels") for name in options.channels or ()]] = True
    keep[[find_name(name, names, "exclude") for name in options.exclude]] = False
    series = _keep(series, keep[: len(series.channels)])
    codes = [code for word in options.missing if (code := Spelling().number(word)) is not None]
    values = series.values
    missing = np.isinf(values) | np.isin(values, codes)
    coded = defaultdict(list)
    for at, name in enumerate(series.channels):
        if (code := _sentinel(values[:, at])) is not None:
            missing[:, at] |= values[:, at] == code
            coded[code].append(name)
    notes = [f"{code:g} was taken to mean missing in {listed(coded[code])}." for code in coded]
    return replace(
        series,
        values=np.where(missing, np.nan, values) if missing.any() else values,
        sampling_rate=options.sampling_rate or series.sampling_rate,
        times=None if options.sampling_rate and not series.dated else series.times,
        notes=(*series.notes, *notes),
    )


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


def clean(series: Series) -> Series:
    """Leave out channels that are mostly missing, constant or copies."""
    values, names = series.values, np.array(series.channels, dtype=object)
    present = np.isfinite(values)
    counts = present.sum(axis=0)
    keep = counts > counts.max(initial=0) / 2
    why = {"mostly missing": names[~keep].tolist(), "constant": [], "copies": []}
    complete = present[:, keep].all(axis=1)
    seen: dict[bytes, str] = {}
    for at in np.flatnonzero(keep) if complete.sum() > 1 else ():
        column = values[complete, at]
        first = seen.setdefault(hashlib.sha256(column.data).digest(), names[at])
        if np.ptp(column) <= 4 * np.spacing(np.abs(column[0])):
            why["constant"].append(names[at])
            keep[at] = False
        elif first != names[at]:
            why["copies"].append(f"{names[at]} = {first}")
            keep[at] = False
    notes = [f"Left out, as {reason}: {listed(which)}." for reason, which in why.items() if which]
    if keep.sum() < 2:
        raise InputError(
            " ".join(
                [f"A graph needs 2 channels, and there is {keep.sum()}.", *series.notes, *notes]
            )
        )
    if incomplete := int((~present[:, keep].all(axis=1)).sum()):
        notes.append(
            f"{incomplete} of {len(values)} samples have a missing value. The rows that touch "
            "them are left out; nothing is interpolated."
        )
    return replace(_keep(series, keep), notes=tuple(dict.fromkeys([*series.notes, *notes])))


def _keep(series: Series, keep: Array) -> Series:
    if keep.all():
        return series
    channels = tuple(name for name, kept in zip(series.channels, keep, strict=True) if kept)
    return replace(series, values=series.values[:, keep], channels=channels)
