"""The called edges as arrows: on a head if the channels are electrodes, and otherwise on a ring."""

from collections.abc import Mapping
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.output.figures import scalp
from gccore.output.figures.style import (
    BLUE,
    GREY,
    VERMILION,
    Figure,
    font_size,
    label,
    labels,
    room,
)
from gccore.output.selection import Selection
from gccore.results.graph import Edge
from gccore.results.result import Result

Colours = Mapping[int | None, tuple[str, str]]  # for each sign, its colour and what it means
SIGNS: Colours = {1: (VERMILION, "raises"), -1: (BLUE, "lowers"), None: (GREY, "no one sign")}
MOST_ARROWS, MOST_NODES = 200, 120
CROWDED = 40  # past this many channels, a ring shows only those that have an edge
UPRIGHT = 12  # past this many, their names point outwards
STATES_ACROSS = 3


def network(result: Result, selection: Selection) -> Figure:
    graph = selection.graph(result)
    return panels(
        result, {selection.title(result, label): graph.edges}, selection.largest_score(result)
    )


def states(result: Result, selection: Selection) -> Figure:
    graphs: dict[str, list[Edge] | None] = {}
    for name in result.state_names():
        ours = selection.model_copy(update={"state": name})
        title = ours.title(result, label) if result.graph.windows else f"State {label(name)}"
        graph = ours.graph(result, must_be_fitted=False)
        graphs[title] = graph.edges if graph.fitted else None
    return panels(result, graphs, selection.largest_score(result))


def bands(result: Result, selection: Selection) -> Figure:
    """An arrow's width is its strength in that band, which has no sign."""
    graph = selection.graph(result)
    graphs: dict[str, list[Edge] | None] = {}
    if not graph.bands:
        raise InputError("That graph had too few rows for bands.")
    for band in graph.bands:
        edges = [
            it | {"score": it["strength"] or 0, "sign": None} for it in band.edges(graph.channels)
        ]
        graphs[f"{label(band.name)}, {band.low:g} to {band.high:g}"] = (
            edges if band.measured else None
        )
    largest = max((edge["score"] for edges in graphs.values() for edge in edges or ()), default=0)
    figure = panels(result, graphs, largest or 1, signs={None: (GREY, "")})
    figure.suptitle(selection.title(result, label), fontsize=10)
    return figure


def panels(
    result: Result, graphs: Mapping[str, list[Edge] | None], largest: float, signs: Colours = SIGNS
) -> Figure:
    """They share their layout and scale. A graph that was not fitted has None for its edges."""
    on_head = scalp.positions(result.channels)
    most = MOST_ARROWS if len(result.channels) <= MOST_NODES else MOST_NODES // 2
    shown = {title: (edges or [])[:most] for title, edges in graphs.items()}
    nodes = result.channels
    if on_head is None and len(nodes) > CROWDED:
        nodes = _linked([edge for edges in shown.values() for edge in edges])
    radius = float(np.interp(len(nodes), [2, 20, 64, 120], [1.3, 1.8, 2.8, 3.8]))  # inches
    # How far the picture reaches from the centre, in radii.
    if on_head is None:
        side = 1.12 + room(nodes or [""]) / radius
        top = bottom = side if len(nodes) > UPRIGHT else 1.25 if len(nodes) > 2 else 0.4
    else:
        radius, top = 1.15 * radius, 1.15
        side, bottom = (
            max(1.03, extent + 0.15)
            for extent in (np.abs(on_head[:, 0]).max(), -on_head[:, 1].min())
        )
    across, down = min(len(graphs), STATES_ACROSS), ceil(len(graphs) / STATES_ACROSS)
    figure = Figure(
        max(2 * radius * side * across + 0.2, 4.2), (radius * (top + bottom) + 0.6) * down + 0.4
    )
    all_axes = figure.subplots(down, across, squeeze=False).ravel()
    for axes in all_axes:
        axes.set(xlim=(-side, side), ylim=(-bottom, top), aspect="equal")
        axes.set_axis_off()
    for axes, (title, edges) in zip(all_axes, shown.items(), strict=False):
        places, size = _ring(axes, nodes) if on_head is None else _head(axes, nodes, on_head)
        for edge in reversed(edges):
            _arrow(
                axes,
                places[edge["source"]],
                places[edge["target"]],
                signs[edge["sign"]][0],
                min(edge["score"] / largest, 1),
                size,
                min(1, (20 / len(edges)) ** 0.35),
            )
        count = len(graphs[title] or ())
        said = (
            f"the strongest {len(edges)} of {count:,} edges"
            if count > len(edges)
            else f"{count or 'no'} edge{'s' * (count != 1)}"
        )
        said += f", among {len(nodes)} of {len(result.channels)} channels" * (
            0 < len(nodes) < len(result.channels)
        )
        axes.set_title(f"{title}\n{'not fitted' if graphs[title] is None else said}", fontsize=10)
    used = {edge["sign"] for edges in shown.values() for edge in edges}
    if keys := [
        Line2D([], [], color=colour, linewidth=2, label=word)
        for sign, (colour, word) in signs.items()
        if sign in used and word
    ]:
        figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def _linked(edges: list[Edge]) -> list[str]:
    """The channels that have an edge, in an order that keeps most edges short."""
    import networkx as nx

    graph = nx.Graph((edge["source"], edge["target"]) for edge in edges)
    return list(nx.dfs_preorder_nodes(graph))


def _ring(axes: Axes, nodes: list[str]) -> tuple[dict[str, Array], float]:
    """Each node's place, and their width in points."""
    angles = np.pi - 2 * np.pi * np.arange(len(nodes)) / max(len(nodes), 1)
    places, size = (
        np.column_stack([np.cos(angles), np.sin(angles)]),
        9 if len(nodes) <= CROWDED else 5,
    )
    axes.plot(*places.T, "o", color="#333333", markersize=size, zorder=3)
    for text, (x, y), angle in zip(labels(nodes).values(), places, np.degrees(angles), strict=True):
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
    axes.plot(*places.T, "o", color="white", markeredgecolor="#333333", markersize=size, zorder=3)
    for name, (x, y) in zip(nodes, places, strict=True):
        text = label(name).rstrip(".")
        axes.text(
            x,
            y,
            text,
            fontsize=min(size * 0.38, 1.5 * size / max(len(text), 1)),
            ha="center",
            va="center",
            zorder=4,
        )
    return dict(zip(nodes, places, strict=True)), size


def _arrow(
    axes: Axes,
    source: Array,
    target: Array,
    colour: str,
    strength: float,
    size: float,
    boldness: float,
) -> None:
    """Bent, so that the two directions between a pair stay apart."""
    arrow = FancyArrowPatch(
        (source[0], source[1]),
        (target[0], target[1]),
        arrowstyle="-|>",
        connectionstyle="arc3,rad=0.15",
        mutation_scale=8 + 7 * strength * boldness,
        linewidth=0.5 + 2.3 * strength * boldness,
        color=colour,
        alpha=0.5 + 0.45 * strength,
        shrinkA=size / 2,
        shrinkB=size / 2 + 1,
    )
    axes.add_artist(arrow)
