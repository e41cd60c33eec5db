"""The test of edges for unevenly spaced samples, such as a time course at 0, 1, 2, 4 and 8 hours.

Each channel is taken to follow a linear differential equation with noise. In a step of length Δ, a
target that decays at the rate a keeps exp(-aΔ) of its value, and gains from a source that decays at
the rate b in proportion to (exp(-bΔ) - exp(-aΔ)) / (a - b). For short steps, that is to regress the
change per unit of time. Each row is weighted by the noise that its step lets build up.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from gccore.base.algebra import NEGLIGIBLE, f_tail, orthonormal, outside
from gccore.base.arrays import Array
from gccore.base.sharing import shared_property
from gccore.base.splines import curves
from gccore.data.lagged import FEWEST_ROWS
from gccore.granger.edge_test import Evidence, Hypothesis, UntestableError
from gccore.granger.reversal import ReversibleTest
from gccore.linear.intervals import Estimate, saturation
from gccore.prepare.uneven import RATES, decay_rates, noise_variance, steps_before
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress

FEWEST_REPLICATES = 3  # for each time's mean over them to be removed
KEEPING_LEVEL = 0.05  # that a target's model takes any source by chance
OFFSET_LEVEL = 0.01
ROWS_PER_SOURCE, ROWS_PER_KNOT, MOST_KNOTS = 6, 15, 12
FITTED_RATES = 2  # they cost degrees of freedom
TIME_MEANS, COURSE_LEVEL = "each time's mean", 0.1
CLEAR_GAIN = 4.0  # in deviance, for the noise to have another rate than its channel
YEAR = 365.25 * 86_400


class StepTest(ReversibleTest):
    """It looks one sample back, and so sees only direct, linear effects."""

    name = "step"

    def check_in_reverse(
        self, hypothesis: Hypothesis, forwards: Evidence, fdr: float, progress: Progress
    ) -> Array:
        """A course after a treatment is not the same process backwards, so none is checked."""
        return np.full(hypothesis.pairs.shape, np.nan)

    def _evidence(self, hypothesis: Hypothesis, progress: Progress) -> Evidence:
        course, targets = self._course, hypothesis.targets.tolist()
        found = map_on_cores(lambda target, _: _of_target(course, target), targets, progress)
        t, spare = np.array([it[0] for it in found]), np.array([[it[1]] for it in found])
        raw = np.log1p(np.square(t) / spare)
        return replace(
            Evidence.none(hypothesis),
            p_values=2 * special.stdtr(spare, -np.abs(t)),
            z=np.abs(t),
            lags=np.ones(t.shape),
            signs=np.sign(t),
            method=Method(self.name, nuisances=course.removed),
            measures=Estimate(raw, 1 / spare, 1 / spare, saturation(raw)).as_strengths(),
            notes=[Note.of("uneven", terms=course.removed)],
        )

    @shared_property
    def _course(self) -> "_Course":
        lagged, series = self.data.lagged(1), self.data.series
        if len(rows := lagged.rows) < FEWEST_ROWS:
            raise UntestableError("few steps", steps=len(rows))
        assert series.times is not None
        steps, trial = steps_before(series, rows), series.trial_of(rows)
        clock, removed = np.empty((0, len(rows))), list[str]()
        if self.data.clean:
            clock, removed = _clock_terms(series.times[rows], steps, series.dated)
        before, after = lagged.values[rows - 1], lagged.values[rows]
        # Each rate is of what is left beside the clock's terms, and is drawn halfway to the median.
        shared = orthonormal(np.vstack([np.ones(len(rows)), clock]))
        rates = decay_rates(outside(before.T, shared).T, outside(after.T, shared).T, steps)
        if removed == [TIME_MEANS] and not _has_a_course(before, after, steps, rates, clock):
            clock, removed = clock[:0], []
        rates = np.sqrt(rates * np.median(rates))
        known = np.vstack([clock, lagged.conditions(rows).T])
        trials = (trial == np.unique(trial)[:, None]) * 1.0
        several = self.data.clean and 1 < len(trials) <= min(len(rows) / 3, 200)
        offsets = trials if several else None
        return _Course(before.T, after.T, steps, rates, known, offsets, removed or ["the mean"])


@dataclass(frozen=True, eq=False)
class _Course:
    before: Array  # (channel, row)
    after: Array
    steps: Array  # (row,)
    rates: Array  # (channel,)
    known: Array  # (term, row): always removed
    trials: Array | None  # (trial, row): removed where a target's replicates have their own levels
    removed: list[str]

    def rows_for(
        self, target: int, rate: float, noise_rate: float, offsets: bool
    ) -> tuple[Array, Array, Array, float]:
        """The target, the sources and a basis of the other terms, weighted; the weights' log."""
        weights, kept = noise_variance(noise_rate, self.steps) ** -0.5, np.exp(-rate * self.steps)
        slower, gap = np.minimum(rate, self.rates)[:, None], np.abs(rate - self.rates)[:, None]
        gains = self.steps * np.exp(-slower * self.steps) * special.exprel(-gap * self.steps)
        groups = self.trials if offsets and self.trials is not None else np.ones((1, 1))
        own = [np.ones(len(kept)), (1 - kept) * groups, self.known, kept * self.before[target]]
        basis = orthonormal(_of_unit_size(np.vstack(own) * weights))
        sources = _of_unit_size(gains * self.before * weights)
        sources[target] = 0
        return self.after[target] * weights, sources, basis, float(np.log(weights).mean())


