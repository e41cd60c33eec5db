"""A known graph to score a result against. No model ever sees it."""

from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from gccore.errors import InputError, listed
from gccore.options import Options
from gccore.series import Array, Outline


class Truth(Options):
    """Either `edges`, as [source, target] names, or `matrix`, as [target][source]."""

    noun: ClassVar[str] = "key of a truth"

    edges: list[tuple[str, str]] | None = None
    matrix: list[list[float]] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.edges is None) == (self.matrix is None):
            raise ValueError("A truth has either 'edges' or 'matrix'.")
        return self

    def aligned(self, outline: Outline) -> Array:
        """(target, source) over the series' channels, without those that were left out."""
        place = {name: index for index, name in enumerate(outline.columns)}
        kept = [place[name] for name in outline.channels]
        if self.matrix is not None:
            size = len(self.matrix)
            if size not in (len(kept), len(place)) or any(len(row) != size for row in self.matrix):
                raise InputError(
                    f"The truth matrix must be {len(kept)} × {len(kept)}: "
                    "a row per target and a column per source."
                )
            graph: Array = np.array(self.matrix) != 0
            return graph if size == len(kept) else graph[np.ix_(kept, kept)]
        if unknown := sorted({name for edge in self.edges or () for name in edge} - place.keys()):
            raise InputError(
                f"The truth names {listed(unknown)}, but the channels are "
                f"{listed(outline.channels)}."
            )
        graph = np.zeros((len(place), len(place)), dtype=bool)
        for source, target in self.edges or ():
            graph[place[target], place[source]] = True
        return graph[np.ix_(kept, kept)]
