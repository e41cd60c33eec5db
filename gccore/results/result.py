"""What a fit found. Every matrix is [target][source]."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.base.text import counted
from gccore.results import calling, storage
from gccore.results.flows import Leader
from gccore.results.graph import Edge, Graph, Link, Place, as_dicts
from gccore.results.measures import LISTINGS, MEASURES, PAIR
from gccore.results.notes import Note
from gccore.settings.questions import QUESTIONS
from gccore.settings.settings import Settings

POPULATION, THESE_RECORDINGS = "the population", "these recordings"  # what a study holds for
LOOSEST_RATE = 0.5  # at which differences can be called again


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The graph of the whole fit, which holds those of any windows or states, and how it was made.

    Each key of the result's JSON is an attribute. A value that does not exist is NaN in an array,
    and null in JSON.
    """

    graph: Graph
    inflow: Array | None = None  # (window, channel), as each window's leaders have them
    outflow: Array | None = None
    differences: list[dict[str, Any]] | None = None  # None where no states were compared
    # The next surest, up to a q-value of LOOSEST_RATE, so that another rate needs no new fit.
    uncalled_differences: list[dict[str, Any]] | None = None
    not_compared: list[str] | None = None  # the states that `differences` says nothing of
    path: dict[str, Any] | None = None
    kernel: dict[str, list[float]] | None = None
    curves: dict[str, list[float]] | None = None  # against a truth
    settings: dict[str, Any] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    study: dict[str, Any] | None = None  # its unit, its subjects, and what the result holds for
    contrasts: list[dict[str, Any]] | None = None  # of a study, with every pair's effect
    # Each channel's net flow, set against another condition's or group's. The surest come first.
    leader_contrasts: list[dict[str, Any]] | None = None
    sensors: list[str] | None = None  # those that were unmixed, if the channels are sources
    components: list[dict[str, Any]] | None = None  # each as a Component
    positions: dict[str, Any] | None = None  # of the channels or the sensors, if the file has them

    @property
    def patterns(self) -> Array | None:
        """(channel, sensor): how each source shows at the sensors."""
        sources = (self.components or [])[: len(self.channels)]
        return np.array([it["pattern"] for it in sources]) if sources else None

    @property
    def channels(self) -> list[str]:
        return self.graph.channels

    @property
    def axes(self) -> list[str]:
        return list(PAIR)

    @property
    def scores(self) -> Array:
        return self.graph.scores

    @property
    def edges(self) -> list[Edge]:
        return self.graph.edges

    @property
    def predictors(self) -> list[Edge]:
        return self.graph.predictors

    @property
    def leaders(self) -> list[Leader]:
        return self.graph.leaders

    @property
    def answer(self) -> str:
        return str(self._words["answer"])

    @property
    def mechanisms(self) -> dict[str, Any] | None:
        return self.graph.mechanisms

    @property
    def links(self) -> list[Link] | None:
        return self.graph.links

    @property
    def notes(self) -> list[str]:
        """The most important come first. They cover its windows, conditions and subjects."""
        return [*self._words["notes"]]

    @property
    def note_records(self) -> list[dict[str, Any]]:
        return [*map(asdict, self.graph.notes)]

    @property
    def is_of_a_population(self) -> bool:
        """Whether its edges and differences were tested over subjects."""
        return bool(self.study and self.study["holds_for"] == POPULATION)

    @property
    def method(self) -> dict[str, Any] | None:
        return asdict(self.graph.method) if self.graph.method else None

    @property
    def metrics(self) -> dict[str, Any]:
        return self.graph.metrics

    @cached_property
    def windows(self) -> list[dict[str, Any]] | None:
        return as_dicts(self.graph.windows, self._words_of)

    @cached_property
    def states(self) -> list[dict[str, Any]] | None:
        return as_dicts(self.graph.states, self._words_of)

    @cached_property
    def subjects(self) -> list[dict[str, Any]] | None:
        return as_dicts(self.graph.subjects, self._words_of)

    @cached_property
    def spectrum(self) -> dict[str, Any] | None:
        return dict(vars(self.graph.spectrum)) if self.graph.spectrum else None

    @cached_property
    def bands(self) -> list[dict[str, Any]] | None:
        return [band.to_dict(self.channels) for band in self.graph.bands or ()] or None

    def __getattr__(self, name: str) -> Any:
        """Every other measure or listing, such as `p_values`. It is None where there is none."""
        if name in LISTINGS:
            return self.graph.listings.get(name)
        if name not in MEASURES:
            raise AttributeError(f"A Result has no {name!r}.", name=name, obj=self)
        return self.graph.measures.get(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *MEASURES, *LISTINGS})

    def __repr__(self) -> str:
        graph = self.graph
        noun = "window" if graph.windows else "condition" if graph.states else "edge"
        parts = counted(len(graph.windows or graph.states or graph.edges), noun)
        return f"<Result of {self.settings.get('model')}: {len(self.channels)} channels, {parts}>"

    def graphs(self) -> Iterator[tuple[Place, Graph]]:
        """Each graph that calls edges, after where it belongs: its window, its state or both."""
        return self.graph.leaves()

    def has(self, measure: str) -> bool:
        """Whether any graph that calls edges has it."""
        return any(measure in graph.measures for _, graph in self.graphs())

    def state_names(self) -> list[str]:
        """Those of the whole series, or those that each window has."""
        holder = self.graph.windows[0] if self.graph.windows else self.graph
        return [str(state.name) for state in holder.states or ()]

    @property
    def state_noun(self) -> str:
        """A study's states are the groups of a trait, unless they come from labels."""
        return "group" if self.study and not self.settings.get("by_label") else "condition"

    def ranked(self, among: Array | None = None) -> Iterator[Edge]:
        """Pairs of different channels, likeliest first: all, or those true in a mask."""
        return self.graph.ranked(among)

    def adjacency(self) -> Array:
        """(target, source): true for each called edge. Windows or states stack on a first axis."""
        stacked = np.array([graph.adjacency() for _, graph in self.graphs()])
        return stacked if self.graph.windows or self.graph.states else np.asarray(stacked[0])

    def at_fdr(self, fdr: float) -> "Result":
        """With its findings called at another false discovery rate, and no new fit."""
        fdr, before = Settings.parse({"fdr": fdr}).fdr, self.settings["fdr"]
        if fdr == before and self.settings.get("threshold") is None:
            return self
        notes = self.graph.notes
        if not any(note.kind == "first rate" for note in notes):
            notes = [*notes, Note.of("first rate", fdr=before)]
        given = self.provenance.get("given", {}) | {"fdr": fdr}
        given.pop("threshold", None)
        return replace(
            self,
            graph=replace(calling.at_rate(self.graph, fdr), notes=notes),
            settings=self.settings | {"fdr": fdr, "threshold": None},
            provenance=self.provenance | {"given": given},
        )._with_differences_called()

    def with_differences(self, candidates: list[dict[str, Any]] | None) -> "Result":
        """candidates reach to LOOSEST_RATE. Those within the result's own rate are called."""
        if candidates is None:
            return self
        both = replace(self, differences=candidates, uncalled_differences=[])
        return both._with_differences_called()

    def _with_differences_called(self) -> "Result":
        if self.differences is None:
            return self
        every, fdr = [*self.differences, *(self.uncalled_differences or ())], self.settings["fdr"]
        every.sort(key=lambda it: (it["q_value"], it["p_value"]))
        rest = [it for it in every if it["q_value"] > fdr]
        return replace(
            self,
            differences=every[: len(every) - len(rest)],
            uncalled_differences=None if self.uncalled_differences is None else rest,
        )

    def lightened(self) -> "Result":
        """Without the scores along its path, which are its bulk, and which no view keeps."""
        return replace(self, path=self.path and self.path | {"scores": None})

    def to_dict(self) -> dict[str, Any]:
        return dict(self._json_items())

    def json_pieces(self) -> Iterator[str]:
        """The result as JSON, a key at a time, so that a large one is never whole in memory."""
        for index, (key, value) in enumerate(self._json_items()):
            yield f'{"," if index else "{"}"{key}": {json.dumps(value, allow_nan=False)}'
        yield "}\n"

    def packed_pieces(self) -> Iterator[bytes]:
        """The same, in the form that is quickest to read. The service keeps it."""
        path = self.path and self.path | {"scores": storage.array_from_json(self.path["scores"])}
        return storage.packed(self._items() | {"path": path})

    @classmethod
    def from_packed(cls, file: IO[bytes]) -> "Result":
        """What `packed_pieces` gave."""
        return cls.from_dict(storage.unpacked(file))

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Result":
        graph = storage.graph_from_json(stored["channels"], stored)
        if not graph.fitted:
            raise KeyError("scores")
        own = {key: stored[key] for key in _own_keys() if key in stored}
        for key in ("inflow", "outflow"):
            own[key] = storage.array_from_json(own.get(key))
        return cls(graph, **own)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Result":
        """What `save` wrote: a folder, a .json or an .npz."""
        try:
            return cls.from_dict(storage.read_json(Path(path)))
        except (ValueError, KeyError, TypeError, AttributeError, BadZipFile):
            raise InputError(f"{str(path)!r} is not a gclab result, as .json or .npz.") from None

    def _json_items(self) -> Iterator[tuple[str, Any]]:
        return ((key, storage.to_json(key, value)) for key, value in self._items().items())

    def _items(self) -> dict[str, Any]:
        always: dict[str, Any] = {"method": None, "metrics": {}}
        always |= dict.fromkeys(("windows", "states", "subjects"))
        graph = self.graph.to_dict(self._words_of)
        graph |= {key: value for key, value in always.items() if key not in graph}
        own = {key: getattr(self, key) for key in [*_own_keys(), "patterns", "axes"]}
        return {"channels": self.channels} | graph | own

    # These conveniences are the only code in gccore that imports from a layer above its own.
    # pyproject.toml lists them.

    def to_pandas(self, table: str = "edges") -> Any:
        """The called edges as a DataFrame, or another tidy table by its file's name: subjects."""
        from gccore import report

        return report.to_pandas(self) if table == "edges" else report.tidy(self, table)

    def to_networkx(self) -> Any:
        """The called edges, each from its source to its target."""
        from gccore import report

        return report.to_networkx(self)

    def plot(self, name: str = "network", **selection: Any) -> Any:
        """A matplotlib Figure. The keywords are those of a Selection, such as fdr.

        A question's name, such as "forecast", draws its reply, and takes that method's keywords.
        """
        from gccore import asking, report

        if name in QUESTIONS:
            data = selection.pop("data", None)
            return report.draw_reply(asking.ask(self, QUESTIONS[name].parse(selection), data))
        return report.draw(self, name, report.Selection.parse(selection))

    # Each question gives a DataFrame, whose `attrs` have its `answer` and `notes` in words. `data`
    # is anything that `fit` takes. `which` names the subject, state or window, if there are any.

    def forecast(self, steps: int, data: Any = None, **which: Any) -> Any:
        """Every channel's path with its 95% interval, from the end of `data` or of the fit's."""
        return self._asked("forecast", data, steps=steps, **which)

    def what_if(
        self,
        steps: int,
        *,
        push: Mapping[str, float] | None = None,
        hold: Mapping[str, float] | None = None,
        data: Any = None,
        **which: Any,
    ) -> Any:
        """The effect on every channel of adding to some at step 1, or of holding them."""
        return self._asked("what_if", data, steps=steps, push=push, hold=hold, **which)

    def paths(self, source: str, target: str, steps: int, **which: Any) -> Any:
        """The part of a push of 1 that each route carries, summed over the steps."""
        return self._asked("paths", None, source=source, target=target, steps=steps, **which)

    def root_causes(self, data: Any, **which: Any) -> Any:
        """Every channel, by how likely it is that its own mechanism broke in the new data."""
        return self._asked("root_causes", data, **which)

    def _asked(self, name: str, data: Any, **given: Any) -> Any:
        from gccore import asking

        return asking.as_frame(asking.ask(self, QUESTIONS[name].parse(given), data))

    def save(self, path: str | PathLike[str]) -> list[str]:
        """Every file into a folder, or one in the format of its ending. Returns their names."""
        from gccore import report

        return report.save(self, Path(path))

    @cached_property
    def _words(self) -> dict[str, Any]:
        return self._words_of(self.graph)

    def _words_of(self, graph: Graph) -> dict[str, Any]:
        """They come from the numbers each time, so they cannot fall out of step with them."""
        from gccore import report

        return {"answer": report.answer(self, graph), "notes": report.notes(self, graph)}

    def _repr_html_(self) -> str:
        from gccore import report

        return report.notebook_summary(self)


def _own_keys() -> list[str]:
    """The keys of a result that are not its graph's."""
    return [field.name for field in fields(Result) if field.name != "graph"]
