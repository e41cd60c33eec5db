"""How each component shows at the sensors: as a map on the head, or else as a row of cells."""

from math import ceil

import numpy as np
from matplotlib.patches import Circle
from scipy.interpolate import RBFInterpolator

from gccore.base.arrays import Array
from gccore.report.figures import nodes, scalp
from gccore.report.figures.leaders import HIGHLIGHT, SHADES
from gccore.report.figures.style import Figure, label, labels, name_ticks, room
from gccore.report.selection import Selection
from gccore.report.shown import Shown
from gccore.results.components import REPEATS
from gccore.results.result import Result

ACROSS, POINTS, LONGEST_TITLE = 5, 48, 20
SCALE = "pattern, over its largest value"


def sources(result: Result, selection: Selection) -> Figure:
    if not (found := scalp.sensors_of(result)):
        return _as_rows(result)
    (places, patterns), components = found, result.components or []
    leaders = {name for it in Shown.each(result, selection, overall=True) for name in it.leaders}
    rim = max(1.0, np.linalg.norm(places, axis=1).max())
    across, down = min(len(patterns), ACROSS), ceil(len(patterns) / ACROSS)
    figure, steps = Figure(1.6 * across + 1, 2 * down + 0.2), np.linspace(-rim, rim, POINTS)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    maps = RBFInterpolator(places, _scaled(patterns).T, kernel="linear", smoothing=1e-3)(grid)
    for at, component in enumerate(components):
        axes, name = figure.add_subplot(down, across, at + 1), component["name"]
        values, extent = maps[:, at].reshape(POINTS, POINTS), (-rim, rim, -rim, rim)
        image = axes.imshow(values, SHADES, vmin=-1, vmax=1, origin="lower", extent=extent)
        image.set_clip_path(Circle((0, 0), rim, transform=axes.transData))
        nodes.outline(axes)
        axes.plot(*places.T, ".", color=nodes.INK, markersize=1.5)
        axes.set(xlim=(-1.03 * rim, 1.03 * rim), ylim=(-1.03 * rim, 1.15 * rim))
        axes.set_axis_off()
        is_unsure = (component["agreement"] or 1) < REPEATS
        said = f"{component['share']:.1%}" + ", does not repeat" * is_unsure
        title = label(name) if len(name) <= LONGEST_TITLE else label(name).replace(" (", "\n(", 1)
        title += "\nleads; " if name in leaders else "\n"
        axes.set_title(title + said, fontsize=8, bbox=HIGHLIGHT if name in leaders else None)
        if name in result.channels:
            figure.spot(axes, [(0, 0)], kind="channel", channel=name, size=80)
    figure.colorbar(image, ax=figure.axes, label=SCALE, shrink=min(1, 1.5 / down), ticks=[-1, 0, 1])
    return figure


def _as_rows(result: Result) -> Figure:
    sensors, components = result.sensors or [], result.components or []
    names = [it["name"] for it in components]
    width = min(2.5 + 0.22 * len(sensors), 11) + room(names)
    figure = Figure(width, 1.2 + 0.25 * len(names) + room(sensors))
    axes, patterns = figure.subplots(), _scaled(np.array([it["pattern"] for it in components]))
    image = axes.imshow(patterns, SHADES, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    name_ticks(axes.xaxis, [*labels(sensors).values()], rotation=90)
    name_ticks(axes.yaxis, [*labels(names).values()])
    figure.colorbar(image, ax=axes, label=SCALE)
    return figure


def _scaled(patterns: Array) -> Array:
    return np.asarray(patterns / np.abs(patterns).max(axis=1, keepdims=True))
