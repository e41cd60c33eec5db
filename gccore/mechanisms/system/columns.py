"""Channels as the plain numbers that a system works on, and the way back to the file's units.

An amount is one column, after any log and difference, in standard units. An angle is two: its
cosine and its sine. A category has one for each level, which is 1 while it is at that level.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import tau
from typing import NamedTuple, Self

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.mechanisms.system.stored import Floats, Places


class Reading(NamedTuple):
    """What an answer has rows for: an amount, an angle, or one level of a category."""

    name: str
    column: int  # for an angle, the first of its two
    turn: float | None = None  # of an angle


@dataclass(frozen=True, eq=False)
class Columns:
    """Each array is (column,)."""

    channels: list[str]  # the nodes, and then the covariates
    nodes: int  # how many there are
    turns: dict[str, float]  # of the angles
    levels: dict[str, list[str]]  # of the categories
    owners: Places  # each column's channel
    log_offsets: Floats  # what was added before the log was taken, or NaN if none was
    differences: Places
    means: Floats
    units: Floats
    lows: Floats  # the least value that was seen, in standard units
    highs: Floats
    least: Floats  # and in the file's units
    greatest: Floats

    @classmethod
    def of(cls, series: Series, channels: list[str], nodes: int) -> Self:
        """For a series that has been through the user's steps."""
        levels = {name: [*it] for name, it in series.categories.items()}
        widths = [2 if it in series.angles else len(levels.get(it, [it])) for it in channels]
        owners = np.repeat(np.arange(len(channels)), widths)
        names, blank = [channels[at] for at in owners], np.zeros(len(owners))
        offsets = np.array([series.logged.get(name, np.nan) for name in names])
        times = np.array([series.differenced.get(name, 0) for name in names])
        laid_out = cls(
            channels, nodes, {**series.angles}, levels, owners, offsets, times, *[blank] * 6
        )
        original = laid_out.original(series)
        values = laid_out.differenced(original, series.breaks())
        seen = np.isfinite(values)
        means = np.where(seen, values, 0).sum(axis=1) / seen.sum(axis=1).clip(1)
        apart = np.where(seen, values - means[:, None], 0)
        peaks = (
            np.abs(apart).max(axis=1).clip(np.finfo(float).tiny)
        )  # so that squares stay in range
        shares = np.square(apart / peaks[:, None]).sum(axis=1) / seen.sum(axis=1).clip(1)
        units = np.where(shares > 0, peaks * np.sqrt(shares), 1)
        least, greatest = (
            laid_out.without_logs(np.fmin.reduce(original, 1)),
            laid_out.without_logs(np.fmax.reduce(original, 1)),
        )
        return replace(
            laid_out,
            means=means,
            units=units,
            lows=apart.min(axis=1) / units,
            highs=apart.max(axis=1) / units,
            least=least,
            greatest=greatest,
        )

    def of_channel(self, channel: int) -> range:
        return range(self._firsts[channel], self._firsts[channel + 1])

    @cached_property
    def _firsts(self) -> list[int]:
        return [*map(int, np.searchsorted(self.owners, np.arange(len(self.channels) + 1)))]

    def name_of(self, column: int) -> str:
        """That of its channel."""
        return str(self.channels[self.owners[column]])

    def is_amount(self, channel: int) -> bool:
        name = self.channels[channel]
        return name not in self.turns and name not in self.levels

    @cached_property
    def readings(self) -> list[Reading]:
        """Of the nodes."""
        found = []
        for at, name in enumerate(self.channels[: self.nodes]):
            first = self.of_channel(at)[0]
            names = [f"{name}={it}" for it in self.levels.get(name, ())] or [name]
            found += [Reading(it, first + n, self.turns.get(name)) for n, it in enumerate(names)]
        return found

    def original(self, series: Series, values: Array | None = None) -> Array:
        """(column, sample), before any difference. `values` take the place of the series' own."""
        if values is None:
            values = series.values if series.original is None else series.original
        places, found = {name: at for at, name in enumerate(series.channels)}, []
        for name in self.channels:
            ours = values[:, places[name]]
            if turn := self.turns.get(name):
                found += [np.cos(ours * tau / turn), np.sin(ours * tau / turn)]
            elif name in self.levels:
                codes = {level: at for at, level in enumerate(series.categories[name])}
                found += [(ours == codes.get(it, -1)) + 0 * ours for it in self.levels[name]]
            else:
                found.append(ours)
        return np.array(found, dtype=float)

    def differenced(self, original: Array, breaks: Array) -> Array:
        """(column, sample). breaks are the samples that follow no other."""
        for done in range(self.differences.max()):
            steps = np.diff(original, prepend=np.nan)
            steps[:, breaks] = np.nan
            original = np.where((done < self.differences)[:, None], steps, original)
        return original

    def standardised(self, values: Array) -> Array:
        """values is (column, ...)."""
        return np.asarray(((values.T - self.means) / self.units).T)

    def as_fitted(self, original: Array, breaks: Array) -> Array:
        """(column, sample): after any difference, and in standard units."""
        return self.standardised(self.differenced(original, breaks))

    def summed(self, paths: Array, before: Array, columns: Array | slice = slice(None)) -> Array:
        """Paths (column, step, ...) in standard units, with the differences put back.

        before is (column, 2, ...): the last two values ahead of them, before any difference.
        """
        values = (paths.T * self.units[columns] + self.means[columns]).T
        for times, last in ((2, before[:, 1:] - before[:, :1]), (1, before[:, 1:])):
            ours = self.differences[columns] >= times
            values[ours] = last[ours] + values[ours].cumsum(axis=1)
        return np.asarray(values)

    def without_logs(self, values: Array, columns: Array | slice = slice(None)) -> Array:
        """values is (column, ...)."""
        values, logged = values.copy(), np.isfinite(offsets := self.log_offsets[columns])
        values[logged] = (np.exp(values[logged].clip(max=700)).T - offsets[logged]).T
        return values

    def with_log(self, values: Array | float, column: int) -> Array:
        offset = self.log_offsets[column]
        positive = np.maximum(values + offset, np.finfo(float).tiny)
        return np.asarray(values if np.isnan(offset) else np.log(positive))

    def read(self, values: Array) -> Array:
        """(reading, ...) in the file's units, from (column, ...) with the differences put back."""
        values = self.without_logs(values)
        found = values[[it.column for it in self.readings]]
        for at, (_, column, turn) in enumerate(self.readings):
            if turn:
                found[at] = np.arctan2(values[column + 1], values[column]) * turn / tau % turn
        return np.asarray(found)
