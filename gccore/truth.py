"""A known graph to score a result against. No model ever sees it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from gccore.errors import InputError, listed
from gccore.options import Options
from gccore.series import Array, Outline


class Truth(Options):
    """`edges` as [source, target] names, or `matrix` as [target][source], or one for each state."""

    noun: ClassVar[str] = "key of a truth"

    edges: list[tuple[str, str]] | None = None
    matrix: list[list[float]] | list[list[list[float]]] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.edges is None) == (self.matrix is None):
            raise ValueError("A truth has either 'edges' or 'matrix'.")
        return self

    def aligned(self, outline: Outline, nodes: Sequence[str]) -> Array:
        """(..., target, source) over the nodes: no covariates, or channels that were left out."""
        if self.matrix is not None:
            by_state = self.matrix and self.matrix[0] and isinstance(self.matrix[0][0], list)
            if by_state and outline.classes and len(self.matrix) != len(outline.classes):
                raise InputError(
                    f"The truth has {len(self.matrix)} graphs, and the labels are "
                    f"{listed(outline.classes)}. Give one graph for each, in that order."
                )
            with suppress(ValueError):  # rows of unequal length
                matrix = np.array(self.matrix)
                for names in (nodes, outline.channels, outline.columns):
                    if matrix.shape[-2:] == (len(names), len(names)):
                        kept = np.flatnonzero(np.isin(names, nodes))
                        return np.asarray(matrix[..., kept[:, None], kept] != 0)
            raise InputError(
                f"The truth matrix must be {len(nodes)} × {len(nodes)}: "
                "a row per target and a column per source."
            )
        place = {name: index for index, name in enumerate(outline.columns)}
        kept = np.array([place[name] for name in nodes])
        if unknown := sorted({name for edge in self.edges or () for name in edge} - place.keys()):
            raise InputError(
                f"The truth names {listed(unknown)}, but the channels are "
                f"{listed(outline.channels)}."
            )
        graph = np.zeros((len(place), len(place)), dtype=bool)
        for source, target in self.edges or ():
            graph[place[target], place[source]] = True
        return graph[np.ix_(kept, kept)]
