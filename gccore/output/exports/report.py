"""A result as HTML that needs no other file: the report, and what a notebook shows."""

from base64 import b64encode
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from gccore.output.exports import methods, prose
from gccore.output.exports.summaries import summaries
from gccore.output.figures import catalog as figures
from gccore.output.selection import Selection, rule, span
from gccore.results.measures import edge_columns
from gccore.results.result import Result

if TYPE_CHECKING:
    from jinja2 import Template

REPORT_EDGES, NOTEBOOK_EDGES = 1000, 10


@cache
def _template(name: str) -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("gccore.output.exports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(name)


def html(result: Result) -> bytes:
    return (
        _template("report.html")
        .render(
            _contents(result, _shown(result), REPORT_EDGES),
            methods=methods.paragraph(result),
            command=prose.command(result),
            summaries=[*summaries(result)],
        )
        .encode()
    )


def _shown(result: Result) -> list[str]:
    """The mean of several states is the graph of none of them."""
    means = ("network", "matrix") if result.graph.states or result.settings.get("by_label") else ()
    return [name for name in figures.unselected(result) if name not in means]


def notebook_summary(result: Result) -> str:
    shown = "windows" if result.graph.windows else "states" if result.graph.states else "network"
    shown = "differences" if result.differences and result.contrasts else shown
    return _template("summary.html").render(_contents(result, [shown], NOTEBOOK_EDGES))


def _contents(result: Result, names: list[str], most: int) -> dict[str, Any]:
    graphs = list(result.graphs())
    count = sum(len(graph.edges) for _, graph in graphs)
    spans = {
        each.window.start: span(each.window) for each in result.graph.windows or () if each.window
    }
    per_graph = max(most // len(graphs), 1)  # so that every graph is there
    edges = [
        (_place(place, spans), edge) for place, graph in graphs for edge in graph.edges[:per_graph]
    ][:most]
    own_notes = [(state.name, note) for state in result.graph.states or () for note in state.notes]
    return {
        "result": result,
        "answer": prose.answer(result),
        "rule": rule(result),
        "comparison": prose.comparison(result),
        "count": count,
        "columns": [
            column
            for name, _, column in edge_columns()
            if any(name in graph.measures for _, graph in graphs)
        ],
        "places": list(_place(graphs[0][0], spans)),
        "edges": edges or [({}, edge) for edge in islice(result.graph.strongest(), NOTEBOOK_EDGES)],
        "notes": [
            *result.notes,
            *(f"State {name}: {note}" for name, note in own_notes if note not in result.notes),
        ],
        "figures": [
            (
                figures.FIGURES[name].caption,
                b64encode(figures.draw(result, name, Selection()).to_bytes("svg")).decode(),
            )
            for name in names
        ],
    }


def _place(place: dict[str, Any], spans: dict[int, str]) -> dict[str, str]:
    window = {"window": spans[place["start"]]} if spans else {}
    return window | ({"state": place["state"]} if "state" in place else {})
