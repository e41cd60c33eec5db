"""A result as HTML that needs no other file: the report, and what a notebook shows."""

from base64 import b64encode
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from gccore.report.figures import catalog as figures
from gccore.report.selection import Selection, rule, spans_by_start
from gccore.report.sizes import columns
from gccore.report.words import advice, methods, prose
from gccore.report.words.notes import notes
from gccore.report.words.summaries import differences, summaries
from gccore.results.result import Result

if TYPE_CHECKING:
    from jinja2 import Template

REPORT_EDGES, NOTEBOOK_EDGES = 1000, 10
MOST_STATES = 4  # that get a figure each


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
    return templates.get_template(name)


def html(result: Result) -> bytes:
    contents = _contents(result, _shown(result), REPORT_EDGES)
    contents |= {"methods": methods.paragraph(result), "command": prose.command(result)}
    contents |= {"differences": [*differences(result)], "summaries": [*summaries(result)]}
    return _template("report.html").render(contents).encode()


def _shown(result: Result) -> list[tuple[str, Selection]]:
    """The figure that answers the question leads, and no mean is shown as if it were a graph."""
    names, states = figures.unselected(result), result.state_names()
    opening = Selection(window=prose.leading_window(result))
    shown = []
    for name in sorted(names, key=lambda it: it not in ("differences", "subjects", "windows")):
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
    contents = _contents(result, [(shown, Selection())], NOTEBOOK_EDGES)
    return _template("summary.html").render(contents)


def _contents(result: Result, shown: list[tuple[str, Selection]], most: int) -> dict[str, Any]:
    graphs = list(result.graphs())
    count = sum(len(graph.edges) for _, graph in graphs)
    spans = spans_by_start(result)
    per_graph = most if count <= most else max(most // len(graphs), 1)  # every graph is there
    edges = [
        (_place(place, spans), edge) for place, graph in graphs for edge in graph.edges[:per_graph]
    ][:most] or [({}, edge) for edge in islice(result.graph.strongest(), NOTEBOOK_EDGES)]
    return {
        "result": result,
        "answer": result.answer,
        "rule": rule(result),
        "comparison": prose.comparison(result),
        "count": count,
        "columns": columns(result, [edge for _, edge in edges]),
        "places": list(_place(graphs[0][0], spans)),
        "edges": edges,
        "notes": notes(result),
        "meaning": prose.meaning(result),
        "advice": advice.on_calling_nothing(result),
        "figures": [_embedded(result, name, selection) for name, selection in shown],
    }


def _embedded(result: Result, name: str, selection: Selection) -> tuple[str, str]:
    """A figure's caption, and its SVG in base 64."""
    svg = figures.draw(result, name, selection).to_bytes("svg")
    return figures.caption(result, name), b64encode(svg).decode()


def _place(place: dict[str, Any], spans: dict[int, str]) -> dict[str, str]:
    window = {"window": spans[place["start"]]} if spans else {}
    return window | ({"state": place["state"]} if "state" in place else {})
