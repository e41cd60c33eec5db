"""What a fit found. Every matrix is [target][source]."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict
from zipfile import BadZipFile

import numpy as np

from gccore.base.errors import InputError
from gccore.data.series import Array

WHOLE_NUMBERS = ("lags", "signs", "time_reversal")
MATRICES = ("scores", "p_values", "q_values", "lag_scores", *WHOLE_NUMBERS)
GRAPH_KEYS = (*MATRICES, "edges", "notes", "method")
ARRAYS = (*MATRICES, "contrast", "weights", "inflow", "outflow")


class Edge(TypedDict):
    source: str
    target: str
    score: float
    lag: int | None
    sign: int | None
    p_value: float | None
    q_value: float | None
    passes_time_reversal: bool | None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A value that does not exist is NaN in these arrays, and null in JSON."""

    channels: list[str]
    scores: Array
    p_values: Array | None = None
    q_values: Array | None = None
    lags: Array | None = None
    signs: Array | None = None
    lag_scores: Array | None = None  # (target, lag - 1)
    time_reversal: Array | None = None  # 1 where an edge passes the check
    edges: list[Edge] = field(default_factory=list)
    windows: list[dict[str, Any]] | None = None  # each with the GRAPH_KEYS
    inflow: Array | None = None  # (window, channel)
    outflow: Array | None = None
    states: list[dict[str, Any]] | None = None  # each with the GRAPH_KEYS
    differences: list[dict[str, Any]] | None = None  # None where no states were compared
    not_compared: list[str] | None = None  # the states that `differences` says nothing of
    method: dict[str, Any] | None = None  # what the test did
    path: dict[str, Any] | None = None
    kernel: dict[str, list[float]] | None = None
    curves: dict[str, list[float]] | None = None  # against a truth
    metrics: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    axes: list[str] = field(default_factory=lambda: ["target", "source"])

    def __repr__(self) -> str:
        counted = "windows" if self.windows else "states" if self.states else "edges"
        edges = f"{len(getattr(self, counted))} {counted}"
        return f"<Result of {self.settings.get('model')}: {len(self.channels)} channels, {edges}>"

    def graphs(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each graph that calls edges, after where it belongs: its window, its state or both."""
        for window in self.windows or [vars(self)]:
            place = {key: window[key] for key in ("start", "stop") if key in window}
            for state in window.get("states") or [window]:
                yield place | ({"state": state["name"]} if "name" in state else {}), state

    def state_names(self) -> list[str]:
        """Those of the whole series, or those that each window has."""
        holder = self.windows[0] if self.windows else vars(self)
        return [state["name"] for state in holder.get("states") or ()]

    def ranked(self, among: Array | None = None) -> Iterator[Edge]:
        """Pairs of different channels, strongest first: all, or those true in a mask."""
        pairs = ~np.eye(len(self.channels), dtype=bool)
        targets, sources = np.nonzero(pairs if among is None else pairs & among)
        order = np.argsort(-self.scores[targets, sources], kind="stable")
        for pair in zip(targets[order], sources[order], strict=True):
            yield Edge(
                source=self.channels[pair[1]],
                target=self.channels[pair[0]],
                score=float(self.scores[pair]),
                lag=_entry(self.lags, pair, int),
                sign=_entry(self.signs, pair, int),
                p_value=_entry(self.p_values, pair, float),
                q_value=_entry(self.q_values, pair, float),
                passes_time_reversal=_entry(self.time_reversal, pair, bool),
            )

    def adjacency(self) -> Array:
        """(target, source): true for each called edge. Windows or states stack on a first axis."""
        stacked = np.array([self.marked(graph["edges"]) for _, graph in self.graphs()])
        return stacked if self.windows or self.states else np.asarray(stacked[0])

    def marked(self, edges: list[Edge]) -> Array:
        place = {name: at for at, name in enumerate(self.channels)}
        called = np.zeros(self.scores.shape, dtype=bool)
        for edge in edges:
            called[place[edge["target"]], place[edge["source"]]] = True
        return called

    # These hand over to modules that build on this one, and that load large libraries.

    def at_fdr(self, fdr: float) -> "Result":
        """With the edges called at another false discovery rate, and no new fit."""
        from gccore.output.selection import Focus

        return Focus.parse({"fdr": fdr}).recalled(self)

    def to_pandas(self) -> Any:
        """The called edges as a DataFrame; with windows or states, those of each in turn."""
        from gccore.output.exports.tables import edge_frame

        return edge_frame(self)

    def to_networkx(self) -> Any:
        """The called edges, each from its source to its target."""
        from gccore.output.exports.graphs import to_networkx

        return to_networkx(self)

    def plot(self, name: str = "network", **focus: Any) -> Any:
        """A matplotlib Figure. The keywords are fdr, window, state, source and target."""
        from gccore.output import figures
        from gccore.output.selection import Focus

        return figures.draw(self, name, Focus.parse(focus))

    def save(self, path: str | PathLike[str]) -> list[str]:
        """Every file into a folder, or one in the format of its ending. Returns their names."""
        from gccore.output import exports as export

        return export.save(self, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Result":
        """What `save` wrote: a folder, a .json or an .npz."""
        file = Path(path) / "result.json" if Path(path).is_dir() else Path(path)
        try:
            if file.suffix.lower() != ".npz":
                return cls.from_dict(json.loads(file.read_bytes()))
            with np.load(file) as arrays:
                return cls.from_dict(json.loads(arrays["json"].tobytes()))
        except (ValueError, KeyError, TypeError, BadZipFile):
            raise InputError(f"{str(path)!r} is not a gclab result, as .json or .npz.") from None

    def _repr_html_(self) -> str:
        from gccore.output.exports.report import summary

        return summary(self)

    def json_pieces(self) -> Iterator[str]:
        """The result as JSON, a key at a time, so that a large one is never whole in memory."""
        for index, (key, value) in enumerate(vars(self).items()):
            text = json.dumps(plain(value, key), allow_nan=False)
            yield f'{"," if index else "{"}"{key}": {text}'
        yield "}\n"

    def to_dict(self) -> dict[str, Any]:
        return {key: plain(value, key) for key, value in vars(self).items()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Result":
        return cls(
            **_with_arrays(
                {item.name: data[item.name] for item in fields(cls) if item.name in data}
            )
        )


def _with_arrays(data: dict[str, Any]) -> dict[str, Any]:
    arrays = {key: np.array(data[key], dtype=float) for key in ARRAYS if data.get(key) is not None}
    nested = {
        key: [*map(_with_arrays, data[key])] for key in ("windows", "states") if data.get(key)
    }
    return data | arrays | nested


def _entry(matrix: Array | None, pair: tuple[int, int], kind: type) -> Any:
    return None if matrix is None or np.isnan(matrix[pair]) else kind(matrix[pair])


def plain(value: Any, key: str = "") -> Any:
    """Arrays as lists, with None for NaN. `key` is what the value stands under."""
    if isinstance(value, dict):
        return {name: plain(item, name) for name, item in value.items()}
    if key in ("windows", "states") and isinstance(value, list):
        return [plain(item) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    exists = np.isfinite(value)
    cells = np.where(exists, value, 0).astype(int if key in WHOLE_NUMBERS else float).astype(object)
    cells[~exists] = None
    return cells.tolist()
