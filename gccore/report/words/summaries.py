"""Small tables of a result beside its edges, spelt once for the page, report and command."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from gccore.report.selection import spans_by_start
from gccore.report.words.direction import direction
from gccore.results.graph import Graph
from gccore.results.result import Result

MOST_ROWS = 30  # of a table; the files have the rest
MOST_DIFFERENCES = 200
MOST_TESTED_PAIRS = 56
F_TEST = ("statistics", "degrees_of_freedom", "p_values")


class Summary(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def differences(result: Result) -> Iterator[Summary]:
    """A table for each of a study's contrasts, or else one for the states."""
    if result.contrasts:
        yield from _contrasts(result)
    elif result.differences:
        banded, rows = bool(result.graph.bands), []
        for it in result.differences:
            where = [it["source"], it["target"], *[it.get("band") or "all"] * banded]
            rows.append([*where, direction(result, it), _sizes(it), _number(it["q_value"], 2)])
        header = ["From", "To", *["Band"] * banded, "Direction", "Strengths", "q"]
        title = f"{len(rows)} difference{'s' * (len(rows) != 1)}"
        yield _cut(title, header, rows, MOST_DIFFERENCES)


def _sizes(difference: Mapping[str, Any]) -> str:
    sizes = difference.get("strengths", {}).items()
    return ", ".join(f"{size:.2g} in {state}" for state, size in sizes)


def summaries(result: Result) -> Iterator[Summary]:
    """A fit in windows has too many graphs for any but the first two kinds."""
    yield from _bands(result)
    if removed := result.graph.listings.get("removed"):
        yield _cut("Removed before the fit", ["What", "Where"], [*map(_removal, removed)])
    if not (result.graph.windows or result.graph.states):
        yield from _links(result.graph)
        used = result.settings
        if used.get("errors") or used.get("horizon") or not used.get("clean", True):
            yield from _textbook(result.graph)


def _cut(title: str, header: list[str], rows: list[list[str]], most: int = MOST_ROWS) -> Summary:
    more = f" (the first {most} of {len(rows):,})" * (len(rows) > most)
    return Summary(title + more, header, rows[:most])


def _contrasts(result: Result) -> Iterator[Summary]:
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
            + [f"{it['measure']} {_with_interval(it, 'effect')}"]
            + [_number(it["q_value"], 2)]
            for it in result.differences or ()
            if it["contrast"] == name
        ]
        title = f"{name} (n = {size}): {len(rows) or 'no'} difference{'s' * (len(rows) != 1)}"
        header = ["From", "To", *places.values(), "Direction", "Effect (95% interval)", "q"]
        yield _cut(title, header, rows, MOST_DIFFERENCES)


def _bands(result: Result) -> Iterator[Summary]:
    whole = result.graph
    unit = f" {whole.spectrum.unit}" if whole.spectrum else ""
    for graph in whole.states or [whole]:
        where = ", called in most windows" if whole.windows else ""
        where += "" if graph.name is None else f", state {graph.name}"
        for band in graph.bands or ():
            edges = band.edges(graph.channels)
            title = f"Band {band.name} ({band.low:g} to {band.high:g}{unit}){where}"
            rows = [
                [
                    it["source"],
                    it["target"],
                    _with_interval(it, "strength"),
                    _number(it["q_value"], 2),
                ]
                for it in edges
            ]
            count = f": {len(edges) or 'no'} edge{'s' * (len(edges) != 1)}"
            count = count if band.measured else ": outside what the data hold"
            yield _cut(title + count, ["From", "To", "Strength (95% interval)", "q"], rows)


def _links(graph: Graph) -> Iterator[Summary]:
    if graph.links:
        rows = [[*link["channels"], f"{link['probability']:.3f}"] for link in graph.links]
        yield _cut("Linked, in a direction that is open", ["One", "Other", "Probability"], rows)


def _textbook(graph: Graph) -> Iterator[Summary]:
    measures, listings, names = graph.measures, graph.listings, graph.channels
    tested = np.isfinite(measures.get("statistics", np.nan)) & ~np.eye(len(names), dtype=bool)
    if 0 < tested.sum() <= MOST_TESTED_PAIRS:
        rows = []
        for target, source in np.argwhere(tested):
            f, freedom, p = (measures[name][target, source] for name in F_TEST)
            numbers = f"{f:.4f}", "{:g}, {:.0f}".format(*freedom), _number(p)
            rows.append([names[source], names[target], *numbers])
        yield Summary("Granger tests", ["From", "To", "F", "Degrees of freedom", "p"], rows)
    if table := listings.get("lag_criteria"):
        rows = [[str(row["lag"])] for row in table]
        for key in ("aic", "bic", "hq"):
            least = min(row[key] for row in table)
            for cells, row in zip(rows, table, strict=True):
                cells.append(f"{row[key]:.4f}" + "*" * (row[key] == least))
        yield _cut("Criteria by lag, with * at the least", ["Lag", "AIC", "BIC", "HQ"], rows)
    checks = []
    if white := listings.get("whiteness"):
        found = "χ²({degrees_of_freedom}) = {statistic:.1f}, p = {p_value:.2g}".format(**white)
        checks.append([f"White errors, to lag {white['lags']}", found])
    if roots := listings.get("stability"):
        verdict = "stable" if roots["stable"] else "not stable"
        checks.append(["Largest root", f"{roots['largest_root']:.4f}, {verdict}"])
    if checks:
        yield Summary("Checks of the model", ["Check", "Finding"], checks)


def _removal(entry: Mapping[str, Any]) -> list[str]:
    where = entry.get("channel", "")
    if "period" in entry:
        where = f"every {entry['period']:g} samples"
    elif "sample" in entry:
        where = f"sample {entry['sample']}" + f" of trial {entry['trial']}" * (entry["trial"] > 0)
        where += "" if entry["time"] is None else f", at time {entry['time']}"
    return [entry["kind"], where]


def _with_interval(entry: Mapping[str, Any], key: str) -> str:
    low, high = _number(entry[f"{key}_low"]), _number(entry[f"{key}_high"])
    return _number(entry[key]) + f" ({low} to {high})" * bool(low)


def _number(value: float | None, digits: int = 3) -> str:
    return "" if value is None else f"{value:.{digits}g}"
