"""How surprising each column's errors are, in the stretch of time where they are most so.

A stretch is tested for a shift, for more noise, and for a change in the weight of each source. A
fault moves its own channel's error. Within that sample it also moves the errors of those that
follow it, and it makes those that lead it look wrong beside it. Only at the fault is the error
surprising both by itself and given the others, so each test takes the lesser of the two.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.mechanisms.system.normal import PLACES_PER_LENGTH, Normal, chi_squares, repeats, totals
from gccore.mechanisms.system.system import System
from gccore.mechanisms.system.terms import Terms

# About how many independent tests a stretch of each length makes, for each that would fit in the
# data side by side. Tuned on simulated autoregressions with no fault.
TESTS_PER_LENGTH = 8
# A weight is known only so well, which counts for more where its input is far from its usual. Near
# a unit root it is biased too, and so is this many times as uncertain in variance.
LEVERAGE, FARTHEST = 4, 8  # the second is in standard deviations, and bounds what that excuses
WANDERS = 20  # a channel that forgets its past no more often in the fit may have a unit root
WALK = 1.5  # times its errors' variance: the most that the steps of a random walk have
# A short fit has not seen how wild normal errors can get, so every chi-square is divided by 1 plus
# this over its samples. Tuned on heavy tails, GARCH, counts and chaos with no fault.
SAMPLES_FOR_TAILS = 200
BEYOND_DOUBT = 40  # a chi-square


class Surprises(NamedTuple):
    """Each is (column,)."""

    nats: Array  # less the log of a p-value
    starts: Array  # the first sample of that stretch
    stops: Array


@dataclass(frozen=True, eq=False)
class Scan:
    """Each array of totals is (..., sample + 1), and has the sum before each sample."""

    system: System
    targets: Array  # (input,), rising
    counts: Array  # (column, ·)
    sums: Array  # (way, column, ·), of the scores
    squares: Array  # the same
    crossed: Array  # (way, input, ·), of its target's score times the input
    spreads: Array  # the same, of its square
    sizes: Array  # (input, ·), of the input's square
    inputs: Array  # the same, of the input itself, as far as its weight is in doubt
    trend: Array  # (column, ·), of the trend in standard units, for those that have one

    @classmethod
    def of(cls, system: System, errors: Array, terms: Terms, inputs: Array, trend: Array) -> Self:
        """errors is (column, sample), in standard units, and NaN if missing. So are the inputs.

        A channel that does not wander is never excused by being far from its own mean. Nor is a
        random walk, whose steps are a second check.
        """
        seen, scores, targets = np.isfinite(errors), system.normal.scores(errors), terms.targets
        inputs = np.nan_to_num(inputs) * seen[targets]
        crossed = scores[:, targets] * inputs
        forecaster, wanders = system.forecaster, wandering(system)
        is_walk = (wanders == 1) & (2 * (1 - forecaster.memories) < WALK * forecaster.spreads**2)
        own, others = wanders * ~is_walk, np.maximum(wanders, 1 / 2)
        doubted = np.where(terms.columns == targets, own[terms.columns], others[terms.columns])
        summed = seen, scores, scores**2, crossed, crossed**2, inputs**2, inputs * doubted[:, None]
        return cls(system, targets, *map(totals, (*summed, trend * seen)))

    def best(self) -> Surprises:
        count = self.counts.shape[1] - 1
        lengths = np.unique(np.geomspace(1, count, int(2 * np.log2(count)) + 1).round().astype(int))
        each = [np.arange(count, it - 1, -max(it // PLACES_PER_LENGTH, 1)) for it in lengths]
        stops, spans = np.concatenate(each), lengths.repeat([*map(len, each)])
        found = self._chi_squares((stops - spans)[None], stops[None]) - 2 * np.log(count / spans)
        # The onset is that of the first stretch which is beyond doubt, if that is not the best.
        best = stops[found.argmax(axis=1)]
        first = np.minimum(best, np.where(found > BEYOND_DOUBT, stops, count).min(axis=1))
        starts = np.minimum(*map(self._likeliest_starts, (first, best)))
        z = np.sqrt(found.max(axis=1).clip(0))
        nats = -special.log_ndtr(-z) - np.log(2 * TESTS_PER_LENGTH * len(lengths))
        return Surprises(nats, starts, best)

    def _likeliest_starts(self, stops: Array) -> Array:
        """Among equals it takes the latest, so that an onset is never a sample that is missing."""
        last = self.counts.shape[1] - 2
        backwards = np.minimum(np.arange(last, -1, -1), stops[:, None])
        found = self._chi_squares(backwards, stops[:, None], leverage=0)  # or it would dilute that
        return np.asarray(np.minimum(last - found.argmax(axis=1), stops - 1))

    def _chi_squares(self, starts: Array, stops: Array, leverage: float = LEVERAGE) -> Array:
        """(column, stretch). Both are (column, stretch), or have one row for all."""

        def within(running: Array, owners: Array | slice = slice(None)) -> Array:
            if len(starts) == 1:
                return np.asarray(running[..., stops[0]] - running[..., starts[0]])
            rows = np.arange(running.shape[-2])[:, None]
            return np.asarray(
                running[..., rows, stops[owners]] - running[..., rows, starts[owners]]
            )

        samples, targets, counts = self.system.samples, self.targets, within(self.counts).clip(1)
        swells = self.system.normal.swells_at(counts)
        theirs, firsts, many = np.unique(targets, return_index=True, return_counts=True)
        far = np.square(within(self.trend))
        far[theirs] += np.add.reduceat(np.square(within(self.inputs, targets)), firsts)
        # What is normal is itself known only from so many samples.
        of_weights = leverage * np.minimum(far / counts, counts * FARTHEST**2)
        doubt = 1 + (SAMPLES_FOR_TAILS + 2 * counts + of_weights) / samples
        found = (chi_squares(counts, within(self.sums), within(self.squares)) / swells).max(
            0
        ) / doubt
        sizes = within(self.sizes, targets)
        spreads = np.maximum(
            within(self.spreads, targets), sizes * (1 + leverage * sizes / samples)
        )
        slopes = (np.square(within(self.crossed, targets)) / (spreads + 1e-12)).min(axis=0)
        best = np.maximum.reduceat(slopes, firsts) / swells[0, theirs] - 2 * np.log(many)[:, None]
        found[theirs] = np.maximum(found[theirs], best)
        return np.asarray(found)


def wandering(system: System) -> Array:
    """(column,): 1 if it may have a unit root, and less the more often it forgot its past."""
    forgetting = (1 - system.forecaster.memories) * system.samples
    return np.asarray(WANDERS / forgetting.clip(WANDERS))


def plain_surprises(normal: Normal, errors: Array, found: Surprises) -> Array:
    """(column,): in nats, what those stretches' errors would have if their tails were normal."""
    samples = np.arange(errors.shape[1])
    inside = (
        (found.starts[:, None] <= samples) & (samples < found.stops[:, None]) & np.isfinite(errors)
    )
    both = normal.both_ways(errors) / normal.spreads[..., None]
    return np.asarray(((np.square(both) - 1) * inside).sum(axis=2).min(axis=0) / 2)


def stuck(normal: Normal, samples: int, original: Array) -> Surprises:
    """For the longest run of one value, if that is longer than any in the fit's data.

    A run like that comes about once in so many samples. Each further length of it is taken to be as
    rare as the root of that, which errs on the safe side.
    """
    runs, firsts = repeats(original)
    longest, stops = runs.max(axis=1), runs.argmax(axis=1) + 1
    further = (longest - normal.longest_runs - 1) / (normal.longest_runs + 1)
    nats = np.log(samples / original.shape[1] / 4) + further * np.log(samples) / 2
    starts = np.minimum(firsts[np.arange(len(runs)), stops - 1] + 1, stops - 1)
    return Surprises(np.where(further >= 0, nats, -np.inf), starts, stops)
