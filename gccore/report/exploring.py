"""A result in the small pieces that a page asks for: its overview, one graph, and one edge.

All are in words already, so that the page says what the report and the command do.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from pydantic import Field

from gccore.base.errors import InputError, listed
from gccore.report import sizes
from gccore.report.exports.catalog import EXPORTS, names_for
from gccore.report.figures.catalog import FIGURES, available, caption
from gccore.report.selection import Selection, rule, span
from gccore.report.words import advice, prose
from gccore.report.words.direction import direction
from gccore.report.words.notes import notes
from gccore.report.words.summaries import differences, summaries
from gccore.results.graph import Edge, Graph
from gccore.results.measures import MEASURES, edge_columns
from gccore.results.result import Result

Json = dict[str, Any]
FLOWS = 10  # of a graph that calls no edge
FAINT_SCORE = 0.02
OF_EACH_STATE = ("network", "bands", "matrix", "spectra", "responses", "impulses", "lags")
LEADING = ("differences", "windows", "bands", "network", "matrix", "weights")
FURTHER = (
    *("states", "subjects", "spectrum", "time_frequency"),
    *("spectra", "responses", "impulses", "lags"),
)
OF_THE_FIT = ("path", "kernel", "roc")
OF_AN_EDGE = ("subjects", "responses", "spectrum", "windows", "time_frequency", "impulses")


class Listing(Selection):
    """With the order and the number of the edges to list."""

    sort: str | None = Field(
        default=None,
        description="A key of an edge; a leading - turns it round. Unless given, strongest first",
    )
    limit: int = Field(default=25, ge=1, le=10_000)


def overview(result: Result, selection: Selection) -> Json:
    """What holds for the whole result, at the selection's rate."""
    result, used = selection.recalled(result), result.settings
    why = advice.on_calling_nothing(result)
    return {
        "answer": result.answer,
        "meaning": prose.meaning(result),
        "why_no_edge": why and why.why,
        "next_fits": [fit._asdict() for fit in why.next_fits] if why else [],
        "comparison": prose.comparison(result),
        "differences": [table._asdict() for table in differences(result)],
        "tables": [table._asdict() for table in summaries(result)],
        "notes": notes(result),
        "settings": {key: used.get(key) for key in ("model", "max_lag", "threshold")},
        "channels": result.channels,
        "windows": [span(result, window) for window in result.graph.windows or ()],
        "leading_window": prose.leading_window(result),
        "states": result.state_names(),
        "bands": [band.name for band in result.graph.bands or ()],
        "subjects": [subject.name for subject in result.graph.subjects or ()],
        # A figure's files are offered beside the figure.
        "files": [it for it in names_for(result) if not EXPORTS[it].media_type.startswith("image")],
    }


def graph_view(result: Result, listing: Listing) -> Json:
    """The edges of one window, in each of its states, and the figures that show them."""
    result = listing.recalled(listing.of_subject(result))
    graphs = {ours.state: ours.shown(result, False) for ours in _by_state(result, listing)}
    edges = [it | {"state": state} for state, graph in graphs.items() for it in graph.edges]
    are_called = bool(edges) or listing.filters
    if not are_called:
        edges = [
            edge | {"state": state}
            for state, graph in graphs.items()
            for edge in (islice(graph.strongest(), FLOWS) if graph.fitted else ())
        ]
    columns, sort = sizes.columns(result, edges), listing.sort or f"-{sizes.listed_by(result)}"
    places = {"state": "State"} if None not in graphs else {}
    places |= {"source": "From", "target": "To"}
    own = [
        it for ours in _by_state(result, listing) for it in notes(result, ours.graph(result, False))
    ]
    return {
        "tally": _tally(result, listing, graphs),
        "are_called": are_called,
        "count": len(edges),
        "columns": [*places.items(), *((it.key, it.heading) for it in columns)],
        "sort": sort,
        "rows": [
            [edge[key] for key in places]
            + ["" if edge[it.key] is None else it.spell(edge[it.key]) for it in columns]
            for edge in _sorted(edges, sort)[: listing.limit]
        ],
        "notes": [*dict.fromkeys(it for it in own if it not in result.notes)],
        "figures": [*_figures(result, listing, LEADING)],
        "further_figures": [*_figures(result, listing, (*FURTHER, *OF_THE_FIT))],
    }


