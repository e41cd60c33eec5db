"""Mistyped values. One can hold most of its channel's variance, and so hide all of its edges.

A wild cell is taken for one only if nothing else in the recording moves with it. A pulse that other
channels answer is the best evidence of an edge, and without it their answers would seem to drive
each other.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gccore.base.algebra import NEGLIGIBLE
from gccore.base.arrays import Array, quantile
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.notes import doubt, is_of_kind, narrowed
from gccore.data.series import Series
from gccore.data.slicing import moment
from gccore.prepare.lone_cells import Cell, glanced_rows, spread_of, wild_sets

REACH = 10  # samples before and after a cell, in which another channel may move with it
NEAR = 3  # samples, within which two channels' wild cells are one event and no coincidence
CLEAR = 5.0  # standard deviations of a forecast's error, or twice its 99th percentile if more
# Of a leap, each in its channel's standard deviations: the least that counts as moving with it.
LEAST_GAIN, LEAST_GAIN_OF_A_SLIP = 0.01, 0.1
MOST_NAMED = 6


def without_typos(series: Series, as_read: Array, first_sample: int = 0) -> Series:
    """With each mistyped value missing, listed in `mistyped`, and named in a note.

    `as_read` has the values before any logarithm. `first_sample` is where each trial now starts,
    if the user has cut off what came before.
    """

    def entry(cell: Cell) -> dict[str, Any]:
        place, value = moment(series, cell.sample), float(as_read[cell.sample, cell.channel])
        what = {"kind": "mistyped value", "channel": series.channels[cell.channel], "value": value}
        return what | place | {"sample": place["sample"] + first_sample}

    typos, real = _sorted_out(series, as_read)
    at_once = Counter(cell.sample for cell in real)  # several are a matter for `outliers.py`
    if real := [cell for cell in real if at_once[cell.sample] == 1]:
        series = series.noting(
            "These values stand far apart, but were not taken as mistyped, since they recur or "
            f"other values move with them: {_spelled([*map(entry, real)], series)}."
        )
    if not typos:
        return series
    listing, values = [*map(entry, typos)], _blanked(series.values, typos)
    note = doubt(
        f"Taken as mistyped, and so as missing: {_spelled(listing, series)}. Nothing else in the "
        "data moves with such a value. If it is right, set clean=false."
    )
    notes = _still_true(series, np.where(np.isnan(values), np.nan, as_read))
    cleaned = replace(series, values=values, notes=tuple(notes), mistyped=tuple(listing))
    return cleaned.noting(note)


def _sorted_out(series: Series, as_read: Array) -> tuple[list[Cell], list[Cell]]:
    """The wild cells that are mistyped, and those that are real, each in order of time."""
    begins = np.zeros(len(series.values), dtype=int)
    begins[[*series.trial_starts, *series.gaps]] = 1
    if len(glanced_rows(run := begins.cumsum())) < FEWEST_ROWS:
        return [], []
    amounts = np.flatnonzero([name not in series.not_amounts for name in series.channels])
    if not (by_channel := wild_sets(series.values, as_read, run, amounts)):
        return [], []
    wild = [cell for sets in by_channel for cell in sets[0]]
    surroundings = _Surroundings(series, run, wild)

    def is_real(cells: list[Cell]) -> bool:
        return _recur(cells, series) or _coincide(cells, wild) or surroundings.move_with(cells)

    typos = [
        cell for sets in by_channel for cell in next((it for it in sets if not is_real(it)), [])
    ]
    real = [*{*wild} - {*typos}]
    typos = [cell for cell in typos if cell.is_slip or not [*_within_reach(cell, real)]]
    return sorted(typos), sorted({*wild} - {*typos})


def _recur(cells: list[Cell], series: Series) -> bool:
    """At one place in several trials, or at even intervals, as a stimulus or a season would."""
    samples = np.sort([cell.sample for cell in cells])
    in_trial = samples - np.array(series.trial_starts)[series.trial_of(samples)]
    return len({*in_trial}) < len(cells) or (len(cells) > 2 and not np.ptp(np.diff(samples)))


def _coincide(cells: list[Cell], wild: list[Cell]) -> bool:
    """With another channel's wild cell nearby, or twice at one delay. Two slips are just two."""
    delays = [
        (other.channel, other.sample - cell.sample)
        for cell in cells
        for other in _within_reach(cell, wild)
        if not (cell.is_slip and other.is_slip)
    ]
    return len({*delays}) < len(delays) or any(abs(delay) <= NEAR for _, delay in delays)


