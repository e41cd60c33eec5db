"""The data that a question is about, read and prepared as the fit's were."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gccore import readers
from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.series import Series
from gccore.data.step import SECONDS, Step, step_of
from gccore.mechanisms.system.columns import Columns
from gccore.mechanisms.system.system import System
from gccore.prepare.again import prepared_again
from gccore.results.components import Component, Unmixing
from gccore.results.result import Result

SAME_STEP = 0.02


def read_like(result: Result, data: Any, read: Mapping[str, Any] | None = None) -> Series:
    """A file of the kind that was fitted takes the fit's read options, unless others are given.

    A handful of samples can be fewer than the channels, and show nothing that a reader goes by, so
    a plain array is taken as it is.
    """
    if isinstance(data, Series):
        return data
    if read is None and isinstance(data, str | PathLike):
        endings = {Path(it).suffix.lower() for it in result.provenance.get("files") or ()}
        read = read_options(result) if Path(data).suffix.lower() in endings else None
    elif read is None and _is_plain(data):
        values = np.atleast_2d(np.ma.filled(data.astype(float), np.nan))
        counts = {len(result.sensors or result.channels), len(_as_read(result).get("columns", ()))}
        is_turned = (
            len(values) in counts
            and values.shape[1] > 2 * len(values)
            and values.shape[1] not in counts
        )
        values = np.where(np.isinf(values), np.nan, values)
        values = values.T if is_turned else values
        return Series(values, tuple(f"x{at}" for at in range(values.shape[1])))
    return readers.read(data, read)


def read_options(result: Result) -> dict[str, Any]:
    """Those of the fit's file, with the order that its dates showed."""
    order = _as_read(result).get("date_order")
    return ({"date_order": order} if order else {}) | (result.provenance.get("read") or {})


def _as_read(result: Result) -> Mapping[str, Any]:
    return dict(result.provenance.get("as_read", {}))


def _is_plain(data: Any) -> bool:
    return (
        isinstance(data, np.ndarray)
        and data.ndim < 3
        and data.dtype.kind in "biuf"
        and data.size > 0
    )


def as_fitted(result: Result, system: System, series: Series) -> tuple[Series, Array]:
    """The prepared series, and its values as `Columns.original` gives them."""
    columns, about = system.columns, result.provenance
    unmixing = result.components and Unmixing(
        result.sensors or [], [Component(**it) for it in result.components]
    )
    made = [it["name"] for it in result.components or ()]
    channels = [*(result.sensors or ()), *(it for it in columns.channels if it not in made)]
    if any(map(result.settings.get, ("notch", "band_pass"))) and not series.sampling_rate:
        series = _at_the_rate(series, about.get("sampling_rate"), result.settings)
    series = prepared_again(series, channels, result.settings, about)
    series = unmixing.applied(series) if unmixing else series
    _check_step(system.clock.step, series)
    _check_levels(columns, series)
    original = columns.original(series)
    for column, channel in enumerate(columns.owners):
        # Whether 1 was added before the log goes by whether there are zeros, and so may differ.
        offset = series.logged.get(columns.channels[channel])
        if offset is not None and offset != columns.log_offsets[column]:
            original[column] = columns.with_log(np.exp(original[column]) - offset, column)
    if not np.isfinite(series.values).any():
        raise InputError(
            "The data have no value left once they are prepared as the fit's were.", "data"
        )
    return series, original


def _at_the_rate(series: Series, rate: float | None, settings: Mapping[str, Any]) -> Series:
    """A filter needs a rate. Data with no clock get the fit's, unless that was resampled."""
    if series.times is not None or not rate or settings.get("resample"):
        return series
    return series.taking(slice(None), sampling_rate=rate * settings.get("downsample", 1))


def _check_step(ours: Step | None, series: Series) -> None:
    if series.uneven:
        raise InputError("The data's steps are uneven, and the fit's were even.", "data")
    if ours and (theirs := step_of(series)):
        lengths = [it.size * SECONDS[it.unit] for it in (ours, theirs)]
        if abs(lengths[0] / lengths[1] - 1) > SAME_STEP:
            raise InputError(
                f"The data have a step of {theirs.size:g} {theirs.unit}{'s' * (theirs.size != 1)}, "
                f"and the fit's was {ours.size:g} {ours.unit}{'s' * (ours.size != 1)}. Give data "
                "at that step, or fit again with the setting resample.",
                "data",
            )


def _check_levels(columns: Columns, series: Series) -> None:
    for name, levels in columns.levels.items():
        if new := [it for it in series.categories[name] if it not in levels]:
            raise InputError(
                f"{name[:60]!r} is {listed(new)} in the data, and never was in the fit's.", "data"
            )
