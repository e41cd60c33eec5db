"""What the clock or the design of a study does to the channels, found and then removed.

Two channels that share a trend, a season, an offset or an evoked response each help to forecast
the other. Such a term is added while it clearly improves some channel's forecast from its own past.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy import fft, sparse

from gccore.base.algebra import as_normal, autoregress, f_tail, orthonormal, outside
from gccore.base.arrays import Array
from gccore.prepare.calendar import (
    CYCLE,
    EVOKED_RESPONSE,
    LABEL_OFFSET,
    LABEL_RESPONSE,
    LEVEL_SHIFT,
    SEASON,
    SLOW_DRIFT,
    TREND,
    TRIAL_DRIFT,
    TRIAL_OFFSET,
    WANDERING_DRIFT,
    Calendar,
    Kind,
)

# How clearly a nuisance must show. A linear test stays the textbook's unless there is no doubt.
NUISANCE_LEVEL, LINEAR_NUISANCE_LEVEL = 0.02, 1e-6
MOST_NUISANCES = 12
MOST_REMOVED_SHARE = 0.6  # of the rows, in degrees of freedom
LONGEST_SEASON = 400
SWEEPS = 6  # of alternating projections; one is exact for a balanced design
WANDERING = 5  # about how much more than its due a random walk gains from a smooth term
SHORT_TRIAL_BIAS = 3  # tuned on trials of 25 samples with offsets, seeds 0 to 49
SHORT_TRIAL = 12  # usable rows
# What a trial's drift must gain for each column, in errors' variances. A channel that a rhythm
# drives has slow surprises, and those gave up to 1.7 in trials of 20 samples with no drift.
LEAST_DRIFT = 2.5
PERSISTENT = 0.7  # the sum of the own lags' weights
MOST_WATCHED = 32  # channels; with more, their leading components are watched instead


@dataclass(frozen=True, eq=False)
class Nuisance:
    basis: Array  # (term, row): orthonormal, and outside the groupings
    groupings: tuple[sparse.csr_array, ...] = ()  # each (group, row), with orthonormal rows
    kinds: tuple[Kind, ...] = ()
    per_trial: int = 0  # how many of its columns belong to single trials
    absorbed: int = 0  # the columns that were taken out of the series before these

    @classmethod
    def of(cls, kinds: Iterable[Kind], calendar: Calendar) -> "Nuisance":
        """Terms that were found in some rows, for other rows."""
        nuisance = cls(orthonormal(np.ones((1, len(calendar.tick)))))
        for kind in kinds:
            nuisance = nuisance.including(kind, calendar.term(kind))
        return nuisance

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(kind.name for kind in self.kinds))

    @property
    def size(self) -> int:
        return self.absorbed + len(self.basis) + sum(int(it.shape[0]) for it in self.groupings)

    @property
    def is_the_mean(self) -> bool:
        return len(self.basis) == 1 and not self.groupings

    @property
    def leverage(self) -> Array:
        by_group = sum(grouping.power(2).sum(axis=0) for grouping in self.groupings)
        absorbed = self.absorbed / self.basis.shape[1]
        return np.asarray(np.square(self.basis).sum(axis=0) + by_group + absorbed)

    @property
    def inflation(self) -> float:
        """Of a score's variance. Terms fitted within short trials bias the own lags' weights,
        which leaves the errors a little correlated."""
        return 1 + SHORT_TRIAL_BIAS * self.per_trial / int(self.basis.shape[1])

    def remove(self, variables: Array) -> Array:
        """(..., row), less all that the nuisance explains."""
        return outside(self.ungrouped(variables), self.basis)

    def including(self, kind: Kind, term: Array | sparse.csr_array) -> "Nuisance":
        kinds = (*self.kinds, kind)
        if isinstance(term, np.ndarray):
            basis = np.vstack([self.basis, orthonormal(self.remove(term))])
            return replace(self, basis=basis, kinds=kinds)
        per_trial = self.per_trial + term.shape[0] * kind.per_trial
        grown = Nuisance(self.basis, (*self.groupings, term), kinds, per_trial)
        scaled = self.basis * np.sqrt(self.basis.shape[1])
        return replace(grown, basis=orthonormal(grown.ungrouped(scaled)))

    def ungrouped(self, variables: Array) -> Array:
        if not self.groupings or not variables.size:
            return variables
        flat = variables.reshape(-1, variables.shape[-1]).T.copy()
        for grouping in self.groupings * (SWEEPS if len(self.groupings) > 1 else 1):
            flat -= grouping.T @ (grouping @ flat)
        return np.ascontiguousarray(flat.T).reshape(variables.shape)


def find(
    values: Array,
    samples: Array,
    lags: int,
    known: Array,
    calendar: Calendar,
    level: float,
    given: Iterable[Kind] = (),
    only: Kind | None = None,
) -> Nuisance:
    """In those samples of values (sample, channel). known is (column, row), and always removed.

    A term is added if its p-value, times the number of terms and channels tried, is below `level`.
    At a level of 0, none is looked for. The `given` terms are taken as found, and `only` limits the
    search to one kind.
    """
    rows = len(samples)
    nuisance = Nuisance(orthonormal(np.vstack([np.ones(rows), known])))
    for kind in given:
        nuisance = nuisance.including(kind, calendar.term(kind))
    if not level:
        return nuisance
    first = int(samples[0]) - lags
    watched = _watched(values[first : samples[-1] + 1], samples - first)
    watched = watched.take(samples - first - np.arange(lags + 1)[:, None], axis=1)
    for _ in range(MOST_NUISANCES):
        watched = nuisance.remove(watched)
        gram = watched @ watched.swapaxes(1, 2)
        before, filters = autoregress(gram, rows)
        surprise = (filters[:, None] @ watched)[:, 0]
        flat = watched.reshape(-1, rows)
        by_row = cache(partial(np.ascontiguousarray, flat.T))  # for sparse terms
        best, best_z = None, -np.inf
        for kind, tried in _candidates(surprise, watched[0, 0], calendar):
            if (kind in nuisance.kinds and tried == 1) or only not in (None, kind):
                continue
            term = calendar.term(kind)
            dense = isinstance(term, np.ndarray)
            directions = orthonormal(nuisance.remove(term)) if dense else term
            added = directions.shape[0]
            degrees_of_freedom = rows - nuisance.size - added - lags - 1
            if not added or degrees_of_freedom < (1 - MOST_REMOVED_SHARE) * rows:
                continue
            taken = flat @ directions.T if dense else (directions @ by_row()).T
            taken = taken.reshape(*gram.shape[:2], added)
            directly = np.square(filters[:, None] @ taken).sum(axis=(1, 2))
            # Fitting the own lags again shows a term that they had stood in for. But a series that
            # wanders then seems to gain from any smooth term, so that gain is discounted. A drift
            # has so many columns that it hides the wandering too, and is discounted in full.
            after, refitted = autoregress(gram - taken @ taken.swapaxes(1, 2), rows)
            most = 1 / WANDERING if kind.flexible else 1
            discount = refitted.sum(axis=1).clip(1 / WANDERING, most)
            if kind is TRIAL_OFFSET and rows < SHORT_TRIAL * added:
                # A mean of so few rows always seems to help; trust it only behind a long memory.
                discount = discount * (filters.sum(axis=1) < 1 - PERSISTENT)
            gain = np.maximum(directly, (before - after) * discount)
            if kind is TRIAL_DRIFT:
                gain = gain * (gain / added > LEAST_DRIFT * (before - gain) / degrees_of_freedom)
            least_p = f_tail(gain, added, before - gain, degrees_of_freedom).min()
            z = as_normal(np.maximum((before / after - 1).max(), 0) * degrees_of_freedom, added)
            if least_p * tried * len(watched) < level and z > best_z:
                best, best_z = (kind, term), float(z)
        if best is None:
            break
        nuisance = nuisance.including(*best)
    return nuisance


def _watched(values: Array, samples: Array) -> Array:
    """(signal, sample): the leading components, which show what is weak in each channel but shared.

    Few channels are watched themselves, beside the first component.
    """
    present = values[samples] - values[samples].mean(axis=0)
    axes = np.linalg.eigh(present.T @ present)[1][:, ::-1]
    many = len(axes) > MOST_WATCHED
    weights = axes[:, :MOST_WATCHED] if many else np.c_[axes[:, 0], np.eye(len(axes))]
    return np.asarray(weights.T @ values.T)


def _candidates(surprise: Array, leading: Array, calendar: Calendar) -> Iterator[tuple[Kind, int]]:
    """Each term's kind, and how many like it were looked through to find it."""
    tick, rows = calendar.tick - calendar.tick.min(), len(calendar.tick)
    trials, labels = bool(np.ptp(calendar.trial)), bool(np.ptp(calendar.label))
    kinds = [TREND, SLOW_DRIFT, WANDERING_DRIFT]
    if trials:
        are_long = rows >= SHORT_TRIAL * len(np.unique(calendar.trial))
        kinds += [TRIAL_OFFSET, *[TRIAL_DRIFT] * are_long, EVOKED_RESPONSE]
    if labels:
        kinds += [LABEL_OFFSET, *[LABEL_RESPONSE] * trials]
    yield from ((kind, 1) for kind in kinds)

    surprise = surprise / surprise.std(axis=1, keepdims=True).clip(1e-9)
    before, running = np.arange(1, rows), leading.cumsum()[:-1]
    shift = (np.square(running) / (before * (rows - before))).argmax()
    for lasts in ([shift], sorted([running.argmin(), running.argmax()])):  # or there and back
        firsts = tuple(calendar.tick[np.array(lasts) + 1].tolist())
        yield replace(LEVEL_SHIFT, shifts=firsts), rows ** len(lasts)

    on_grid = np.zeros((len(surprise), tick.max() + 1), dtype=np.float32)
    on_grid[:, tick] = surprise
    size = 8 * fft.next_fast_len(on_grid.shape[1], real=True)
    power = np.square(np.abs(fft.rfft(on_grid, size)))
    yield replace(CYCLE, period=size / max(int(power.max(axis=0).argmax()), 1)), rows

    # The squared sums over a period's phases add up to the autocovariances at its multiples.
    periods = np.arange(2, min(LONGEST_SEASON, rows // 3) + 1)
    echo = fft.irfft(power[:, ::4], size // 4)[:, : on_grid.shape[1]]
    between = np.array([2 * echo[:, ::period].sum(axis=1) - echo[:, 0] for period in periods])
    if len(periods):
        period = periods[as_normal(between.max(axis=1) * periods / rows, periods).argmax()]
        yield replace(SEASON, period=int(period)), len(periods)
