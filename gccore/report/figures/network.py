"""The called edges as arrows: on a head if the channels are electrodes, and otherwise on a ring."""

from collections.abc import Mapping
from itertools import chain, islice, zip_longest
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.report.figures import scalp
from gccore.report.figures.style import (
    BLUE,
    GREY,
    LEGEND_BELOW,
    VERMILION,
    Figure,
    font_size,
    in_lines,
    label,
    room,
    wrapped,
)
from gccore.report.selection import Selection, is_in_seconds
from gccore.results.graph import Edge
from gccore.results.result import Result

Colours = Mapping[int | None, tuple[str, str]]  # for each sign, its colour and what it means
SIGNS: Colours = {1: (VERMILION, "raises"), -1: (BLUE, "lowers"), None: (GREY, "no one sign")}
NO_SIGNS: Colours = {None: (GREY, "")}
FLOWS = 5
MOST_ARROWS, MOST_NODES = 200, 120
CROWDED = 40  # past this many channels, a ring shows only those that have an edge
UPRIGHT = 12  # past this many, their names point outwards
STATES_ACROSS = 3
BENDS = (0.15, 0.22, 0.08, 0.3, 0.4, 0.5)


def network(result: Result, selection: Selection) -> Figure:
    """If the whole result calls no edge, it shows where the forecasts lean most."""
    graph = selection.shown(result)
    is_empty = not (graph.edges or selection.filters or result.adjacency().any())
    flows = [*islice(graph.strongest(), FLOWS)] if is_empty else []
    edges = graph.edges or [edge | {"sign": None, "uncalled": True} for edge in flows]
    signs = NO_SIGNS if selection.band or flows else SIGNS
    title, largest = selection.title(result, label), selection.largest_score(result)
    return panels(result, {title: edges}, largest, signs)


def states(result: Result, selection: Selection) -> Figure:
    graphs: dict[str, list[Edge] | None] = {}
    for name in result.state_names():
        ours = selection.changed(state=name)
        title = ours.title(result, label) if result.graph.windows else f"State {label(name)}"
        graph = ours.shown(result, must_be_fitted=False)
        graphs[title] = graph.edges if graph.fitted else None
    return panels(result, graphs, selection.largest_score(result))


def bands(result: Result, selection: Selection) -> Figure:
    """An arrow's width is its strength in that band, which has no sign."""
    graph = selection.graph(result)
    graphs: dict[str, list[Edge] | None] = {}
    if not graph.bands:
        raise InputError("That graph had too few rows for bands.")
    unit = " Hz" * is_in_seconds(result)
    for band in graph.bands:
        edges = selection.changed(band=band.name).shown(result).edges
        title = f"{label(band.name)}, {band.low:g} to {band.high:g}{unit}"
        graphs[title] = edges if band.measured else None
    largest = max((edge["score"] for edges in graphs.values() for edge in edges or ()), default=0)
    figure = panels(result, graphs, largest or 1, NO_SIGNS)
    figure.suptitle(selection.title(result, label), fontsize=10)
    return figure


def panels(
    result: Result, graphs: Mapping[str, list[Edge] | None], largest: float, signs: Colours = SIGNS
) -> Figure:
    """They share their layout and scale. A graph that was not fitted has None for its edges."""
    on_head = scalp.positions(result.channels)
    nodes = result.channels
    if on_head is None and len(nodes) > CROWDED:
        nodes = _linked(result, [(edges or [])[:MOST_ARROWS] for edges in graphs.values()])
    among = {*nodes}
    shown = {
        title: [it for it in (edges or [])[:MOST_ARROWS] if {it["source"], it["target"]} <= among]
        for title, edges in graphs.items()
    }
    radius = float(np.interp(len(nodes), [2, 20, 64, 120], [1.3, 1.8, 2.8, 3.8]))  # inches
    # How far the picture reaches from the centre, in radii.
    if on_head is None:
        side = 1.12 + room(wrapped(nodes)) / radius
        top = bottom = side if len(nodes) > UPRIGHT else 1.3 if len(nodes) > 2 else 0.4
    else:
        radius, top = 1.15 * radius, 1.15
        side = max(1.03, np.abs(on_head[:, 0]).max() + 0.15)
        bottom = max(1.03, -on_head[:, 1].min() + 0.15)
    across, down = min(len(graphs), STATES_ACROSS), ceil(len(graphs) / STATES_ACROSS)
    height = (radius * (top + bottom) + 0.6) * down + 0.4
    figure = Figure(max(2 * radius * side * across + 0.2, 4.2), height)
    all_axes = figure.subplots(down, across, squeeze=False).ravel()
    for axes in all_axes:
        axes.set(xlim=(-side, side), ylim=(-bottom, top), aspect="equal")
        axes.set_axis_off()
    for axes, (title, edges) in zip(all_axes, shown.items(), strict=False):
        places, size = _ring(axes, nodes) if on_head is None else _head(axes, nodes, on_head)
        for name, place in places.items():
            figure.spot(axes, [place], kind="channel", channel=name, size=size)
        clearance = 0.0 if on_head is None else 0.6 * size / 72 / radius
        for edge in reversed(edges):
            bend, course = _course(places, edge, clearance)
            figure.spot(axes, course, kind="edge", source=edge["source"], target=edge["target"])
            strength, boldness = min(edge["score"] / largest, 1), min(1, (20 / len(edges)) ** 0.35)
            arrow = _arrow(course, bend, signs[edge["sign"]][0], strength, size, boldness)
            arrow.set_linestyle("--" if edge.get("uncalled") else "-")
            axes.add_artist(arrow)
        count = sum(not edge.get("uncalled") for edge in graphs[title] or ())
        said = f"{count or 'no'} edge{'s' * (count != 1)}"
        if count > len(edges):
            said = f"the strongest {len(edges)} of {count:,} edges"
        elif edges and not count:
            said += "; dashed: the strongest flows"
        if 0 < len(nodes) < len(result.channels):
            said += f", among {len(nodes)} of {len(result.channels)} channels"
        lines = title, "not fitted" if graphs[title] is None else said
        width = max(2 * radius * side, 3.5)
        axes.set_title("\n".join(in_lines(line, width) for line in lines), fontsize=10)
    used = {edge["sign"] for edges in shown.values() for edge in edges}
    words = {colour: word for sign, (colour, word) in signs.items() if sign in used and word}
    if keys := [Line2D([], [], color=colour, linewidth=2) for colour in words]:
        figure.legend(keys, [*words.values()], ncols=3, **LEGEND_BELOW)
    return figure


