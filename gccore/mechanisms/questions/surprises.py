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
from gccore.mechanisms.system.normal import Normal, repeats

# About how many independent tests a stretch of each length makes, for each that would fit in the
# data side by side. Tuned on simulated autoregressions with no fault.
TESTS_PER_LENGTH = 8
PLACES_PER_LENGTH = 4
BEYOND_DOUBT = 40  # a chi-square


class Surprises(NamedTuple):
    """Each is (column,)."""

    nats: Array  # less the log of a p-value
    starts: Array  # the first sample of that stretch
    stops: Array


@dataclass(frozen=True, eq=False)
class Scan:
    """Each array of totals is (..., sample + 1), and has the sum before each sample."""

    normal: Normal
    samples: int  # that the system was fitted to
    counts: Array  # (column, ·)
    sums: Array  # (way, column, ·), of the scores
    squares: Array  # the same
    targets: Array  # (input,), rising
    crossed: Array  # (way, input, ·), of its target's score times the input
    spreads: Array  # the same, of its square
    sizes: Array  # (input, ·), of the input's square

    @classmethod
    def of(cls, normal: Normal, samples: int, errors: Array, targets: Array, inputs: Array) -> Self:
        """errors is (column, sample), in standard units, and NaN if missing. So are the inputs."""
        seen, scores = np.isfinite(errors), normal.scores(normal.both_ways(errors))
        scores = (scores - normal.means[..., None]) / np.sqrt(normal.powers[..., None]) * seen
        inputs = np.nan_to_num(inputs) * seen[targets]
        crossed = scores[:, targets] * inputs
        totals = [*map(_totals, (seen, scores, scores**2, crossed, crossed**2, inputs**2))]
        return cls(normal, samples, totals[0], totals[1], totals[2], targets, *totals[3:])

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
        found = self._chi_squares(backwards, stops[:, None])
        return np.asarray(np.minimum(last - found.argmax(axis=1), stops - 1))

    def _chi_squares(self, starts: Array, stops: Array) -> Array:
        """(column, stretch). Both are (column, stretch), or have one row for all."""

        def within(totals: Array, owners: Array | slice = slice(None)) -> Array:
            if len(starts) == 1:
                return np.asarray(totals[..., stops[0]] - totals[..., starts[0]])
            rows = np.arange(totals.shape[-2])[:, None]
            return np.asarray(totals[..., rows, stops[owners]] - totals[..., rows, starts[owners]])

        normal, targets, counts = self.normal, self.targets, within(self.counts).clip(1)
        # A short stretch swells less. And what is normal is itself known only from so many samples.
        share, doubt = (counts / normal.block).clip(max=1), 1 + 2 * counts / self.samples
        of_means, of_powers = (
            1 + (it[..., None] - 1) * share for it in (normal.mean_swells, normal.power_swells)
        )
        shift, power = (
            within(self.sums) ** 2 / counts / of_means,
            (within(self.squares) / counts).clip(1),
        )
        noise = counts * (power - 1 - np.log(power)) / of_powers
        found = np.maximum(shift.min(axis=0), noise.min(axis=0)) / doubt
        sizes = within(self.sizes, targets)
        spreads = np.maximum(within(self.spreads, targets), sizes * (1 + 2 * sizes / self.samples))
        slopes = (
            within(self.crossed, targets) ** 2 / (spreads * of_means[:, targets] + 1e-12)
        ).min(axis=0)
        theirs, firsts, many = np.unique(targets, return_index=True, return_counts=True)
        if len(theirs):
            best = np.maximum.reduceat(slopes, firsts) - 2 * np.log(many)[:, None]
            found[theirs] = np.maximum(found[theirs], best)
        return np.asarray(found)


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


def _totals(values: Array) -> Array:
    return np.concatenate([np.zeros((*values.shape[:-1], 1)), values.cumsum(axis=-1)], axis=-1)
