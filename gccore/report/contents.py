"""What is said of a result, in order. The command, the page, the report and a notebook place it."""

from dataclasses import dataclass
from typing import Self

from gccore.base.text import counted
from gccore.report.selection import Selection
from gccore.report.shown import Shown
from gccore.report.words import leader_tables, prose
from gccore.report.words.advice import NextFit, on_calling_nothing
from gccore.report.words.cells import Summary
from gccore.report.words.notes import key_notes, other_notes
from gccore.report.words.pair_tables import PairTables
from gccore.results.result import Result


@dataclass(frozen=True)
class Opening:
    """What comes before any table."""

    answer: str
    why_no_edge: str
    next_fits: list[NextFit]
    key_notes: list[str]
    other_notes: list[str]
    folded: str  # what stands in their place until they are asked for
    comparison: str | None

    @classmethod
    def of(cls, result: Result) -> Self:
        why, next_fits = on_calling_nothing(result) or ("", [])
        key, others = key_notes(result), other_notes(result)
        folded = counted(len(others), "more note" if key else "note")
        return cls(result.answer, why, next_fits, key, others, folded, prose.comparison(result))


def findings(
    result: Result, most: int, selection: Selection | None = None, sort: str | None = None
) -> list[Summary]:
    """Edges, likely edges, predictors, leaders and their contrasts, in up to `most` rows each.

    A kind that has no row has no table.
    """
    selection = selection or Selection()
    over_windows = bool(result.graph.windows) and selection.window is None
    return [
        *PairTables(result, Shown.each(result, selection), over_windows, most, sort),
        *leader_tables.leaders(result, selection, most),
        *leader_tables.contrasts(result, selection, most),
    ]
