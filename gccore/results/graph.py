"""A graph: channels, measures of their pairs, and its edges, predictors and leaders."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gccore.base.arrays import Array, mean_where_known
from gccore.results.flows import Flows, Leader
from gccore.results.measures import LISTINGS, MEASURES, benjamini_hochberg, edge_columns
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.results.spectra import Band, Spectrum, as_one_family

Edge = dict[str, Any]  # source, target, and a value for each of `edge_columns`
Link = dict[str, Any]  # two channels, and the probability and q_value of their connection
Place = dict[str, Any]  # where a graph belongs: its window's start and stop, and its state
PREDICTOR_KEYS = ("source", "target", "lag", "sign", "strength", "strength_low", "strength_high")


@dataclass(frozen=True)
class Window:
    """Its samples, half-open, and its span in time if the series has a clock."""

    start: int
    stop: int
    start_time: float | str | None = None
    stop_time: float | str | None = None


@dataclass(frozen=True, eq=False)
class Graph:
    """The graph of a whole fit, of a window or of a state. One may hold others.

    Each channel is a source and a target. Users see a window or a state as `to_dict` gives it.
    """

    channels: list[str]
    # Each is named in MEASURES, and has NaN for a value that does not exist. A graph that had too
    # few rows to be fitted has none.
    measures: dict[str, Array] = field(default_factory=dict)
    called: Array | None = None  # (target, source): true for each edge. None calls none.
    notes: list[Note] = field(default_factory=list)
    method: Method | None = None
    metrics: dict[str, Any] = field(default_factory=dict)
    name: str | None = None  # if it is a state's or a subject's
    window: Window | None = None  # if it is a window's
    windows: "list[Graph] | None" = None
    states: "list[Graph] | None" = None
    links: list[Link] | None = None  # pairs that are connected, in a direction that is not settled
    spectrum: Spectrum | None = None
    bands: list[Band] | None = None
    listings: dict[str, Any] = field(default_factory=dict)  # each is named in LISTINGS
    subjects: "list[Graph] | None" = None  # of a study; each has the subject's name
    listed_by_scores: bool = False  # it was stored with its edges in that order, and keeps it
    predicting: Array | None = None  # (target, source): true for each predictor
    flows: Flows | None = None
    mechanisms: dict[str, Any] | None = None  # a System, as dicts that hold arrays or lists

    def __post_init__(self) -> None:
        if unknown := self.measures.keys() - MEASURES.keys():
            raise KeyError(f"The table MEASURES has no row for {sorted(unknown)}.")
        as_floats = {name: np.asarray(values, float) for name, values in self.measures.items()}
        object.__setattr__(self, "measures", as_floats)

    @classmethod
    def mean_of(cls, graphs: Sequence["Graph"], overlap: float = 1) -> "Graph":
        """The measures that can be averaged, over the graphs that were fitted. It calls no edge.

        overlap is how many of them a sample lies in, which is above 1 only for sliding windows.
        """
        means = {
            name: mean_where_known(known)
            for name, measure in MEASURES.items()
            if measure.averaged
            and (known := [graph.measures[name] for graph in graphs if name in graph.measures])
        }
        spectra = [graph.spectrum for graph in graphs if graph.spectrum]
        bands = zip(*(graph.bands for graph in graphs if graph.bands), strict=True)
        flows = [graph.flows for graph in graphs if graph.flows]
        return cls(
            graphs[0].channels,
            means,
            spectrum=Spectrum.mean_of(spectra) if spectra else None,
            bands=as_one_family([Band.mean_of(each, overlap) for each in bands]) or None,
            flows=Flows.mean_of(flows, overlap) if flows else None,
        )

    @property
    def fitted(self) -> bool:
        return "scores" in self.measures

    @property
    def scores(self) -> Array:
        return self.measures["scores"]

    def with_measures(self, **measures: Array) -> "Graph":
        return replace(self, measures=self.measures | measures)

    def with_measures_where(self, known: Array, measures: dict[str, Array]) -> "Graph":
        """With those values for the pairs that are true in `known`, and its own for the rest."""
        own = self.measures
        merged = {key: np.where(known, it, own.get(key, np.nan)) for key, it in measures.items()}
        return self.with_measures(**merged)

    def with_derived_measures(self) -> "Graph":
        """With each that it lacks, and that follows from those that it has."""
        measures = dict(self.measures)
        for name, measure in MEASURES.items():
            if measure.derive and name not in measures and measures.keys() >= {*measure.needs}:
                measures[name] = measure.derive(*(measures[needed] for needed in measure.needs))
        return replace(self, measures=measures)

    def adjacency(self) -> Array:
        """(target, source): true for each called edge, and never on the diagonal."""
        others = ~np.eye(len(self.channels), dtype=bool)
        return np.zeros_like(others) if self.called is None else others & self.called

    @cached_property
    def edges(self) -> list[Edge]:
        """The called edges, strongest first."""
        return [] if self.called is None else list(self.strongest(self.called))

    def changes_of_edges(self) -> list[dict[str, Any]]:
        """Those of the listing `changes` whose pair is called."""
        if not (changes := self.listings.get("changes")):
            return []
        called = {(edge["source"], edge["target"]) for edge in self.edges}
        return [it for it in changes if (it["source"], it["target"]) in called]

    def likely_pairs(self) -> Array:
        """(target, source): true for each that is likelier direct than not, but misses the rate."""
        return np.asarray(~self.adjacency() & (self.measures.get("probabilities", 0.0) > 0.5))

    def predictor_pairs(self) -> Array:
        """(target, source): true for each predictor."""
        return np.zeros_like(self.adjacency()) if self.predicting is None else self.predicting

    def helping_pairs(self, fdr: float) -> Array:
        """(target, source): true for each that would be a predictor with no time reversal."""
        p_values = np.where(self.adjacency(), np.nan, self.measures.get("p_values", np.nan))
        return np.asarray(benjamini_hochberg(p_values) <= fdr)

    @property
    def is_guarded(self) -> bool:
        """Whether its predictors and leaders, or those that it holds, had to pass time reversal."""
        return any("reversal_p_values" in graph.measures for _, graph in self.leaves())

    @cached_property
    def predictor_q_values(self) -> Array:
        """(target, source), over the pairs that are no edges.

        Were the edges counted too, they would pay for calls among the rest that are mostly false.
        """
        p_values = self.measures.get("predictor_p_values", np.nan)
        return benjamini_hochberg(np.where(self.adjacency(), np.nan, p_values))

    @cached_property
    def predictors(self) -> list[Edge]:
        """The pairs that help a forecast and are not known to be direct, strongest first."""
        if self.predicting is None:
            return []
        places = {name: at for at, name in enumerate(self.channels)}
        predictors = []
        for edge in self.strongest(self.predicting):
            pair = places[edge["target"]], places[edge["source"]]
            p_value, q_value = self.measures["predictor_p_values"], self.predictor_q_values
            tested = {"p_value": float(p_value[pair]), "q_value": float(q_value[pair])}
            predictors.append({key: edge[key] for key in PREDICTOR_KEYS} | tested)
        return predictors

    @property
    def leaders(self) -> list[Leader]:
        """Every channel by falling net flow, or none if the graph has no strengths."""
        return self.flows.leaders(self.channels) if self.flows else []

    @property
    def ranking(self) -> Array:
        """(target, source): the probabilities where there are any, and otherwise the scores."""
        return np.nan_to_num(self.measures.get("probabilities", self.scores))

    def ranked(self, among: Array | None = None) -> Iterator[Edge]:
        """Pairs of different channels, likeliest first: all, or those true in a mask."""
        return self._in_order(self.ranking, among)

    def strongest(self, among: Array | None = None) -> Iterator[Edge]:
        """As `ranked`, but by the strengths, or by the scores where there are none."""
        strengths = None if self.listed_by_scores else self.measures.get("strengths")
        return self._in_order(self.scores if strengths is None else np.nan_to_num(strengths), among)

    def _in_order(self, by: Array, among: Array | None) -> Iterator[Edge]:
        pairs = ~np.eye(len(self.channels), dtype=bool)
        targets, sources = np.nonzero(pairs if among is None else pairs & among)
        order = np.lexsort((-self.scores[targets, sources], -by[targets, sources]))
        columns = [
            (column.key, measure, self.measures.get(name))
            for name, measure, column in edge_columns()
        ]
        for target, source in zip(targets[order], sources[order], strict=True):
            edge: Edge = {"source": self.channels[source], "target": self.channels[target]}
            for key, measure, values in columns:
                edge[key] = None if values is None else measure.in_an_edge(values[target, source])
            yield edge

    def leaves(self) -> Iterator[tuple[Place, "Graph"]]:
        """Each graph in this one that calls its own edges, after where it belongs."""
        for window in self.windows or [self]:
            span = window.window
            place: Place = {"start": span.start, "stop": span.stop} if span else {}
            for state in window.states or [window]:
                yield place | ({} if state.name is None else {"state": state.name}), state

    def of_subjects(self) -> Iterator[tuple[Place, "Graph"]]:
        """As `leaves`, in each of its subjects."""
        for subject in self.subjects or ():
            for place, graph in replace(subject, name=None).leaves():
                yield {"subject": subject.name} | place, graph

    def to_dict(self, words: "Words") -> dict[str, Any]:
        """With the keys that it has in JSON, and its measures as arrays."""
        place = asdict(self.window) if self.window else {}
        if self.name is not None:
            place["name"] = self.name
        measures = {
            name: self.measures.get(name)
            for name, measure in MEASURES.items()
            if measure.everywhere or name in self.measures
        }
        optional = {
            "method": self.method and asdict(self.method),
            "metrics": self.metrics,
            "windows": as_dicts(self.windows, words),
            "states": as_dicts(self.states, words),
            "subjects": as_dicts(self.subjects, words),
        }
        bands = [band.to_dict(self.channels) for band in self.bands or ()] or None
        present = {key: value for key, value in optional.items() if value}
        return (
            place
            | words(self)
            | measures
            | {"edges": [*self.edges], "predictors": [*self.predictors], "leaders": self.leaders}
            | {"links": self.links, "note_records": [*map(asdict, self.notes)]}
            | {"spectrum": self.spectrum and dict(vars(self.spectrum)), "bands": bands}
            | {name: self.listings.get(name) for name in LISTINGS}
            | {"mechanisms": self.mechanisms}
            | present
        )


Words = Callable[[Graph], dict[str, Any]]  # gives a graph's `answer` and `notes`


def as_dicts(graphs: list[Graph] | None, words: Words) -> list[dict[str, Any]] | None:
    return [graph.to_dict(words) for graph in graphs] if graphs else None
