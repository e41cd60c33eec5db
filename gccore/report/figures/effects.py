"""Figures of how an effect goes: by the source's value, by lag, and after a shock."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gccore.base.errors import InputError
from gccore.report.figures.style import BLUE, LEGEND_BELOW, SERIES, Figure, label, labels
from gccore.report.selection import Selection
from gccore.report.sizes import listed_by, sizes
from gccore.report.words.lags import lag_axis, spell_lag
from gccore.results.result import Result

MOST_RESPONSES, MOST_SHOCKS = 4, 6
ZERO: dict[str, Any] = {"color": "#cccccc", "linewidth": 0.8, "zorder": 0}
LINES = ["-"] * len(SERIES) + ["--"] * len(SERIES)  # a category has more levels than colours

Response = dict[str, Any]
AS_STORED = {"of": "mean", "along": "value"}  # by the releases that had no other kind
OF = {
    "mean": "effect on {target}",
    "variance": "factor on the noise of {target}",
    "level": "effect on each chance of {target}",
    "step": "effect on the step of {target}",
}
ALONG = {
    "value": "{source}",
    "level": "{source}",
    "angle": "{source}",
    "angle difference": "lead of {source}",
    "step": "step of {source}",
    "innovation": "innovation of {source}",
}


def responses(result: Result, selection: Selection) -> Figure:
    """Of the selected edge, or else of the strongest or likeliest few. An edge may have two."""
    graph, short = selection.graph(result), labels(result.channels)
    known: dict[tuple[str, str], list[Response]] = {}
    for it in graph.listings.get("responses", ()):
        known.setdefault((it["source"], it["target"]), []).append(AS_STORED | it)
    pairs = called = [(edge["source"], edge["target"]) for edge in graph.edges]
    if not called:
        pairs = [pair for it in graph.ranked() if (pair := (it["source"], it["target"])) in known]
    if selection.source or selection.target:
        target, source = selection.pair(result, sizes(graph, listed_by(result)))
        pairs = [(result.channels[source], result.channels[target])]
    if not (shown := [it for pair in pairs for it in known.get(pair, ())][:MOST_RESPONSES]):
        raise InputError("Only a likely edge has a response, each in its graph.")
    figure = Figure(max(2.7 * len(shown), 4), 4.8)
    panels = figure.plain(2, len(shown))
    for above, below, response in zip(panels, panels[len(shown) :], shown, strict=False):
        names = {end: short[response[end]] for end in ("source", "target")}
        _curves(above, response)
        along, earlier = (
            ALONG[response["along"]].format(**names),
            spell_lag(result, response["lag"]),
        )
        above.set_xlabel(f"{along}, {earlier} earlier")
        above.set_ylabel(OF[response["of"]].format(**names))
        doubt = "\n(not called an edge)" * ((response["source"], response["target"]) not in called)
        above.set_title("{source} → {target}".format(**names) + doubt, fontsize=10)
        _weights(below, response, result)
    return figure


def _curves(axes: Axes, response: Response) -> None:
    """Levels are points, since nothing lies between them."""
    curves, levels = response.get("curves", {"": response["y"]}), response.get("levels")
    x = np.arange(len(levels)) if levels else response["x"]
    for (name, y), colour, line in zip(curves.items(), cycle(SERIES), LINES, strict=False):
        look: dict[str, Any] = (
            {"linestyle": "", "marker": "o" if line == "-" else "s"}
            if levels
            else {"linestyle": line}
        )
        axes.plot(x, y, color=colour, linewidth=2, label=name, **look)
    if not np.any([*curves.values()]):  # a product's partner is at its mean
        words = "It acts only together\nwith another value"
        axes.text(0.5, 0.75, words, transform=axes.transAxes, ha="center", fontsize=9)
    if levels:
        names = [*map(label, levels)]
        axes.set_xticks(x, names, rotation=90 * (len("".join(names)) > 16))
    if len(curves) > 1:
        axes.legend(axes.lines, [*map(label, curves)], fontsize=7, ncols=1 + len(curves) // 5)
    axes.axhline(1 if response["of"] == "variance" else 0, **ZERO)


def _weights(axes: Axes, response: Response, result: Result) -> None:
    """At each lag, or if they change, over time."""
    if course := response.get("course"):
        axes.plot(course["samples"], course["weights"], color=BLUE, linewidth=2)
        axes.set(xlabel="samples from the graph's start", ylabel="weight")
    else:
        weights = response["weights"]
        axes.bar(np.arange(len(weights)) + 1, weights, color=BLUE, width=0.6)
        on = " on the log variance" * (response["of"] == "variance")
        axes.set(xlabel=lag_axis(result), ylabel=f"weight{on}")
    axes.xaxis.set_major_locator(MaxNLocator(5 if course else 10, integer=True, min_n_ticks=1))
    axes.axhline(0, **ZERO)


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


def history(result: Result, selection: Selection) -> Figure:
    """A panel for each target, with the shocks' contributions stacked above and below 0."""
    if not (found := selection.graph(result).listings.get("history")):
        raise InputError("That graph has no historical decomposition.")
    parts, times = np.array(found["contributions"], dtype=float), np.array(found["times"])
    times = times.astype("datetime64[s]") if times.dtype.kind == "U" else times.astype(float)
    times = times if (times[1:] > times[:-1]).all() else np.arange(len(times))  # trials in turn
    names, count = [*labels(result.channels).values()], min(len(parts), MOST_SHOCKS)
    targets = [selection.place_of(result, selection.target)] if selection.target else range(count)
    panels = (figure := Figure(9, 1 + 1.6 * len(targets))).plain(len(targets), 1, sharex=True)
    for target, axes in zip(targets, panels, strict=True):
        shown = [
            *parts[target, :count],
            *[parts[target, count:].sum(axis=0)] * (len(parts) > count),
        ]
        for side in (np.maximum, np.minimum):
            areas = axes.stackplot(
                times, side(shown, 0), colors=[*SERIES[:count], "#bbbbbb"], linewidth=0
            )
        axes.plot(times, parts[target].sum(axis=0), color="black", linewidth=0.8)
        axes.set_title(f"{names[target]}, less its baseline", fontsize=9, loc="left")
    keys = [*names[:count], "the others"][: len(areas)]
    figure.legend(areas, keys, title="shocks to", ncols=4, **LEGEND_BELOW)
    return figure
