"""For a result that calls no edge: why not, and which fit might."""

from typing import Any, NamedTuple

import numpy as np

from gccore.base.limits import DEFAULT_LIMITS
from gccore.results.graph import Graph
from gccore.results.measures import benjamini_hochberg
from gccore.results.result import Result

ROWS_PER_INPUT = 5  # that a fit with more lags should still have


class NextFit(NamedTuple):
    label: str
    settings: dict[str, Any]  # in place of the fit's own; None unsets one


class Advice(NamedTuple):
    why: str
    next_fits: list[NextFit]


def on_calling_nothing(result: Result) -> Advice | None:
    graphs, used = [graph for _, graph in result.graphs()], result.settings
    if any(graph.adjacency().any() for graph in graphs):
        return _on_empty_bands(graphs)
    fits = []
    if (windows := result.graph.windows) and len(windows) > 2 and (last := windows[-1].window):
        wider = min(2 * used["window"], last.stop)
        fits.append(NextFit(f"Fit windows of {wider:,} samples", {"window": wider}))
    tests = [it.measures["p_values"] for it in graphs if "p_values" in it.measures]
    if not (tests or any("probabilities" in it.measures for it in graphs)):
        fits += [NextFit("Fit lag 1 alone", {"max_lag": 1, "lags": None})] * (used["max_lag"] > 1)
        return Advice("No pair could be tested. The notes say why.", fits)
    if not tests:
        return Advice("No edge is sure, and no pair could be tested. The notes say why.", fits)
    passing = sum(benjamini_hochberg(it) <= used["fdr"] for it in tests)
    if used.get("call_by") == "probability" and (count := np.count_nonzero(passing)):
        why = (
            f"{count:,} pair(s) help a forecast, but the classifier is not sure that any acts "
            "directly: a shared source or mixed sensors could do the same."
        )
        return Advice(why, [NextFit("Call edges by the Granger test", {"call_by": "test"}), *fits])
    longer = min(3 * used["max_lag"], DEFAULT_LIMITS.lag)
    rows = result.provenance["n_rows"] / len(graphs)
    if longer > used["max_lag"] and rows > ROWS_PER_INPUT * longer * len(result.channels):
        changes = {"max_lag": longer, "lags": None, "max_delay": None}
        fits.append(NextFit(f"Look back {longer} samples", changes))
    is_linear = used["model"] == "var" and used.get("edge_test") == "F"
    if is_linear and not (result.study or "blocks" in used):
        fits.append(NextFit("Allow non-linear effects", {"model": "auto"}))
    why = (
        f"No channel's last {used['max_lag']} sample(s) improve another's forecast by more than "
        "chance would. An effect may be absent, later than that, or too weak for so many samples."
    )
    return Advice(why, fits)


def _on_empty_bands(graphs: list[Graph]) -> Advice | None:
    """Where edges are called over all frequencies, and in no band."""
    bands = [band for graph in graphs for band in graph.bands or ()]
    if not bands or any(band.called is not None and band.called.any() for band in bands):
        return None
    why = "Edges are called over all frequencies together, but none in a band. "
    if any("net_strengths" in band.measures for band in bands):
        why += (
            "These channels may be mixed or filtered, so a band's edge must also be clearly "
            "stronger one way than the other, and none is."
        )
    else:
        why += "A band holds only a part of an effect, so it takes more data, or a wider band."
    return Advice(why, [NextFit("Fit one graph, with no bands", {"bands": None})])
