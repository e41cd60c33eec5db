"""The effect of pushing or holding channels.

Futures are simulated as for a forecast. Each is then run again with the same shocks, and with the
channels moved, so that only what the direct mechanisms pass on is changed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse
from scipy.sparse import csgraph

from gccore.base.arrays import Array
from gccore.mechanisms.questions.running import Paths, futures
from gccore.mechanisms.system.system import Recent, System
from gccore.mechanisms.system.terms import Terms
from gccore.results.replies import UNSURE_ROUTE

FEWEST_DRAWS, MOST_DRAWS, MOST_PATHS, MOST_PATHS_A_DRAW = 60, 400, 1000, 32
MOST_TERM_VALUES = 3_000_000  # in one run, unless that leaves too few draws
MOST_SOLVING = 3e8  # likewise: the sum over draws and mechanisms of their terms cubed
FARTHEST = 2  # times the range that was seen, by which a change can move a column
BEYOND = 0.5  # of that range, by which a mean path may leave it before its effect is not known
LONGEST_CHAIN = 8  # of effects within one sample


class Change(NamedTuple):
    """What is done to some columns, in the file's units."""

    push: Mapping[int, float]  # is added at the first step
    hold: Mapping[int, float]  # is set at every step


class Effects(NamedTuple):
    """Each is (reading, step), in the file's units.

    The effect is NaN where the graph is unsure, and all are once the system has left what was seen.
    """

    effect: Array
    low: Array
    high: Array


class _Layer(NamedTuple):
    terms: Terms
    weights: Array  # (term, draw, 1)
    adding: sparse.csr_array

    @classmethod
    def of(cls, terms: Terms, weights: Array, chosen: Array, columns: int) -> "_Layer":
        return cls(ours := terms.only(chosen), weights[chosen], ours.adding(columns))


@dataclass(frozen=True, eq=False)
class Rerun:
    """Some futures, under one change."""

    system: System
    paths: Paths
    change: Change
    # For a column that is held, (step, draw): how far its path with nothing done may be misjudged.
    doubts: Mapping[int, Array] = field(default_factory=dict)

    def moved(self, weights: Array) -> Array:
        """(column, sample, draw, path), under the direct mechanisms' weights (term, draw)."""
        columns, depth, plain = (
            self.system.columns,
            self.system.depth,
            self.paths.values[:, :, None],
        )
        used = (weights != 0).any(axis=1) & self.reached(weights)[self.system.direct.terms.targets]
        terms, weights = self.system.direct.terms.only(used), weights[used, :, None]
        moved = np.repeat(plain, weights.shape[1], axis=2)
        lagged, at_once = (
            _Layer.of(terms, weights, it, len(plain)) for it in (terms.lags > 0, terms.lags == 0)
        )

        def passed_on(layer: _Layer, row: int) -> Array:
            with_it, without = (
                layer.terms.at(it, np.array([row]), columns)[:, 0] for it in (moved, plain)
            )
            changes = (layer.weights * (with_it - without)).reshape(-1, moved[0, 0].size)
            return np.asarray(layer.adding @ changes).reshape(moved[:, row].shape)

        most = FARTHEST * (columns.highs - columns.lows)[:, None, None]
        for row in range(depth, plain.shape[1]):
            from_the_past = passed_on(lagged, row)
            moved[:, row] = plain[:, row] + from_the_past.clip(-most, most)
            self._apply(moved, row)
            for _ in range(LONGEST_CHAIN * bool(len(at_once.terms))):
                last, change = moved[:, row].copy(), from_the_past + passed_on(at_once, row)
                moved[:, row] = plain[:, row] + change.clip(-most, most)
                self._apply(moved, row)
                if np.array_equal(last, moved[:, row]):
                    break
        return moved

    @cached_property
    def likeliest(self) -> Array:
        """What `moved` gives in the likeliest graph."""
        return self.moved(self.system.direct.likeliest(self.system.columns))

    def first_outside(self) -> tuple[int, int] | None:
        """The step, from 1, at which the change first takes a column far outside what was
        seen, and that column. No mechanism is known there."""
        columns, depth = self.system.columns, self.system.depth
        plain, moved = self.paths.values[:, depth:].mean(2), self.likeliest[:, depth:, 0].mean(2)
        room = BEYOND * (columns.highs - columns.lows)[:, None]
        low, high = (
            np.minimum(columns.lows[:, None], plain),
            np.maximum(columns.highs[:, None], plain),
        )
        low, high = np.minimum(low, moved[:, :1]), np.maximum(high, moved[:, :1])  # a push itself
        outside = (moved < low - room) | (moved > high + room)
        outside[[*self.change.hold]] = False
        return next(((step + 1, column) for step, column in np.argwhere(outside.T).tolist()), None)

    def reached(self, weights: Array) -> Array:
        """(column,): true for those that the change can move."""
        terms, used = self.system.direct.terms, (weights != 0).any(axis=1)
        reached = np.isin(
            np.arange(len(self.paths.values) + 1), [*self.change.push, *self.change.hold]
        )
        while not reached[
            more := terms.targets[used & (reached[terms.columns] | reached[terms.partners])]
        ].all():
            reached[more] = True
        return reached[:-1]  # the last stands for no partner

    def effects(self, moved: Array) -> Array:
        """(reading, step, draw): the mean over the paths, in the file's units."""
        columns, depth, before = (
            self.system.columns,
            self.system.depth,
            self.paths.before[:, :, None],
        )
        with_it, without = (
            columns.read(columns.summed(it[:, depth:], before))
            for it in (moved, self.paths.values[:, :, None])
        )
        apart = with_it - without
        for at, (_, _, turn) in enumerate(columns.readings):
            if turn:
                apart[at] = (apart[at] + turn / 2) % turn - turn / 2
        return np.asarray(apart.mean(axis=3))

    def _apply(self, moved: Array, row: int) -> None:
        columns, depth = self.system.columns, self.system.depth
        for column in [*self.change.hold, *[*self.change.push] * (row == depth)]:
            ours = np.array([column])
            since = depth if columns.differences[column] else row
            level = columns.summed(
                moved[ours, since : row + 1], self.paths.before[ours, :, None], ours
            )[:, -1]
            wanted: Array | float | None = self.change.hold.get(column)
            if wanted is None:
                wanted = columns.without_logs(level, ours)[0] + self.change.push[column]
            moved[column, row] += (columns.with_log(wanted, column) - level[0]) / columns.units[
                column
            ]
            if column in self.doubts:
                moved[column, row] += self.doubts[column][row - depth, :, None]


