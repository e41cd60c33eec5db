"""The kinds of term that the clock or a study's design can add, and each one's columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse

from gccore.base.arrays import Array
from gccore.base.splines import curves
from gccore.data.series import Series
from gccore.data.slicing import moment


@dataclass(frozen=True)
class Kind:
    """A kind of term. Its name is for users; the rest says how the search must treat it."""

    name: str
    per_trial: bool = False  # each trial has a column of its own
    flexible: bool = False  # it has columns enough to follow a random walk
    # Of the one that was found: its period, or the first tick after each of its shifts.
    period: float = field(default=0, compare=False)
    shifts: tuple[int, ...] = field(default=(), compare=False)

    @property
    def word(self) -> str:
        """Its name without the article."""
        return self.name.removeprefix("a ").removeprefix("an ")


TREND = Kind("a trend")
SLOW_DRIFT = Kind("a slow drift", flexible=True)
WANDERING_DRIFT = Kind("a wandering drift", flexible=True)
TRIAL_OFFSET = Kind("each trial's offset", per_trial=True)
TRIAL_DRIFT = Kind("each trial's drift", per_trial=True, flexible=True)
EVOKED_RESPONSE = Kind("an evoked response")
LABEL_OFFSET = Kind("each label's offset")
LABEL_RESPONSE = Kind("each label's evoked response")
LEVEL_SHIFT = Kind("a shift in level")
CYCLE = Kind("a cycle")
SEASON = Kind("a season")
KNOTS = {SLOW_DRIFT: 6, WANDERING_DRIFT: 16}


@dataclass(frozen=True, eq=False)
class Calendar:
    """Where each row stands, as (row,) arrays."""

    tick: Array  # its place on an evenly spaced grid
    trial: Array
    time_in_trial: Array
    label: Array

    @classmethod
    def of(cls, series: Series, rows: Array, stride: int = 1, labels: Array | None = None) -> Self:
        """labels (row,) take the place of the series' own."""
        trial = series.trial_of(rows)
        if labels is None:
            classed = series.labels is not None and not series.outline().scored
            labels = np.asarray(series.labels)[rows] if classed else np.zeros(len(rows))
        time_in_trial = rows - np.array(series.trial_starts)[trial]
        return cls(rows // stride, trial, time_in_trial, np.unique(labels, return_inverse=True)[1])

    def term(self, kind: Kind) -> Array | sparse.csr_array:
        """Its columns, as (column, row)."""
        time = (self.tick - self.tick.mean()) / self.tick.std()
        if kind in KNOTS:
            return np.vstack([time, curves(time, KNOTS[kind])])
        if kind == TREND:
            return np.asarray(time[None])
        if kind == LEVEL_SHIFT:
            return np.asarray((self.tick >= np.array(kind.shifts)[:, None]) * 1.0)
        if kind == CYCLE:
            phase = 2 * np.pi * (self.tick - self.tick.min()) / kind.period
            wave = np.array([np.sin(phase), np.cos(phase)])
            return np.vstack([wave, wave * time])  # times t, for a frequency slightly off
        if kind == SEASON:
            return _grouping(self.tick % kind.period)
        keys = {
            TRIAL_OFFSET: self.trial,
            TRIAL_DRIFT: self.trial,
            EVOKED_RESPONSE: self.time_in_trial,
            LABEL_OFFSET: self.label,
            LABEL_RESPONSE: self.time_in_trial * (self.label.max() + 1) + self.label,
        }
        return _grouping(keys[kind], slope=time if kind == TRIAL_DRIFT else None)


def _grouping(keys: Array, slope: Array | None = None) -> sparse.csr_array:
    """A mean for each group of rows, or a slope about its centre."""
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    values = np.ones(len(keys))
    if slope is not None:
        values = slope - (np.bincount(group, slope) / counts)[group]
    values = values / np.sqrt(np.bincount(group, values * values).clip(1e-300))[group]
    return sparse.csr_array((values, (group, np.arange(len(keys)))))


def listing(kinds: Iterable[Kind], series: Series, stride: int = 1) -> list[dict[str, Any]]:
    """Each term as `removed` has it: with its period in samples or its time, if it has one."""
    entries: list[dict[str, Any]] = []
    for kind in kinds:
        entry: dict[str, Any] = {"kind": kind.word}
        if kind.period:
            entry["period"] = round(float(kind.period * stride), 3)
        shifts = [entry | moment(series, tick * stride) for tick in kind.shifts]
        entries += shifts or [entry]
    return entries
