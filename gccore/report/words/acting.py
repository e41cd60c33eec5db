"""How an edge acts, where it does not simply move its target's mean: as a cell, and a sentence."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from gccore.base.text import counted
from gccore.results.graph import Graph
from gccore.results.measures import ACTS_ON, MEAN, VARIANCE, spell_sign
from gccore.results.result import Result

Row = Mapping[str, Any]
PLAIN = ACTS_ON[MEAN]
SIGNS = {1: "positive", -1: "negative"}


def cell(result: Result, graph: Graph, edge: Row) -> str:
    """Such as "variance (+ with size)". It is empty if no mechanism tells."""
    details = []
    if changes := _changes_of(graph, edge):
        details.append(_change(result, changes))
    if edge["variance_sign"]:
        details.append(f"{spell_sign(edge['variance_sign'])} with {edge['variance_follows']}")
    return f"{edge['acts_on'] or ''}" + f" ({'; '.join(details)})" * bool(details)


def sentence(result: Result, graph: Graph) -> Iterator[str]:
    """On the strongest edge that is not plain, if any is not."""
    pairs = graph.adjacency() & (graph.measures.get("acts_on", np.nan) > MEAN)
    for edge in islice(graph.strongest(pairs), 1) if pairs.any() else ():
        clauses, others = [], int(pairs.sum()) - 1
        if changes := _changes_of(graph, edge):
            clauses.append(_change(result, changes))
        if edge["variance_follows"]:
            clauses.append(_on_the_variance(edge))
        verbs = "acts on a variance or changes" if others == 1 else "act on a variance or change"
        more = f"; {counted(others, 'more edge')} {verbs}" * bool(others)
        yield f"{edge['source']} → {edge['target']} {', and '.join(clauses)}{more}."


def not_compared(result: Result) -> str:
    """A clause for a comparison that found nothing, if it could not have seen some edge."""
    for _, graph in result.graphs():
        pairs = graph.adjacency() & np.isfinite(graph.measures.get("variance_follows", np.nan))
        for edge in islice(graph.strongest(pairs), 1) if pairs.any() else ():
            pair = f"{edge['source']} → {edge['target']}"
            return f"; the effect of {pair} on the variance is not compared"
    return ""


def _on_the_variance(edge: Row) -> str:
    said = f"{'acts only' if edge['acts_on'] == ACTS_ON[VARIANCE] else 'also acts'} on the variance"
    if not edge["variance_sign"]:
        return said
    way = "rises" if edge["variance_sign"] > 0 else "falls"
    by = "the size of the swings" if edge["variance_follows"] == "size" else "the value"
    return f"{said}, which {way} with {by} of {edge['source']}"


def _changes_of(graph: Graph, edge: Row) -> list[Row]:
    listed, pair = graph.listings.get("changes", ()), (edge["source"], edge["target"])
    return [it for it in listed if (it["source"], it["target"]) == pair]


def _change(result: Result, changes: list[Row]) -> str:
    first = changes[0]
    if len(changes) > 1:
        what = f"changes {'sign' if first['reverses'] else 'strength'} {len(changes)} times, first"
    elif not first["reverses"]:
        what = "grows" if abs(first["weight_after"]) > abs(first["weight_before"]) else "weakens"
    elif first["sign_before"] and first["sign_after"]:
        what = f"turns from {SIGNS[first['sign_before']]} to {SIGNS[first['sign_after']]}"
    else:
        what = "reverses"
    return f"{what} near {_moment(result, first)}"


def _moment(result: Result, change: Row) -> str:
    """A date says all. Otherwise a trial is named, counted from 0, if there are several."""
    if isinstance(time := change["time"], str):
        return time.replace("T", " ")
    place = f"sample {change['sample']}"
    if time is not None:
        place = f"{time:g} s" if result.provenance.get("sampling_rate") else f"time {time:g}"
    return place + f" of trial {change['trial']}" * bool(result.provenance["n_trials"] > 1)
