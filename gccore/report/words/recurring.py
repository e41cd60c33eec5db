"""Sentences on what recurs among several graphs: a fit's windows, its conditions, or its bands.

Each graph keeps to the rate by itself, so of a hundred windows a few will call something by chance.
A pair or a leader that a test calls is therefore named only if it passes Simes' test over them all.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from gccore.base.arrays import Array
from gccore.base.text import counted, with_and
from gccore.report.selection import rate_in_words, span
from gccore.report.sizes import commonest, listed_by, sizes
from gccore.report.words.findings import arrow, leaders, leading, q, some
from gccore.results.graph import Graph
from gccore.results.result import Result


@dataclass(frozen=True)
class Recurring:
    """Of a graph that holds windows, conditions or both."""

    result: Result
    whole: Graph

    def findings(self) -> list[str]:
        return [*self._edges(), *self._leaders(), *self._predictors()]

    def absences(self) -> Iterator[str]:
        graphs, unit = self._graphs, "window" if self.whole.windows else self.result.state_noun
        parts = self.whole.windows or graphs
        if not any({"q_values", "predictor_p_values"} & it.measures.keys() for it in graphs):
            yield "No pair could be tested; the notes say why."
        elif not any(graph.adjacency().any() for graph in graphs):
            yield f"No {unit} has an edge at {rate_in_words(self.result)}."
        elif not self.sure_edges().any():
            count = sum(any(graph.adjacency().any() for _, graph in it.leaves()) for it in parts)
            yield (
                f"There is an edge in {count:,} of {counted(len(parts), unit)}, but none is surer "
                "than chance would give in so many."
            )
        if self.whole.flows and not any(self._leaders()):
            yield f"No channel clearly leads over the {unit}s."
        is_empty = self.whole.fitted and not any(it.edges or it.predictors for it in graphs)
        if is_empty and (edge := next(self.whole.strongest()))["score"]:
            yield f"The largest mean flow is {arrow(edge)}, which may be chance."

    @cached_property
    def _graphs(self) -> list[Graph]:
        return [graph for _, graph in self.whole.leaves() if graph.fitted]

    def _edges(self) -> Iterator[str]:
        if not (sure := self.sure_edges()).any():
            return
        pair = self._commonest(Graph.adjacency, sure)
        direct = all("probabilities" in it.measures for it in self._graphs if it.adjacency()[pair])
        kind = "a direct edge" if direct else "an edge by the Granger test"
        if self.result.settings.get("threshold") is not None:
            kind = "above the threshold, which has no error rate,"
        where = self._where(lambda it: it.adjacency()[pair], lambda it: self._sizes(it)[pair])
        yield f"{self._arrow(pair)} is {kind} {where}{_others(sure.sum(), 'edge')}."

    def sure_edges(self) -> Array:
        """A probability needs no allowance for how many graphs there are, but a test does."""
        graphs, used = self._graphs, self.result.settings
        calls = np.asarray(np.any([graph.adjacency() for graph in graphs], axis=0))
        if used.get("threshold") is not None or self.result.has("probabilities"):
            return calls
        q_values = [graph.measures.get("q_values", 1.0 - graph.adjacency()) for graph in graphs]
        return np.asarray(calls & (_simes(np.array(q_values)) <= used["fdr"]))

    def sure_predictors(self) -> Array:
        q_values = np.array([graph.predictor_q_values for graph in self._graphs])
        return np.asarray(_simes(q_values) <= self.result.settings["fdr"])

    def _predictors(self) -> Iterator[str]:
        if not (sure := self.sure_predictors()).any():
            return
        pair = self._commonest(Graph.predictor_pairs, sure)
        where = self._where(lambda it: it.predictor_pairs()[pair], lambda it: self._sizes(it)[pair])
        yield f"{self._arrow(pair)} helps a forecast {where}{_others(sure.sum(), 'predictor')}."

    def in_bands(self) -> Iterator[str]:
        """The pair that a band calls in the most graphs. Only windows need Simes' test."""
        if not (graphs := [graph for graph in self._graphs if graph.bands]):
            return
        blank = np.ones(graphs[0].scores.shape)
        q_values, strengths = (  # each is (graph, band, target, source)
            np.array([[band.measures.get(key, blank) for band in it.bands or ()] for it in graphs])
            for key in ("q_values", "strengths")
        )
        called = q_values <= (fdr := self.result.settings["fdr"])
        called &= _simes(q_values) <= fdr if self.whole.windows else True
        if not called.any():
            return
        band, target, source = commonest(called, strengths)
        ours = dict(zip(graphs, strengths[:, band, target, source], strict=True))
        holding = {*compress(graphs, called[:, band, target, source])}
        where = self._where(holding.__contains__, ours.__getitem__)
        name, pairs = (graphs[0].bands or [])[band].name, int(called.any(axis=(0, 1)).sum())
        yield _helps_in_a_band(self._arrow((target, source)), name, where, pairs)

    def _leaders(self) -> Iterator[str]:
        """One that leads in only some of the graphs is what they were fitted for, and is first."""
        fdr, overall = self.result.settings["fdr"], self.whole.flows
        if flows := [graph.flows for graph in self._graphs if graph.flows]:
            sure = _simes(np.array([np.where(it.net > 0, it.q_values, 1) for it in flows])) <= fdr
            sure &= ~overall.leading(fdr) if overall else True
            totals = np.sum([np.where(it.leading(fdr), it.net, 0) for it in flows], axis=0) * sure
            if totals.any():
                at = int(totals.argmax())
                where = self._where(
                    lambda it: bool(it.flows and it.flows.leading(fdr)[at]),
                    lambda it: it.flows.net[at] if it.flows else 0,
                )
                yield f"{self.whole.channels[at]} leads {where}{_others(sure.sum(), 'leader')}."
        over = " on average over the " + (
            "windows" if self.whole.windows else f"{self.result.state_noun}s"
        )
        yield from (it.sentence for it in leaders(self.result, self.whole, over))

    def _commonest(self, calls: Callable[[Graph], Array], among: Array) -> tuple[int, ...]:
        called = np.array([*map(calls, self._graphs)]) & among
        return commonest(called, np.array([*map(self._sizes, self._graphs)]))

    def _where(self, holds: Callable[[Graph], bool], size: Callable[[Graph], float]) -> str:
        if not self.whole.windows:
            names = [str(it.name) for it in self._graphs if holds(it)]
            return f"in {some(names, self.result.state_noun)}"
        tops, fitted = {}, 0
        for window in self.whole.windows:
            graphs = [graph for _, graph in window.leaves() if graph.fitted]
            fitted += bool(graphs)
            if ours := [*filter(holds, graphs)]:
                tops[window] = max(ours, key=size)
        best = max(tops, key=lambda it: size(tops[it]))
        top = span(self.result, best) + f" in {tops[best].name}" * bool(best.states)
        unit = "fitted " * (fitted < len(self.whole.windows)) + "window"
        most = "most strongly " * (len(tops) > 1)
        return f"in {len(tops):,} of {counted(fitted, unit)}, {most}at {top[0].lower()}{top[1:]}"

    def _sizes(self, graph: Graph) -> Array:
        return sizes(graph, self._size)

    @cached_property
    def _size(self) -> str:
        return listed_by(self.result)

    def _arrow(self, pair: tuple[int, ...]) -> str:
        return f"{self.whole.channels[pair[1]]} → {self.whole.channels[pair[0]]}"


