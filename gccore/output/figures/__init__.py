"""A result's figures. This file lists them; matplotlib loads only when one is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from gccore.base.errors import InputError, listed
from gccore.output.selection import Focus
from gccore.results.result import Result

if TYPE_CHECKING:
    from gccore.output.figures.style import Figure


@dataclass(frozen=True)
class Kind:
    module: str
    caption: str
    applies: Callable[[Result], object] = lambda result: True


FIGURES = {
    "network": Kind("network", "The called edges. Width shows the score, and colour the sign."),
    "matrix": Kind(
        "grids", "Every pair's score, from a column to a row. A dot marks a called edge."
    ),
    "windows": Kind(
        "time_courses", "Edges' scores, window by window.", lambda result: result.windows
    ),
    "states": Kind("network", "Each state's called edges.", Result.state_names),
    "weights": Kind(
        "time_courses",
        "Each state's weight over time.",
        lambda result: "weights" in (result.states or [{}])[0],
    ),
    "lags": Kind(
        "grids",
        "How much each lag matters to each channel's forecast.",
        lambda result: result.lag_scores is not None,
    ),
    "path": Kind(
        "curves", "Scores and held-out error along the penalties.", lambda result: result.path
    ),
    "kernel": Kind(
        "curves", "The curve through which every source acts.", lambda result: result.kernel
    ),
    "roc": Kind(
        "curves", "The scores against the truth, without self-edges.", lambda result: result.curves
    ),
}


def available(result: Result) -> list[str]:
    return [name for name, kind in FIGURES.items() if kind.applies(result)]


def draw(result: Result, name: str, focus: Focus) -> "Figure":
    if name not in available(result):
        raise InputError(
            f"This result has no figure {name[:40]!r}. It has {listed(available(result), 20)}."
        )
    module = import_module(f"gccore.output.figures.{FIGURES[name].module}")
    figure: Figure = getattr(module, name)(focus.recalled(result), focus)
    return figure
