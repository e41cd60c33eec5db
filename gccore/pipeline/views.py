"""The wrapper that runs any model's fit for each window, each label, or each label in each window.

A view is one such piece of the series, and is fitted whole within a part. Scores are comparable
only under the same lag and penalty, so a few pilot views choose those for all. The stages are:

    FitPilot -> FitViews, CompareLabels -> ShareSources

The last two are only for labels that are contrasted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.base.caps import PILOTS
from gccore.base.errors import InputError
from gccore.base.sharing import shared_property
from gccore.data import slicing
from gccore.data.labels import read_labels
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.outline import Outline
from gccore.data.series import Series
from gccore.pipeline import states
from gccore.pipeline.batches import fit_views, views_in_a_batch
from gccore.pipeline.explaining import Likely, explain
from gccore.pipeline.fit import Fit
from gccore.pipeline.frequencies import Frequencies
from gccore.pipeline.one_graph import OneGraphFit
from gccore.pipeline.pilots import Pilot, run_pilot, shared_choices
from gccore.pipeline.preparing import Prepared
from gccore.pipeline.strengths import overlaid
from gccore.results.graph import Graph, Window
from gccore.results.notes import Note, on_the_data
from gccore.results.result import Result
from gccore.runtime.parts import AnyPart, Finished, Part, Progress, cut, found_by
from gccore.settings.recipe import Recipe
from gccore.settings.settings import WITHOUT_VIEWS, Settings
from gccore.settings.views import View, largest_view, list_views, overlap_of

LONG_VIEWS_PER_PART = 2  # one for each core of a small worker


class ViewsFit(Fit[Recipe]):
    def __init__(
        self,
        series: Series,
        settings: Settings,
        resolve: Callable[[Settings, Outline], Recipe],
        inner: type[OneGraphFit[Any]],
        prepared: Prepared | None = None,
        frequencies: Frequencies | None = None,
    ) -> None:
        """`inner` is the model's own kind of fit."""
        super().__init__(series, settings, resolve, prepared, frequencies)
        self._inner = inner

    @shared_property
    def views(self) -> list[View]:
        return list_views(self.recipe, self.outline)

    @shared_property
    def batch(self) -> int:
        """How many views go through together, or 0."""
        return views_in_a_batch(self.recipe, largest_view(self.recipe, self.outline).rows(1))

    def fit_of(self, view: View) -> OneGraphFit[Any] | None:
        """The model's fit of one view, or None if that has too few rows."""
        piece = view.of(self.series)
        if self._rows(piece, self.recipe.max_lag) < FEWEST_ROWS:
            return None
        settings = self.settings.without_views().changed(spectrum=self.recipe.spectrum)
        return self._inner(piece, settings, self.resolve, frequencies=self.frequencies)

    def plan(self, finished: Finished) -> list[AnyPart]:
        chosen, count = self._chosen(finished), len(self.views)
        if not found_by(FitPilot, finished):
            pilots = self._pilots(chosen["max_lag"])
            return [
                FitPilot(share=0.0, view=at, lag_is_open=self.recipe.lag_is_open, chosen=chosen)
                for at in pilots
            ]
        if results := _results(finished):
            if self.recipe.window or found_by(ShareSources, finished):
                return []
            graphs = [result.graph if result else None for result in results]
            lacking, shared = states.lacking_sources(graphs, self.recipe.fdr)
            return [ShareSources(share=0.0, view=at, edges=shared, chosen=chosen) for at in lacking]
        parts: list[AnyPart] = [
            FitViews(share=(stop - start) / count, start=start, stop=stop, chosen=chosen)
            for start, stop in cut(0, count, self.batch or LONG_VIEWS_PER_PART)
        ]
        if not self.recipe.window:
            parts.append(CompareLabels(share=0.0, chosen=chosen))
        return parts

    def combine(self, finished: Finished) -> Result:
        results = _results(finished)
        for part, strengths in finished:
            if isinstance(part, ShareSources) and (own := results[part.view]):
                results[part.view] = replace(own, graph=overlaid(own.graph, self.recipe, strengths))
        fitted = [result for result in results if result is not None]
        unfitted = Graph(fitted[0].channels, notes=[Note.of("unfitted")])
        graphs = [
            replace(result.graph if result else unfitted, name=view.label, metrics={})
            for view, result in zip(self.views, results, strict=True)
        ]
        metrics = {
            key: as_lists(np.mean([np.array(it.metrics[key], float) for it in fitted], axis=0))
            for key in fitted[0].metrics
        }
        notes = (
            on_the_data(self.series.notes) + states.label_notes(self.series) * self.recipe.by_label
        )
        mean = Graph.mean_of(graphs, overlap_of(self.views))
        listings = mean.listings | {"removed": [*self.series.mistyped]}
        whole = Result(
            replace(mean, metrics=metrics, notes=notes, listings=listings),
            settings=fitted[0].settings | {key: getattr(self.recipe, key) for key in WITHOUT_VIEWS},
        )
        if self.recipe.window:
            return self._with_windows(whole, graphs)
        return states.with_states(whole, graphs, found_by(CompareLabels, finished)[0])

    def _with_settings(self, settings: Settings) -> Self:
        return type(self)(
            self.series, settings, self.resolve, self._inner, self.prepared, self.frequencies
        )

    def _rows(self, piece: Series, max_lag: int) -> int:
        return piece.outline().when_filled(self.recipe.clean).rows(max_lag)

    def _pilots(self, max_lag: int) -> list[int]:
        """A view with enough rows from the middle of each third of them."""
        pilots = []
        for start, stop in cut(0, len(self.views), -(-len(self.views) // PILOTS)):
            for at in sorted(range(start, stop), key=lambda at: abs(2 * at - start - stop)):
                if self._rows(self.views[at].of(self.series), max_lag) >= FEWEST_ROWS:
                    pilots.append(at)
                    break
        if not pilots:
            raise InputError(
                f"No window or label has {FEWEST_ROWS} usable rows at max_lag={max_lag}. A row and "
                "its lags must lie within one window and one label, with no value missing."
            )
        return pilots

    def _chosen(self, finished: Finished) -> dict[str, Any]:
        """The settings that all views share, as far as they are known yet."""
        pilots = found_by(FitPilot, finished)
        return shared_choices(pilots) if pilots else {"max_lag": self._longest_lag}

    @shared_property
    def _longest_lag(self) -> int:
        """No row reaches across a change of label, so short runs of a label afford fewer lags."""
        series = self.series
        if self.recipe.by_label and series.labels is not None:
            changes = np.flatnonzero(series.labels[1:] != series.labels[:-1]) + 1
            series = replace(series, gaps=(*series.gaps, *changes.tolist()))
        return self.resolve(self.settings, series.outline().when_filled(self.recipe.clean)).max_lag

    def _with_windows(self, whole: Result, graphs: list[Graph]) -> Result:
        outline, by_label = self.series.outline(), self.recipe.by_label
        per_window = len(outline.classes) if by_label else 1
        windows, notes = [], list(whole.graph.notes)
        for at in range(0, len(graphs), per_window):
            ours, span = graphs[at : at + per_window], self.views[at].window
            assert span is not None
            graph = replace(Graph.mean_of(ours), states=ours) if by_label else ours[0]
            times = slicing.times(self.series, span.start, span.stop)
            windows.append(replace(graph, window=Window(span.start, span.stop, **times)))
        if by_label:
            notes.append(Note.of("windows not compared"))
        if left := outline.trial_length - max(self.views[-1].window or [0]) - 1:
            notes.append(Note.of("left over", samples=left))
        graph = replace(whole.graph, windows=windows, notes=notes)
        not_compared = list(outline.classes) if by_label else None
        return with_flows(replace(whole, graph=graph, not_compared=not_compared))


def with_flows(result: Result) -> Result:
    """With each window's flows into and out of each channel, as arrays over the windows."""
    blank = np.full((2, len(result.channels)), np.nan)
    flows = (window.flows for window in result.graph.windows or ())
    inflow, outflow = np.stack([(it.inflow, it.outflow) if it else blank for it in flows], axis=1)
    return replace(result, inflow=inflow, outflow=outflow)


@dataclass(frozen=True, kw_only=True)
class FitPilot(Part[ViewsFit, Pilot]):
    view: int
    lag_is_open: bool  # and then the lag that was chosen so far is the longest to try

    can_use_gpu = True

    def run(self, fit: ViewsFit, device: str, progress: Progress) -> Pilot:
        inner = fit.fit_of(fit.views[self.view])
        assert inner is not None  # pilots are chosen for having the rows
        return run_pilot(inner, self.lag_is_open, device, progress)


@dataclass(frozen=True, kw_only=True)
class FitViews(Part[ViewsFit, list[Result | None]]):
    """Fit views `start` to `stop`. One with too few rows gives None."""

    start: int
    stop: int

    can_use_gpu = True

    def run(self, fit: ViewsFit, device: str, progress: Progress) -> list[Result | None]:
        def fit_of(at: int) -> OneGraphFit[Any] | None:
            return fit.fit_of(fit.views[at])

        def keep(at: int, inner: OneGraphFit[Any], finished: Finished) -> Result:
            return _kept(inner.combine(finished), fit.views[at], fit.series)

        places = range(self.start, self.stop)
        return fit_views(places, fit_of, keep, Result, fit.batch > 0, device, progress)


@dataclass(frozen=True, kw_only=True)
class CompareLabels(Part[ViewsFit, states.Comparison]):
    def run(self, fit: ViewsFit, device: str, progress: Progress) -> states.Comparison:
        labels = read_labels(fit.series.labels)
        assert labels is not None
        return states.compare(fit, labels.classes, labels.names, progress)


@dataclass(frozen=True, kw_only=True)
class ShareSources(Part[ViewsFit, dict[str, Array]]):
    """Find one label's strengths again, from mechanisms with the sources of all the labels."""

    view: int
    edges: list[Likely]

    def run(self, fit: ViewsFit, device: str, progress: Progress) -> dict[str, Array]:
        inner = fit.fit_of(fit.views[self.view])
        assert inner is not None  # it has been fitted before
        found = explain(inner.prepared, inner.recipe, inner.frequencies, self.edges, progress)
        return found.strengths


def _results(finished: Finished) -> list[Result | None]:
    return [result for some in found_by(FitViews, finished) for result in some]


def _kept(result: Result, view: View, series: Series) -> Result:
    result = result.lightened()
    if view.window and (changes := result.graph.listings.get("changes")):
        changes = [_in_the_trial(it, view.window.start, series) for it in changes]
        graph = replace(result.graph, listings=result.graph.listings | {"changes": changes})
        return replace(result, graph=graph)
    return result


def _in_the_trial(moment: dict[str, Any], start: int, series: Series) -> dict[str, Any]:
    """A window counts its samples from its own start, and its seconds too if it has no times."""
    sample, rate = moment["sample"] + start, series.sampling_rate
    time = sample / rate if rate and series.times is None else moment["time"]
    return moment | {"sample": sample, "time": time}
