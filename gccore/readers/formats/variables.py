"""Finding the recording among a file's variables, as MAT, HDF5 and R files have them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.lookup import as_spelled
from gccore.data.notes import doubt
from gccore.data.series import Series
from gccore.readers import signals
from gccore.readers.formats import toolboxes
from gccore.readers.formats.arrays import array_to_series
from gccore.readers.formats.frames import frame_to_series
from gccore.readers.options import ReadOptions
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.tables.table import Column, Table
from gccore.readers.tables.timeline import GAP

DWARFS = 5  # a variable this many times the size of any other is the recording
PLAINLY_LONGER = 4  # a matrix with one side this many times the other has time along it
DEEPEST = 4
_TRIAL = re.compile(r"(?i)(.*\.)?(trial|epoch|run|rep(licate)?|session|block|sweep)_?\d+")
_TIMES = re.compile(r"(?i)(.*\.)?(t|times?)")
_NAMES = re.compile(r"(?i)(.*\.)?\w*(label|name|chan|column|electrode|roi|var)\w*")


def from_variables(
    saved: dict[str, Any], options: ReadOptions, limits: Limits, path: Path | None = None
) -> Series:
    """A variable is an array, a list of matrices or names, a `flattened` frame, or a struct."""
    variables = dict(_flattened(saved))
    usable = {name: value for name, value in variables.items() if _size(value)}
    if options.variable:
        names = [as_spelled(name, usable, "variable", "variables") for name in options.variable]
    else:
        names = _choose(usable)
    if not options.sampling_rate:
        options = options.changed(sampling_rate=signals.stated_rate(variables))
    value, note = usable[names[0]], f"Read the variable{'s' * (len(names) > 1)} {listed(names)}."
    if len(names) > 1 and all(_TRIAL.fullmatch(it) and np.ndim(usable[it]) == 2 for it in names):
        trials = [usable[it] for it in sorted(names, key=lambda name: (len(name), name))]
        series = _from_matrices(trials, variables, options, limits)
    elif len(names) > 1:
        series = _from_several({name: usable[name] for name in names}, variables, options, limits)
    elif isinstance(value, pd.DataFrame):
        series = frame_to_series(value, options.changed(variable=[]), limits)
    elif path and toolboxes.is_eeglab(value):
        series = toolboxes.from_eeglab(value, path, limits)
    elif toolboxes.is_fieldtrip(value):
        series = toolboxes.from_fieldtrip(value, limits)
    else:
        series = _from_matrices(value, variables, options, limits)
    rate = series.sampling_rate or options.sampling_rate
    series = replace(series, sampling_rate=rate, notes=(note, *series.notes))
    return _with_trial_times(series, variables)


def _with_trial_times(series: Series, variables: dict[str, Any]) -> Series:
    """A vector `t` that is as long as every trial gives their times, and so their rate."""
    lengths = {*series.trial_lengths().tolist()}
    clocks = [it.astype(float) for _, it in _clocks(variables) if lengths == {len(it)}]
    rising = [it for it in clocks if len(it) > 1 and (np.diff(it) > 0).all()]
    if series.times is not None or len(series.trial_starts) == 1 or not rising:
        return series
    times: Array | None = rising[0]
    steps, rate = np.diff(rising[0]), series.sampling_rate
    uneven = not rate and steps.max() > GAP * np.median(steps)
    if rate:
        times = signals.in_seconds(rising[0], rate)
    elif not uneven:
        rate = float(f"{1 / steps.mean():.6g}")
    if times is None:
        return series
    times = np.tile(times, len(series.trial_starts))
    return replace(series, times=times, sampling_rate=rate, uneven=bool(uneven))


def _clocks(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The vectors that are named like time."""
    for name, value in variables.items():
        if _TIMES.fullmatch(name) and _size(value) and np.ndim(value) == 1:
            yield name.rpartition(".")[2], value


def _from_several(
    chosen: dict[str, Any], variables: dict[str, Any], options: ReadOptions, limits: Limits
) -> Series:
    """Each is a channel: a vector, or a matrix of its trials."""
    names, arrays = [name.rpartition(".")[2] for name in chosen], [*chosen.values()]
    if not all(_is_array(it, 1, 2) and it.shape == arrays[0].shape for it in arrays):
        raise InputError(
            "Several variables must be vectors or matrices of one shape, each a channel."
        )
    if arrays[0].ndim == 1:
        return _from_columns([*zip(names, arrays, strict=True)], options, limits)
    shape, clocks = arrays[0].shape, [variables[it] for it in variables if _TIMES.fullmatch(it)]
    timed = [len(times) for times in clocks if np.ndim(times) == 1]
    axes: list[Any] | None = options.axes and [it for it in options.axes if it != "channels"]
    # Names for as many as one side has show that each matrix has channels of its own.
    lists = {name: it for name, it in variables.items() if isinstance(it, list)}
    named = {len(it) for name, it in lists.items() if _NAMES.fullmatch(name)}
    are_channels = len(names) in named or named.isdisjoint(shape)
    shows_time = shape[0] in timed or shape[1] in timed or max(shape) >= 2 * min(shape)
    if not axes and are_channels and shows_time and shape[0] != shape[1]:
        time_first = shape[0] in timed or (shape[1] not in timed and shape[0] > shape[1])
        axes = ["time", "trials"] if time_first else ["trials", "time"]
    if not axes or len(axes) != 2:
        raise InputError(
            f"{listed(names)} are each {shape[0]} × {shape[1]}. If they are channels, give the "
            "read option axes=trials,time or axes=time,trials. To read one alone, give variable."
        )
    series = array_to_series(np.dstack(arrays), ReadOptions(axes=[*axes, "channels"]), limits)
    each, other = "row" if axes[0] == "trials" else "column", ",".join(axes[::-1])
    note = doubt(
        f"Each is a channel, with a trial in each {each}. If not, use the read option axes={other}."
    )
    return replace(series, channels=signals.distinct(names), columns=(), notes=(note,))


