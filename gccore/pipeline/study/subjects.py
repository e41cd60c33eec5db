"""The fits of single subjects, each with all the study's channels and its shared choices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data import slicing
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.notes import could_change_the_answer
from gccore.data.outline import Outline
from gccore.data.series import Series
from gccore.data.study import Study
from gccore.granger.edge_test import UntestableError
from gccore.granger.study.first_level import SubjectEffects, subject_effects
from gccore.pipeline.explaining import Explained
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.one_graph import FitMechanisms, OneGraphFit
from gccore.pipeline.study.scope import preparation_of
from gccore.prepare.naming import category_channels, with_text_columns
from gccore.prepare.steps import prepared
from gccore.results.components import Unmixing
from gccore.results.graph import Graph, Window
from gccore.results.masking import without_nodes
from gccore.results.measures import MEAN
from gccore.runtime.parts import Finished, found_by
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings
from gccore.settings.views import View

LEAST_SEEN = 0.2  # of a channel's rows, for its effects to count


@dataclass(frozen=True, eq=False)
class Cell:
    """What was found of one subject in one view."""

    view: int
    graph: Graph
    # The mechanisms' strengths, where the linear ones in `graph` miss how an edge acts. Else NaN.
    fuller_strengths: dict[str, Array]
    settings: dict[str, Any]  # as its fit used them
    effects: SubjectEffects | None  # None if the rows are too few for a regression on every channel
    levels: dict[str, tuple[str, ...]]  # of each category
    rows: int
    window: Window | None


class Subject:
    """One subject's prepared series. It is made for a part and then let go, to bound the memory."""

    def __init__(
        self,
        study: Study,
        name: str,
        settings: Settings,
        resolve: Callable[[Settings, Outline], Recipe],
        fit_class: type[OneGraphFit[Any]],
        unmixing: Unmixing | None = None,
    ) -> None:
        self._resolve, self._fit_class = resolve, fit_class
        self._settings = settings.without_views()
        self.lacking = {*study.outline().lacking.get(name, ())}
        series = prepared_subject(study, name, settings)
        self.series = unmixing.applied(series) if unmixing else series

    def fit_of(
        self, view: View, chosen: dict[str, Any], frequencies: Frequencies | None = None
    ) -> OneGraphFit[Any] | None:
        """None if it has too few rows there."""
        if view.window and view.window.stop > self.series.trial_lengths().max():
            return None
        piece, settings = view.of(self.series), self._settings.with_chosen(chosen)
        if piece is not self.series:  # a subject has no graph but its views' to hold these
            piece = piece.noting(*filter(could_change_the_answer, self.series.notes))
        if piece.usable_rows(chosen.get("max_lag", 1), settings.clean) < FEWEST_ROWS:
            return None
        return self._fit_class(piece, settings, self._resolve, frequencies=frequencies)

    def cell(self, at: int, view: View, fit: OneGraphFit[Any], finished: Finished) -> Cell:
        # One estimator serves all, or a probability that crossed a cut would pass for a contrast.
        result = fit.combine(finished, linear_strengths=True)
        recipe = fit.recipe
        lacking = np.isin(recipe.nodes, [*self.lacking])
        absent = np.array([lacking[group].all() for group in recipe.groups])
        graph, rows = without_nodes(result.graph, absent), fit.data.count_rows(recipe.max_lag)
        window = None
        if span := view.window:
            times = slicing.times(self.series, span.start, span.stop)
            window = Window(span.start, span.stop, **times)
        fuller = _fuller_strengths(graph, found_by(FitMechanisms, finished)[0], self.series)
        levels = {k: it for k, it in self.series.categories.items() if k not in self.lacking}
        return Cell(
            at, graph, fuller, result.settings, _effects(fit, lacking), levels, rows, window
        )


def prepared_subject(study: Study, name: str, settings: Settings) -> Series:
    """After the user's steps, with all the study's channels, and at the study's step."""
    outline = study.outline()
    how = preparation_of(settings.preparation(), outline, outline.subjects[name])
    categories = category_channels(with_text_columns(outline, how), how, study.channels)
    series = _with_stand_ins(study.series_of(name), [*study.channels], categories, settings.seed)
    series = replace(series, notes=(), slower=outline.slower, restated=outline.restated)
    return prepared(series, how, settings.covariates, outline.lacking.get(name, ()))


def _fuller_strengths(graph: Graph, explained: Explained, series: Series) -> dict[str, Array]:
    """Of the edges that act on the variance, change over time, or have an angle or a category."""
    if (acts_on := graph.measures.get("acts_on")) is None:
        return {}
    coded = np.isin(graph.channels, [*series.not_amounts])
    missed = (acts_on > MEAN) | (np.isfinite(acts_on) & (coded | coded[:, None]))
    return {name: np.where(missed, it, np.nan) for name, it in explained.strengths.items()}


def _with_stand_ins(
    series: Series, channels: list[str], categories: list[str], seed: int
) -> Series:
    """Noise stands in for the channels that it lacks, and what is found of those is then blanked.

    So every setting that names channels means the same in each subject. The noise is positive, for
    the sake of `log`.
    """
    if len(series.channels) == len(channels):
        return series
    values = np.random.default_rng(seed).uniform(1, 2, (len(series.values), len(channels)))
    values = np.where(np.isin(channels, categories), values.round(), values)
    values[:, [*map(channels.index, series.channels)]] = series.values
    return replace(series, values=values, channels=tuple(channels))


def _effects(fit: OneGraphFit[Any], lacking: Array) -> SubjectEffects | None:
    seen, unseen = np.ones(len(lacking)), fit.data.unseen
    try:
        if unseen is not None:
            seen = 1 - unseen[fit.f_test.plain.sample.rows][:, fit.data.is_node].mean(axis=0)
        found = subject_effects(fit.f_test.plain, fit.recipe.lags, fit.data.units[1], seen)
    except UntestableError:
        return None
    return found.without(lacking | (seen < LEAST_SEEN))