def edge_view(whole: Result, selection: Selection) -> Json:
    """All that is known of one pair, called or not, in each state of one window."""
    if not (selection.source and selection.target):
        raise InputError("Name the edge's source and its target.")
    result = selection.recalled(selection.of_subject(whole))
    pair = target, source = selection.pair(result, result.scores)
    if target == source:
        raise InputError("An edge is between two different channels.")
    ends = {"source": result.channels[source], "target": result.channels[target]}
    selection = selection.model_copy(update=ends | {"channel": None, "least_strength": None})
    graphs = {ours.state: ours.shown(result, False) for ours in _by_state(result, selection)}
    rows = [["Called", *(_verdict(graph, pair) for graph in graphs.values())]]
    only = np.zeros(result.scores.shape, dtype=bool)
    only[pair] = True
    edges = [edge for graph in graphs.values() if graph.fitted for edge in graph.ranked(only)]
    columns = sizes.columns(result, edges)
    for name, measure, column in edge_columns():
        if column in columns and name not in ("strengths_low", "strengths_high"):
            cells = [_cell(graph, name, pair) for graph in graphs.values()]
            rows.append([column.heading, *cells, measure.description])
    rows[0].append("")
    scored = any(column.key == "score" for column in columns)
    remarks = [it for graph in graphs.values() for it in _remarks(graph, pair, scored)]
    width = max(len(graphs) + 1, 3)  # several states leave no room for the descriptions
    window = selection.window_of(result)
    where = [selection.subject, span(result, window) if window else None, selection.band]
    return {
        "title": "{source} → {target}".format(**ends),
        "where": ", ".join([*filter(None, where), rule(result)]),
        "header": ["", *(state or "" for state in graphs), ""][:width],
        "rows": [row[:width] for row in rows],
        "remarks": [*dict.fromkeys(remarks)],
        "differences": [
            f"{it.get('band') or 'Difference'}: {direction(result, it)}, q = {it['q_value']:.2g}."
            for it in result.differences or ()
            if ends.items() <= it.items()
        ][:FLOWS],
        "figures": [*_figures(result, selection, OF_AN_EDGE)],
    }


def _by_state(result: Result, selection: Selection) -> list[Selection]:
    """The mean of several states is the graph of none of them, so each is taken by itself."""
    names = result.state_names() if selection.state is None else []
    return [selection.changed(state=name) for name in names] or [selection]


def _tally(result: Result, selection: Selection, graphs: dict[str | None, Graph]) -> str:
    counts = [
        prose.count_edges(graph) + ("" if state is None else f" in {state}")
        for state, graph in graphs.items()
    ]
    if not any(graph.fitted for graph in graphs.values()):
        return "This graph was not fitted: it has too few usable rows."
    rule = f"a false discovery rate of {result.settings['fdr']:g}"
    if (threshold := result.settings.get("threshold")) is not None:
        rule = f"a threshold of {threshold:g}, which has no error rate"
    kept = ", after the filters" * selection.filters
    where = [f"Subject {selection.subject}: "] * bool(selection.subject)
    where += [f"Band {selection.band}: "] * bool(selection.band)
    return f"{''.join(where)}{', '.join(counts)} at {rule}{kept}."


def _sorted(edges: list[Edge], by: str) -> list[Edge]:
    """Those with no value come last."""
    key = by.removeprefix("-")
    if edges and key not in edges[0]:
        raise InputError(f"Sort by one of {listed(edges[0], 30)}.", "sort")
    known = [edge for edge in edges if edge[key] is not None]
    known.sort(key=lambda edge: edge[key], reverse=key != by)
    return known + [edge for edge in edges if edge[key] is None]


def _remarks(graph: Graph, pair: tuple[int, int], scored: bool) -> Iterator[str]:
    """Where two of a pair's measures may seem to contradict each other."""
    if "probabilities" in graph.measures and "p_values" in graph.measures:
        yield "q follows the probability, and not p: a source can help a forecast with no edge."
    if scored and graph.adjacency()[pair] and graph.scores[pair] < FAINT_SCORE:
        yield "It is called by its q. The sparse model that gives the scores hardly uses it."


def _verdict(graph: Graph, pair: tuple[int, int]) -> str:
    return "not fitted" if not graph.fitted else "yes" if graph.adjacency()[pair] else "no"


def _cell(graph: Graph, name: str, pair: tuple[int, int]) -> str:
    measure = MEASURES[name]
    value = graph.measures[name][pair] if name in graph.measures else np.nan
    if measure.column is None or not np.isfinite(value):
        return ""
    ends = [_cell(graph, f"{name}_{end}", pair) for end in ("low", "high") if name == "strengths"]
    interval = f" ({' to '.join(ends)})" if any(ends) else ""
    return measure.column.spell(measure.kind(value)) + interval


def _figures(result: Result, selection: Selection, names: tuple[str, ...]) -> Iterator[Json]:
    """Those of them that can be drawn for the selection, each with the part of it that it takes."""
    for name in (it for it in names if it in available(result)):
        by_state = name in (*OF_EACH_STATE, "spectrum", "time_frequency")
        for ours in _by_state(result, selection) if by_state else [selection]:
            if _can_show(result, ours, name):
                kind, state = FIGURES[name], ours.state if by_state else None
                taken = ours.only(kind.takes)
                if name in ("weights", *OF_THE_FIT):
                    taken = ours.only(("fdr", "subject"))
                lead = "" if state is None else f"State {state}. "
                yield {"name": name, "selection": taken, "caption": lead + caption(result, name)}


def _can_show(result: Result, selection: Selection, name: str) -> bool:
    if name in ("differences", "windows", "weights", "subjects", "time_frequency", *OF_THE_FIT):
        return True
    graph = selection.graph(result, must_be_fitted=False)
    match name:
        case "responses":
            ends = selection.only(("source", "target")).items()
            return any(ends <= it.items() for it in graph.listings.get("responses", ()))
        case "bands":
            return bool(graph.bands) and selection.band is None
        case "spectrum" | "spectra":
            return graph.spectrum is not None
        case "impulses":
            return "impulse_responses" in graph.measures
        case "lags":
            return "lag_scores" in graph.measures
    return graph.fitted and (selection.band is None or bool(graph.bands))
