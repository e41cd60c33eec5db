"""Which part of a result a figure or a file shows, and at what false discovery rate."""

import re
from collections.abc import Callable
from dataclasses import replace
from math import floor, log10
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.options import Options
from gccore.data.lookup import as_spelled, find_name
from gccore.report.sizes import scores_are_strengths, sizes
from gccore.results import calling
from gccore.results.graph import Graph, Place
from gccore.results.measures import USUAL_RATE
from gccore.results.result import Result

# The least top of a scale, so that a graph of noise looks pale.
LEAST_SCORE, LEAST_NATS, LEAST_NATS_IN_BAND = 0.15, 0.05, 0.015


class Selection(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    fdr: float | None = Field(default=None, gt=0, lt=1, description="Call findings at this rate")
    window: int | None = Field(default=None, ge=0, description="Counted from 0")
    state: str | None = Field(default=None, description="A condition, by name")
    source: str | None = Field(default=None, description="With target: the edge to show")
    target: str | None = None
    band: str | None = Field(default=None, description="By name: show this band's findings")
    channel: str | None = Field(default=None, description="Show only its own findings")
    least_strength: float | None = Field(default=None, ge=0, description="Show nothing weaker")
    subject: str | None = Field(default=None, description="Show this subject's own graph")

    def refuse_all_but(self, taken: tuple[str, ...], name: str) -> None:
        """A file that passed over a selection would seem to show what it does not."""
        if extra := [key for key in self.model_dump(exclude_none=True) if key not in taken]:
            raise InputError(f"{name} does not take {listed(extra)}, only {listed(taken)}.")

    def recalled(self, result: Result) -> Result:
        """The whole result, with its findings called at `fdr`. No new fit is needed for that."""
        if self.window is not None and self.window >= (count := len(_windows(result))):
            has = f"{count} windows, counted from 0" if count else "no windows"
            raise InputError(f"The result has {has}.")
        return result if self.fdr is None else result.at_fdr(self.fdr)

    def of_subject(self, result: Result) -> Result:
        """The subject's own graphs as a result, if one is selected."""
        if self.subject is None:
            return result
        if not (graphs := result.graph.subjects):
            raise InputError("This result has no subjects.")
        at = find_name(self.subject, [str(it.name) for it in graphs], "subject", "subjects")
        own = Result(replace(graphs[at], name=None), settings=result.settings)
        return replace(own, provenance=result.provenance)

    def window_of(self, result: Result) -> Graph | None:
        return None if self.window is None else _windows(result)[self.window]

    def graph(self, result: Result, must_be_fitted: bool = True) -> Graph:
        """The graph of the window and the condition that are selected."""
        graph = self.within(self.window_of(result) or result.graph)
        if must_be_fitted and not graph.fitted:
            raise InputError("That graph had too few usable rows, and was not fitted.")
        return graph

    def band_place(self, result: Result) -> int | None:
        if self.band is None:
            return None
        if not result.graph.bands:
            raise InputError("This result has no bands.")
        return find_name(self.band, [band.name for band in result.graph.bands], "band", "bands")

    @property
    def filters(self) -> bool:
        """Whether it may hide findings."""
        return bool(self.channel or self.least_strength)

    def only(self, keys: tuple[str, ...]) -> dict[str, Any]:
        return self.model_dump(include={*keys}, exclude_none=True)

    def file_name(self, name: str) -> str:
        """With what is selected, so that one download does not replace another."""
        stem, _, ending = name.rpartition(".")
        chosen = self.model_dump(exclude_none=True, exclude={"fdr"}).items()
        words = [re.sub(r"[^\w.]+", "_", f"{key}_{value}")[:40] for key, value in chosen]
        return f"{'-'.join([stem, *words])}.{ending}"

    def leaves(self, whole: Graph) -> list[tuple[Place, Graph]]:
        """The graphs in `whole`, or only those of the condition that is selected."""
        leaves = [*whole.leaves()]
        if self.state is None:
            return leaves
        if not (names := [*{graph.name: 0 for _, graph in leaves if graph.name is not None}]):
            raise InputError("This result has no conditions. They come with by_label, or redcliff.")
        name = as_spelled(self.state, names, "state", "conditions")
        return [(place, graph) for place, graph in leaves if graph.name == name]

    def within(self, whole: Graph) -> Graph:
        """The condition's graph in `whole`. Of several, it is their mean, with what most call.

        Only the fit can test a mean of flows, so a condition has no leaders over its windows.
        """
        graphs = [graph for _, graph in self.leaves(whole)]
        if len(graphs) == 1:
            return graphs[0]
        mean = calling.by_majority(graphs)
        calls = np.sum([it.predictor_pairs() for it in graphs], axis=0)
        most = 2 * calls > sum(graph.fitted for graph in graphs)
        mean = replace(mean, predicting=most & ~mean.adjacency())
        if self.state is None:
            return replace(mean, flows=whole.flows, bands=whole.bands)
        bands = [replace(band, flows=None) for band in mean.bands or ()]
        return replace(mean, flows=None, bands=bands or None)

    def place_of(self, result: Result, name: str) -> int:
        return find_name(name, result.channels, "The selection", "channels")

    def pair(self, result: Result, weights: Array) -> tuple[int, int]:
        """The target and the source. What is not selected is that of the greatest weight."""
        among = np.ones(weights.shape, dtype=bool)
        if self.target:
            among[np.arange(len(among)) != self.place_of(result, self.target)] = False
        if self.source:
            among[:, np.arange(len(among)) != self.place_of(result, self.source)] = False
        if among.sum() > 1:
            np.fill_diagonal(among, False)
        target, source = np.argwhere(among)[weights[among].argmax()]
        return int(target), int(source)

    def places(
        self, result: Result, spell: Callable[[object], str], of_several: str | None
    ) -> list[str]:
        """The window and the condition in words. Any `of_several` leads those not selected."""
        places = [] if self.subject is None else [spell(self.subject)]
        if window := self.window_of(result):
            places.append(span(result, window))
        elif of_several and result.graph.windows:
            places.append(f"{of_several} windows")
        if self.state is not None:
            places.append(f"{result.state_noun.title()} {spell(self.state)}")
        elif of_several and result.state_names():
            places.append(f"{of_several} {result.state_noun}s")
        return places

    def title(
        self,
        result: Result,
        spell: Callable[[object], str] = str,
        of_several: str | None = "Called in most",
    ) -> str:
        narrowed = [] if self.band is None else [f"band {spell(self.band)}"]
        narrowed += [f"only those of {spell(self.channel)}"] * bool(self.channel)
        narrowed += [f"strength {self.least_strength} or more"] * bool(self.least_strength)
        return ", ".join([*self.places(result, spell, of_several), rule(result), *narrowed])

    def largest(self, result: Result, key: str) -> float:
        """The top of the scale of scores or strengths.

        All graphs share it, and one wild window does not set it.
        """
        between = ~np.eye(len(result.channels), dtype=bool)
        graphs = [graph for _, graph in result.graphs()]
        if self.window is None and result.graph.windows:
            graphs = [result.graph]
        if (at := self.band_place(result)) is not None:
            strengths = [it.bands[at].measures["strengths"] for it in graphs if it.bands]
            return float(np.nan_to_num(strengths).max(initial=LEAST_NATS_IN_BAND))
        tops = [sizes(graph, key)[between].max() for graph in graphs if graph.fitted]
        least = LEAST_NATS if key == "strength" or scores_are_strengths(result) else LEAST_SCORE
        return max(float(np.quantile(tops, 0.9, method="higher")), least)


def span(result: Result, graph: Graph) -> str:
    """A window's, with just the digits that tell it from the next."""
    window = graph.window
    assert window
    start, stop = window.start_time, window.stop_time
    if start is None or stop is None:
        return f"Samples {window.start} to {window.stop}"
    if isinstance(start, str) or isinstance(stop, str):
        return f"{start} to {stop}"
    length = window.stop - window.start
    apart = abs(stop - start) * min((result.settings.get("step") or length) / length, 1)
    digits = max(1 - floor(log10(apart or 1)), 0)
    ends = " to ".join(f"{round(it, digits) + 0:.12g}" for it in (start, stop))
    return f"{ends} s" if is_in_seconds(result) else f"Time {ends}"


def spans_by_start(result: Result) -> dict[int, str]:
    return {it.window.start: span(result, it) for it in _windows(result) if it.window}


def is_in_seconds(result: Result) -> bool:
    """Otherwise its times are in the file's own unit, which is not known."""
    return bool(result.provenance.get("sampling_rate"))


def rule(result: Result) -> str:
    if (threshold := result.settings.get("threshold")) is not None:
        return f"threshold {threshold:g}"
    return f"FDR {rate_of(result):g}"


def rule_in_words(result: Result) -> str:
    rate = rate_in_words(result)
    if (threshold := result.settings.get("threshold")) is not None:
        return f"{rate}, but for edges a threshold of {threshold:g}, which has no error rate"
    return rate


def rate_in_words(result: Result) -> str:
    return f"a false discovery rate of {rate_of(result):g}"


def rate_of(result: Result) -> float:
    return float(result.settings.get("fdr", USUAL_RATE))


def _windows(result: Result) -> list[Graph]:
    return result.graph.windows or []
