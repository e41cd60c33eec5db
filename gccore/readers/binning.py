"""A list of events as a series of counts, in bins that suit its delays."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.base.limits import Limits
from gccore.data.bins import DAY, Bin
from gccore.data.event_list import ROUNDING, EventList
from gccore.data.notes import SeriesNote
from gccore.data.series import Series

ROUND_STEPS = np.outer(10.0 ** np.arange(-6, 13), [1, 2, 5]).ravel()
CLOCK_STEPS = np.r_[ROUND_STEPS[ROUND_STEPS <= 10], 30, np.outer([60], [1, 2, 5, 10, 30]).ravel()]
CLOCK_STEPS = np.r_[CLOCK_STEPS, np.outer([3600], [1, 2, 6, 12]).ravel(), DAY, 7 * DAY]
FEWEST_BINS, MOST_BINS, MOST_VALUES = 200, 1_000_000, 20_000_000
USUAL_COUNT = 0.3  # of the median kind in a bin, where no delay shows
BLOCKS, BLOCK_EVENTS, MOST_KINDS = 20, 50_000, 200  # that the search for delays reads


def as_counts(
    names: Sequence[str],
    times: Array,
    kinds: Array,
    trials: Array | None,
    limits: Limits,
    rate: float | None,
    in_seconds: bool = True,
    dated: bool = False,
) -> Series:
    """Each array is (event,), in any order. `rate` is the user's word on the bins, if given."""
    limits.check_size(0, len(names))
    if len(names) < 2 or len(times) < 2 or times.min() == times.max():
        raise InputError("A list of events needs two kinds or more, at different times.")
    trials = trials if trials is not None and trials.any() else None
    order = np.argsort(times, kind="stable") if trials is None else np.lexsort((times, trials))
    starts = np.zeros(1, int) if trials is None else np.unique(trials[order], return_index=True)[1]
    events = EventList([*names], times[order], kinds[order].astype(np.int16), starts)
    del order
    duration = float(np.ptp(events.runs()[1], axis=1).sum())
    length = 1 / rate if rate else _best_step(events, duration, dated)
    limits.check_size(int(duration / length), len(names))
    step = Bin(length, "second" if in_seconds or rate else "own")
    values, clock, trial_starts, gaps = events.counted(length)
    return Series(
        values,
        (*names,),
        trial_starts,
        gaps,
        step.rate(dated),
        notes=(SeriesNote("binned", count=f"{len(times):,}", step=step),),
        times=clock,
        dated=dated,
        event_list=events,
    )


def _best_step(events: EventList, duration: float, dated: bool) -> float:
    """That at which one kind most clearly follows another by a bin, and not the other way round.

    A bin much longer than the delay holds both cause and effect, and a much shorter one splits the
    evidence over many lags. What moves the kinds together, as a busy hour does, counts both ways.
    """
    counts = np.bincount(events.kinds, minlength=len(events.names))
    shortest = duration / min(MOST_BINS, MOST_VALUES // len(counts))
    steps = _on_the_grid(CLOCK_STEPS if dated else ROUND_STEPS, events.times[:BLOCK_EVENTS])
    steps = steps[steps >= min(shortest, steps[-1])]
    steps = steps[steps <= max(duration / FEWEST_BINS, steps[0])]
    place = np.argsort(np.argsort(-counts, kind="stable"))
    edges = np.linspace(0, len(events.times), BLOCKS + 1).astype(int)
    blocks = [np.arange(start, min(end, start + BLOCK_EVENTS)) for start, end in pairwise(edges)]
    blocks = [it[place[events.kinds[it]] < MOST_KINDS] for it in blocks]
    kinds, scores = min(len(counts), MOST_KINDS), []
    for step in steps:
        following = np.array([_following(events, it, place, kinds, step) for it in blocks])
        lead = following - following.mT
        variance = np.maximum((following + following.mT).sum(axis=0), BLOCKS * lead.var(axis=0))
        chance = 2 * np.log(kinds**2 * len(steps)) + 2
        scores.append((np.square(lead.sum(axis=0)) / variance.clip(1) - chance).clip(0).sum())
    usual = USUAL_COUNT * duration / max(np.median(counts), 1)
    chosen = _first_peak(scores) if any(scores) else np.abs(np.log(steps / usual)).argmin()
    return float(steps[chosen])


def _first_peak(scores: list[float]) -> int:
    """The shortest delay that shows, since a short bin still reaches longer ones by its lags."""
    return next(at for at, it in enumerate(scores) if 0 < it == max(scores[at : at + 3]))


def _on_the_grid(steps: Array, times: Array) -> Array:
    """Where times are rounded, a bin must hold a whole number of their steps, or very many."""
    apart = np.diff(np.unique(times))
    grid = float(f"{apart.min(initial=np.inf):.4g}")
    if not len(apart) or (np.abs(apart / grid - np.round(apart / grid)) > 0.1).mean() > 0.05:
        return steps
    whole = np.round(steps / grid).clip(1) * grid
    return np.unique([float(f"{it:.9g}") for it in np.where(steps < 20 * grid, whole, steps)])


def _following(events: EventList, ours: Array, place: Array, kinds: int, step: float) -> Array:
    """(later kind, earlier kind): the pairs among those events that lie in neighbouring bins."""
    bins = np.floor(events.times[ours] / step + ROUNDING)
    is_new = np.isin(ours[1:], events.trial_starts)
    # Empty bins are skipped, but for one that keeps their neighbours apart.
    rows = np.r_[0, np.where(is_new, 2, np.diff(bins).clip(0, 2))].cumsum().astype(int)[: len(ours)]
    cells = np.ones(len(ours)), (rows, place[events.kinds[ours]])
    counts = sparse.csr_array(cells, shape=(rows.max(initial=0) + 2, kinds))
    return np.asarray((counts[1:].T @ counts[:-1]).toarray())
