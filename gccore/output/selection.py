"""Which part of a result a figure or a file shows, and at what false discovery rate."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import ConfigDict, Field

from gccore.base.errors import InputError
from gccore.base.options import Options
from gccore.data.series import find_name
from gccore.results.result import GRAPH_KEYS, Result

LEAST_SCALE = 0.15  # so that a graph of noise looks pale


class Focus(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    noun: ClassVar[str] = "option"

    fdr: float | None = Field(default=None, gt=0, lt=1, description="Call the edges at this rate")
    window: int | None = Field(default=None, ge=0, description="Counted from 0")
    state: str | None = Field(default=None, description="By name")
    source: str | None = Field(default=None, description="With target: the edge to follow in time")
    target: str | None = None

    def recalled(self, result: Result) -> Result:
        """The whole result, with its edges called at `fdr`. No new fit is needed for that."""
        if self.window is not None and self.window >= len(result.windows or ()):
            raise InputError(f"The result has {len(result.windows or ())} windows, counted from 0.")
        before = result.settings.get("fdr")
        if self.fdr is None or (self.fdr == before and result.settings.get("threshold") is None):
            return result

        def anew(graph: dict[str, Any]) -> dict[str, Any]:
            changes = {
                key: [each | anew(each) for each in graph[key]]
                for key in ("windows", "states")
                if graph.get(key)
            }
            if graph["q_values"] is None:
                return changes | {"edges": []}
            return changes | {
                "edges": list(_alone(result, graph).ranked(graph["q_values"] <= self.fdr))
            }

        note = (
            f"The edges were called again at a rate of {self.fdr:g}. The other notes, the signs, "
            "the "
            "check in reversed time, F1 and the differences between states are from the fit, at "
            f"{before:g}."
        )
        settings = result.settings | {"fdr": self.fdr, "threshold": None}
        given = result.provenance.get("given", {}) | {"fdr": self.fdr}
        provenance = result.provenance | {
            "given": {key: given[key] for key in given if key != "threshold"}
        }
        return replace(
            result,
            **anew(vars(result)),
            settings=settings,
            notes=[note, *result.notes],
            provenance=provenance,
        )

    def state_of(self, graph: dict[str, Any]) -> dict[str, Any]:
        """That state's graph. Where each window has the states, it is their mean over windows."""
        if self.state is None:
            return graph
        if graph.get("windows"):
            return _mean_of([*map(self.state_of, graph["windows"])], "windows")
        if not (states := graph.get("states")):
            raise InputError("This result has no states. They come with by_label, or redcliff.")
        return dict(
            states[find_name(self.state, [each["name"] for each in states], "state", "states")]
        )

    def graph(self, result: Result) -> Result:
        """One graph. Of several, it is their mean, with the edges that most of them call."""
        whole = vars(result) if self.window is None else (result.windows or [])[self.window]
        graph = self.state_of(whole)
        if graph.get("states"):
            graph = _mean_of(graph["states"], "states")
        if graph["scores"] is None:
            raise InputError("That graph had too few usable rows, and was not fitted.")
        alone = _alone(result, graph)
        if not (graph.get("windows") or graph.get("states")):
            return alone
        inner = [
            state
            for each in graph.get("windows") or [graph]
            for state in each.get("states") or [each]
        ]
        graphs = [each for each in inner if each["scores"] is not None]
        edges = [edge for each in graphs for edge in each["edges"]]
        calls = Counter((edge["source"], edge["target"]) for edge in edges)
        place = {name: at for at, name in enumerate(result.channels)}
        common, signs = np.zeros(result.scores.shape, dtype=bool), np.zeros(result.scores.shape)
        for edge in edges:
            pair, count = (
                (place[edge["target"]], place[edge["source"]]),
                calls[edge["source"], edge["target"]],
            )
            common[pair] = 2 * count > len(graphs)
            signs[pair] += (edge["sign"] or 0) / count
        alone = replace(alone, signs=np.where(np.abs(signs) > 0.5, np.sign(signs), np.nan))
        return replace(alone, edges=list(alone.ranked(common)))

    def title(self, result: Result, spell: Callable[[object], str] = str) -> str:
        places = []
        if self.window is not None:
            places.append(span((result.windows or [])[self.window]))
        elif result.windows:
            places.append("Called in most windows")
        if self.state is not None:
            places.append(f"State {spell(self.state)}")
        elif result.state_names():
            places.append("Called in most states")
        return ", ".join([*places, rule(result)])

    def largest_score(self, result: Result) -> float:
        """The top of the scale. All graphs share it, and one wild window does not set it."""
        between = ~np.eye(len(result.channels), dtype=bool)
        graphs = (
            [vars(result)]
            if self.window is None and result.windows
            else [each for _, each in result.graphs()]
        )
        tops = [each["scores"][between].max() for each in graphs if each["scores"] is not None]
        return max(float(np.quantile(tops, 0.9, method="higher")), LEAST_SCALE)


def span(window: dict[str, Any]) -> str:
    start, stop = window["start_time"], window["stop_time"]
    if start is None:
        return f"Samples {window['start']} to {window['stop']}"
    return f"{start} to {stop}" if isinstance(start, str) else f"Time {start:g} to {stop:g}"


def rule(result: Result) -> str:
    threshold = result.settings.get("threshold")
    return (
        f"FDR {result.settings.get('fdr', 0.05):g}"
        if threshold is None
        else f"threshold {threshold:g}"
    )


def _mean_of(graphs: list[dict[str, Any]], kind: str) -> dict[str, Any]:
    fitted = [graph for graph in graphs if graph["scores"] is not None]
    means = {
        key: np.mean([graph[key] for graph in fitted], axis=0) if fitted else None
        for key in ("scores", "lag_scores")
    }
    return dict.fromkeys(GRAPH_KEYS) | means | {"edges": [], "notes": [], kind: graphs}


def _alone(result: Result, graph: dict[str, Any]) -> Result:
    keys = {key: graph[key] for key in GRAPH_KEYS if key in graph}
    return Result(result.channels, settings=result.settings, **keys)