def _linked(result: Result, drawn: list[list[Edge]]) -> list[str]:
    """The channels that have an edge, in an order that keeps most edges short.

    They come from all the result's graphs, so that a channel has one place in the figure of each.
    """
    import networkx as nx

    graphs = [graph for _, graph in result.graphs() if graph.called is not None]
    lists = [[*islice(it.strongest(it.called), MOST_ARROWS)] for it in graphs if len(graphs) > 1]
    linked = nx.Graph()
    for edge in filter(None, chain(*zip_longest(*lists), *zip_longest(*drawn))):
        ends = edge["source"], edge["target"]
        if 0 < sum(end not in linked for end in ends) <= MOST_NODES - len(linked):
            linked.add_edge(*ends)
    return list(nx.dfs_preorder_nodes(linked))


def _ring(axes: Axes, nodes: list[str]) -> tuple[dict[str, Array], float]:
    """Each node's place, and their width in points."""
    angles = np.pi - 2 * np.pi * np.arange(len(nodes)) / max(len(nodes), 1)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    size = 9 if len(nodes) <= CROWDED else 5
    axes.plot(*places.T, "o", color="#333333", markersize=size, zorder=3)
    for text, (x, y), angle in zip(wrapped(nodes), places, np.degrees(angles), strict=True):
        upright = len(nodes) <= UPRIGHT
        axes.annotate(
            text,
            (x, y),
            (size * x, size * y),
            textcoords="offset points",
            fontsize=font_size(len(nodes)),
            ha="center" if upright and abs(x) < 0.1 else "right" if x < 0 else "left",
            va=("bottom" if y > 0 else "top") if upright and abs(y) > 0.9 else "center",
            rotation=0 if upright else angle + 180 * (x < 0),
            rotation_mode="anchor",
        )
    return dict(zip(nodes, places, strict=True)), size


def _head(axes: Axes, nodes: list[str], places: Array) -> tuple[dict[str, Array], float]:
    axes.add_patch(Circle((0, 0), 1, fill=False, edgecolor="#bbbbbb", linewidth=1.5))
    axes.plot([-0.1, 0, 0.1], [0.995, 1.13, 0.995], color="#bbbbbb", linewidth=1.5)
    size = 23 if len(nodes) <= 64 else 16
    axes.plot(*places.T, "o", color="white", markeredgecolor="#333333", markersize=size, zorder=1)
    for name, (x, y) in zip(nodes, places, strict=True):
        text = label(name).rstrip(".")
        points = np.clip(1.5 * size / max(len(text), 1), 5, 0.38 * size)
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.3}
        axes.text(x, y, text, fontsize=points, ha="center", va="center", zorder=4, bbox=box)
    return dict(zip(nodes, places, strict=True)), size


def _course(places: dict[str, Array], edge: Edge, clearance: float) -> tuple[float, Array]:
    """An arrow's bend, and (point, x and y) along it.

    All bend to one side, so that the two directions between a pair stay apart. The bend is the
    first that stays clear of the other electrodes, or else the one that comes nearest to that.
    """
    start, end = places[edge["source"]], places[edge["target"]]
    along = np.linspace(0, 1, 25 if clearance else 9)[:, None]
    aside = 2 * along * (1 - along) * (end - start)[::-1] * (1, -1)
    courses = start + along * (end - start) + np.array(BENDS)[:, None, None] * aside
    others = [place for place in places.values() if place is not start and place is not end]
    if not (clearance and others):
        return BENDS[0], courses[0]
    nearest = np.linalg.norm(courses[:, :, None] - np.array(others), axis=3).min(axis=(1, 2))
    best = int(nearest.clip(max=clearance).argmax())
    return BENDS[best], courses[best, ::3]


def _arrow(
    course: Array, bend: float, colour: str, strength: float, size: float, boldness: float
) -> FancyArrowPatch:
    """It lies over any electrode that it passes: from under one, it would seem to start there."""
    return FancyArrowPatch(
        course[0],
        course[-1],
        arrowstyle="-|>",
        connectionstyle=f"arc3,rad={bend}",
        mutation_scale=8 + 7 * strength * boldness,
        linewidth=0.5 + (0.4 + 1.9 * strength) * boldness,
        color=colour,
        alpha=0.6 + 0.35 * strength,
        shrinkA=size / 2,
        shrinkB=size / 2 + 1,
        zorder=2,
        in_layout=False,
    )
