"""Several results side by side: the edges that they share, and those that they do not."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gccore.base.errors import InputError
from gccore.results.result import Result


def compare(results: Mapping[str, Result] | Sequence[Result]) -> pd.DataFrame:
    """A row for each edge that any of them calls, with the shared ones first.

    Each result has a column of its own name that says whether it calls the edge, and two more for
    its q-value and strength. Those are empty where it lacks a channel, or that window or state.
    """
    named = (
        dict(results)
        if isinstance(results, Mapping)
        else {f"run {at}": it for at, it in enumerate(results, 1)}
    )
    if len(named) < 2:
        raise InputError("Give two results or more to compare.")
    graphs = {
        name: {tuple(place.items()): graph for place, graph in result.graphs() if graph.fitted}
        for name, result in named.items()
    }
    if not set.intersection(*(set(result.channels) for result in named.values())):
        raise InputError("The results have no channel in common, so no edge can be compared.")
    if not set.intersection(*map(set, graphs.values())):
        raise InputError(
            "The results have no window or state in common, so no graph can be compared."
        )
    called = dict.fromkeys(
        (place, edge["source"], edge["target"])
        for ours in graphs.values()
        for place, graph in ours.items()
        for edge in graph.edges
    )
    places = {
        name: {it: at for at, it in enumerate(result.channels)} for name, result in named.items()
    }
    rows = []
    for place, source, target in called:
        row = dict(place) | {"source": source, "target": target}
        for name, ours in graphs.items():
            if (graph := ours.get(place)) and {source, target} <= places[name].keys():
                pair = places[name][target], places[name][source]
                row[name] = graph.called is not None and bool(graph.called[pair])
                for key, measure in (("q_value", "q_values"), ("strength", "strengths")):
                    if measure in graph.measures:
                        row[f"{name}: {key}"] = graph.measures[measure][pair]
        rows.append(row | {"shared": all(row.get(name) for name in named)})
    keys = dict.fromkeys(key for place, *_ in called for key, _ in place)
    numbers = [f"{name}: {key}" for name in named for key in ("q_value", "strength")]
    table = pd.DataFrame(rows, columns=[*keys, "source", "target", "shared", *named, *numbers])
    table = table.astype(
        {"shared": bool} | dict.fromkeys(named, "boolean") | dict.fromkeys(numbers, float)
    )
    return table.sort_values("shared", ascending=False, kind="stable", ignore_index=True)
