"""A graph as JSON holds it, and back. A key that a stored graph lacks is taken to be null."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic_core import from_json  # twice as fast as the standard library's

from gccore.base.arrays import Array, as_lists
from gccore.results.flows import Flows
from gccore.results.graph import Graph, Window
from gccore.results.measures import LISTINGS, MEASURES
from gccore.results.method import Method
from gccore.results.notes import Note
from gccore.results.spectra import BAND_MEASURES, SPECTRUM_ARRAYS, Band, Spectrum


def to_json(key: str, value: Any) -> Any:
    """One value of a result or a graph, with lists for its arrays and dicts for its graphs."""
    if isinstance(value, np.ndarray):
        whole = key in MEASURES and MEASURES[key].kind is not float
        return as_lists(value, int if whole else float)
    if key in ("windows", "states", "subjects", "bands") and value:
        return [{name: to_json(name, item) for name, item in graph.items()} for graph in value]
    if key in ("spectrum", "path") and value:
        return {name: to_json(name, item) for name, item in value.items()}
    if key == "mechanisms" and isinstance(value, dict):
        return {name: to_json(key, item) for name, item in value.items()}
    return value


def array_from_json(stored: Any) -> Array | None:
    return None if stored is None else np.array(stored, dtype=float)


def graph_from_json(channels: list[str], stored: Mapping[str, Any]) -> Graph:
    """Edges and predictors are kept as masks, since each of their values is in the measures too."""
    window = None
    if "start" in stored:
        window = Window(**{field.name: stored[field.name] for field in fields(Window)})

    def inner(key: str) -> list[Graph] | None:
        return [graph_from_json(channels, graph) for graph in stored.get(key) or ()] or None

    return Graph(
        channels,
        _arrays(stored, MEASURES),
        _mask(channels, stored.get("edges")),
        _notes(stored),
        Method(**stored["method"]) if stored.get("method") else None,
        stored.get("metrics", {}),
        stored.get("name"),
        window,
        inner("windows"),
        inner("states"),
        stored.get("links"),
        _spectrum(stored["spectrum"]) if stored.get("spectrum") else None,
        [_band(channels, band) for band in stored.get("bands") or ()] or None,
        {name: stored[name] for name in LISTINGS if stored.get(name) is not None},
        inner("subjects"),
        _is_listed_by_scores(stored.get("edges") or []),
        _mask(channels, stored.get("predictors")),
        _flows(channels, stored),
        stored.get("mechanisms"),
    )


def _notes(stored: Mapping[str, Any]) -> list[Note]:
    """Formats 1 and 2 stored only their text."""
    if "note_records" in stored:
        return [Note(**record) for record in stored["note_records"]]
    return [Note.of("stored", text=text) for text in stored.get("notes", ())]


def _is_listed_by_scores(edges: list[dict[str, Any]]) -> bool:
    """Formats 1 and 2 put the highest score first, which need not be the strongest edge."""
    strengths = [edge.get("strength") or 0 for edge in edges]
    return strengths != sorted(strengths, reverse=True)


def _arrays(stored: Mapping[str, Any], names: Iterable[str]) -> dict[str, Array]:
    return {name: np.array(stored[name], float) for name in names if stored.get(name) is not None}


def _flows(channels: list[str], stored: Mapping[str, Any]) -> Flows | None:
    return Flows.from_leaders(channels, stored["leaders"]) if stored.get("leaders") else None


def _mask(channels: list[str], edges: list[dict[str, Any]] | None) -> Array | None:
    if not edges:
        return None
    place = {name: at for at, name in enumerate(channels)}
    called = np.zeros((len(channels), len(channels)), dtype=bool)
    for edge in edges:
        called[place[edge["target"]], place[edge["source"]]] = True
    return called


def _spectrum(stored: Mapping[str, Any]) -> Spectrum:
    return Spectrum(unit=stored["unit"], **_arrays(stored, ("frequencies", *SPECTRUM_ARRAYS)))


def _band(channels: list[str], stored: Mapping[str, Any]) -> Band:
    measures, called = _arrays(stored, BAND_MEASURES), _mask(channels, stored.get("edges"))
    about = stored["name"], stored["low"], stored["high"]
    return Band(*about, measures, called, _flows(channels, stored))


def packed(whole: Mapping[str, Any]) -> Iterator[bytes]:
    """A line of JSON in which each array is a reference, and then the arrays' values in turn.

    Numbers are most of a large result, and like this they load ten times as fast.
    """
    arrays: list[Array] = []

    def refer(array: Array) -> dict[str, Any]:
        arrays.append(array)
        return {"$array": array.shape}

    yield json.dumps(whole, default=refer).encode() + b"\n"
    yield from (array.astype("<f8").tobytes() for array in arrays)


def unpacked(file: IO[bytes]) -> Any:
    def fetch(found: dict[str, Any]) -> Any:
        if not isinstance(shape := found.get("$array"), list):
            return found
        return np.frombuffer(file.read(8 * prod(shape)), "<f8").reshape(shape)

    return json.loads(file.readline(), object_hook=fetch)


def read_json(path: Path) -> Any:
    """The JSON of a saved result: a folder, a .json, or the copy that an .npz holds."""
    file = path / "result.json" if path.is_dir() else path
    if file.suffix.lower() != ".npz":
        return from_json(file.read_bytes())
    with np.load(file) as arrays:
        return from_json(arrays["json"].tobytes())
