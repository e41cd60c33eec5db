"""Figures of how an effect goes: by the source's value, by lag, and after a shock."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from gccore.base.errors import InputError
from gccore.report.figures.style import BLUE, Figure, labels
from gccore.report.selection import Selection
from gccore.report.sizes import listed_by, sizes
from gccore.report.words.lags import lag_axis, spell_lag
from gccore.results.result import Result

MOST_RESPONSES, MOST_SHOCKS = 4, 6
ZERO: dict[str, Any] = {"color": "#cccccc", "linewidth": 0.8, "zorder": 0}


def responses(result: Result, selection: Selection) -> Figure:
    """Of the edge that is selected, or else of the strongest few."""
    graph, short = selection.graph(result), labels(result.channels)
    known = {(it["source"], it["target"]): it for it in graph.listings.get("responses", ())}
    pairs = [(edge["source"], edge["target"]) for edge in graph.edges]
    if selection.source or selection.target:
        target, source = selection.pair(result, sizes(graph, listed_by(result)))
        pairs = [(result.channels[source], result.channels[target])]
    if not (shown := [known[pair] for pair in pairs or known if pair in known][:MOST_RESPONSES]):
        raise InputError("Only the edges that the fit called have a response, each in its graph.")
    figure = Figure(max(2.7 * len(shown), 4), 4.8)
    panels = figure.plain(2, len(shown))
    for above, below, edge in zip(panels, panels[len(shown) :], shown, strict=False):
        source_name, target_name = short[edge["source"]], short[edge["target"]]
        above.plot(edge["x"], edge["y"], color=BLUE, linewidth=2)
        above.set_xlabel(f"{source_name}, {spell_lag(result, edge['lag'])} earlier")
        above.set_ylabel(f"effect on {target_name}")
        above.set_title(f"{source_name} → {target_name}", fontsize=10)
        below.bar(np.arange(len(edge["weights"])) + 1, edge["weights"], color=BLUE, width=0.6)
        below.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        below.set(xlabel=lag_axis(result), ylabel="weight")
    for axes in panels:
        axes.axhline(0, **ZERO)
    return figure


def impulses(result: Result, selection: Selection) -> Figure:
    """A row for each response, and a column for each shock: the first few, or those selected."""
    measures, names = selection.graph(result).measures, [*labels(result.channels).values()]
    if "impulse_responses" not in measures:
        raise InputError("That graph has no impulse responses. The notes say why.")
    low, values, high = (measures[f"impulse_responses{end}"] for end in ("_low", "", "_high"))
    first = range(min(len(names), MOST_SHOCKS))
    targets, sources = (
        [selection.place_of(result, name)] if name else first
        for name in (selection.target, selection.source)
    )
    figure = Figure(2 + 1.9 * len(sources), 1.4 + 1.4 * len(targets))
    panels, steps = iter(figure.plain(len(targets), len(sources), True)), range(values.shape[2])
    for target in targets:
        for source in sources:
            axes, pair = next(panels), (target, source)
            axes.fill_between(steps, low[pair], high[pair], color=BLUE, alpha=0.2, linewidth=0)
            axes.plot(steps, values[pair], color=BLUE)
            axes.axhline(0, **ZERO)
            axes.set_title(f"{names[source]} → {names[target]}", fontsize=9)
            axes.tick_params(labelsize=8)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.supxlabel(
        "steps after a shock of one standard deviation, with 95% intervals", fontsize=9
    )
    return figure
