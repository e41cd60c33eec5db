"""Arrays in memory, and in .npy and .npz files. Nothing is ever unpickled."""

import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from gccore.errors import InputError, listed
from gccore.limits import Limits
from gccore.readers.options import ReadOptions
from gccore.series import Array, Series

AXES = ["trials", "time", "channels"]
_DAMAGE = (ValueError, EOFError, OSError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


def read_numpy(path: Path, options: ReadOptions, limits: Limits) -> Series:
    labels = None
    try:
        with path.open("rb") as file:
            is_npy = file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
            file.seek(0)
            if is_npy:
                values = _load(file, path.stat().st_size, limits)
            else:
                values, labels = _load_archive(file, limits)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"The file is not a whole NumPy array: {error}.") from None
    return array_to_series(values, options, limits, labels)


def _load_archive(file: IO[bytes], limits: Limits) -> tuple[Array, Array | None]:
    with zipfile.ZipFile(file) as archive:
        members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}

        def load(name: str) -> Array:
            with archive.open(members[name]) as member:
                return _load(member, members[name].file_size, limits)

        others = [name for name in members if name != "labels"]
        named = [name for name in ("X", "x") if name in members] or others
        if not named or (named is others and len(others) > 1):
            raise InputError(f"The archive has no array 'X'. It holds {listed(members) or 'none'}.")
        return load(named[0]), load("labels") if "labels" in members else None


def _load(file: IO[bytes], size: int, limits: Limits) -> Array:
    """A header can claim terabytes, so it is checked before anything is allocated."""
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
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


def array_to_series(
    data: Any, options: ReadOptions, limits: Limits, labels: Array | None = None
) -> Series:
    values = as_numbers(data)
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(
            f"The array has shape {values.shape}. "
            "Give time × channels, or trials × time × channels."
        )
    if options.time or options.trial or options.label:
        raise InputError("An array has no named columns, so time, trial and label do not apply.")
    axes = AXES[-values.ndim :]
    if options.axes is not None:
        if sorted(options.axes) != sorted(axes):
            raise InputError(f"For shape {values.shape}, axes must order {', '.join(axes)}.")
        values = values.transpose([[*map(str, options.axes)].index(axis) for axis in axes])
    *_, length, channels = values.shape
    samples = values.size // channels
    limits.check_size(samples, channels)
    notes = []
    if channels > length and options.axes is None:
        swapped = ",".join([*axes[:-2], "channels", "time"])
        notes.append(
            f"There are more channels ({channels}) than samples in a trial ({length}). If it is "
            f"the other way round, use the read option axes={swapped}."
        )
    return Series(
        values.reshape(samples, channels),
        tuple(f"x{at}" for at in range(channels)),
        trial_starts=tuple(range(0, samples, length)),
        labels=None if labels is None else _sample_labels(labels, values.shape[:-1]),
        notes=tuple(notes),
    )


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
    if labels.dtype.kind != "f":
        return labels.ravel().astype(str)
    distinct, which = np.unique(labels.ravel(), return_inverse=True)
    return np.array(["" if np.isnan(value) else f"{value:.15g}" for value in distinct])[which]
