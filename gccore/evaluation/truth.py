"""A known graph to score a result against. No model ever sees it."""

import base64
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    FailFast,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    WithJsonSchema,
    model_validator,
)

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.options import Options
from gccore.data.outline import Outline
from gccore.evaluation.edge_set import EdgeSet, Pair

NOT_A_MATRIX = (
    "A truth matrix is rows of equal length, or one such matrix for each condition. Every cell "
    "is a finite number, true or false, with 0 where there is no edge."
)
_PAIRS: TypeAdapter[list[Pair]] = TypeAdapter(Annotated[list[Pair], FailFast()])
_ROWS = list[list[float | bool]]


def _as_edges(given: Any) -> EdgeSet:
    return EdgeSet.of(given if isinstance(given, EdgeSet) else _PAIRS.validate_python(given))


def as_matrix(given: Any) -> Array:
    """NumPy checks the cells, since pydantic would make an object, or an error, for each."""
    try:
        cells = np.asarray(given, dtype=bool if getattr(given, "dtype", None) == "bool" else float)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(NOT_A_MATRIX) from None
    if cells.ndim not in (2, 3) or not np.isfinite(cells).all():  # None has become NaN
        raise ValueError(NOT_A_MATRIX)
    return cells.astype(bool, copy=False)


Edges = Annotated[
    Iterable[Pair],
    PlainValidator(_as_edges),
    PlainSerializer(lambda edges: list(edges)),
    WithJsonSchema(_PAIRS.json_schema()),
]
Matrix = Annotated[
    Array,
    PlainValidator(as_matrix),
    PlainSerializer(lambda matrix: matrix.astype(np.uint8).tolist()),
    WithJsonSchema(TypeAdapter(_ROWS | list[_ROWS]).json_schema()),
]


class Truth(Options):
    """`edges` as [source, target] names, or `matrix` as [target][source], or one for each state."""

    noun: ClassVar[str] = "key of a truth"

    edges: Edges | None = None
    matrix: Matrix | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.edges is None) == (self.matrix is None):
            raise ValueError("A truth has either 'edges' or 'matrix'.")
        return self

    @classmethod
    def parse(cls, given: Mapping[str, Any] | Self | None) -> Self:
        """Takes a truth as a user writes it, or as `packed` gave it."""
        match given:
            case {"shape": shape, "bits": bits}:
                cells = np.unpackbits(_expand(bits, "u1"), count=math.prod(shape))
                return cls(matrix=cells.view(bool).reshape(shape))
            case {"names": names, "steps": steps, "dtype": dtype}:
                return cls(edges=EdgeSet(names, _expand(steps, dtype).cumsum(dtype=np.int64)))
        return super().parse(given)

    def packed(self) -> dict[str, Any]:
        """A small JSON form to store: about a bit for a cell, or a byte for an edge, or less."""
        if self.matrix is not None:
            return {"shape": [*self.matrix.shape], "bits": _compress(np.packbits(self.matrix))}
        edges = EdgeSet.of(self.edges or ())
        steps = np.diff(edges.codes, prepend=0)
        steps = steps.astype(np.min_scalar_type(steps.max(initial=0)))
        return {"names": edges.names, "steps": _compress(steps), "dtype": steps.dtype.str}

    def aligned(self, outline: Outline, nodes: Sequence[str]) -> Array:
        """(..., target, source) in the order of `nodes`, without the recording's other channels.

        `outline.channels` are those that were read. A matrix as large as the file's columns, or
        else as those, is in their order. Any other is in the order of the nodes.
        """
        if self.matrix is None:
            edges = EdgeSet.of(self.edges or ())
            if unknown := sorted({*edges.names} - {*outline.columns}):
                raise InputError(
                    f"The truth names {listed(unknown)}, but the channels are "
                    f"{listed(outline.channels)}."
                )
            return edges.among(nodes)
        if self.matrix.ndim == 3 and outline.classes and len(self.matrix) != len(outline.classes):
            raise InputError(
                f"The truth has {len(self.matrix)} graphs, and the labels are "
                f"{listed(outline.classes)}. Give one graph for each, in that order."
            )
        for names in (outline.columns, outline.channels, nodes):
            if self.matrix.shape[-2:] == (len(names), len(names)) and {*nodes} <= {*names}:
                place = {name: at for at, name in enumerate(names)}
                kept = [place[name] for name in nodes]
                return self.matrix.take(kept, axis=-2).take(kept, axis=-1)
        raise InputError(
            f"The truth matrix must be {len(nodes)} × {len(nodes)}: "
            "a row per target and a column per source."
        )


def _compress(values: Array) -> str:
    return base64.b64encode(zlib.compress(values.tobytes(), 1)).decode()


def _expand(text: str, dtype: str) -> Array:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
