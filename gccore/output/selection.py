"""Which part of a result a figure or a file shows, and at what false discovery rate."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import ConfigDict, Field

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.options import Options
from gccore.data.series import find_name
from gccore.results import calling
from gccore.results.graph import Graph, Window
from gccore.results.result import Result

LEAST_SCALE = 0.15  # so that a graph of noise looks pale


class Selection(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    noun: ClassVar[str] = "option"

    fdr: float | None = Field(default=None, gt=0, lt=1, description="Call the edges at this rate")
    window: int | None = Field(default=None, ge=0, description="Counted from 0")
    state: str | None = Field(default=None, description="By name")
    source: str | None = Field(default=None, description="With target: the edge to show")
    target: str | None = None
    band: str | None = Field(default=None, description="By name, for a study's dots")
    subject: str | None = Field(default=None, description="Show this subject's own graph")

    def refuse_all_but(self, taken: tuple[str, ...], name: str) -> None:
        """A file that passed over a selection would seem to show what it does not."""
        if extra := [key for key in self.model_dump(exclude_none=True) if key not in taken]:
            raise InputError(f"{name} does not take {listed(extra)}, only {listed(taken)}.")

    def recalled(self, result: Result) -> Result:
        """The whole result, with its edges called at `fdr`. No new fit is needed for that."""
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

    def graph(self, result: Result, must_be_fitted: bool = True) -> Graph:
        """The graph of the window and the state that are selected."""
        graph = self.within(result.graph if self.window is None else _windows(result)[self.window])
        if must_be_fitted and not graph.fitted:
            raise InputError("That graph had too few usable rows, and was not fitted.")
        return graph

    def within(self, whole: Graph) -> Graph:
        """The state's graph in `whole`. Of several, it is their mean, with the edges most call."""
        graphs = [graph for _, graph in whole.leaves()]
        if self.state is not None:
            if not (names := [*{graph.name: 0 for graph in graphs if graph.name is not None}]):
                raise InputError("This result has no states. They come with by_label, or redcliff.")
            name = names[find_name(self.state, names, "state", "states")]
            graphs = [graph for graph in graphs if graph.name == name]
        return graphs[0] if len(graphs) == 1 else calling.by_majority(graphs)

    def channel(self, result: Result, name: str) -> int:
        return find_name(name, result.channels, "The edge", "channels")

    def pair(self, result: Result, weights: Array) -> tuple[int, int]:
        """The target and the source. What is not selected is that of the greatest weight."""
        among = np.ones(weights.shape, dtype=bool)
        if self.target:
            among[np.arange(len(among)) != self.channel(result, self.target)] = False
        if self.source:
            among[:, np.arange(len(among)) != self.channel(result, self.source)] = False
        if among.sum() > 1:
            np.fill_diagonal(among, False)
        target, source = np.argwhere(among)[weights[among].argmax()]
        return int(target), int(source)

    def places(self, result: Result, spell: Callable[[object], str], of_several: str) -> list[str]:
        """The window and the state in words. `of_several` leads "windows" if none is selected."""
        places = [] if self.subject is None else [spell(self.subject)]
        if self.window is not None:
            places.append(span(_windows(result)[self.window].window))
        elif result.graph.windows:
            places.append(f"{of_several} windows")
        if self.state is not None:
            places.append(f"State {spell(self.state)}")
        elif result.state_names():
            places.append(f"{of_several} states")
        return places

    def title(self, result: Result, spell: Callable[[object], str] = str) -> str:
        return ", ".join([*self.places(result, spell, "Called in most"), rule(result)])

    def largest_score(self, result: Result) -> float:
        """The top of the scale. All graphs share it, and one wild window does not set it."""
        between = ~np.eye(len(result.channels), dtype=bool)
        graphs = [graph for _, graph in result.graphs()]
        if self.window is None and result.graph.windows:
            graphs = [result.graph]
        tops = [np.nanmax(graph.scores[between]) for graph in graphs if graph.fitted]
        return max(float(np.quantile(tops, 0.9, method="higher")), LEAST_SCALE)


def span(window: Window | None) -> str:
    assert window
    start, stop = window.start_time, window.stop_time
    if start is None:
        return f"Samples {window.start} to {window.stop}"
    return f"{start} to {stop}" if isinstance(start, str) else f"Time {start:g} to {stop:g}"


def rule(result: Result) -> str:
    if (threshold := result.settings.get("threshold")) is not None:
        return f"threshold {threshold:g}"
    return f"FDR {result.settings.get('fdr', 0.05):g}"


def _windows(result: Result) -> list[Graph]:
    return result.graph.windows or []
