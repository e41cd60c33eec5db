"""A result as HTML that needs no other file: the report, and what a notebook shows."""

from base64 import b64encode
from functools import cache
from typing import TYPE_CHECKING, Any

from gccore.base.text import counted
from gccore.report.contents import Opening, findings
from gccore.report.figures import catalog as figures
from gccore.report.selection import Selection, rule_in_words
from gccore.report.words import methods, prose
from gccore.report.words.summaries import differences, summaries
from gccore.results.result import Result

if TYPE_CHECKING:
    from jinja2 import Template

REPORT_ROWS, NOTEBOOK_ROWS = 1000, 10
MOST_STATES = 4  # that get a figure each
# These come before the tables, in this order, and the other figures after them.
LEADING = ("subjects", "differences", "windows", "network", "states", "bands", "leaders", "sources")


@cache
def _template(name: str) -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("gccore.report.exports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(name, globals={"counted": counted})


def html(result: Result) -> bytes:
    shown = _shown(result)
    contents = _contents(result, [it for it in shown if it[0] in LEADING], REPORT_ROWS) | {
        "result": result,
        "rule": rule_in_words(result),
        "summaries": [*summaries(result)],
        "further_figures": [_embedded(result, *it) for it in shown if it[0] not in LEADING],
        "methods": methods.paragraph(result),
        "command": prose.command(result),
    }
    return _template("report.html").render(contents).encode()


def _shown(result: Result) -> list[tuple[str, Selection]]:
    """The figure that answers the question leads, and no mean is shown as if it were a graph."""
    names, states = figures.unselected(result), result.state_names()
    opening = Selection(window=prose.leading_window(result))
    shown = []
    for name in sorted(names, key=lambda it: (*LEADING, it).index(it)):
        if name in ("network", "matrix", "states"):
            shown += [(name, opening)] * (name == "states" or not states)
        elif name == "time_frequency" and states:
            shown += [(name, Selection(state=state)) for state in states[:MOST_STATES]]
        else:
            shown.append((name, Selection()))
    return shown


def notebook_summary(result: Result) -> str:
    shown = "windows" if result.graph.windows else "states" if result.graph.states else "network"
    shown = "differences" if result.differences and result.contrasts else shown
    names = [shown, *(it for it in figures.available(result) if it == "leaders")]
    contents = _contents(result, [(name, Selection()) for name in names], NOTEBOOK_ROWS)
    return _template("summary.html").render(contents)


def _contents(result: Result, shown: list[tuple[str, Selection]], most: int) -> dict[str, Any]:
    return {
        "opening": Opening.of(result),
        "differences": [*differences(result, most)],
        "figures": [_embedded(result, name, selection) for name, selection in shown],
        "findings": findings(result, most),
    }


def _embedded(result: Result, name: str, selection: Selection) -> tuple[str, str]:
    """A figure's caption, and its SVG in base 64."""
    svg = figures.draw(result, name, selection).to_bytes("svg")
    return figures.caption(result, name), b64encode(svg).decode()
