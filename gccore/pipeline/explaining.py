"""The step after the classifier: each channel's mechanism, from its own past and likely sources."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data.lagged import FEWEST_ROWS, split_in_blocks
from gccore.linear.intervals import Estimate
from gccore.mechanisms.accuracy import held_out_share, lag_scores
from gccore.mechanisms.actions import Action, actions
from gccore.mechanisms.changes import with_changes
from gccore.mechanisms.channels import Channels
from gccore.mechanisms.codings import is_bounded, pulls
from gccore.mechanisms.levels import outputs_of
from gccore.mechanisms.mechanism import fit_mechanism, with_every_source
from gccore.mechanisms.regression import REQUIRED, Regression
from gccore.mechanisms.strengths import stand_ins, strengths
from gccore.mechanisms.terms import Term
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.keeping import Possible, kept_mechanisms
from gccore.pipeline.preparing import Prepared
from gccore.pipeline.responses import Listed
from gccore.prepare.own_rows import own_rows
from gccore.results.measures import (
    CHANGING_MEAN,
    CHANGING_MEAN_AND_VARIANCE,
    MEAN,
    MEAN_AND_VARIANCE,
    VARIANCE,
    VARIANCE_FOLLOWS,
    benjamini_hochberg,
)
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress
from gccore.settings.recipe import Recipe

LIKELY_PROBABILITY, LIKELY_Q = 0.3, 0.3  # the second is for edges that a test calls
MOST_SOURCES, MOST_RELATIVES = 16, 8  # of one target, and of its sources together
USUAL_LAGS = 3  # are tried of every source, unless the user has said which
MOST_ROWS = 100_000
KEPT_ROWS, FEWEST_KEPT_ROWS = 0.8, 0.3  # the shares that a stand-in, and a late edge, must leave
EARLY = 3  # lags before that at which a relative should tell most of a source
FORMS = (
    "lags",
    "first_lags",
    "last_lags",
    "signs",
    "acts_on",
    "variance_follows",
    "variance_signs",
)

# A likely edge: its target, its source, the lag at which it seems strongest, and its longest lag.
Likely = tuple[int, int, int, int]


@dataclass(frozen=True, eq=False)
class Explained:
    """What the mechanisms say. The first two are (target, source), and NaN but for likely edges."""

    strengths: dict[str, Array]  # with their intervals, by the names that a graph has for them
    forms: dict[str, Array]  # by the names in FORMS
    own_gains: Array  # (target,): the strength of its own past
    lag_scores: Array  # (target, lag)
    errors: Array  # (2, target): held out, of the mechanism and of the own past alone
    responses: list[dict[str, Any]]
    changes: list[dict[str, Any]]
    mechanisms: dict[str, Any] | None = None  # as a graph keeps them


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
    possible: Sequence[Possible] | None = None,
) -> Explained:
    """Fit every channel's mechanism to the steady series. If `straight`, it is all the lines.

    Given the `possible` edges, the mechanisms are kept too.
    """
    floor, count = frequencies.held.floor * recipe.clean, len(recipe.nodes)
    explainer = _Explainer(prepared, recipe, edges, floor, straight)
    names = "strengths", "strengths_low", "strengths_high", "strength_biases", "strength_errors"
    found = Explained(
        {name: np.full((count, count), np.nan) for name in names},
        {name: np.full((count, count), np.nan) for name in FORMS},
        np.zeros(count),
        np.zeros((count, recipe.max_lag)),
        np.full((2, count), np.nan),
        [],
        [],
    )
    listed = map_on_cores(lambda at, _: explainer.fill_in(at, found), range(count), progress)
    for edge in (it for ours in listed for it in ours):
        found.responses.extend(edge.responses())
        found.changes.extend(edge.changes())
    if possible is None:
        return found
    chosen = explainer.channels, explainer.terms, possible, explainer.affordable
    return replace(found, mechanisms=kept_mechanisms(prepared, recipe, *chosen))


class _Explainer:
    """What the mechanisms of one graph share."""

    def __init__(
        self,
        prepared: Prepared,
        recipe: Recipe,
        edges: Sequence[Likely],
        floor: float,
        straight: bool,
    ) -> None:
        self.data = data = prepared.steady
        self.recipe, self.raw = recipe, prepared.data
        self.channels = Channels.of(data, floor, None if straight else self.raw)
        self.straight, nodes = straight, np.arange(len(recipe.nodes))
        self.allowed = recipe.priors.allowed(nodes)
        self.into: list[list[Likely]] = [[] for _ in nodes]
        self.out_of: list[list[Likely]] = [[] for _ in nodes]
        self.terms: list[list[Term]] = [[] for _ in nodes]  # of each mechanism, once it is fitted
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
            line
            for channel in range(len(nodes), len(self.channels.values))
            for line in self._at_lags(channel, range(recipe.max_lag + 1))
        ]

    def fill_in(self, target: int, found: Explained) -> list[Listed]:
        """Write the target's row of each array, and give what is to be listed of its sources."""
        channels, edges = self.channels, self.into[target][:MOST_SOURCES]
        lines, may_bend = self._lines(target, edges)
        others = [*stand_ins(channels, self._relatives(target, edges), self.affordable)]
        deepest = max([self.recipe.max_lag, *(it.lag + it.span - 1 for it in [*lines, *others])])
        usable = self.history >= deepest
        rows = np.flatnonzero(usable if self.seen is None else usable & self.seen[target])
        if len(rows) < FEWEST_ROWS / 2:
            return []
        rows = np.ascontiguousarray(rows[:: -(-len(rows) // MOST_ROWS)])
        outputs = outputs_of(channels, target, rows, may_bend)
        fits = self._fits(outputs, rows, lines, may_bend)
        self.terms[target] = fits[0].terms
        own = [it for it in lines if it.channel == target]
        sources = [edge[1] for edge in edges if edge[1] != target and fits[0].places_of(edge[1])]
        alone = [Regression.of(channels, it, rows, self._all_of(own)) for it in outputs]
        found.errors[:, target] = [held_out_share(it, self.held[rows]) for it in (fits, alone)]
        found.lag_scores[target] = lag_scores(fits, [target, *sources], self.recipe.max_lag)

        # The first lags all count, as in a linear strength: beside the stand-ins, any may matter.
        terms = dict.fromkeys([*fits[0].terms, *own, *(it for it in lines if it.lag <= USUAL_LAGS)])
        estimate = strengths(channels, outputs, rows, terms, others, [*sources, target])
        found.own_gains[target] = estimate.raw[-1]
        if not sources:
            return []
        on_the_mean = {source: estimate.at(at) for at, source in enumerate(sources)}
        lags = self._variance_lags(deepest)
        acting = actions(channels, fits, on_the_mean, lags, is_bounded(self.raw, target))
        for source, action in acting.items():
            for name, value in _form(action).items():
                found.forms[name][target, source] = value
        seen = [self._share_seen(source, it.lag, rows) for source, it in acting.items()]
        estimate = Estimate.joined([it.estimate for it in acting.values()]).over(np.array(seen))
        for name, values in estimate.as_strengths().items():
            found.strengths[name][target, sources] = values
        shared = self.data, channels, self.recipe.max_lag, target
        return [Listed(*shared, source, action) for source, action in acting.items()]

    def _fits(
        self, outputs: list[Term], rows: Array, lines: list[Term], may_bend: list[Term]
    ) -> list[Regression]:
        """One for each output. They have the same terms: all that any of them took."""
        if self.straight:
            return [Regression.of(self.channels, outputs[0], rows, self._all_of(lines))]
        fits = [self._fit(output, rows, lines, may_bend) for output in outputs]
        if len(fits) == 1:
            return [with_changes(self.channels, fits[0], lines)]
        terms = self._all_of([term for fit in fits for term in fit.terms])
        return [Regression.of(self.channels, output, rows, terms) for output in outputs]

    def _fit(
        self, output: Term, rows: Array, lines: list[Term], may_bend: list[Term]
    ) -> Regression:
        where, rest = (self.channels, output, rows), (may_bend, self.covariates, self.held[rows])
        sources = {line.channel for line in lines} - {target := output.channel}

        def silent_in(fit: Regression) -> list[int]:
            return [it for it in sources if not fit.places_of(it)]

        fit = fit_mechanism(*where, lines, *rest)
        # A source may show only beside its own causes, as a river's gain between two gauges does.
        causes = {edge[1] for it in silent_in(fit) for edge in self.into[it]}
        causes = {it for it in causes - sources - {target} if self.allowed[target, it]}
        first = self.recipe.lags[:USUAL_LAGS]
        if more := [line for it in sorted(causes) for line in self._at_lags(it, first)]:
            fit = fit_mechanism(*where, lines + more, *rest)
        return with_every_source(self.channels, fit, silent) if (silent := silent_in(fit)) else fit

    def _at_lags(self, channel: int, lags: Iterable[int]) -> list[Term]:
        return [line for lag in lags for line in self.channels.lines(channel, lag)]

    def _variance_lags(self, deepest: int) -> Sequence[int]:
        """All that the rows allow, since the classifier's lags are those of the mean."""
        if self.straight:
            return []
        recipe = self.recipe
        return (
            recipe.lags
            if recipe.only_its_lags
            else range(1, min(deepest, recipe.longest_delay) + 1)
        )

    def _all_of(self, lines: Sequence[Term]) -> dict[Term, float]:
        return dict.fromkeys([*self.covariates, *lines], REQUIRED)

    def _lines(self, target: int, edges: Sequence[Likely]) -> tuple[list[Term], list[Term]]:
        """Each lag at which a channel may act on the target, and those that may be bent."""
        recipe = self.recipe
        usual = max(recipe.max_lag, min(USUAL_LAGS * (not recipe.only_its_lags), self.affordable))
        lines = self._at_lags(target, range(1, usual + 1)) if self.allowed[target, target] else []
        may_bend = [*lines]
        for _, source, strongest, longest in edges:
            last = max(usual, min(longest + 1, recipe.longest_delay, self.possible))
            lags = recipe.lags if recipe.only_its_lags else range(1, last + 1)
            lines += self._at_lags(source, lags)
            may_bend += self._at_lags(source, (it for it in lags if it <= usual or it == strongest))
            if self.channels.is_angle(source) and self.channels.is_angle(target):
                lines += [term for lag in lags for term in pulls(source, lag, target)]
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


def _form(action: Action) -> dict[str, float]:
    """Those of the FORMS that it has."""
    effect, variance, (first, last) = action.effect, action.variance, action.span
    form = {"lags": action.lag, "signs": action.sign, "acts_on": VARIANCE}
    if first < last:
        form |= {"first_lags": first, "last_lags": last}
    if effect and effect.changes:
        form["acts_on"] = CHANGING_MEAN_AND_VARIANCE if variance else CHANGING_MEAN
    elif effect:
        form["acts_on"] = MEAN_AND_VARIANCE if variance else MEAN
    if variance:
        follows = VARIANCE_FOLLOWS.index("size" if variance.by_size else "value")
        form |= {"variance_follows": follows, "variance_signs": variance.sign}
    return form
