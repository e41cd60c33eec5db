"""The step after the classifier: each channel's mechanism, from its own past and likely sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import FEWEST_ROWS, Standardised, split_in_blocks
from gccore.mechanisms.effects import Effect, effect_of, places_by_lag
from gccore.mechanisms.mechanism import fit_mechanism, with_every_source
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.strengths import stand_ins, strengths
from gccore.mechanisms.terms import Channels, Term
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.preparing import Prepared
from gccore.prepare.own_rows import own_rows
from gccore.results.measures import benjamini_hochberg
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

LIKELY_PROBABILITY, LIKELY_Q = 0.3, 0.2  # the second is for edges that a test calls
MOST_SOURCES, MOST_RELATIVES = 16, 8  # of one target, and of its sources together
USUAL_LAGS = 3  # are tried of every source, unless the user has said which
MOST_ROWS = 100_000
KEPT_ROWS, FEWEST_KEPT_ROWS = 0.8, 0.3  # the shares that a stand-in, and a late edge, must leave
EARLY = 3  # lags before that at which a relative should tell most of a source

# A likely edge: its target, its source, the lag at which it seems strongest, and its longest lag.
Likely = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Explained:
    """What the mechanisms say. The first two are (target, source), and NaN but for likely edges."""

    strengths: dict[str, Array]  # with their intervals, by the names that a graph has for them
    forms: dict[str, Array]  # the lags, their spans and the signs
    own_gains: Array  # (target,): the strength of its own past
    lag_scores: Array  # (target, lag)
    errors: Array  # (2, target): held out, of the mechanism and of the own past alone
    responses: list[dict[str, Any]]


def likely_edges(measures: Mapping[str, Array], fdr: float) -> list[Likely]:
    """Likeliest first: by the classifier's measures, or where it was not asked, by a test's."""
    if (chances := measures.get("probabilities")) is not None:
        pairs, doubts = chances > LIKELY_PROBABILITY, -chances
    elif (doubts := measures.get("p_values", np.empty((0, 0)))).size:
        pairs = benjamini_hochberg(doubts) <= max(fdr, LIKELY_Q)
    else:
        return []
    lags = np.nan_to_num(measures.get("lags", doubts * 0)).clip(1)
    longest = np.fmax(measures.get("longest_lags", lags), lags)
    order = np.argsort(doubts[pairs], kind="stable")
    found = np.column_stack([np.argwhere(pairs), lags[pairs], longest[pairs]])[order].astype(int)
    return [(target, source, lag, last) for target, source, lag, last in found.tolist()]


def explain(
    prepared: Prepared,
    recipe: Recipe,
    frequencies: Frequencies,
    edges: Sequence[Likely],
    progress: Progress,
    straight: bool = False,
) -> Explained:
    """Fit every channel's mechanism to the steady series. If `straight`, it is all the lines."""
    floor, count = frequencies.held.floor * recipe.clean, len(recipe.nodes)
    explainer = _Explainer(prepared.steady, recipe, edges, floor, straight)
    names = "strengths", "strengths_low", "strengths_high", "strength_biases", "strength_errors"
    found = Explained(
        {name: np.full((count, count), np.nan) for name in names},
        {
            name: np.full((count, count), np.nan)
            for name in ("lags", "first_lags", "last_lags", "signs")
        },
        np.zeros(count),
        np.zeros((count, recipe.max_lag)),
        np.full((2, count), np.nan),
        [],
    )
    responses = map_on_cores(lambda at, _: explainer.fill_in(at, found), range(count), progress)
    for values in found.strengths.values():
        values[prepared.spike_pairs] = np.nan
    found.responses.extend(response for ours in responses for response in ours)
    return found


