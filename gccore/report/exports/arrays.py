"""A result for NumPy and MATLAB. Every matrix is (target, source)."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.report.exports.tables import to_pandas
from gccore.results.graph import Graph, Place
from gccore.results.result import Result


def npz(result: Result) -> bytes:
    """`json` holds the whole result, for Result.load."""
    whole = np.frombuffer("".join(result.json_pieces()).encode(), np.uint8)
    arrays: dict[str, Any] = _arrays(result) | {"json": whole}
    np.savez_compressed(saved := io.BytesIO(), allow_pickle=False, **arrays)
    return saved.getvalue()


def mat(result: Result) -> bytes:
    """Text goes in cell arrays, which keep each name's own length."""
    from scipy.io import savemat

    arrays = {
        name: array.astype(object) if array.dtype.kind == "U" else array
        for name, array in _arrays(result).items()
    }
    savemat(saved := io.BytesIO(), arrays, do_compression=True, oned_as="column")
    return saved.getvalue()


def _arrays(result: Result) -> dict[str, Array]:
    arrays = {
        key: np.array(texts, dtype=str)
        for key in ("channels", "axes", "notes", "not_compared", "sensors")
        if (texts := getattr(result, key)) is not None
    }
    arrays |= _of_graph(result.graph)
    if result.patterns is not None:
        arrays["patterns"] = result.patterns
    if spectrum := result.graph.spectrum:
        arrays["spectrum_frequencies"] = spectrum.frequencies
    if bands := result.graph.bands:
        arrays["band_names"] = np.array([band.name for band in bands], dtype=str)
        arrays["band_limits"] = np.array([(band.low, band.high) for band in bands])
    if result.inflow is not None and result.outflow is not None:
        arrays |= {"inflow": result.inflow, "outflow": result.outflow}
    for key, column in to_pandas(result).items():
        if key in ("source", "target", "state"):
            arrays[f"edge_{key}"] = np.array(list(column), dtype=str)
        elif column.dtype == "string":
            arrays[f"edge_{key}"] = np.array(list(column.fillna("")), dtype=str)
        else:
            arrays[f"edge_{key}"] = column.to_numpy(float, na_value=np.nan)
    arrays["adjacency"] = result.adjacency()
    if result.graph.windows or result.graph.states:
        arrays |= _stacked("graph", result.graphs())
    if result.graph.subjects:
        arrays |= _stacked("subject", result.graph.of_subjects())
    return arrays


def _stacked(prefix: str, placed: Iterable[tuple[Place, Graph]]) -> dict[str, Array]:
    """The graphs' places and arrays, on a first axis."""
    places, graphs = zip(*placed, strict=True)
    arrays = {f"{prefix}_{key}": np.array([place[key] for place in places]) for key in places[0]}
    each = [*map(_of_graph, graphs)]
    for name, like in {name: it for ours in each for name, it in ours.items()}.items():
        blank = np.full(like.shape, np.nan)
        arrays[f"{prefix}_{name}"] = np.array([ours.get(name, blank) for ours in each])
    return arrays


def _of_graph(graph: Graph) -> dict[str, Array]:
    """Its measures, predictors, net flows and spectrum, and its bands stacked on a first axis."""
    arrays = dict(graph.measures)
    if graph.predicting is not None:
        arrays["predicting"] = graph.predicting
    if flows := graph.flows:
        arrays |= {"net_flows": flows.net, "net_flows_low": flows.low, "net_flows_high": flows.high}
        arrays["leader_q_values"] = flows.q_values
    if graph.spectrum:
        arrays |= {f"spectrum_{name}": it for name, it in graph.spectrum.arrays().items()}
    if bands := graph.bands:
        blank = np.full(graph.scores.shape, np.nan)
        for name in dict.fromkeys(name for band in bands for name in band.measures):
            arrays[f"band_{name}"] = np.array([band.measures.get(name, blank) for band in bands])
        called = [blank > 0 if band.called is None else band.called for band in bands]
        arrays["band_adjacency"] = np.array(called)
    return arrays