def _flattened(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in sorted(struct.items()):
        is_recording = toolboxes.is_eeglab(value) or toolboxes.is_fieldtrip(value)
        if isinstance(value, dict) and not is_recording:
            if prefix.count(".") < DEEPEST:
                yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _size(value: Any) -> float:
    """0 for what could not be a recording, or a channel of one."""
    if isinstance(value, dict):
        return np.inf
    if isinstance(value, pd.DataFrame):
        return float(value.size)
    if isinstance(value, list):  # a cell for each trial
        sizes = [_size(trial) if _is_array(trial, 2) else 0 for trial in value]
        return sum(sizes) if all(sizes) else 0
    return value.size if _is_array(value, 1, 2, 3) and value.dtype.kind in "biuf" else 0


def _is_array(value: Any, *dimensions: int) -> bool:
    return isinstance(value, np.ndarray) and value.ndim in dimensions


def _choose(usable: dict[str, Any]) -> list[str]:
    """One variable, the vectors of one length, or the only large matrices if they are alike."""
    vectors, groups = defaultdict(list), []
    for name, value in usable.items():
        if _is_array(value, 1):
            vectors[len(value)].append(name)
        else:
            groups.append([name])
    # Those as long as a side of a matrix tell its times or labels.
    sides = {side for value in usable.values() if _is_array(value, 2, 3) for side in value.shape}
    groups += [names for length, names in vectors.items() if len(names) > 1 and length not in sides]
    sizes = [sum(_size(usable[name]) for name in names) for names in groups]
    if not groups:
        raise InputError(
            "The file has no matrix of real numbers, vectors of one length, or FieldTrip or EEGLAB "
            "structure. Save a table or timetable with table2array, or as CSV."
        )
    rivals = [it for it, size in zip(groups, sizes, strict=True) if DWARFS * size >= max(sizes)]
    large = [usable[name] for names in rivals for name in names]
    if len(rivals) > 1 and all(_is_array(it, 2) and it.shape == large[0].shape for it in large):
        return [names[0] for names in rivals]
    if len(rivals) > 1:
        raise InputError(
            "Say which variable to read with the read option variable: "
            f"{listed(map(','.join, rivals), 30)}."
        )
    return rivals[0]


def _from_matrices(
    value: Any, variables: dict[str, Any], options: ReadOptions, limits: Limits
) -> Series:
    trials = value if isinstance(value, list) else [value]
    shape = trials[0].shape
    lists = [
        [name.strip() for name in names]
        for name, names in variables.items()
        if _NAMES.fullmatch(name)
        and isinstance(names, list | np.ndarray)
        and np.ndim(np.array(names, object)) == 1
        and all(isinstance(name, str) for name in names)
        and len({*names}) == len(names)
    ]
    if len(shape) == 1:
        raise InputError("That variable is one channel. Name several, as variable=a,b,c.")
    clocks = {len(times): (name, times) for name, times in _clocks(variables)}
    notes: tuple[str, ...] = ()
    if options.axes is None:
        axes, notes = _axes(shape, [*map(len, lists)], [*clocks])
        options = options.changed(axes=axes)
    bare = ReadOptions(axes=options.axes)
    pieces = [array_to_series(trial, bare, limits) for trial in trials]
    count = len(pieces[0].channels)
    names = next((candidate for candidate in lists if len(candidate) == count), [""] * count)
    if len(shape) == 2 and len(pieces) == 1:  # it may have a column of times
        columns = [*zip(names, pieces[0].values.T, strict=True)]
        columns += [clocks[length]] if (length := len(pieces[0].values)) in clocks else []
        series = _from_columns(columns, options, limits)
    elif len(pieces) == 1:
        series = replace(pieces[0], channels=signals.distinct(names), columns=())
    else:
        series = signals.from_trials([piece.values.T for piece in pieces], names, limits)
    return replace(series, notes=notes + series.notes)


def _axes(
    shape: tuple[int, ...], named: list[int], timed: list[int]
) -> tuple[list[str], tuple[str, ...]]:
    """Their order, and any note. The lists are the lengths of the names and times beside it."""
    for order in permutations(["time", "channels", "trials"][: len(shape)]):
        size = dict(zip(order, shape, strict=True))
        signs = (size["time"] in timed) + (size["channels"] in named)
        if signs >= len(shape) - 1 and len({*shape}) == len(shape):
            return list(order), ()
    if len(shape) == 3 or max(shape) < PLAINLY_LONGER * min(shape):
        example = "time,channels" + (",trials" if len(shape) == 3 else " or axes=channels,time")
        raise InputError(
            f"The array is {' × '.join(map(str, shape))}, and the file does not say which axis is "
            f"which. Give their order with the read option axes, such as axes={example}."
        )
    axes = ["channels", "time"] if shape[0] < shape[1] else ["time", "channels"]
    return axes, (
        "Its longer side was taken as time. If it is not, use the read option "
        f"axes={axes[1]},{axes[0]}.",
    )


def _from_columns(named: list[tuple[str, Array]], options: ReadOptions, limits: Limits) -> Series:
    columns = [Column(name, values.astype(float)) for name, values in named]
    table = Table(columns, np.arange(len(columns[0].numbers)) + 1)
    return table_to_series(table, options.changed(variable=[]), limits)
