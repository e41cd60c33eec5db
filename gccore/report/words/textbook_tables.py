"""The tables that an econometrics text prints of an autoregression."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gccore.report.words.cells import Summary, number
from gccore.results.graph import Graph

MOST_TESTED_PAIRS = 56
F_TEST = ("statistics", "degrees_of_freedom", "p_values")


def textbook_tables(graph: Graph) -> Iterator[Summary]:
    measures, listings, names = graph.measures, graph.listings, graph.channels
    tested = np.isfinite(measures.get("statistics", np.nan)) & ~np.eye(len(names), dtype=bool)
    if 0 < tested.sum() <= MOST_TESTED_PAIRS:
        rows = []
        for target, source in np.argwhere(tested):
            f, freedom, p = (measures[name][target, source] for name in F_TEST)
            numbers = f"{f:.4f}", "{:g}, {:.0f}".format(*freedom), number(p)
            rows.append([names[source], names[target], *numbers])
        yield Summary("Granger tests", ["From", "To", "F", "Degrees of freedom", "p"], rows)
    if table := listings.get("lag_criteria"):
        rows = [[str(row["lag"])] for row in table]
        for key in ("aic", "bic", "hq"):
            least = min(row[key] for row in table)
            for cells, row in zip(rows, table, strict=True):
                cells.append(f"{row[key]:.4f}" + "*" * (row[key] == least))
        yield Summary("Criteria by lag, with * at the least", ["Lag", "AIC", "BIC", "HQ"], rows)
    checks = []
    if white := listings.get("whiteness"):
        found = "χ²({degrees_of_freedom}) = {statistic:.1f}, p = {p_value:.2g}".format(**white)
        checks.append([f"No autocorrelation, to lag {white['lags']}", found])
    if roots := listings.get("stability"):
        verdict = "stable" if roots["stable"] else "not stable"
        checks.append(["Largest root", f"{roots['largest_root']:.4f}, {verdict}"])
    if checks:
        yield Summary("Checks of the model", ["Check", "Finding"], checks)


def cointegration_tables(graph: Graph) -> Iterator[Summary]:
    if not (found := graph.listings.get("cointegration")):
        return
    keys = "trace", "trace_critical", "max_eigenvalue", "max_eigenvalue_critical"
    rows = [[str(it["rank"]), *(f"{it[key]:.2f}" for key in keys)] for it in found["tests"]]
    header = ["Rank at most", "Trace", "5% value", "Largest eigenvalue", "5% value"]
    yield Summary("Johansen's test", header, rows, about=_on_the_rank(found, graph.channels))
    for at, weights in enumerate(found["relations"]):
        columns = (
            found[key][at] for key in ("relation_errors", "adjustments", "adjustment_errors")
        )
        rows = [
            [name, f"{weight:.4g}" + f" ({error:.2g})" * bool(error), f"{pull:.4g} ({doubt:.2g})"]
            for name, weight, error, pull, doubt in zip(
                graph.channels, np.round(weights, 14) + 0, *columns, strict=True
            )
        ]
        about = (
            "The channels times their weights add up to something that does not wander. A "
            "channel's next step gains its adjustment times how far that sum is above its mean. "
            "Standard errors are in brackets."
        )
        yield Summary(
            f"Long-run relation {at + 1}", ["Channel", "Weight", "Adjustment"], rows, about=about
        )


def _on_the_rank(found: Mapping[str, Any], channels: Sequence[str]) -> str:
    tested, rank = found["tested_rank"], found["rank"]
    meaning = {
        0: ", so no relation holds in the long run",
        len(channels): ", so no channel wanders",
    }
    asked = f" The relations are those of rank {rank}, as was asked." * (
        rank != tested and rank > 0
    )
    return f"At 5%, the trace test gives a rank of {tested}{meaning.get(tested, '')}.{asked}"