def _within_reach(cell: Cell, others: list[Cell]) -> Iterator[Cell]:
    """Those of other channels."""
    near = (it for it in others if abs(it.sample - cell.sample) <= REACH)
    return (it for it in near if it.channel != cell.channel)


class _Surroundings:
    """The errors of each channel's forecast from its last two samples, without the wild cells."""

    def __init__(self, series: Series, run: Array, wild: list[Cell]) -> None:
        rows, values = glanced_rows(run), _blanked(series.values, wild)
        values[:, np.isin(series.channels, [*series.categories])] = np.nan
        values -= quantile(values[rows], 0.5)
        values /= np.fmax.reduce(np.abs(values[rows])).clip(np.finfo(float).tiny ** 0.5)
        self._values, self._run = values, run
        lags = np.stack([values[rows - lag].T for lag in range(3)], axis=1)
        lags = np.where(np.isfinite(lags).all(axis=1, keepdims=True), lags, 0)
        gram = lags @ lags.mT + NEGLIGIBLE * np.eye(3)
        self._weights = np.linalg.solve(gram[:, 1:, 1:], gram[:, 1:, :1])[..., 0].T
        errors = self._errors(rows)
        self._spread = spread_of(errors)
        is_far = ~np.isin(rows, self._windows(wild))
        extreme = quantile(np.where(is_far[:, None], np.abs(errors), np.nan), 0.99)
        self._clear = np.fmax(CLEAR * self._spread, 2 * extreme)

    def move_with(self, cells: list[Cell]) -> bool:
        """Whether any channel is clearly surprised at one delay from them, taken together."""
        errors = np.nan_to_num(self._errors(self._windows(cells)))  # (cell, delay, channel)
        together = np.abs(np.einsum("c,cdh->dh", np.sign([it.leap for it in cells]), errors))
        gain = LEAST_GAIN_OF_A_SLIP if all(it.is_slip for it in cells) else LEAST_GAIN
        least = gain * min(abs(it.leap) for it in cells) * self._spread
        return bool((together / len(cells) ** 0.5 > np.maximum(self._clear, least)).any())

    def _windows(self, cells: list[Cell]) -> Array:
        return np.asarray(np.add.outer([it.sample for it in cells], np.arange(-REACH, REACH + 1)))

    def _errors(self, wanted: Array) -> Array:
        """(..., channel), with NaN for a sample that has no two before it."""
        values, rows = self._values, wanted.clip(2, len(self._run) - 1)
        forecast = self._weights[0] * values[rows - 1] + self._weights[1] * values[rows - 2]
        has_past = (rows == wanted) & (self._run[rows] == self._run[rows - 2])
        return np.where(has_past[..., None], values[rows] - forecast, np.nan)


def _blanked(values: Array, cells: list[Cell]) -> Array:
    values = values.astype(float)
    values[[it.sample for it in cells], [it.channel for it in cells]] = np.nan
    return values


def _still_true(series: Series, kept: Array) -> Iterator[str]:
    """The reader may have noted that it kept a value such as 999, which is now gone."""
    for note in series.notes:
        if is_of_kind(note, "kept code"):
            has_it = np.isclose(kept, float(note.values["code"])).any(axis=0)
            yield from narrowed([note], np.array(series.channels)[has_it].__contains__)
        else:
            yield note


def _spelled(listing: Sequence[dict[str, Any]], series: Series) -> str:
    has_trials = len(series.trial_starts) > 1

    def spelled(cell: dict[str, Any]) -> str:
        place = f"in row {cell['sample'] + 1}"
        if cell["time"] is not None or has_trials:
            place = f"sample {cell['sample']}" if cell["time"] is None else f"time {cell['time']}"
            place = f"at {place}" + f" of trial {cell['trial']}" * has_trials
        return f"{cell['value']:.10g} in {cell['channel'][:60]!r} {place}"

    more = f"; and {len(listing) - MOST_NAMED} more" * (len(listing) > MOST_NAMED)
    return "; ".join(map(spelled, listing[:MOST_NAMED])) + more
