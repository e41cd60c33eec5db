"""A result in the small pieces that a page asks for: its overview, one graph, and one edge.

All are in words already, so that the page says what the report and the command do.
"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pydantic import Field

from gccore.base.errors import InputError, listed
from gccore.report.contents import Opening, findings
from gccore.report.exports.catalog import EXPORTS, names_for
from gccore.report.figures.catalog import FIGURES, available, caption
from gccore.report.selection import Selection, rule, rule_in_words, span
from gccore.report.shown import Shown
from gccore.report.words import one_pair, prose
from gccore.report.words.cells import Summary
from gccore.report.words.direction import direction
from gccore.report.words.notes import notes
from gccore.report.words.pair_tables import tally
from gccore.report.words.summaries import differences, summaries
from gccore.results.measures import edge_columns
from gccore.results.result import Result

Json = dict[str, Any]
MOST_DIFFERENCES = 10  # of one pair
OF_EACH_STATE = (
    "network",
    "bands",
    "matrix",
    "spectra",
    "responses",
    "impulses",
    "history",
    "lags",
)
LEADING = (
    *("subjects", "differences", "windows", "bands", "network"),
    *("leaders", "sources", "matrix", "weights"),
)
FURTHER = (
    *("states", "spectrum", "time_frequency"),
    *("spectra", "responses", "impulses", "history", "lags"),
)
OF_THE_FIT = ("path", "kernel", "roc")
OF_AN_EDGE = ("subjects", "responses", "spectrum", "windows", "time_frequency", "impulses")


class Listing(Selection):
    """With the order and the number of the rows to list."""

    sort: str | None = Field(
        default=None,
        description="A key of an edge; a leading - turns it round. Unless given, strongest first",
    )
    limit: int = Field(default=25, ge=1, le=10_000)


def overview(result: Result, selection: Selection) -> Json:
    """What holds for the whole result, at the selection's rate."""
    result, used = selection.recalled(result), result.settings
    opening = Opening.of(result)
    return asdict(opening) | {
        "next_fits": [fit._asdict() for fit in opening.next_fits],
        "differences": [*map(as_json, differences(result))],
        "tables": [*map(as_json, summaries(result))],
        "settings": {key: used.get(key) for key in ("model", "threshold")},
        "channels": result.channels,
        "windows": [span(result, window) for window in result.graph.windows or ()],
        "leading_window": prose.leading_window(result),
        "state_noun": result.state_noun,
        "states": result.state_names(),
        "bands": [band.name for band in result.graph.bands or ()],
        "unit": (result.study or {}).get("unit", "subject"),
        "subjects": [subject.name for subject in result.graph.subjects or ()],
        # A figure's files are offered beside the figure.
        "files": [it for it in names_for(result) if not EXPORTS[it].media_type.startswith("image")],
    }


def graph_view(result: Result, listing: Listing) -> Json:
    """The findings of one window, in each of its conditions, and the figures that show them."""
    result = listing.recalled(listing.of_subject(result))
    keys = ["state", "band", "source", "target", *(it.key for *_, it in edge_columns())]
    if listing.sort and listing.sort.removeprefix("-") not in keys:
        raise InputError(f"Sort by one of {listed(keys, 30)}.", "sort")
    graphs = [ours.graph(result, must_be_fitted=False) for ours in _by_state(result, listing)]
    own = [note for graph in graphs for note in notes(result, graph)]
    every_window = listing.model_copy(update={"window": None})
    over_time = _figures(result, every_window, ("leaders",) * (listing.window is not None))
    return {
        "tally": _tally(result, listing),
        "tables": [*map(as_json, findings(result, listing.limit, listing, listing.sort))],
        "notes": [*dict.fromkeys(it for it in own if it not in result.notes)],
        "figures": [*over_time, *_figures(result, listing, LEADING)],
        "further_figures": [*_figures(result, listing, (*FURTHER, *OF_THE_FIT))],
    }


def edge_view(whole: Result, selection: Selection) -> Json:
    """All that is known of one pair, called or not, in each condition of one window."""
    if not (selection.source and selection.target):
        raise InputError("Name the edge's source and its target.")
    result = selection.recalled(selection.of_subject(whole))
    pair = target, source = selection.pair(result, result.scores)
    if target == source:
        raise InputError("An edge is between two different channels.")
    ends = {"source": result.channels[source], "target": result.channels[target]}
    selection = selection.model_copy(update=ends | {"channel": None, "least_strength": None})
    by_state = _by_state(result, selection)
    shown = [Shown.of(result, ours, must_be_fitted=False) for ours in by_state]
    width = max(len(shown) + 1, 3)  # several conditions leave no room for the descriptions
    window = selection.window_of(result)
    where = [selection.subject, span(result, window) if window else None, selection.band]
    return {
        "title": "{source} → {target}".format(**ends),
        "where": ", ".join([*filter(None, where), rule(result)]),
        "header": ["", *(it.state or "" for it in by_state), ""][:width],
        "rows": [row[:width] for row in one_pair.facts(result, shown, pair)],
        "remarks": [*one_pair.remarks(result, shown, pair)],
        "differences": [
            f"{it.get('band') or 'Difference'}: {direction(result, it)}, q = {it['q_value']:.2g}."
            for it in result.differences or ()
            if ends.items() <= it.items()
        ][:MOST_DIFFERENCES],
        "figures": [*_figures(result, selection, OF_AN_EDGE)],
    }


def as_json(table: Summary) -> Json:
    return vars(table) | {"rest": table.rest}


def _by_state(result: Result, selection: Selection) -> list[Selection]:
    """The mean of several conditions is the graph of none of them, so each is taken by itself."""
    names = result.state_names() if selection.state is None else []
    return [selection.changed(state=name) for name in names] or [selection]


def _tally(result: Result, selection: Selection) -> str:
    if not (shown := Shown.each(result, selection)):
        return "This graph was not fitted: it has too few usable rows."
    where = [f"{selection.subject}: "] * bool(selection.subject)
    where += [f"Band {selection.band}: "] * bool(selection.band)
    counts = [
        (tally(result, [it for it in shown if it.whole.name == name]) or "nothing called")
        + ("" if name is None else f" in {name}")
        for name in dict.fromkeys(it.whole.name for it in shown)
    ]
    kept = ", after the filters" * selection.filters
    said = f"{'; '.join(counts)}, at {rule_in_words(result)}{kept}."
    return "".join(where) + said if where else said[0].upper() + said[1:]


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
                lead = "" if state is None else f"{result.state_noun.title()} {state}. "
                words = lead + caption(result, name, ours.band)
                yield {"name": name, "selection": taken, "caption": words}


def _can_show(result: Result, selection: Selection, name: str) -> bool:
    if name in ("differences", "windows", "weights", "subjects", "time_frequency", "sources"):
        return True
    if name in OF_THE_FIT:
        return True
    graph = selection.graph(result, must_be_fitted=False)
    match name:
        case "responses":
            ends = selection.only(("source", "target")).items()
            responses = graph.listings.get("responses", ())
            return any(ends <= it.items() for it in responses) and bool(ends or graph.edges)
        case "leaders":
            return any(it.graph.flows for it in Shown.each(result, selection))
        case "bands":
            return bool(graph.bands) and selection.band is None
        case "spectrum" | "spectra":
            return graph.spectrum is not None
        case "impulses":
            return "impulse_responses" in graph.measures
        case "history":
            return "history" in graph.listings
        case "lags":
            return "lag_scores" in graph.measures
    return graph.fitted and (selection.band is None or bool(graph.bands))
