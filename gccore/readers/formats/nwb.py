"""Neurodata Without Borders: a time series or the spikes, with the trials as events."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.lookup import find_name
from gccore.data.series import Series
from gccore.readers import signals
from gccore.readers.binning import as_counts
from gccore.readers.formats.hdf5 import check_hdf5
from gccore.readers.options import ReadOptions
from gccore.readers.tables.roles import LABEL_NAME
from gccore.readers.tables.timeline import GAP

UNITS = "units"


def read_nwb(path: Path, options: ReadOptions, limits: Limits) -> Series:
    try:
        import pynwb
    except ImportError:
        raise InputError(
            "NWB files need the extra nwb. In gclab's folder, run: pip install '.[nwb]'"
        ) from None
    check_hdf5(path, Limits(values=2**62))  # only the series that is read must be of a size
    with pynwb.NWBHDF5IO(path, "r") as file:
        recording = file.read()
        found = [
            it
            for it in recording.objects.values()
            if isinstance(it, pynwb.TimeSeries)
            and not isinstance(it, pynwb.ecephys.SpikeEventSeries)  # its rows are spikes, not times
            and len(getattr(it.data, "shape", ())) == 2
            and it.data.dtype.kind in "iuf"
        ]
        found.sort(key=lambda it: (it.data.shape[1] < 2, -it.data.size, it.name))
        names = [*signals.distinct(it.name for it in found)]
        has_spikes = recording.units is not None and "spike_times" in recording.units.colnames
        if not (names := [*names, *[UNITS] * has_spikes]):
            raise InputError("The file has no time series of several channels, and no spikes.")
        at = find_name(options.variable[0], names, "variable", "series") if options.variable else 0
        if at < len(found):
            series, times = _of_series(found[at], limits)
        else:
            series = _of_units(recording.units, options, limits)
            times = series.times
        rate = float(series.sampling_rate or 1)
        trials = _intervals(recording.trials, times, rate)
        invalid = [
            it._replace(name="BAD") for it in _intervals(recording.invalid_times, times, rate)
        ]
    note = signals.on_the_choice("series", names, at)
    # A trial's condition may be called "bad" too, and does not spoil its samples.
    return signals.with_events(
        signals.with_marks(replace(series, notes=(note, *series.notes)), invalid), trials
    )


def _of_series(found: Any, limits: Limits) -> tuple[Series, Any]:
    """With each sample's time."""
    limits.check_size(*found.data.shape)
    times = np.asarray(found.get_timestamps()[:], dtype=float)
    if len(times) != len(found.data) or len(times) < 2:
        raise InputError(
            f"{listed([found.name])} has {len(found.data)} samples, and {len(times)} times."
        )
    step, names = float(np.median(np.diff(times))), [""] * found.data.shape[1]
    if (region := getattr(found, "electrodes", None) or getattr(found, "rois", None)) is not None:
        table, rows = region.table, np.asarray(region.data[:])
        columns = [table[it] for it in ("label", "channel_name", "name") if it in table.colnames]
        known = np.asarray([*columns, table.id][0].data[:])[rows]
        names = known.tolist() if len(known) == len(names) else names
    rate = found.rate or float(f"{1 / step:.6g}")
    series = signals.from_trials([np.asarray(found.get_data_in_units()).T], names, limits, rate)
    gaps = np.flatnonzero(np.abs(np.diff(times)) > GAP * step) + 1
    return replace(series, gaps=tuple(gaps.tolist())), times


def _of_units(units: Any, options: ReadOptions, limits: Limits) -> Series:
    """Their times lie end to end, and an index has where each unit's end."""
    limits.check_size(len(units.spike_times.data), 1)
    counts: Any = np.diff(np.asarray(units.spike_times_index.data[:], dtype=np.int64), prepend=0)
    names = signals.distinct(f"unit {it}" for it in units.id.data[:])
    times, kinds = (
        np.asarray(units.spike_times.data[:], float),
        np.arange(len(names)).repeat(counts),
    )
    known = np.isfinite(times)
    return as_counts(names, times[known], kinds[known], None, limits, options.sampling_rate)


def _intervals(table: Any, times: Any, rate: float) -> list[signals.Mark]:
    """Each is named by its condition, if a column gives that."""
    if table is None:
        return []
    columns = [it for it in table.colnames if LABEL_NAME.fullmatch(it) or it == "trial_type"]
    starts, stops = (table[it].data[:] for it in ("start_time", "stop_time"))
    names = map(signals.spell, table[columns[0]][:]) if columns else ["trial"] * len(starts)
    return [signals.timed_mark(*it, times, rate) for it in zip(names, starts, stops, strict=True)]
