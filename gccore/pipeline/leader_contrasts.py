"""Which channels lead more in one condition, or group, than in another."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import special

from gccore.base.arrays import Array
from gccore.linear.intervals import TINY
from gccore.results.flows import Flows
from gccore.results.graph import Graph
from gccore.results.measures import step_up

Row = dict[str, Any]


def between_states(states: Sequence[Graph], relabelled: Array) -> list[Row] | None:
    """relabelled is (channel, 1 + band). As for an edge, a difference must pass two tests.

    Relabelling is not misled by drift, and the states' own net flows say which way it goes.
    """
    rows: list[Row] = []
    for band, by_relabelling in enumerate(relabelled.T, -1):
        flows = {str(it.name): ours for it in states if (ours := flows_in(it, band))}
        if len(flows) > 1:
            p_values = np.maximum(by_relabelling, _unequal([*flows.values()]))
            rows += _rows(states[0], band, flows, p_values)
    return with_q_values(rows)


def flows_in(graph: Graph, band: int) -> Flows | None:
    """In the band with that place, or for -1 over all frequencies."""
    if band < 0:
        return graph.flows
    return graph.bands[band].flows if graph.bands else None


def with_q_values(rows: list[Row]) -> list[Row] | None:
    """They are one family of tests, apart from that of the edges. The surest come first."""
    q_values = step_up(np.array([row["p_value"] for row in rows])).tolist()
    rows = [row | {"q_value": q_value} for row, q_value in zip(rows, q_values, strict=True)]
    return sorted(rows, key=lambda row: row["p_value"]) or None


def _rows(graph: Graph, band: int, flows: dict[str, Flows], p_values: Array) -> Iterator[Row]:
    for at in np.flatnonzero(np.isfinite(p_values)):
        nets = {name: float(it.net[at]) for name, it in flows.items()}
        lowest, *_, highest = sorted(nets, key=nets.__getitem__)
        yield {
            "channel": graph.channels[at],
            "band": graph.bands[band].name if graph.bands and band >= 0 else None,
            "direction": f"higher in {highest} than in {lowest}",
            "nets": nets,
            "p_value": float(p_values[at]),
        }


def _unequal(flows: Sequence[Flows]) -> Array:
    """(channel,): the p-value of Cochran's Q, that the net flows are all the same."""
    nets = np.array([it.net for it in flows])
    weights = 1 / (np.square([it.errors for it in flows]) + TINY)
    mean = (weights * nets).sum(axis=0) / weights.sum(axis=0)
    return np.asarray(special.chdtrc(len(nets) - 1, (weights * (nets - mean) ** 2).sum(axis=0)))
