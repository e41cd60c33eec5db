"""Each channel's net flow: on the head, as bars, or over the windows as channel × time."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.report.figures import nodes, scalp
from gccore.report.figures.effects import ZERO
from gccore.report.figures.style import (
    BLUE,
    LEGEND_BELOW,
    VERMILION,
    Figure,
    in_lines,
    label,
    labels,
    name_ticks,
    room,
)
from gccore.report.figures.time_courses import middles
from gccore.report.selection import LEAST_NATS, LEAST_NATS_IN_BAND, Selection
from gccore.report.shown import Shown
from gccore.results.result import Result

NET_FLOW = "net flow (nats): sent, less received"
SHADES = LinearSegmentedColormap.from_list("net", [BLUE, "white", VERMILION]).with_extremes(
    bad="#e4e4e4"
)
HIGHLIGHT = {"facecolor": nodes.LEADER["markerfacecolor"], "linewidth": 0, "pad": 1}
MOST_BARS, MOST_ROWS, ACROSS = 30, 100, 3


def leaders(result: Result, selection: Selection) -> Figure:
    """With conditions and none selected, each has a panel."""
    has_band = selection.band is not None
    shown = [
        it for it in Shown.each(result, selection) if it.graph.flows and bool(it.band) == has_band
    ]
    if not shown:
        raise InputError("That graph has no net flows. The notes say why.")
    least = LEAST_NATS_IN_BAND if has_band else LEAST_NATS
    # One wild window is not to set the scale.
    tops = [np.nan_to_num(abs(_net(it))).max() for it in shown]
    top = max(np.quantile(tops, 0.9, method="higher"), least)
    scale = ScalarMappable(Normalize(-top, top), SHADES)
    if result.graph.windows and selection.window is None:
        overall = Shown.each(result, selection, overall=True)[:1] * (selection.state is None)
        figure = _over_time(result, shown, scale, [name for it in overall for name in it.leaders])
    elif (places := scalp.positions(result)) is not None:
        figure = _on_heads(shown, places, scale)
    else:
        figure = _as_bars(shown)
    title = selection.title(result, label, of_several=None)
    figure.suptitle(in_lines(title, figure.get_figwidth()), fontsize=10)
    return figure


def _on_heads(shown: Sequence[Shown], places: Array, scale: ScalarMappable) -> Figure:
    channels, (side, top, bottom) = shown[0].whole.channels, nodes.reach_of_head(places)
    radius = 0.9 * nodes.radius_for(len(channels)) * (1 if len(channels) <= 32 else 1.25)
    figure, panels = _panels(shown, 2 * radius * side, radius * (top + bottom), beside=1.1)
    for axes, it in zip(panels, shown, strict=True):
        axes.set(xlim=(-side, side), ylim=(-bottom, top), aspect="equal")
        axes.set_axis_off()
        drawn, size = nodes.head(axes, channels, places, it.leaders, scale.to_rgba(_net(it)))
        for name, place in drawn.items():
            figure.spot(axes, [place], kind="channel", channel=name, size=size)
    figure.colorbar(scale, ax=panels, label=NET_FLOW, shrink=0.7, aspect=25)
    _key(figure, _if_any_leads(shown, nodes.leader_key(markerfacecolor="white")))
    return figure


def _as_bars(shown: Sequence[Shown]) -> Figure:
    """The panels share their order, so that a channel can be followed across them."""
    channels, rows = shown[0].whole.channels, _rows(shown, MOST_BARS)
    names = [*labels(channels).values()]
    figure, panels = _panels(shown, 3.4 + room(channels), 0.7 + 0.24 * len(rows), sharex=True)
    for axes, it in zip(panels, shown, strict=True):
        flows, leads, places = it.graph.flows, it.leading[rows], np.arange(len(rows))
        assert flows
        fills = [nodes.LEADER["markerfacecolor"] if each else "#dddddd" for each in leads]
        axes.barh(places, flows.net[rows], 0.65, color=fills, ec="black", linewidth=1.8 * leads)
        axes.hlines(places, flows.low[rows], flows.high[rows], color=nodes.INK, linewidth=1)
        axes.axvline(0, **ZERO)
        axes.locator_params("x", nbins=5)
        name_ticks(axes.yaxis, [names[at] for at in rows])
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="net flow (nats), with its 95% interval")
        axes.set_ylabel(_how_many(rows, channels))
        axes.spines[["top", "right", "left"]].set_visible(False)
    _key(figure, _if_any_leads(shown, nodes.leader_key(marker="s")))
    return figure


def _over_time(
    result: Result, shown: Sequence[Shown], scale: ScalarMappable, overall: list[str]
) -> Figure:
    """overall names the channels that lead over all the windows together."""
    (times, unit), rows = middles(result), _rows(shown, MOST_ROWS)
    column = {it.window.start: at for at, it in enumerate(result.graph.windows or ()) if it.window}
    conditions = [*dict.fromkeys(it.whole.name for it in shown)]
    names, height = [*labels(result.channels).values()], min(0.7 + 0.2 * len(rows), 11)
    figure = Figure(9, 1.1 + height * len(conditions))
    panels = [*figure.subplots(len(conditions), sharex=True, squeeze=False)[:, 0]]
    for axes, condition in zip(panels, conditions, strict=True):
        nets, leads = np.full((2, len(rows), len(times)), np.nan)
        for it in shown:
            if it.whole.name == condition and it.start is not None:
                at = column[it.start]
                nets[:, at], leads[:, at] = _net(it)[rows], it.leading[rows]
        shades = {"cmap": scale.cmap, "norm": scale.norm, "shading": "nearest"}
        axes.pcolormesh(times, range(len(rows)), nets, rasterized=True, **shades)
        down, across = np.nonzero(leads == 1)
        axes.plot(times[across], down, "o", color="black", markersize=4 - 2 * (len(times) > 100))
        name_ticks(axes.yaxis, [names[at] for at in rows])
        for tick, at in zip(axes.get_yticklabels(), rows, strict=True):
            if result.channels[at] in overall:
                tick.set(fontweight="bold", bbox=HIGHLIGHT)
        axes.set(ylim=(len(rows) - 0.5, -0.5), ylabel=_how_many(rows, result.channels))
        _name_condition(axes, condition, len(conditions))
    panels[-1].set_xlabel(unit)
    figure.colorbar(scale, ax=panels, label="net flow (nats)", pad=0.01, extend="both")
    keys = _if_any_leads(shown, Line2D([], [], marker="o", color="black", linestyle=""))
    if overall:
        keys["leader over all the windows"] = nodes.leader_key(marker="s", markeredgewidth=0)
    _key(figure, keys)
    return figure


def _panels(
    shown: Sequence[Shown], width: float, height: float, beside: float = 0, sharex: bool = False
) -> tuple[Figure, list[Axes]]:
    """One of that size in inches for each graph, with room `beside` them all."""
    across, down = min(len(shown), ACROSS), ceil(len(shown) / ACROSS)
    figure = Figure(width * across + beside, (height + 0.3) * down + 0.6)
    panels: list[Axes] = []
    for at, it in enumerate(shown, 1):
        shared = panels[0] if sharex and panels else None
        panels.append(figure.add_subplot(down, across, at, sharex=shared))
        _name_condition(panels[-1], it.whole.name, len(shown))
    return figure, panels


def _name_condition(axes: Axes, name: str | None, count: int) -> None:
    if count > 1:
        axes.set_title(label(name), fontsize=10)


def _rows(shown: Sequence[Shown], most: int) -> Array:
    """Channels by falling mean net flow. Of too many, leaders and the largest flows are kept."""
    nets = np.nan_to_num([_net(it) for it in shown])
    leads = np.any([it.leading for it in shown], axis=0)
    kept = np.lexsort((-abs(nets).max(axis=0), ~leads))[:most]
    return np.asarray(kept[np.argsort(-nets.mean(axis=0)[kept], kind="stable")])


def _how_many(rows: Array, channels: Sequence[str]) -> str:
    return f"{len(rows)} of {len(channels)} channels" * (len(rows) < len(channels))


def _net(shown: Shown) -> Array:
    assert shown.graph.flows
    return shown.graph.flows.net


def _if_any_leads(shown: Sequence[Shown], mark: Line2D) -> dict[str, Line2D]:
    return {"leader": mark} if any(it.leaders for it in shown) else {}


def _key(figure: Figure, marks: dict[str, Line2D]) -> None:
    if marks:
        figure.legend([*marks.values()], [*marks], ncols=2, **LEGEND_BELOW)
    else:
        figure.supxlabel("No channel is called a leader.", fontsize=9)
