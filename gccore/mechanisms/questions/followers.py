"""Telling the channels that only follow a fault from those where it began.

A follower's errors are mostly as usual, however far it moves. But a source that is wrongly
recorded, or far outside what was seen, throws its targets' forecasts off too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csgraph

from gccore.base.arrays import Array
from gccore.mechanisms.questions.surprises import Surprises
from gccore.mechanisms.system.system import System
from gccore.mechanisms.system.terms import NO_PARTNER

NONE = -1
LEAST_GAIN = 0.05  # the sum of a source's weights from which it is taken to bear on a target
ALIKE = 0.3  # the correlation of two channels' errors from which one may follow the other at once
MOVED = 1.5  # standard deviations, as a root mean square, from which a channel has left its usual
SLACK = 10  # an onset is uncertain by one sample in so many of its stretch
FEWEST_JUDGED = 3  # samples at the start of a stretch, which tell whether it only follows
SUDDEN = 6  # standard errors, which noise alone does not reach
INEXACT = 0.1  # the share by which a weight may be wrong
MISJUDGED = 0.5  # of the distance by which a channel is outside what was seen of it


@dataclass(frozen=True, eq=False)
class Incident:
    """Each array is (node,) or (node, sample)."""

    system: System
    columns: Array  # the one that stands for each node
    found: Surprises
    values: Array  # in standard units
    errors: Array  # in the same

    def explained_by(self, called: Array, is_stuck: Array) -> Array:
        """The cause that each follows, or NONE.

        A fault elsewhere can make a channel stick only by driving it to a limit.
        """
        seen, at = self.system.columns, self.values[np.arange(len(called)), self.found.starts]
        is_stuck = is_stuck & ~((at < seen.lows[self.columns]) | (at > seen.highs[self.columns]))
        explained_by, could_follow = np.full(len(called), NONE), np.zeros(self._gains.shape, bool)
        for node in np.flatnonzero(called & ~is_stuck).tolist():
            could_follow[node] = self._could_lead(node, called, is_stuck)
        waiting, causes = (
            sorted(np.flatnonzero(called).tolist(), key=lambda it: -self.found.nats[it]),
            [],
        )
        while waiting:
            # In a loop, each could follow another. The earliest is then taken first.
            free = (it for it in waiting if not could_follow[it, waiting].any())
            waiting.remove(node := next(free, min(waiting, key=self.found.starts.__getitem__)))
            leads = (
                it if explained_by[it] == NONE else explained_by[it]
                for it in np.flatnonzero(could_follow[node])
                if it not in waiting
            )
            explained_by[node] = max(leads, key=self.found.nats.__getitem__, default=NONE)
            causes += [node] * bool(explained_by[node] == NONE)
        for cause in sorted(causes, key=lambda it: -self.found.nats[it]):
            follows = (
                self._reaches[:, cause]
                & self._moved(slice(self.found.starts[cause], None))
                & ~called
            )
            explained_by[follows & (explained_by == NONE)] = cause
        return explained_by

    def _could_lead(self, node: int, called: Array, is_stuck: Array) -> Array:
        """Those that came first, if its first errors are no more than its sources could make.

        Within one sample, it follows one that is more surprising and whose errors go with its own.
        """
        found = self.found
        start, slack = found.starts[node], (found.stops[node] - found.starts[node]) // SLACK
        others = called & (np.arange(len(called)) != node)
        at_once = (
            (np.abs(found.starts - start) <= slack)
            & self._alike[node]
            & (found.nats > found.nats[node])
        )
        leads = others & (found.starts < start + slack) & self._reaches[node]
        first = slice(start, start + max(slack, FEWEST_JUDGED))
        disturbed = self._reaches[:, leads].any(axis=1) & (leads | self._moved(first))
        is_prompt = leads & (is_stuck | (start <= found.starts + slack + self.system.depth))
        is_within = self._is_within_reach(node, disturbed, first, bool(is_prompt.any()))
        return np.asarray(leads & is_within | others & at_once)

    def _is_within_reach(
        self, node: int, disturbed: Array, samples: slice, is_prompt: bool
    ) -> bool:
        """Whether its errors there are no more than those sources could make, from just before.

        A source that is wrongly recorded shows in its targets promptly. One that they followed
        well for a while was true, and can mislead only where its mechanisms are not known.
        """
        seen, spread = self.system.columns, self._spreads[node]
        rows = np.arange(self.errors.shape[1])[samples]
        before = np.nan_to_num(
            self.values[:, (rows[:, None] - np.arange(1, self.system.depth + 1)).clip(0)]
        )
        lows, highs = (it[self.columns, None, None] for it in (seen.lows, seen.highs))
        if not is_prompt:  # what it has followed well by then counts as seen
            earlier = np.nan_to_num(self.values[:, None, : max(rows[0] - self.system.depth, 1)])
            lows = np.minimum(lows, earlier.min(axis=2, keepdims=True))
            highs = np.maximum(highs, earlier.max(axis=2, keepdims=True))
        outside = np.abs(before - before.clip(lows, highs)).max(axis=2)
        sizes = np.abs(before).max(axis=2)
        reach = (self._gains[node] * disturbed) @ (
            sizes + 1 if is_prompt else outside + INEXACT * sizes
        )
        # Once it has been carried far, its own past is misjudged too.
        reach += MISJUDGED * (outside[node] if is_prompt else outside[node, 0])
        errors = np.abs(self.errors[node, rows])
        is_sudden = (errors > 2 * reach + SUDDEN * spread).any()
        return bool(not is_sudden and _size(errors) ** 2 <= _size(reach) ** 2 + spread**2)

    def _moved(self, samples: slice) -> Array:
        """Those that left their usual in those samples."""
        by_errors = _size(self.errors[:, samples]) > 2 * MOVED * self._spreads
        return np.asarray((_size(self.values[:, samples]) > MOVED) | by_errors)

    @cached_property
    def _alike(self) -> Array:
        noise = self.system.forecaster.noise[np.ix_(self.columns, self.columns)]
        return np.asarray(np.abs(noise) > ALIKE * np.outer(self._spreads, self._spreads))

    @cached_property
    def _spreads(self) -> Array:
        return np.asarray(self.system.forecaster.spreads[self.columns])

    @cached_property
    def _reaches(self) -> Array:
        """(target, source): true where a route leads, over lags or within a sample."""
        farthest = np.fmax.reduce(np.abs(self.values), axis=1, initial=MOVED) / MOVED
        steps = (self._gains * farthest > LEAST_GAIN) | self._alike
        return np.asarray(csgraph.shortest_path(steps, "D", unweighted=True) < np.inf)

    @cached_property
    def _gains(self) -> Array:
        """(target, source): the sum of the sizes of a source's weights in the forecaster."""
        forecaster, owners = self.system.forecaster, self.system.columns.owners
        terms, gains = (
            forecaster.terms,
            np.abs(forecaster.of_components @ forecaster.axes).sum(axis=1),
        )
        for read in (
            terms.columns,
            np.where(terms.partners == NO_PARTNER, terms.columns, terms.partners),
        ):
            np.add.at(gains, (terms.targets, read), np.abs(forecaster.weights) / 2)
        gains = np.add.reduceat(
            gains[self.columns], np.unique(owners, return_index=True)[1], axis=1
        )
        np.fill_diagonal(gains, 0)
        return np.asarray(gains[:, : len(gains)])


def _size(values: Array) -> Array:
    """The root mean square over the last axis, of those that are there."""
    return np.asarray(np.sqrt(np.nansum(values**2, -1) / np.isfinite(values).sum(-1).clip(1)))
