"""A graph as JSON holds it, and back. A key that a stored graph lacks is taken to be null."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from gccore.base.arrays import Array, as_lists
from gccore.results.graph import Graph, Window
from gccore.results.measures import MEASURES
from gccore.results.method import Method


def to_json(key: str, value: Any) -> Any:
    """One value of a result or a graph, with lists for its arrays and dicts for its graphs."""
    if isinstance(value, np.ndarray):
        whole = key in MEASURES and MEASURES[key].kind is not float
        return as_lists(value, int if whole else float)
    if key in ("windows", "states") and value:
        return [{name: to_json(name, item) for name, item in graph.items()} for graph in value]
    return value


def array_from_json(stored: Any) -> Array | None:
    return None if stored is None else np.array(stored, dtype=float)


def graph_from_json(channels: list[str], stored: Mapping[str, Any]) -> Graph:
    """The edges are kept as a mask, since each of their values is in the measures too."""
    arrays = {name: array_from_json(stored.get(name)) for name in MEASURES}
    called = None
    if edges := stored.get("edges"):
        place = {name: at for at, name in enumerate(channels)}
        called = np.zeros((len(channels), len(channels)), dtype=bool)
        for edge in edges:
            called[place[edge["target"]], place[edge["source"]]] = True
    window = None
    if "start" in stored:
        window = Window(**{field.name: stored[field.name] for field in fields(Window)})

    def inner(key: str) -> list[Graph] | None:
        return [graph_from_json(channels, graph) for graph in stored.get(key) or ()] or None

    return Graph(
        channels,
        {name: values for name, values in arrays.items() if values is not None},
        called,
        stored.get("notes", []),
        Method(**stored["method"]) if stored.get("method") else None,
        stored.get("metrics", {}),
        stored.get("name"),
        window,
        inner("windows"),
        inner("states"),
        stored.get("links"),
    )


def read_json(path: Path) -> Any:
    """The JSON of a saved result: a folder, a .json, or the copy that an .npz holds."""
    file = path / "result.json" if path.is_dir() else path
    if file.suffix.lower() != ".npz":
        return json.loads(file.read_bytes())
    with np.load(file) as arrays:
        return json.loads(arrays["json"].tobytes())