def in_bands(result: Result, graph: Graph) -> Iterator[str]:
    """The bands' edges are predictors, whatever their key says."""
    bands = [band for band in graph.bands or () if band.measured]
    if graph.windows or graph.states:
        yield from Recurring(result, graph).in_bands()
    elif found := [(edge, band) for band in bands for edge in band.edges(graph.channels)]:
        edge, band = max(found, key=lambda both: both[0]["strength"] or 0)
        pairs = len({arrow(it) for it, _ in found})
        yield _helps_in_a_band(arrow(edge), band.name, f"({q(edge['q_value'])})", pairs)
    led: dict[int, list[str]] = {}
    for band in bands:
        for at in leading(result, band.flows)[:1] if band.flows else ():
            led.setdefault(at, []).append(band.name)
    if led:
        clauses = [
            f"{graph.channels[at]} leads in the {with_and(its)} band{'s' * (len(its) > 1)}"
            for at, its in led.items()
        ]
        yield "; ".join(clauses[:3]) + "."


def _helps_in_a_band(pair: str, band: str, where: str, pairs: int) -> str:
    more = f"; the bands have {counted(pairs - 1, 'more pair')}" * (pairs > 1)
    return f"{pair} helps a forecast in the {band} band {where}{more}."


def _simes(q_values: Array) -> Array:
    """Over the first axis. A graph that has no value counts as one that found nothing."""
    ordered = np.sort(np.nan_to_num(q_values, nan=1), axis=0)
    return np.asarray((ordered.T * len(ordered) / np.arange(1, len(ordered) + 1)).min(axis=-1).T)


def _others(count: int, noun: str) -> str:
    rest = int(count) - 1
    return f"; there {'is' if rest == 1 else 'are'} {counted(rest, f'more {noun}')}" * (rest > 0)
