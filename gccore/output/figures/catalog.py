"""The table of figures. matplotlib loads only when one is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gccore.base.errors import InputError, listed
from gccore.output.selection import Selection
from gccore.results.result import Result

if TYPE_CHECKING:
    from gccore.output.figures.style import Figure


@dataclass(frozen=True)
class Kind:
    caption: str
    applies: Callable[[Result], object] = lambda result: True
    takes: tuple[str, ...] = ("fdr", "window", "state")  # of a Selection's keys


FIGURES = {
    "network": Kind("The called edges. Width shows the score, and colour the sign."),
    "matrix": Kind("Every pair's score, from a column to a row. A dot marks a called edge."),
    "windows": Kind(
        "Edges' scores, window by window.",
        lambda result: result.graph.windows,
        tuple(Selection.model_fields),
    ),
    "states": Kind("Each state's called edges.", Result.state_names),
    "weights": Kind(
        "Each state's weight over time.",
        lambda result: result.graph.states and "weights" in result.graph.states[0].measures,
    ),
    "lags": Kind(
        "How much each lag matters to each channel's forecast.",
        lambda result: result.lag_scores is not None,
    ),
    "path": Kind("Scores and held-out error along the penalties.", lambda result: result.path),
    "kernel": Kind("The curve through which every source acts.", lambda result: result.kernel),
    "roc": Kind("The scores against the truth, without self-edges.", lambda result: result.curves),
}


def _drawers() -> dict[str, Callable[[Result, Selection], "Figure"]]:
    """The function for each row of FIGURES. They are apart because they load matplotlib."""
    from gccore.output.figures import curves, grids, network, time_courses

    return {
        "network": network.network,
        "matrix": grids.matrix,
        "windows": time_courses.windows,
        "states": network.states,
        "weights": time_courses.weights,
        "lags": grids.lags,
        "path": curves.path,
        "kernel": curves.kernel,
        "roc": curves.roc,
    }


def available(result: Result) -> list[str]:
    return [name for name, kind in FIGURES.items() if kind.applies(result)]


def draw(result: Result, name: str, selection: Selection) -> "Figure":
    if name not in available(result):
        raise InputError(
            f"This result has no figure {name[:40]!r}. It has {listed(available(result), 20)}."
        )
    selection.refuse_all_but(FIGURES[name].takes, name)
    return _drawers()[name](selection.recalled(result), selection)
