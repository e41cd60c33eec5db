"""A result for NumPy and MATLAB. Every matrix is (target, source)."""

import io
from typing import Any

import numpy as np
from scipy.io import savemat

from gccore.data.series import Array
from gccore.output.exports.tables import edge_frame
from gccore.results.result import MATRICES, Result


def npz(result: Result) -> bytes:
    """`json` holds the whole result, for Result.load."""
    whole = np.frombuffer("".join(result.json_pieces()).encode(), np.uint8)
    arrays: dict[str, Any] = _arrays(result) | {"json": whole}
    np.savez_compressed(saved := io.BytesIO(), allow_pickle=False, **arrays)
    return saved.getvalue()


def mat(result: Result) -> bytes:
    """Text goes in cell arrays, which keep each name's own length."""
    arrays = {
        name: array.astype(object) if array.dtype.kind == "U" else array
        for name, array in _arrays(result).items()
    }
    savemat(saved := io.BytesIO(), arrays, do_compression=True, oned_as="column")
    return saved.getvalue()


def _arrays(result: Result) -> dict[str, Array]:
    arrays = {
        key: np.array(texts, dtype=str)
        for key in ("channels", "axes", "notes", "not_compared")
        if (texts := getattr(result, key)) is not None
    }
    arrays |= {
        key: value
        for key in (*MATRICES, "inflow", "outflow")
        if (value := getattr(result, key)) is not None
    }
    for key, column in edge_frame(result).items():
        is_text = key in ("source", "target", "state")
        arrays[f"edge_{key}"] = (
            np.array(list(column), dtype=str)
            if is_text
            else column.to_numpy(float, na_value=np.nan)
        )
    arrays["adjacency"] = result.adjacency()
    if not (result.windows or result.states):
        return arrays
    places, graphs = zip(*result.graphs(), strict=True)
    arrays |= {f"graph_{key}": np.array([place[key] for place in places]) for key in places[0]}
    for key in (*MATRICES, "weights", "contrast"):
        if known := [graph[key] for graph in graphs if graph.get(key) is not None]:
            blank = np.full(np.shape(known[0]), np.nan)
            arrays[f"graph_{key}"] = np.array(
                [blank if graph.get(key) is None else graph[key] for graph in graphs]
            )
    return arrays
