"""Asking the classifier about a graph's edges, within what the user has ruled out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gccore.base.arrays import Array
from gccore.base.caps import CACHED_BULK, PART_BULK, bulk_of
from gccore.classifier import screening
from gccore.classifier.evidence.sparse_fits import BENT_LAGS
from gccore.classifier.judgement import Judgement, judge
from gccore.classifier.recording import USUAL_HORIZON, Recording
from gccore.data.lagged import FEWEST_ROWS, Standardised
from gccore.pipeline import hidden_paths
from gccore.runtime.devices import where_it_pays
from gccore.runtime.parallel import map_on_cores
from gccore.runtime.parts import Progress, cut
from gccore.settings.recipe import Recipe

ROW_LAGS = 4  # its shortest regressions need rows with so long a past
UNEVEN_PAST, FEWEST_UNEVEN_ROWS = 20, 100
UNSURE = 0.9


@dataclass(frozen=True, eq=False)
class JudgedEdges:
    """The edges into some of the targets."""

    measures: dict[str, Array]  # each (target, source), with NaN where there is no value
    conditions: dict[str, float]  # what the classifier saw in the recording, and how surely
    horizon: int  # the longest delay that it looked for
    rows: int
    removed: list[dict[str, Any]]  # what the clock explained, which it took out for itself


def can_classify(data: Standardised, recipe: Recipe) -> bool:
    """Whether it is asked to, and the runs are long enough."""
    asked = recipe.call_by == "probability" and recipe.threshold is None
    if data.series.uneven and data.count_rows(UNEVEN_PAST) < FEWEST_UNEVEN_ROWS:
        return False  # in a short course, what a step's length says is most of what there is
    return asked and data.count_rows(ROW_LAGS) >= max(FEWEST_ROWS, data.count_rows(1) / 4)


def target_ranges(recipe: Recipe) -> list[tuple[int, int]]:
    """Those that are judged together: all at once, unless there are too many channels."""
    channels = len(recipe.nodes) + len(recipe.covariates)
    return cut(0, len(recipe.nodes), screening.targets_at_once(channels, horizon_of(recipe)))


@dataclass(frozen=True, eq=False)
class Case:
    """What the classifier is asked of one graph: the edges into some targets."""

    data: Standardised
    recipe: Recipe
    targets: Array
    bent_lag: int

    @property
    def near_lag(self) -> int:
        """Curves are looked for at the first few lags, or up to here; a wider search costs power.

        In short trials it goes to max_lag too, since the search for long delays stops before that.
        """
        data, max_lag = self.data, self.recipe.max_lag
        is_short = data.count_rows(4 * max_lag) < data.count_rows(1) / 2
        return max(self.bent_lag, max_lag * is_short, BENT_LAGS)

    @property
    def bulk(self) -> float:
        return bulk_of(*self.data.series.values.shape)


class _Shown(NamedTuple):
    """What the classifier is shown of a case."""

    recording: Recording
    channels: Array  # their places among the nodes and then the covariates; the targets are first
    rarity: Array  # as in `screening.neighbours`


def classify(cases: Sequence[Case], device: str = "cpu") -> list[JudgedEdges]:
    """Each case by itself, though those of one layout are judged in a batch."""
    return where_it_pays(partial(_classify, cases), device, sum(it.bulk for it in cases))


def _classify(cases: Sequence[Case], device: str) -> list[JudgedEdges]:
    shown = [_shown(it, device) for it in cases]
    alike: dict[tuple[int, int, Hashable], list[int]] = {}
    for at, (case, its) in enumerate(zip(cases, shown, strict=True)):
        key = horizon_of(case.recipe), case.near_lag, its.recording.layout
        alike.setdefault(key, []).append(at)

    def judged(batch: list[int], _: Progress) -> list[tuple[int, Judgement]]:
        first, recordings = cases[batch[0]], [shown[at].recording for at in batch]
        rarity = np.array([shown[at].rarity for at in batch])
        found = judge(recordings, horizon_of(first.recipe), first.near_lag, rarity, device)
        return [*zip(batch, found, strict=True)]

    batches, room = [], CACHED_BULK if device == "cpu" else PART_BULK
    for places in alike.values():
        most = max(int(room / cases[places[0]].bulk), 1)
        batches += [places[start:stop] for start, stop in cut(0, len(places), most)]
    found = dict(pair for some in map_on_cores(judged, batches) for pair in some)
    return [_edges(case, shown[at].channels, found[at]) for at, case in enumerate(cases)]


def _shown(case: Case, device: str) -> _Shown:
    """Covariates are judged as channels, so that they can explain a pair, and are then dropped."""
    data, recipe, horizon = case.data, case.recipe, horizon_of(case.recipe)
    recording = replace(Recording.of(data, recipe.assume), unmixed=bool(recipe.components))
    channels, rarity = np.arange(recording.channels), np.broadcast_to(0.0, 2 * [recording.channels])
    if recording.channels > screening.channels_at_once(horizon):
        channels, rarity = screening.neighbours(recording, case.targets, horizon, device)
    kept = ~np.isin(channels, np.flatnonzero(data.is_total))  # a total would hide its parts' edges
    return _Shown(recording.of_channels(channels[kept]), channels[kept], rarity[np.ix_(kept, kept)])


def _edges(case: Case, channels: Array, found: Judgement) -> JudgedEdges:
    """The judgement of those channels, as the edges into the case's targets."""
    data, recipe, targets = case.data, case.recipe, case.targets
    nodes, asked = len(recipe.nodes), ~data.is_total[targets]
    again = partial(judge, horizon=horizon_of(recipe), max_lag=case.near_lag)
    found = hidden_paths.checked(found, data, channels, recipe.assume, again)

    def spread(matrix: Array, otherwise: float) -> Array:
        """The targets come first among the channels that were judged."""
        whole = np.full((len(targets), len(data.series.channels)), otherwise)
        whole[np.ix_(asked, channels)] = matrix[: asked.sum()]
        return whole[:, :nodes]

    used = found.timing.lags_used
    lags = np.arange(1, len(used) + 1)
    wanted = np.isin(lags, recipe.lags) if recipe.only_its_lags else lags <= recipe.longest_delay
    # An effect that has no lag of its own is within a sample, or is spread over the first few.
    at_once = not recipe.only_its_lags or 1 in recipe.lags
    timely = np.where(used.any(axis=0), used[wanted].any(axis=0), at_once)
    allowed = recipe.priors.allowed(targets) & (targets[:, None] != np.arange(nodes))
    allowed &= asked[:, None] & ~data.is_total
    # Where the reverse is forbidden, and was not sure, a pair has its chance given that.
    reverse, chances = found.probabilities.T, found.probabilities
    as_nodes = channels.clip(max=nodes - 1)  # a covariate's row and column are dropped anyway
    open_ways = recipe.priors.allowed(as_nodes)[:, as_nodes]
    given = (found.link_probabilities - reverse) / (1 - reverse.clip(max=UNSURE))
    chances = np.where(~open_ways.T & (reverse < UNSURE), np.maximum(given, chances), chances)
    # Two channels that share their shocks, and differ in memory, look like a source and its echo.
    chances = np.where(found.timing.twins & ~used.any(axis=0), chances.clip(max=0.5), chances)
    links = found.link_probabilities * (timely & timely.T)
    measures = {
        "probabilities": np.where(allowed, spread(chances * timely, 0.0), np.nan),
        "link_probabilities": np.where(allowed, spread(links, 0.0), np.nan),
        "lags": spread(found.timing.lags, np.nan),
        "longest_lags": spread((used.T * lags * wanted).max(axis=2).T, np.nan),
        "signs": spread(found.timing.signs, np.nan),
        "signs_at_once": spread(found.timing.signs_at_once, np.nan),
    }
    looked, rows = min(len(lags), recipe.longest_delay), data.count_rows(1)
    return JudgedEdges(measures, found.conditions, looked, rows, found.removed)


def joined(pieces: Sequence[JudgedEdges]) -> JudgedEdges:
    """The pieces cover all the targets, in order. A link is kept only if both ends allow it."""
    first = pieces[0]
    measures = {key: np.concatenate([it.measures[key] for it in pieces]) for key in first.measures}
    links = measures["link_probabilities"]
    return JudgedEdges(
        measures | {"link_probabilities": np.minimum(links, links.T)},
        {key: float(np.mean([it.conditions[key] for it in pieces])) for key in first.conditions},
        first.horizon,
        first.rows,
        [it for piece in pieces for it in piece.removed],
    )


def horizon_of(recipe: Recipe) -> int:
    """It looks past a short max_lag too, since a late effect would pass for others if unseen."""
    return max(recipe.longest_delay, USUAL_HORIZON)
