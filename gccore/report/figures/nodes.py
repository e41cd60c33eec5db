"""Channels drawn as nodes: on a head if they are electrodes, and otherwise on a ring."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from gccore.base.arrays import Array
from gccore.report.figures.style import font_size, label, wrapped

CROWDED = 40  # past this many channels, a ring shows only those that have a finding
UPRIGHT = 12  # past this many, their names point outwards
_COMPONENT = re.compile(r"IC\d+(?= \()")
INK = "#333333"
LEADER: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "markerfacecolor": "#F0E442",
    "markeredgecolor": "black",
    "markeredgewidth": 2.5,
}


def ring(axes: Axes, nodes: list[str], leaders: Collection[str]) -> tuple[dict[str, Array], float]:
    """Each node's place, and their width in points."""
    angles = np.pi - 2 * np.pi * np.arange(len(nodes)) / max(len(nodes), 1)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    size = 11 if len(nodes) <= CROWDED else 5
    axes.plot(*places.T, "o", color=INK, markersize=0.8 * size, zorder=3)
    axes.plot(*places[[it in leaders for it in nodes]].T, **LEADER, markersize=size + 2, zorder=3)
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


def head(
    axes: Axes, nodes: list[str], places: Array, leaders: Collection[str], fills: Any = None
) -> tuple[dict[str, Array], float]:
    """As `ring`. fills has a colour for each node; without it, only the leaders have one."""
    outline(axes)
    size = 23 if len(nodes) <= 64 else 16 if len(nodes) <= 130 else 10
    leads = [name in leaders for name in nodes]
    if fills is None:
        fills = [LEADER["markerfacecolor"] if it else "white" for it in leads]
    rims = [LEADER["markeredgewidth"] if it else 0.8 for it in leads]
    axes.scatter(
        places[:, 0], places[:, 1], size**2, fills, edgecolors="black", linewidths=rims, zorder=1
    )
    for name, (x, y) in zip(nodes, places, strict=True):
        text = label(name).rstrip(".")
        text = short[0] if (short := _COMPONENT.match(text)) else text  # its place says the rest
        points = np.clip(1.5 * size / max(len(text), 1), 5, 0.38 * size)
        box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3}
        axes.text(x, y, text, fontsize=points, ha="center", va="center", zorder=4, bbox=box)
    return dict(zip(nodes, places, strict=True)), size


def outline(axes: Axes) -> None:
    """A head, with its nose at the top."""
    axes.add_patch(Circle((0, 0), 1, fill=False, edgecolor="#bbbbbb", linewidth=1.5, zorder=0.5))
    axes.plot([-0.1, 0, 0.1], [0.995, 1.13, 0.995], color="#bbbbbb", linewidth=1.5)


def leader_key(**changes: Any) -> Line2D:
    """A leader's mark, for a legend."""
    return Line2D([], [], markersize=10, **LEADER | changes)


def radius_for(count: int) -> float:
    """Of a ring of so many nodes, in inches."""
    return float(np.interp(count, [2, 20, 64, 120], [1.3, 1.8, 2.8, 3.8]))


def reach_of_head(places: Array) -> tuple[float, float, float]:
    """How far its picture reaches from the centre, in radii: to a side, up and down."""
    return max(1.03, np.abs(places[:, 0]).max() + 0.15), 1.15, max(1.03, 0.15 - places[:, 1].min())