def rerun(system: System, recent: Recent, steps: int, change: Change, rng: Generator) -> Rerun:
    """Where all is linear, one pair of paths with opposite shocks gives the mean exactly."""
    columns, terms = system.columns, system.direct.terms
    is_bent = (
        len(terms.bent)
        or np.isfinite(columns.log_offsets).any()
        or columns.turns
        or (change.hold and len(system.forecaster.terms.bent))
    )
    count = (
        np.clip(MOST_TERM_VALUES / _size(system, steps), MOST_PATHS_A_DRAW, MOST_PATHS)
        if is_bent
        else 2
    )
    return Rerun(system, futures(system, recent, steps, 2 * int(count / 2), rng), change)


def what_if(run: Rerun, rng: Generator) -> Effects:
    """The effect is that in the likeliest graph, and its interval is over graphs that are drawn."""
    system, columns = run.system, run.system.columns
    size = _size(system, run.paths.values.shape[1] - system.depth)
    solving = (np.bincount(system.direct.terms.targets).astype(float) ** 3).sum() + 1
    draws = int(
        np.clip(min(MOST_TERM_VALUES / size / 2, MOST_SOLVING / solving), FEWEST_DRAWS, MOST_DRAWS)
    )
    likeliest = system.direct.likeliest(columns)
    effect = run.effects(run.likeliest)[..., 0]
    # The draws share a few paths, so they are measured from the likeliest graph's effect on those.
    few = run.paths.only(
        2 * int(np.clip(MOST_TERM_VALUES / size / draws, 2, MOST_PATHS_A_DRAW) / 2)
    )
    doubts = {it: _doubts(system, it, effect.shape[1], draws, rng) for it in run.change.hold}
    weights = np.hstack([likeliest, system.direct.drawn(columns, draws, rng)])
    drawn = (again := Rerun(system, few, run.change, doubts)).effects(again.moved(weights))
    drawn = np.where(drawn[..., 1:] == 0, 0, drawn[..., 1:] + (effect - drawn[..., 0])[..., None])
    low, high = np.quantile(drawn, [0.025, 0.975], axis=2, method="weibull")
    chances = route_chances(system, run.change)[
        [columns.owners[it.column] for it in columns.readings]
    ]
    unsure = (UNSURE_ROUTE[0] < chances) & (chances < UNSURE_ROUTE[1])
    found = np.array(
        [
            np.where(unsure[:, None], np.nan, effect),
            np.minimum(low, effect),
            np.maximum(high, effect),
        ]
    )
    if outside := run.first_outside():
        found[:, (found[1:] != 0).any(axis=(0, 2)), outside[0] - 1 :] = np.nan
    return Effects(*found)


def _doubts(system: System, column: int, steps: int, draws: int, rng: Generator) -> Array:
    """(step, 1 + draw): errors of a column's mean forecast. The likeliest graph, first, has none.

    Their variance is about that of an autoregression with the column's memory: each weight adds to
    it at first, and in the end the doubt about the column's mean is left.
    """
    forecaster, ahead = system.forecaster, np.arange(steps)
    memory, count = (
        abs(forecaster.memories[column]),
        np.count_nonzero(forecaster.terms.targets == column),
    )
    kept = memory**ahead
    variances = (kept.cumsum() ** 2 + (count + 1) * np.square(kept).cumsum()) * forecaster.noise[
        column, column
    ]
    return np.outer(np.sqrt(variances / system.samples), np.r_[0, rng.standard_normal(draws)])


def route_chances(system: System, change: Change) -> Array:
    """(channel,): the probability of the likeliest route to it from a channel that is changed."""
    owners, graph = system.columns.owners, system.direct.graph(len(system.columns.channels))
    graph[owners[[*change.hold]]] = 0
    lengths = np.where(graph > 0, 1e-12 - np.log(graph.clip(1e-300)), 0)  # 0 is no edge
    starts = owners[[*change.push, *change.hold]]
    return np.asarray(np.exp(-csgraph.dijkstra(lengths.T, indices=starts, min_only=True)))


def _size(system: System, steps: int) -> int:
    """The values that one path takes."""
    return len(system.direct.terms) * steps + len(system.columns.owners) * (steps + system.depth)
