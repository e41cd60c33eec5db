"""Running a system: values that are missing, past or future, are drawn as it would make them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gccore.base.arrays import Array
from gccore.mechanisms.questions.widening import Widening
from gccore.mechanisms.system.system import Recent, System

# A forecast may leave the range that was seen by so much of it, and a trend by what it needs. One
# that rests on bends may not, since they are known only within it.
MARGIN = 1.0


class Paths(NamedTuple):
    """Futures of a series. Each array is (column, sample, path)."""

    values: Array  # in standard units: `System.depth` samples of the past, and then the steps
    before: Array  # the last two samples of the past, before any difference

    def only(self, count: int) -> "Paths":
        """The first so many, which come in pairs with opposite shocks."""
        return Paths(self.values[..., :count], self.before[..., :count])


def futures(
    system: System,
    recent: Recent,
    steps: int,
    count: int,
    rng: Generator,
    widening: Widening | None = None,
) -> Paths:
    """So many paths, in which the holes of the recent past are drawn too."""
    columns, depth, original = system.columns, system.depth, recent.original
    known = columns.as_fitted(original, np.zeros(1, int))
    is_whole = np.asarray(np.isfinite(known).all(axis=0))
    # Nothing matters that is older than the last run of samples with no hole.
    runs = np.flatnonzero(np.convolve(is_whole, np.ones(depth))[: len(is_whole)] == depth)
    first = runs[-1] + 1 - depth if len(runs) else 0
    known, original = known[:, first:], original[:, first:]
    values = np.pad(known, ((0, 0), (depth, steps)), constant_values=np.nan)
    ticks = recent.tick + steps - np.arange(values.shape[1])[::-1]
    bounds = bounds_for(system, known, steps)
    values = completed(system, values, ticks, np.array([depth]), bounds, count, rng, widening)
    before = _last_two(system, original, values[:, depth - 2 : -steps])
    return Paths(values[:, -depth - steps :], before)


def bounds_for(system: System, known: Array, steps: int) -> Array:
    """(2, column), for paths that go on for so many steps from the values (column, sample)."""
    low = np.fmin(system.columns.lows, np.fmin.reduce(known, axis=1))
    high = np.fmax(system.columns.highs, np.fmax.reduce(known, axis=1))
    terms = system.forecaster.terms
    is_bent = np.isin(np.arange(len(low)), terms.targets[terms.bent])
    margin = (MARGIN * ~is_bent + 2 * steps / system.samples) * (high - low)
    return np.array([low - margin, high + margin])


def completed(
    system: System,
    known: Array,
    ticks: Array,
    starts: Array,
    bounds: Array,
    count: int,
    rng: Generator,
    widening: Widening | None = None,
) -> Array:
    """(column, sample, path), from `known` (column, sample) with NaN for what is to be drawn.

    Each run begins at one of `starts`, and has `System.depth` samples of room before it.
    `widening` is of the last samples.
    """
    forecaster, is_missing = system.forecaster, np.isnan(known)
    values = np.repeat(known[..., None], count, axis=2)

    def shocks(root: Array, *shape: int) -> Array:
        half = np.tensordot(root, rng.standard_normal((len(root), *shape, count // 2)), 1)
        return np.stack([half, -half], axis=-1).reshape(len(root), *shape, count)

    # A run has no past, so one is drawn backwards from its first values, each by its own memory.
    memories, alike = (
        forecaster.memories[:, None, None],
        forecaster.root / forecaster.spreads[:, None],
    )
    ahead = (starts[:, None] + np.arange(system.depth + 1)).clip(max=known.shape[1] - 1)
    waits = is_missing[:, ahead].argmin(axis=2)[..., None]
    first = np.take_along_axis(known[:, ahead], waits, axis=2)
    share = np.where(np.isnan(first), 0, memories**waits)
    later = share * np.nan_to_num(first) + np.sqrt(1 - share**2) * shocks(alike, len(starts))
    is_waiting = is_missing.copy()
    for lag in range(system.depth + 1):
        values[:, starts - lag], is_waiting[:, starts - lag] = later, False
        later = memories * later + np.sqrt(1 - memories**2) * shocks(alike, len(starts))
    rows = np.flatnonzero(is_waiting.any(axis=0))
    components, of_the_clock = forecaster.components(values), system.of_the_clock(ticks[rows])
    for at, row in enumerate(rows):
        mean = forecaster.from_the_past(values, components, rows[at : at + 1], system.columns)[:, 0]
        errors, step = shocks(forecaster.root), row - known.shape[1]
        if widening and -step <= widening.scales.shape[1]:
            errors = errors * widening.scales[:, step] + widening.offsets[:, step]
        drawn = (mean + of_the_clock[:, at, None]).clip(*bounds[..., None]) + errors
        values[is_missing[:, row], row] = drawn[is_missing[:, row]]
        components[:, row] = forecaster.components(values[:, row])
    return values


def _last_two(system: System, original: Array, values: Array) -> Array:
    """(column, 2, path). A level that is missing follows from the last and a drawn step.

    `values` has two samples of room before those of `original`.
    """
    columns = system.columns
    first = np.take_along_axis(original, np.isfinite(original).argmax(axis=1)[:, None], axis=1)
    before = np.broadcast_to(first[..., None], (len(first), 2, values.shape[2]))
    for at, known in enumerate(original.T[..., None, None]):
        drawn = columns.summed(values[:, at + 2 : at + 3], before)
        before = np.concatenate([before[:, 1:], np.where(np.isnan(known), drawn, known)], axis=1)
    return before
