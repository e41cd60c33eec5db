"""Figures with a row for each target."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from gccore.report.figures.style import (
    LEGEND_BELOW,
    MARKS,
    Figure,
    in_lines,
    label,
    labels,
    name_ticks,
    room,
    shading,
    wrapped,
)
from gccore.report.selection import Selection
from gccore.report.shown import Shown, nouns
from gccore.report.sizes import scores_are_strengths
from gccore.report.words.lags import lag_axis
from gccore.results.result import Result


def matrix(result: Result, selection: Selection) -> Figure:
    shown, names = Shown.of(result, selection), wrapped(result.channels)
    side = _side(len(names))
    figure = Figure(side + room(names) + 1.5, side + room(names) + 1.2)
    axes = figure.subplots()
    # Self-edges would dwarf the others.
    between = np.where(np.eye(len(names), dtype=bool), np.nan, shown.graph.scores)
    in_nats = bool(selection.band) or scores_are_strengths(result)
    shades = shading(in_nats, selection.largest(result, "score"))
    image = axes.imshow(between, **shades, interpolation="nearest" if len(names) <= 500 else "auto")
    size = min(7, 0.6 * 72 * side / len(names))
    for kind, noun in nouns(result).items():
        if len(cells := np.argwhere(shown.drawn[kind])):
            (marks,) = axes.plot(*cells.T[::-1], MARKS[kind], color="white", label=noun)
            marks.set(markersize=size, markeredgecolor="black", markeredgewidth=size / 7)
            marks.set_rasterized(len(cells) > 5000)
    if axes.lines:
        figure.legend(ncols=3, markerscale=7 / size, **LEGEND_BELOW)
    name_ticks(axes.xaxis, names, rotation=90 * (len(names) * room(names) > 0.8 * side))
    name_ticks(axes.yaxis, names)
    if len(names) > 30:  # to lead the eye from a cell to its names
        rules = np.arange(0, len(names), 5 * -(-len(names) // 100)) - 0.5
        for lines in (axes.hlines, axes.vlines):
            lines(rules, -0.5, len(names) - 0.5, color="#cccccc", linewidth=0.4, zorder=1)
    axes.set(xlabel="from", ylabel="to")
    axes.set_title(in_lines(selection.title(result, label), side + 0.5), fontsize=10)
    figure.colorbar(image, label="strength (nats)" if in_nats else "score", shrink=0.6, aspect=25)
    corners = np.repeat([[-0.5], [len(names) - 0.5]], 2, axis=1)
    figure.spot(axes, corners, kind="matrix", channels=result.channels)
    return figure


def lags(result: Result, selection: Selection) -> Figure:
    scores = selection.graph(result).measures["lag_scores"]
    count, longest = scores.shape
    height = max(_side(count) * 0.9, count * 0.1 * (count <= 100)) + 0.6
    figure = Figure(min(2.2 + 0.35 * longest, 8) + room(result.channels), height)
    axes, extent = figure.subplots(), (0.5, longest + 0.5, count - 0.5, -0.5)
    image = axes.imshow(scores, **shading(), aspect="auto", interpolation="nearest", extent=extent)
    name_ticks(axes.yaxis, [*labels(result.channels).values()])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel=lag_axis(result), ylabel="to")
    figure.colorbar(image, label="lag score", shrink=0.6, aspect=25)
    return figure


def _side(channels: int) -> float:
    """In inches."""
    return float(np.interp(channels, [2, 10, 20, 50, 100], [2.6, 3.8, 4.6, 7, 11]))
