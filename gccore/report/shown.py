"""The findings that a selection shows: each graph's pairs by kind, and its leaders."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.report.selection import Selection, rate_of
from gccore.results.graph import Edge, Graph
from gccore.results.measures import MEASURES
from gccore.results.result import Result
from gccore.results.spectra import Band


class Kind(StrEnum):
    """What is found of a pair, from the strongest claim down."""

    EDGE = "edges"
    LIKELY = "likely"  # such a pair may be a predictor too
    PREDICTOR = "predictors"


@dataclass(frozen=True, eq=False)
class Shown:
    """One graph, over all frequencies or in one band, after a selection's filters."""

    whole: Graph
    band: Band | None
    fdr: float
    channel: int | None = None  # the place of the only channel whose findings are kept
    least_strength: float | None = None
    start: int | None = None  # of its window

    @classmethod
    def of(cls, result: Result, selection: Selection, must_be_fitted: bool = True) -> Self:
        """The graph that is selected. Of several it is their mean, with what most of them call."""
        graph, at = selection.graph(result, must_be_fitted), selection.band_place(result)
        if at is not None and graph.fitted and not graph.bands:
            raise InputError("That graph had too few rows for bands.")
        channel = selection.place_of(result, selection.channel) if selection.channel else None
        band = graph.bands[at] if graph.bands and at is not None else None
        return cls(graph, band, rate_of(result), channel, selection.least_strength)

    @classmethod
    def each(cls, result: Result, selection: Selection, overall: bool = False) -> list[Self]:
        """Each fitted graph that is selected, and then each of its bands, unless one is selected.

        With `overall`, it is only the graph that holds those, whose flows are their mean.
        """
        holder, at = selection.window_of(result) or result.graph, selection.band_place(result)
        channel = selection.place_of(result, selection.channel) if selection.channel else None
        blank = cls(holder, None, rate_of(result), channel, selection.least_strength)
        shown = []
        for place, graph in [({}, holder)] if overall else selection.leaves(holder):
            bands: list[Band | None] = [None, *(graph.bands or ())] * graph.fitted
            for band in bands if at is None else bands[at + 1 : at + 2]:
                shown.append(replace(blank, whole=graph, band=band, start=place.get("start")))
        return shown

    @cached_property
    def graph(self) -> Graph:
        """A band's edges are predictors. It has no scores, so its strengths stand in for them."""
        if not (band := self.band):
            return self.whole
        known = {name: values for name, values in band.measures.items() if name in MEASURES}
        measures = known | {"scores": known["strengths"]}
        return Graph(self.whole.channels, measures, predicting=band.called, flows=band.flows)

    @cached_property
    def pairs(self) -> dict[Kind, Array]:
        """(target, source): true for each pair of that kind that passes the filters."""
        graph, edges = self.graph, self.graph.adjacency()
        kept = ~np.eye(len(edges), dtype=bool)
        if self.channel is not None:
            ours = np.arange(len(kept)) == self.channel
            kept &= ours | ours[:, None]
        if self.least_strength:
            kept &= graph.measures.get("strengths", np.nan) >= self.least_strength
        return {
            Kind.EDGE: kept & edges,
            Kind.LIKELY: kept & graph.likely_pairs(),
            Kind.PREDICTOR: kept & graph.predictor_pairs(),
        }

    @property
    def found(self) -> Array:
        """(target, source): true for each pair of any kind."""
        return np.asarray(np.any([*self.pairs.values()], axis=0))

    @cached_property
    def drawn(self) -> dict[Kind, Array]:
        """As `pairs`, but with each under only its strongest claim."""
        return self.pairs | {Kind.PREDICTOR: self.pairs[Kind.PREDICTOR] & ~self.pairs[Kind.LIKELY]}

    @cached_property
    def channels(self) -> Array:
        """True for each channel that has a net flow, and passes the filters."""
        flows = self.graph.flows
        net = flows.net if flows else np.full(len(self.whole.channels), np.nan)
        kept = net >= (self.least_strength or -np.inf)
        return kept if self.channel is None else kept & (np.arange(len(net)) == self.channel)

    @property
    def leading(self) -> Array:
        """True for each of those that is called a leader."""
        flows = self.graph.flows
        return self.channels & flows.leading(self.fdr) if flows else self.channels

    @property
    def leaders(self) -> list[str]:
        """Their names."""
        return [self.whole.channels[at] for at in np.flatnonzero(self.leading)]

    @property
    def may_be_mixed(self) -> bool:
        """Whether its findings had to pass time reversal."""
        return bool(self.band and "net_strengths" in self.band.measures) or self.whole.is_guarded

    def listed(self, kind: Kind, among: Array | None = None) -> Iterator[Edge]:
        """Its pairs of that kind, or those of a mask, with the q-value that calls that kind.

        Likely edges come likeliest first, and the others strongest first.
        """
        graph, among = self.graph, self.pairs[kind] if among is None else among
        if not among.any():
            return
        places = {name: at for at, name in enumerate(graph.channels)}
        for edge in graph.ranked(among) if kind is Kind.LIKELY else graph.strongest(among):
            if kind is Kind.PREDICTOR and not self.band:
                q_value = graph.predictor_q_values[places[edge["target"]], places[edge["source"]]]
                edge["q_value"] = float(q_value) if np.isfinite(q_value) else None
            yield edge


def edges_are_direct(result: Result) -> bool:
    """Whether the classifier called them, and not a test or a threshold."""
    graphs = [graph for _, graph in result.graphs() if graph.fitted]
    calling = [graph for graph in graphs if graph.adjacency().any()] or graphs
    by_threshold = result.settings.get("threshold") is not None
    return not by_threshold and all("probabilities" in graph.measures for graph in calling)


def nouns(result: Result) -> dict[Kind, str]:
    """What one pair of each kind is called in that result."""
    edge = "direct edge" if edges_are_direct(result) else "edge"
    return {Kind.EDGE: edge, Kind.LIKELY: "likely edge", Kind.PREDICTOR: "predictor"}
