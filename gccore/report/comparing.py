"""Several results side by side: the edges that they share, and those that they do not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.base.text import counted
from gccore.report.words.cells import Summary
from gccore.report.words.findings import q
from gccore.results.result import Result

MOST_ROWS = 200
NUMBERS = ("q_value", "strength", "effect")  # of a run, each in a column such as "run 1: q_value"


def compare(results: Mapping[str, Result] | Sequence[Result]) -> pd.DataFrame:
    """A row for each edge that any of them calls, with the shared ones first.

    Each result has a column of its own name that says whether it calls the edge, and two more for
    its q-value and strength. Those are empty where it lacks a channel, or that window or state.
    A study's differences have rows too, which are shared only if their effects have the same sign.
    A name that another column has is followed by the result's place, as in "source (run 2)".
    """
    if not isinstance(results, Mapping):
        results = {f"run {at}": it for at, it in enumerate(results, 1)}
    if len(results) < 2:
        raise InputError("Give two results or more to compare.")
    if not set.intersection(*(set(result.channels) for result in results.values())):
        raise InputError("The results have no channel in common, so no edge can be compared.")
    findings = [dict(_findings(result)) for result in results.values()]
    if not set.intersection(*map(set, findings)):
        raise InputError(
            "The results have no window, condition or contrast in common to compare. Choose fits "
            "that asked the same question, with the same windows or labels."
        )
    called = dict.fromkeys(
        (place, result.channels[source], result.channels[target])
        for result, its_findings in zip(results.values(), findings, strict=True)
        for place, ours in its_findings.items()
        for target, source in np.argwhere(ours["called"])
    )
    keys = dict.fromkeys(key for place, *_ in called for key, _ in place)
    leading = [*keys, "source", "target", "shared"]
    named = dict(zip(_column_names([*results], leading), results.values(), strict=True))
    found = dict(zip(named, findings, strict=True))
    places = {name: {it: at for at, it in enumerate(named[name].channels)} for name in named}
    rows = []
    for place, source, target in called:
        row = dict(place) | {"source": source, "target": target}
        for name, at in places.items():
            if place in found[name] and source in at and target in at:
                for key, matrix in found[name][place].items():
                    row[name + f": {key}" * (key != "called")] = matrix[at[target], at[source]]
        effects = (row.get(f"{name}: effect", np.nan) for name in named)
        signs = {np.sign(effect) for effect in effects if np.isfinite(effect)}
        rows.append(row | {"shared": all(row.get(name) for name in named) and len(signs) < 2})
    kinds = [kind for kind in NUMBERS if kind != "effect" or "contrast" in keys]
    numbers = [f"{name}: {key}" for name in named for key in kinds]
    types = {"shared": bool} | dict.fromkeys(named, "boolean") | dict.fromkeys(numbers, float)
    table = pd.DataFrame(rows, columns=[*leading, *named, *numbers]).astype(types)
    return table.sort_values("shared", ascending=False, kind="stable", ignore_index=True)


def side_by_side(edges: pd.DataFrame) -> Iterator[Summary]:
    """A frame from `compare`, in words."""
    keys = [*edges.columns[: [*edges.columns].index("shared")]]
    runs = [*edges.select_dtypes("boolean").columns.drop("shared", errors="ignore")]

    def cell(row: Any, run: str) -> str:
        if row[run] is None:
            return "not in this fit"
        q_value, effect = row[f"{run}: q_value"], row.get(f"{run}: effect")
        numbers = [f"effect {effect:+.2g}"] if effect is not None else []
        numbers += [q(q_value)] if q_value is not None else []
        return ("called" if row[run] else "not called") + f" ({', '.join(numbers)})" * bool(numbers)

    titles = {True: "Called in every run", False: "Not shared"}
    for shared, title in titles.items():
        ours = edges[edges["shared"] == shared]
        first = ours[:MOST_ROWS].astype(object)
        rows = [
            ["" if row[key] is None else str(row[key]) for key in keys]
            + [cell(row, run) for run in runs]
            for row in first.where(first.notna(), None).to_dict("records")
        ]
        more = f", of which these are the first {MOST_ROWS}" * (len(ours) > MOST_ROWS)
        yield Summary(f"{title}: {counted(len(ours), 'edge')}{more}.", [*keys, *runs], rows)


def _column_names(runs: Sequence[str], leading: Sequence[str]) -> Iterator[str]:
    """Each run's name, lengthened if need be so that no two columns of the frame are alike."""
    taken = {*leading, *(f"{run}: {kind}" for run in runs for kind in NUMBERS)}
    for at, run in enumerate(runs, 1):
        name = run
        if run in taken:
            while {name, *(f"{name}: {kind}" for kind in NUMBERS)} & {*runs}:
                name += f" (run {at})"
        yield name


def _findings(result: Result) -> Iterator[tuple[tuple[tuple[str, Any], ...], dict[str, Array]]]:
    """Each graph and each contrast, after its place, as matrices."""
    for place, graph in result.graphs():
        if graph.fitted:
            names, known = {"q_value": "q_values", "strength": "strengths"}, graph.measures
            measures = {key: known[name] for key, name in names.items() if name in known}
            yield tuple(place.items()), {"called": graph.adjacency()} | measures
    for it in result.contrasts or ():
        q_values, effects = (np.array(it[key], dtype=float) for key in ("q_values", "effects"))
        keys = ("start", "stop", "contrast", "band")
        where = tuple((key, it[key]) for key in keys if it.get(key) is not None)
        called = q_values <= result.settings["fdr"]
        yield where, {"called": called, "q_value": q_values, "effect": effects}