def _of_unit_size(terms: Array) -> Array:
    return np.asarray(terms / np.sqrt(np.square(terms).mean(axis=1, keepdims=True)).clip(1e-30))


def _clock_terms(times: Array, steps: Array, dated: bool) -> tuple[Array, list[str]]:
    """Channels that all respond to one treatment, or follow the year, would forecast each other."""
    distinct, which = np.unique(times, return_inverse=True)
    if len(times) >= FEWEST_REPLICATES * len(distinct) and len(distinct) <= 500:
        return (which == np.arange(len(distinct))[:, None]) * 1.0, [TIME_MEANS]
    order = (which - which.mean()) / which.std().clip(1e-9)
    knots = int(np.clip(len(times) / ROWS_PER_KNOT, 3, MOST_KNOTS))
    terms, names = np.vstack([order, curves(order, knots)]), ["a smooth course"]
    if dated and np.ptp(times) > 1.5 * YEAR:
        phases = 2 * np.pi * times / YEAR * np.array([[1], [2]])
        terms, names = np.vstack([terms, np.sin(phases), np.cos(phases)]), [*names, "a season"]
    return np.vstack([terms, terms * np.minimum(steps, 3)]), names


def _has_a_course(before: Array, after: Array, steps: Array, rates: Array, times: Array) -> bool:
    """Whether any channel's replicates move together. times is (time, row), and 1 at each row's."""
    kept = np.exp(-rates * steps[:, None])
    surprises = (after - kept * before) / np.sqrt(noise_variance(rates, steps[:, None]))
    between = (np.square(times @ surprises) / times.sum(axis=1, keepdims=True)).sum(axis=0)
    within, spare = np.square(surprises).sum(axis=0) - between, len(steps) - len(times)
    p_values = f_tail(between, len(times), within, spare)
    together = special.chdtrc(2 * len(rates), -2 * np.log(p_values + 1e-300).sum())
    return bool(min(p_values.min() * len(rates), together) < COURSE_LEVEL)


def _of_target(course: _Course, target: int) -> tuple[Array, float]:
    """Each source's t, given the others that the target needs, and their degrees of freedom."""
    rates, offsets = (float(course.rates[target]),) * 2, False
    for _ in range(2):  # a target's own decay shows only once its sources are known
        chosen = _choose(*course.rows_for(target, *rates, offsets)[:3])

        def misfit(
            pair: tuple[float, float], levels: bool = offsets, ours: list[int] = chosen
        ) -> tuple[float, int]:
            present, sources, basis, log_weight = course.rows_for(target, *pair, levels)
            basis = _widened(basis, sources[ours])
            error = np.square(outside(present, basis)).sum() + 1e-300
            return np.log(error) - 2 * log_weight, len(present) - len(basis)

        rates = min(((rate, rate) for rate in RATES), key=misfit)
        apart = min(((rates[0], rate) for rate in RATES[::2]), key=misfit)
        # What a source adds within a step is noise too, and builds up at another rate.
        if chosen or (misfit(rates)[0] - misfit(apart)[0]) * len(course.steps) > CLEAR_GAIN:
            rates = min(((rate, apart[1]) for rate in RATES), key=misfit)
        (common, spare), (own, fewer) = misfit(rates, False), misfit(rates, True)
        if FITTED_RATES + 2 < fewer < spare:
            offsets = bool(f_tail(np.expm1(common - own), spare - fewer, 1, fewer) < OFFSET_LEVEL)
    present, sources, basis, _ = course.rows_for(target, *rates, offsets)
    chosen = _choose(present, sources, basis)
    t = _t_values(present, sources, _widened(basis, sources[chosen]))
    for source in chosen:
        others = _widened(basis, sources[[it for it in chosen if it != source]])
        t[source] = _t_values(present, sources[[source]], others)[0]
    spare = len(present) - len(basis) - len(chosen) - 1 - FITTED_RATES
    return (t if spare > 2 else t * np.nan), max(spare, 1)


def _widened(basis: Array, more: Array) -> Array:
    return np.vstack([basis, orthonormal(outside(more, basis))]) if len(more) else basis


def _choose(present: Array, sources: Array, basis: Array) -> list[int]:
    """The sources that clearly help, best first."""
    chosen: list[int] = []
    while len(chosen) < min((len(present) - len(basis)) // ROWS_PER_SOURCE, len(sources) - 1):
        t = np.abs(np.nan_to_num(_t_values(present, sources, basis)))
        if 2 * special.stdtr(len(present) - len(basis), -t.max()) * len(sources) > KEEPING_LEVEL:
            break
        chosen.append(int(t.argmax()))
        basis = _widened(basis, sources[chosen[-1:]])
    return chosen


def _t_values(present: Array, sources: Array, basis: Array) -> Array:
    """Of each source alone beside the basis. The error is the larger of the classical and HC2's."""
    present, sources = outside(present, basis), outside(sources, basis)
    energy = np.square(sources).sum(axis=1, keepdims=True)
    energy = np.where(energy > NEGLIGIBLE * len(present), energy, np.nan)
    slopes = sources @ present[:, None] / energy
    squares, influence = np.square(present - slopes * sources), np.square(sources) / energy
    leverage = (np.square(basis).sum(axis=0) + influence).clip(max=0.9)
    classical = squares.sum(axis=1) / max(len(present) - len(basis) - 1 - FITTED_RATES, 1)
    robust = (influence * squares / (1 - leverage)).sum(axis=1)
    variance = np.maximum(classical, robust) + 1e-300
    return np.asarray(slopes[:, 0] * np.sqrt(energy[:, 0] / variance))
