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

    A handful of samples can be fewer than the channels, so an array's axes are not left to a guess.
    """
    if isinstance(data, Series):
        return data
    if read is None and isinstance(data, str | PathLike):
        endings = {Path(it).suffix.lower() for it in result.provenance.get("files") or ()}
        read = result.provenance.get("read") if Path(data).suffix.lower() in endings else None
    elif read is None and isinstance(data, np.ndarray) and data.ndim < 3:
        data, count = np.atleast_2d(data), len(result.sensors or result.channels)
        if len(data) == 1:  # to a reader, every channel of one sample is constant
            return Series(data.astype(float), tuple(f"x{at}" for at in range(data.shape[1])))
        is_turned = data.shape[0] == count != data.shape[1] and data.shape[1] > 2 * count
        read = {"axes": ["channels", "time"] if is_turned else ["time", "channels"]}
    return readers.read(data, read)


def as_fitted(result: Result, system: System, series: Series) -> tuple[Series, Array]:
    """The prepared series, and its values as `Columns.original` gives them."""
    columns, about = system.columns, result.provenance
    unmixing = result.components and Unmixing(
        result.sensors or [], [Component(**it) for it in result.components]
    )
    made = [it["name"] for it in result.components or ()]
    channels = [*(result.sensors or ()), *(it for it in columns.channels if it not in made)]
    if not (series.sampling_rate or series.dated):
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
    """Data with no clock are taken to have the fit's, unless that was resampled."""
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
