"""What a fit found. Every matrix is [target][source]."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, TypedDict

import numpy as np

from gccore.series import Array

WHOLE_NUMBERS = ("lags", "signs", "time_reversal")
MATRICES = ("scores", "p_values", "q_values", "lag_scores", *WHOLE_NUMBERS)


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
    path: dict[str, Any] | None = None
    kernel: dict[str, list[float]] | None = None
    metrics: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    axes: list[str] = field(default_factory=lambda: ["target", "source"])

    def __repr__(self) -> str:
        edges = f"{len(self.edges)} edges"
        return f"<Result of {self.settings.get('model')}: {len(self.channels)} channels, {edges}>"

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

    def json_pieces(self) -> Iterator[str]:
        """The result as JSON, a key at a time, so that a large one is never whole in memory."""
        for index, (key, value) in enumerate(vars(self).items()):
            text = json.dumps(plain(value, key in WHOLE_NUMBERS), allow_nan=False)
            yield f'{"," if index else "{"}"{key}": {text}'
        yield "}\n"

    def to_dict(self) -> dict[str, Any]:
        return {key: plain(value, key in WHOLE_NUMBERS) for key, value in vars(self).items()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Result":
        known = {item.name: data[item.name] for item in fields(cls) if item.name in data}
        for key in MATRICES:
            if known.get(key) is not None:
                known[key] = np.array(known[key], dtype=float)
        return cls(**known)


def _entry(matrix: Array | None, pair: tuple[int, int], kind: type) -> Any:
    return None if matrix is None or np.isnan(matrix[pair]) else kind(matrix[pair])


def plain(value: Any, whole: bool = False) -> Any:
    """Arrays as lists, with None for NaN."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    exists = np.isfinite(value)
    cells = np.where(exists, value, 0).astype(int if whole else float).astype(object)
    cells[~exists] = None
    return cells.tolist()
