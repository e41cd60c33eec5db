"""The tables of a result beside its findings: differences, links, removals and the textbook's."""

from collections.abc import Iterator, Mapping
from typing import Any

from gccore.base.text import counted
from gccore.report.selection import spans_by_start
from gccore.report.words.cells import Summary, number, with_interval
from gccore.report.words.direction import direction
from gccore.report.words.lags import spell_lag
from gccore.report.words.note_kinds import TERMS
from gccore.report.words.textbook_tables import cointegration_tables, textbook_tables
from gccore.results.graph import Graph
from gccore.results.result import Result

MOST_ROWS = 30  # of a table; the files have the rest
MOST_DIFFERENCES = 200


def differences(result: Result, most: int = MOST_DIFFERENCES) -> Iterator[Summary]:
    """A table for each of a study's contrasts, or else one for the conditions."""
    if result.contrasts:
        yield from _contrasts(result, most)
    elif result.differences:
        banded, rows = bool(result.graph.bands), []
        for it in result.differences[:most]:
            where = [it["source"], it["target"], *[it.get("band") or "all"] * banded]
            rows.append([*where, direction(result, it), _sizes(it), number(it["q_value"], 2)])
        header = ["From", "To", *["Band"] * banded, "Direction", "Strengths", "q"]
        count = len(result.differences)
        title = f"{counted(count, 'difference')} between the conditions"
        yield Summary(title, header, rows, count, "differences.csv")


def _sizes(difference: Mapping[str, Any]) -> str:
    sizes = difference.get("strengths", {}).items()
    return ", ".join(f"{size:.2g} in {state}" for state, size in sizes)


def summaries(result: Result, most: int = MOST_ROWS) -> Iterator[Summary]:
    """A fit of windows or conditions has too many graphs for any but what was removed."""
    if not (result.graph.windows or result.graph.states):
        yield from _links(result.graph, most)
        used = result.settings
        if any(map(used.get, ("errors", "horizon", "trend"))) or not used.get("clean", True):
            yield from textbook_tables(result.graph)
        yield from cointegration_tables(result.graph)
    if components := result.components:
        rows = [
            [it["name"], it["kind"], f"{it['share']:.1%}", number(it["agreement"], 2)]
            for it in components
        ]
        header = ["Component", "Kind", "Share of the variance", "Agreement"]
        yield Summary("What the sensors were unmixed into", header, rows)
    # What only the classifier did without is in the strengths and the predictors still.
    every = result.graph.listings.get("removed") or ()
    if removed := [it for it in every if not it.get("for_classifier")]:
        rows = [_removal(result, it) for it in removed[:most]]
        yield Summary("Removed before the fit", ["What", "Where"], rows, len(removed))


def _contrasts(result: Result, most: int) -> Iterator[Summary]:
    """A study's differences, by contrast."""
    places = {"band": "Band"} if result.graph.bands else {}
    places |= {"start": "Window"} if result.graph.windows else {}
    spans = spans_by_start(result)
    sizes = {it["contrast"]: it["n_subjects"] for it in result.contrasts or ()}
    for name, size in sizes.items():
        rows = [
            [it["source"], it["target"]]
            + [spans[it[key]] if key == "start" else it[key] or "all" for key in places]
            + [it["direction"] + f" (n = {it['n_subjects']})" * (it["n_subjects"] != size)]
            + [f"{it['measure']} {with_interval(it, 'effect')}"]
            + [number(it["q_value"], 2)]
            for it in result.differences or ()
            if it["contrast"] == name
        ]
        found = counted(len(rows), "difference") if rows else "no pair differs"
        title = f"{name} (n = {size}): {found}"
        header = ["From", "To", *places.values(), "Direction", "Effect (95% interval)", "q"]
        yield Summary(title, header, rows[:most], len(rows), "differences.csv")


def _links(graph: Graph, most: int) -> Iterator[Summary]:
    if graph.links:
        rows = [[*link["channels"], f"{link['probability']:.3f}"] for link in graph.links]
        title = "Linked directly, in a direction that is open"
        yield Summary(title, ["One", "Other", "Probability"], rows[:most], len(rows))


def _removal(result: Result, entry: Mapping[str, Any]) -> list[str]:
    where = entry.get("channel", "")
    if "period" in entry:
        where = f"every {spell_lag(result, entry['period'])}"
    elif "sample" in entry:
        where = f"sample {entry['sample']}" + f" of trial {entry['trial']}" * (entry["trial"] > 0)
        where += "" if entry["time"] is None else f", at time {entry['time']}"
        where += f": {entry['value']:.10g} in {entry['channel']}" if "value" in entry else ""
    return [TERMS.get(entry["kind"], entry["kind"]).removeprefix("a "), where]
