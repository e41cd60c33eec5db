"""What a reader should know of a fit, as data. `report/words` ranks, merges and words it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gccore.data.notes import could_change_the_answer


@dataclass(frozen=True)
class Note:
    """Its kind has a row in `report/words/note_kinds.py`, which says how much it matters.

    Saved results hold both fields, so a kind keeps its name and those of its values.
    """

    kind: str
    values: dict[str, Any]  # each is a number, a text, or a list of either

    @classmethod
    def of(cls, kind: str, /, **values: Any) -> Self:
        """With NumPy's arrays and numbers as JSON holds them."""
        numpy = np.ndarray | np.generic
        return cls(kind, {k: v.tolist() if isinstance(v, numpy) else v for k, v in values.items()})


def on_the_data(notes: Iterable[str]) -> list[Note]:
    """Those of a series or a study, which were worded as it was read or prepared."""
    return [
        Note.of("doubt on the data" if could_change_the_answer(it) else "data", text=str(it))
        for it in notes
    ]
