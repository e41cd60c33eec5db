"""Arrays in memory, and in .npy and .npz files. Nothing is ever unpickled."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Annotated, Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.lookup import as_spelled
from gccore.data.notes import Stored, doubt, from_store, to_store
from gccore.data.series import Series, Span
from gccore.readers import signals
from gccore.readers.options import ReadOptions

AXES = ["trials", "time", "channels"]
DESCRIPTION = "gclab_series"  # the array of an .npz that holds the rest of a Series, as JSON
_NAMES_OF_CHANNELS = ("channels", "channel_names", "ch_names")


class _Description(BaseModel):
    channels: tuple[str, ...]
    trial_starts: tuple[NonNegativeInt, ...]
    gaps: tuple[NonNegativeInt, ...]
    sampling_rate: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    notes: tuple[Stored, ...]
    dated: bool
    events: tuple[tuple[NonNegativeInt, str], ...]
    spans: tuple[Span, ...] = ()
    channel_notes: tuple[tuple[str, tuple[str, ...], str], ...] = ()  # of format 2
    auxiliary: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    subjects_are_named: bool = True
    uneven: bool = False
    types: dict[str, str] = {}
    positions: dict[str, tuple[FiniteFloat, FiniteFloat, FiniteFloat]] = {}
    clock_changes: tuple[tuple[FiniteFloat, FiniteFloat], ...] = ()
    traits: dict[str, dict[str, str]] = {}


def read_numpy(path: Path, options: ReadOptions, limits: Limits) -> Series:
    with path.open("rb") as file:
        is_npy = file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
        file.seek(0)
        if is_npy:
            return array_to_series(_load(file, path.stat().st_size, limits), options, limits)
    with zipfile.ZipFile(path) as archive:
        return _from_npz(_Npz(archive, limits), options, limits)


class _Npz:
    """Its arrays by name. Each is loaded only if it is asked for."""

    def __init__(self, archive: zipfile.ZipFile, limits: Limits) -> None:
        self._archive, self._limits = archive, limits
        self.members = {it.filename.removesuffix(".npy"): it for it in archive.infolist()}

    def load(self, name: str) -> Array:
        with self._archive.open(self.members[name]) as member:
            return _load(member, self.members[name].file_size, self._limits)

    def layout(self, name: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        with self._archive.open(self.members[name]) as member:
            return _layout(member)


def _from_npz(npz: _Npz, options: ReadOptions, limits: Limits) -> Series:
    if DESCRIPTION in npz.members:
        arrays = {key: npz.load(key) for key in npz.members if key in ("X", "labels", "times")}
        return _described(npz.load(DESCRIPTION).tobytes(), arrays, limits)
    # A matrix named `rate` or `channels` is data, such as firing rates.
    about = [name for name in filter(_may_describe, npz.members) if _is_flat(npz.layout(name)[0])]
    plain = {name: npz.load(name).squeeze() for name in about if not npz.layout(name)[1].hasobject}
    others = [name for name in npz.members if name not in ("labels", "subjects", *about)]
    values = npz.load(_chosen_array(others, options))
    key = next((name for name in _NAMES_OF_CHANNELS if name in about), None)
    names = plain[key].ravel() if key in plain else np.empty(0)
    if "subjects" in npz.members and options.subject == "subjects":
        options = options.changed(subject=None)
    if not options.axes and values.shape[-2:-1] == names.shape != values.shape[-1:]:
        axes = [*AXES[-values.ndim : -2], "channels", "time"]  # the names' count shows that
        options = options.changed(axes=axes)
    labels = npz.load("labels") if "labels" in npz.members else None
    series = array_to_series(values, options, limits, labels)
    series = replace(series, sampling_rate=signals.stated_rate(plain))
    if len(names) == len(series.channels):
        series = replace(series, channels=signals.distinct(names), columns=())
    elif key in plain:
        why = f"it has {len(names)} names for {len(series.channels)} channels"
        series = series.noting(f"{key!r} was passed over, since {why}.")
    elif key:
        why = f"it is pickled. Save it as np.array({key}, dtype=str)"
        series = series.noting(f"{key!r} was passed over, since {why}.")
    return _with_subjects(series, npz.load("subjects")) if "subjects" in npz.members else series


def _is_flat(shape: tuple[int, ...]) -> bool:
    return sum(side > 1 for side in shape) < 2


def _may_describe(name: str) -> bool:
    return name in _NAMES_OF_CHANNELS or signals.RATE_NAME.fullmatch(name) is not None


def _chosen_array(names: list[str], options: ReadOptions) -> str:
    if options.variable:
        named = [as_spelled(name, names, "variable", "arrays") for name in options.variable]
    else:
        named = sorted({*names} & {"X", "x"})[:1] or names
    if len(named) != 1:
        raise InputError(
            "The archive has no array 'X'. Name one with the read option variable: "
            f"{listed(names) or 'it has none'}."
        )
    return named[0]


def _with_subjects(series: Series, given: Array) -> Series:
    """One for all, one per trial, or one per sample. A new subject begins a new trial."""
    names, starts = _as_text(given), np.array(series.trial_starts)
    if len(names) == len(series.values):
        starts = np.union1d(starts, np.flatnonzero(names[1:] != names[:-1]) + 1)
        names = names[starts]
    if len(names) not in (1, len(starts)) or (names == "").any():
        raise InputError(
            f"'subjects' has {np.count_nonzero(names != '')} names. Give one for each of the "
            f"{len(starts)} trials."
        )
    subjects = np.broadcast_to(names, starts.shape).tolist()
    return replace(series, trial_starts=tuple(starts.tolist()), subjects=tuple(subjects))


def save_series(series: Series, path: Path) -> None:
    """As an .npz that `read_numpy` gives back whole."""
    about = _Description.model_validate(vars(series) | {"notes": to_store(series.notes)})
    description = np.frombuffer(about.model_dump_json().encode(), np.uint8)
    arrays: dict[str, Any] = {"X": series.values, "labels": series.labels, "times": series.times}
    arrays[DESCRIPTION] = description
    np.savez(path, **{key: array for key, array in arrays.items() if array is not None})


def _described(description: bytes, arrays: dict[str, Array], limits: Limits) -> Series:
    about = _Description.model_validate_json(description)
    values, labels, times = as_numbers(arrays["X"]), arrays.get("labels"), arrays.get("times")
    limits.check_size(*values.shape)
    places = [*about.trial_starts, *about.gaps, *(at for at, _ in about.events)]
    if (
        about.trial_starts[:1] != (0,)
        or any(sorted({*it}) != [*it] for it in (about.trial_starts, about.gaps))
        or (about.uneven and times is None)
        or len(about.subjects) not in (0, len(about.trial_starts))
        or max(places) >= len(values)
        or not all(0 <= span.start < span.stop <= len(values) for span in about.spans)
        or any(it is not None and it.shape != values.shape[:1] for it in (labels, times))
    ):
        raise InputError("The series' trials, gaps, events, labels or times do not fit its values.")
    return Series(
        values,
        **{key: value for key, value in about if key not in ("notes", "channel_notes")},
        notes=from_store(dict(about)),
        labels=None if labels is None else labels.astype(str),
        times=None if times is None else as_numbers(times),
    )


def _layout(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    return shape, dtype


def _load(file: IO[bytes], size: int, limits: Limits) -> Array:
    """A header can claim terabytes, so it is checked before anything is allocated."""
    shape, dtype = _layout(file)
    if dtype.hasobject:
        raise InputError("The array holds pickled objects, which are not read. Save it as floats.")
    limits.check_size(math.prod(shape) * math.ceil(dtype.itemsize / 8), 1)
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError(f"The file is cut short: it is too small for an array of shape {shape}.")
    file.seek(0)
    return np.asarray(npy.read_array(file, allow_pickle=False))


def as_numbers(data: Any, what: str = "data") -> Array:
    try:
        values = np.asanyarray(data)
        if values.dtype.kind in "biufO":
            return np.asarray(np.ma.filled(values.astype(float, copy=False), np.nan))
    except (TypeError, ValueError):
        pass
    raise InputError(f"The {what} must be an array of real numbers, with rows of equal length.")


def array_to_series(data: Any, options: ReadOptions, limits: Limits, labels: Any = None) -> Series:
    values = as_numbers(data)
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(
            f"The array has shape {values.shape}. "
            "Give time × channels, or trials × time × channels."
        )
    if options.time or options.trial or options.label or options.subject:
        raise InputError(
            "An array has no named columns, so time, trial, label and subject do not apply."
        )
    axes = AXES[-values.ndim :]
    if not options.axes and values.shape[-2] == len(options.names or ()) != values.shape[-1]:
        options = options.changed(axes=[*axes[:-2], "channels", "time"])  # the names show that
    if options.axes is not None:
        if sorted(options.axes) != sorted(axes):
            raise InputError(f"For shape {values.shape}, axes must order {', '.join(axes)}.")
        values = values.transpose([[*map(str, options.axes)].index(axis) for axis in axes])
    *_, length, channels = values.shape
    samples = values.size // channels
    limits.check_size(samples, channels)
    notes: list[str] = []
    if channels > length and options.axes is None:
        swapped = ",".join([*axes[:-2], "channels", "time"])
        notes.append(
            doubt(
                f"There are more channels ({channels}) than samples in a trial ({length}). If it "
                f"is the other way round, use the read option axes={swapped}."
            )
        )
    return Series(
        values.reshape(samples, channels),
        tuple(f"x{at}" for at in range(channels)),
        trial_starts=tuple(range(0, samples, length)),
        labels=None if labels is None else _sample_labels(as_labels(labels), values.shape[:-1]),
        notes=tuple(notes),
    )


def as_labels(given: Any) -> Array:
    labels = np.asarray(given)
    return np.where(pd.isna(labels), "", labels).astype(str) if labels.dtype.hasobject else labels


def _sample_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    if labels.shape[:-1] == shape and labels.dtype.kind in "biuf" and labels.size:
        one_hot = labels.shape[-1] > 1
        labels = np.where(labels.any(-1), labels.argmax(-1), np.nan) if one_hot else labels[..., 0]
    elif len(shape) == 2 and labels.shape == shape[:1]:
        labels = labels.repeat(shape[1]).reshape(shape)
    if labels.shape != shape:
        raise InputError(
            f"'labels' has shape {labels.shape}. Give one per sample, {shape}, or one-hot along "
            "a last axis."
        )
    return _as_text(labels)


def _as_text(labels: Array) -> Array:
    """Flat, with 3.0 as "3" and NaN as empty."""
    if labels.dtype.kind != "f":
        return labels.ravel().astype(str)
    distinct, which = np.unique(labels.ravel(), return_inverse=True)
    return np.array(["" if np.isnan(value) else f"{value:.15g}" for value in distinct])[which]
