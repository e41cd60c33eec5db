"""What BIDS's sidecars add to a recording: its sampling rate, its bad channels and its events.

`bids.py` finds them. They may describe a recording of any format, a table of text included.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from io import StringIO
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from gccore.base.errors import InputError, listed
from gccore.base.options import refusal
from gccore.data.labels import folded
from gccore.data.notes import SeriesNote, doubt
from gccore.data.series import Series
from gccore.readers import bids, signals
from gccore.readers.decoding import decode

NOT_KNOWN = ("n/a", "")
RATE_SLACK = 0.001  # a sidecar's rate is often rounded
# BIDS's types for triggers, clocks, head position and MEG's reference sensors.
_AUXILIARY_TYPES = ("trig", "sysclock", "hlu", "fiterr", "megref")

_Unless = BeforeValidator(lambda value: None if value in NOT_KNOWN else value)
_Positive = Annotated[Annotated[float, Field(gt=0, allow_inf_nan=False)] | None, _Unless]


class _Timing(BaseModel):
    """The keys of a JSON sidecar that place its samples in time."""

    SamplingFrequency: _Positive = None
    RepetitionTime: _Positive = None  # seconds, in fMRI
    StartTime: Annotated[float | None, _Unless] = None  # of the first sample, on the events' clock


@dataclass(frozen=True, eq=False)
class Metadata:
    rate: float | None = None
    start_time: float = 0.0
    channels: pd.DataFrame = field(default_factory=pd.DataFrame)  # with the columns of the file
    events: pd.DataFrame = field(default_factory=pd.DataFrame)  # onset, duration and name
    notes: tuple[str, ...] = ()

    @classmethod
    def read(cls, sidecars: Mapping[str, Path]) -> "Metadata":
        """sidecars are by their names. A later JSON file overrides the keys of an earlier one."""
        timing: dict[str, Any] = {}
        found = cls()
        for name, path in sidecars.items():
            try:
                text, (_, suffix, ending) = decode(path.read_bytes()).text, bids.parse(name)
                if ending == ".json":
                    timing |= _timing(text)
                elif suffix == "channels":
                    found = replace(found, channels=_channels(text))
                elif "onset" in (table := _table(text)):
                    found = replace(found, events=_events(table))
                else:
                    found = replace(found, notes=("events.tsv has no column named onset.",))
            except (ValueError, RecursionError) as error:
                why = str(error).strip().rstrip(".")[:200]
                raise InputError(f"{PurePosixPath(name).name!r} cannot be read: {why}.") from None
        seconds = timing.get("RepetitionTime")
        rate = timing.get("SamplingFrequency") or (seconds and 1 / seconds)
        return replace(found, rate=rate, start_time=timing.get("StartTime") or 0.0)

    @property
    def bad_channels(self) -> list[str]:
        table = self.channels
        return [*table["name"][table["status"].str.lower() == "bad"]] if len(table) else []

    def added_to(self, series: Series, asked_rate: float | None) -> Series:
        """asked_rate is the read option, which comes before any rate that the files give."""
        series = self._with_rate(series) if self.rate and not asked_rate else series
        series = self._with_channels(series) if len(self.channels) else series
        series = self._with_events(series, asked_rate) if len(self.events) else series
        return series.noting(*self.notes)

    def _with_rate(self, series: Series) -> Series:
        """A recorder's header is nearer to the samples than a sidecar, which may be inherited."""
        if not (own := series.sampling_rate):
            return replace(series, sampling_rate=self.rate, times=None)
        if np.isclose(own, self.rate or own, RATE_SLACK):
            return series
        note = doubt(
            f"The file's own rate of {own:g} Hz is used, though its sidecar gives {self.rate:g} "
            "Hz. If the sidecar is right, set the read option sampling_rate."
        )
        return series.noting(note)

    def _with_channels(self, series: Series) -> Series:
        table, names = self.channels, series.channels
        if len(table) == len(names) and names == signals.distinct([""] * len(names)):  # unnamed
            names = signals.distinct(table["name"])

        def among(wanted: Iterable[str]) -> tuple[str, ...]:
            plain = {*map(_plain, wanted)}
            return tuple(name for name in names if _plain(name) in plain)

        bad = among(self.bad_channels)
        is_auxiliary = table["type"].str.lower().str.startswith(_AUXILIARY_TYPES)
        auxiliary = [*series.auxiliary, *among(table["name"][is_auxiliary])]
        if not (kept := [at for at, name in enumerate(names) if name not in bad]):
            raise InputError("channels.tsv marks every channel as bad.")
        series = replace(
            series.without_missing_count(),
            values=series.values[:, kept] if bad else series.values,
            channels=tuple(names[at] for at in kept),
            columns=series.columns if names == series.channels else names,
            left_aside=tuple(dict.fromkeys([*series.left_aside, *bad, *self.bad_channels])),
            auxiliary=tuple(name for name in dict.fromkeys(auxiliary) if name not in bad),
        )
        return series.noting_channels(SeriesNote("left out", bad, why="marked bad"))

    def _with_events(self, series: Series, asked_rate: float | None) -> Series:
        """They take the place of the file's own events, which they repeat or correct."""
        rate = asked_rate or series.sampling_rate
        if not rate or len(series.trial_starts) > 1:
            why = "it is already cut into trials" if rate else "it has no sampling rate"
            note = f"The events of events.tsv cannot be placed in the recording, since {why}."
            return series.noting(note)
        times = np.arange(len(series.values)) / rate
        if series.times is not None and rate == series.sampling_rate:  # it may have pauses
            times = series.times - series.times[0]
        onsets = self.events["onset"].to_numpy() - self.start_time
        ends = onsets + self.events["duration"].to_numpy()
        starts, stops = np.searchsorted(times, np.array([onsets, ends]) - 0.5 / rate)
        recorded = np.abs(times[starts.clip(max=len(times) - 1)] - onsets) < 0.501 / rate
        columns = starts.tolist(), stops.tolist(), self.events["name"], recorded.tolist()
        return signals.with_marks(series, map(signals.Mark, *columns))


def _timing(text: str) -> dict[str, Any]:
    if not isinstance(given := json.loads(text), dict):
        raise InputError("It must hold a JSON object")
    try:
        return _Timing.model_validate(given).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise refusal(error.errors()) from None


def _table(text: str) -> pd.DataFrame:
    table = pd.read_csv(StringIO(text), sep="\t", dtype=str, na_filter=False, index_col=False)
    return table.rename(columns=lambda name: name.strip().lower()).map(str.strip)


def _channels(text: str) -> pd.DataFrame:
    if "name" not in (table := _table(text)):
        raise InputError("It needs a column called name, with tabs between the columns")
    return table.reindex(columns=["name", "type", "status"], fill_value="")


def _events(table: pd.DataFrame) -> pd.DataFrame:
    """An event is named by its trial_type, or by its value where no event has a trial_type."""
    table = table.reindex(columns=["onset", "duration", "trial_type", "value"], fill_value="")
    table = table.mask(table.isin(NOT_KNOWN))
    names = next((table[it] for it in ("trial_type", "value") if table[it].notna().any()), "event")
    seconds = table[["onset", "duration"]].apply(pd.to_numeric, errors="coerce").astype(float)
    for column in seconds:
        if len(odd := table[column][table[column].notna() & ~np.isfinite(seconds[column])]):
            raise InputError(f"Its {column} must be a number of seconds, not {listed(odd, 1)}")
    return seconds.fillna({"duration": 0}).assign(name=names).dropna()


def _plain(channel: str) -> str:
    """EDF pads names with dots, as in `C3..`."""
    return folded(channel).rstrip(".")
