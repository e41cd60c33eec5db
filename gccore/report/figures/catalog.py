"""The table of figures. matplotlib loads only when one is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from gccore.base.errors import InputError, listed
from gccore.report.selection import Selection
from gccore.report.sizes import listed_by, scores_are_strengths
from gccore.results.replies import Reply
from gccore.results.result import Result

if TYPE_CHECKING:
    from gccore.report.figures.style import Figure


@dataclass(frozen=True)
class Kind:
    caption: str  # {score}, {size}, {colour} and {unit} stand for the words that suit the result
    applies: Callable[[Result], object] = lambda result: True
    takes: tuple[str, ...] = ("fdr", "window", "state", "subject")  # of a Selection's keys
    of_one_graph: bool = False  # among windows or states, it has no mean, so one must be selected


OF_AN_EDGE = (*Kind.takes, "source", "target")
FILTERED = (*Kind.takes, "band", "channel", "least_strength")
ARROWS = "An arrow's line shows its kind, and its width the {size}{colour}."
FIGURES = {
    "differences": Kind(
        "The edges that differ over the {unit}s. Width shows how sure each is.",
        lambda result: result.contrasts,
        ("fdr", "window"),
    ),
    "subjects": Kind(
        "One edge, with a dot for each {unit}. A black bar marks a mean.",
        lambda result: result.graph.subjects,
        ("fdr", "window", "source", "target", "band"),
    ),
    "network": Kind(f"The findings. {ARROWS}", takes=FILTERED),
    "leaders": Kind(
        "Each channel's net flow: the strength that it sends, less what it receives.",
        lambda result: any(graph.flows for _, graph in result.graphs()),
        FILTERED,
    ),
    "sources": Kind(
        "How each component shows at the sensors, with its share of their variance.",
        lambda result: result.components,
        ("fdr",),
    ),
    "matrix": Kind(
        "Every pair's {score}, from a column to a row. The findings are marked.", takes=FILTERED
    ),
    "windows": Kind(
        "Pairs' {score}s, window by window.",
        lambda result: result.graph.windows,
        OF_AN_EDGE,
    ),
    "states": Kind(f"What each condition calls. {ARROWS}", Result.state_names, FILTERED),
    "weights": Kind(
        "Each condition's weight over time.",
        lambda result: result.graph.states and "weights" in result.graph.states[0].measures,
    ),
    "bands": Kind(
        "Each band's predictors and leaders. Width shows the strength.",
        lambda it: it.graph.bands,
        (*Kind.takes, "channel", "least_strength"),
    ),
    "spectrum": Kind("One pair's strength by frequency.", lambda it: it.graph.spectrum, OF_AN_EDGE),
    "spectra": Kind(
        "Every pair's strength by frequency, from a column to a row.", lambda it: it.graph.spectrum
    ),
    "time_frequency": Kind(
        "One pair's strength by time and frequency.",
        lambda result: result.graph.windows and result.graph.spectrum,
        OF_AN_EDGE,
    ),
    "responses": Kind(
        "How the strongest or likeliest edges act: by the source's value, and by lag.",
        lambda result: any(graph.listings.get("responses") for _, graph in result.graphs()),
        OF_AN_EDGE,
        of_one_graph=True,
    ),
    "impulses": Kind(
        "How each channel responds to a shock to each, of the first six.",
        lambda result: any("impulse_responses" in graph.measures for _, graph in result.graphs()),
        OF_AN_EDGE,
        of_one_graph=True,
    ),
    "history": Kind(
        "What each channel's shocks have added to each, of the first six.",
        lambda result: any("history" in graph.listings for _, graph in result.graphs()),
        (*Kind.takes, "target"),
        of_one_graph=True,
    ),
    "lags": Kind(
        "How much each lag matters to each channel's forecast.",
        lambda result: result.lag_scores is not None,
    ),
    "path": Kind("Scores and held-out error along the penalties.", lambda result: result.path),
    "kernel": Kind("The curve through which every source acts.", lambda result: result.kernel),
    "roc": Kind("The ranking of the pairs against the truth.", lambda result: result.curves),
}
# Each figure is drawn by the function of its name, in one of these modules.
DRAWN_IN = {
    "studies": ("differences", "subjects"),
    "network": ("network", "states", "bands"),
    "leaders": ("leaders",),
    "sources": ("sources",),
    "grids": ("matrix", "lags"),
    "time_courses": ("windows", "weights"),
    "spectra": ("spectrum", "spectra", "time_frequency"),
    "effects": ("responses", "impulses", "history"),
    "curves": ("path", "kernel", "roc"),
}


def _drawer(name: str) -> Callable[[Result, Selection], "Figure"]:
    """It is imported only now, since it loads matplotlib."""
    (module,) = (module for module, names in DRAWN_IN.items() if name in names)
    return getattr(import_module(f"gccore.report.figures.{module}"), name)  # type: ignore[no-any-return]


def caption(result: Result, name: str, band: str | None = None) -> str:
    """A band has only strengths, which have no sign."""
    return FIGURES[name].caption.format(
        score="strength" if band or scores_are_strengths(result) else "score",
        size="strength" if band else listed_by(result),
        colour="" if band else ". Its colour shows the sign",
        unit=(result.study or {}).get("unit", "subject"),
    )


def available(result: Result) -> list[str]:
    return [name for name, kind in FIGURES.items() if kind.applies(result)]


def unselected(result: Result) -> list[str]:
    """Those that it has which can be drawn with nothing selected."""
    several = result.graph.windows or result.graph.states
    return [name for name in available(result) if not (several and FIGURES[name].of_one_graph)]


def draw(result: Result, name: str, selection: Selection) -> "Figure":
    if name in FIGURES and "subject" in FIGURES[name].takes:
        result = selection.of_subject(result)
    if name not in available(result):
        raise InputError(
            f"This result has no figure {name[:40]!r}. It has {listed(available(result), 20)}."
        )
    selection.refuse_all_but(FIGURES[name].takes, name)
    graph = selection.graph(result, must_be_fitted=False) if FIGURES[name].of_one_graph else None
    if graph and all(graph is not leaf for _, leaf in result.graphs()):
        raise InputError(f"{name} is of one graph. Select it by window=, state= or both.")
    return _drawer(name)(selection.recalled(result), selection).tidy()


def draw_reply(reply: Reply) -> "Figure":
    from gccore.report.figures import replies  # it loads matplotlib

    return replies.draw(reply).tidy()


def load_drawing() -> None:
    """Load matplotlib and its fonts now, as a server does before it forks its renderers."""
    import networkx  # noqa: F401 - for the order of a crowded ring

    from gccore.report.figures import replies  # noqa: F401
    from gccore.report.figures.style import Figure

    for name in FIGURES:
        _drawer(name)
    figure = Figure(2, 2)
    figure.plain(1, 1)[0].set_title("gclab")
    for form in ("png", "svg"):
        figure.to_bytes(form)