class _Explainer:
    """What the mechanisms of one graph share."""

    def __init__(
        self,
        data: Standardised,
        recipe: Recipe,
        edges: Sequence[Likely],
        floor: float,
        straight: bool,
    ) -> None:
        self.data, self.recipe, self.channels = data, recipe, Channels.of(data, floor)
        self.straight, nodes = straight, np.arange(len(recipe.nodes))
        self.allowed = recipe.priors.allowed(nodes)
        self.into: list[list[Likely]] = [[] for _ in nodes]
        self.out_of: list[list[Likely]] = [[] for _ in nodes]
        for edge in edges:
            self.into[edge[0]].append(edge)
            self.out_of[edge[1]].append(edge)
        self.history = data.series.history()
        ordered = np.sort(self.history[self.history >= recipe.max_lag])[::-1]
        # The longest lags that leave so many of the rows.
        self.affordable, self.possible = (
            int(ordered[min(max(int(share * len(ordered)), FEWEST_ROWS), len(ordered)) - 1])
            for share in (KEPT_ROWS, FEWEST_KEPT_ROWS)
        )
        self.seen = None if data.unseen is None else own_rows(data, recipe.max_lag)
        self.held = np.zeros(len(self.history), dtype=bool)
        self.held[split_in_blocks(data.series, data.lagged(recipe.max_lag).rows)[1]] = True
        self.covariates = [
            Term(channel, lag)
            for channel in range(len(nodes), len(self.channels.values))
            for lag in range(recipe.max_lag + 1)
        ]

    def fill_in(self, target: int, found: Explained) -> list[dict[str, Any]]:
        """Write the target's row of each array, and give the responses to its sources."""
        edges = self.into[target][:MOST_SOURCES]
        lines, may_bend = self._lines(target, edges)
        others = [*stand_ins(self._relatives(target, edges), self.affordable)]
        deepest = max((it.lag + it.span - 1 for it in [*lines, *others]), default=0)
        usable = self.history >= max(deepest, self.recipe.max_lag)
        rows = np.flatnonzero(usable if self.seen is None else usable & self.seen[target])
        if len(rows) < FEWEST_ROWS / 2:
            return []
        rows = np.ascontiguousarray(rows[:: -(-len(rows) // MOST_ROWS)])
        held, own = self.held[rows], [it for it in lines if it.channel == target]
        fit = self._fit(target, rows, lines, may_bend)
        alone = Regression.of(self.channels, target, rows, self._all_of(own))
        found.errors[:, target] = [it.held_out_error(held) for it in (fit, alone)]
        places = {it: places_by_lag(fit, it) for it in (target, *(edge[1] for edge in edges))}
        for lag, theirs in (it for by_lag in places.values() for it in by_lag.items()):
            if lag <= self.recipe.max_lag:
                found.lag_scores[target, lag - 1] += fit.without(theirs)[1] / len(rows)
        found.lag_scores[target] **= 0.5

        sources = [it for it in places if places[it] and it != target]
        effects = {it: effect_of(fit, it, self.channels.grid[it]) for it in sources}
        found.forms["lags"][target, sources] = [it.lag for it in effects.values()]
        found.forms["signs"][target, sources] = [it.sign for it in effects.values()]
        for source, (first, last) in ((at, it.span) for at, it in effects.items()):
            if first < last:
                found.forms["first_lags"][target, source] = first
                found.forms["last_lags"][target, source] = last
        # The first lags all count, as in a linear strength: beside the stand-ins, any may matter.
        terms = dict.fromkeys([*fit.terms, *own, *(it for it in lines if it.lag <= USUAL_LAGS)])
        estimate = strengths(self.channels, target, rows, terms, others, [*sources, target])
        found.own_gains[target] = estimate.raw[-1]
        seen = [self._share_seen(source, it.lag, rows) for source, it in effects.items()]
        for name, values in estimate.over(np.array([*seen, 1])).as_strengths().items():
            found.strengths[name][target, sources] = values[:-1]
        return [self._response(target, *each) for each in effects.items()]

    def _fit(self, target: int, rows: Array, lines: list[Term], may_bend: list[Term]) -> Regression:
        where, rest = (self.channels, target, rows), (may_bend, self.covariates, self.held[rows])
        if self.straight:
            return Regression.of(*where, self._all_of(lines))
        sources = {line.channel for line in lines} - {target}

        def silent_in(fit: Regression) -> list[int]:
            return [it for it in sources if not places_by_lag(fit, it)]

        fit = fit_mechanism(*where, lines, *rest)
        # A source may show only beside its own causes, as a river's gain between two gauges does.
        causes = {edge[1] for it in silent_in(fit) for edge in self.into[it]}
        causes = {it for it in causes - sources - {target} if self.allowed[target, it]}
        first = self.recipe.lags[:USUAL_LAGS]
        if more := [Term(it, lag) for it in sorted(causes) for lag in first]:
            fit = fit_mechanism(*where, lines + more, *rest)
        return with_every_source(*where, fit, silent) if (silent := silent_in(fit)) else fit

    def _all_of(self, lines: Sequence[Term]) -> dict[Term, float]:
        return dict.fromkeys([*self.covariates, *lines], REQUIRED)

    def _lines(self, target: int, edges: Sequence[Likely]) -> tuple[list[Term], list[Term]]:
        """Each lag at which a channel may act on the target, and those that may be bent."""
        recipe = self.recipe
        usual = max(recipe.max_lag, min(USUAL_LAGS * (not recipe.only_its_lags), self.affordable))
        lines = [Term(target, lag) for lag in range(1, usual + 1) if self.allowed[target, target]]
        may_bend = [*lines]
        for _, source, strongest, longest in edges:
            last = max(usual, min(longest + 1, recipe.longest_delay, self.possible))
            lags = recipe.lags if recipe.only_its_lags else range(1, last + 1)
            lines += [Term(source, lag) for lag in lags]
            may_bend += [Term(source, lag) for lag in lags if lag <= usual or lag == strongest]
        return lines, may_bend

    def _relatives(self, target: int, edges: Sequence[Likely]) -> list[tuple[int, int]]:
        """The channels that can stand in for a source, each with its first lag that could.

        They are the target and its sources, and then the sources' own causes and effects.
        """
        members, relatives = {target: 1} | {edge[1]: 1 for edge in edges}, dict[int, int]()
        for _, source, lag, _ in edges:
            for _, cause, earlier, _ in self.into[source]:
                relatives.setdefault(cause, max(lag + earlier - EARLY, 1))
            for effect, _, later, _ in self.out_of[source]:
                relatives.setdefault(effect, max(lag - later - EARLY, 1))
        outside = [it for it in relatives.items() if it[0] not in members][:MOST_RELATIVES]
        return [it for it in [*members.items(), *outside] if self.allowed[target, it[0]]]

    def _share_seen(self, source: int, lag: int, rows: Array) -> float:
        """A value that was filled in has no effect, so a strength falls by about this."""
        if (unseen := self.data.unseen) is None:
            return 1.0
        column = np.flatnonzero(self.data.is_node)[source]
        return max(1 - float(unseen[rows - lag, column].mean()), 1 / len(rows) ** 0.5)

    def _response(self, target: int, source: int, effect: Effect) -> dict[str, Any]:
        """In the units of the prepared series."""
        means, units = self.data.units
        levels, firsts = np.unique(self.channels.grid[source], return_index=True)
        weights = np.zeros(max(self.recipe.max_lag, *effect.slopes))
        weights[np.array([*effect.slopes]) - 1] = [*effect.slopes.values()]
        return {
            "source": self.data.nodes[source],
            "target": self.data.nodes[target],
            "weights": (weights * units[target] / units[source]).tolist(),
            "lag": effect.lag,
            "x": (levels * units[source] + means[source]).tolist(),
            "y": (effect.curve[firsts] * units[target]).tolist(),
        }
