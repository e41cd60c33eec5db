"""The findings as a network: an arrow for each pair, drawn by its kind, and the leaders marked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.report.figures import nodes, scalp
from gccore.report.figures.style import (
    BLUE,
    GREEN,
    GREY,
    LEGEND_BELOW,
    PINK,
    VERMILION,
    Figure,
    in_lines,
    label,
    room,
    wrapped,
)
from gccore.report.selection import Selection, is_in_seconds
from gccore.report.shown import Kind, Shown, nouns
from gccore.report.sizes import listed_by
from gccore.report.words.pair_tables import tally
from gccore.results.graph import Edge
from gccore.results.measures import ACTS_ON, CHANGING_MEAN, VARIANCE
from gccore.results.result import Result

Sign = int | str | None  # or a way of acting that a sign would misstate
Colours = Mapping[Sign, tuple[str, str]]  # for each, its colour and what it means
SIGNS: Colours = {
    1: (VERMILION, "raises"),
    -1: (BLUE, "lowers"),
    None: (GREY, "no single sign"),
    ACTS_ON[VARIANCE]: (GREEN, "acts on the variance"),
    ACTS_ON[CHANGING_MEAN]: (PINK, "changes over time"),
}
NO_SIGNS: Colours = {None: (nodes.INK, "")}
Kinds = tuple[Kind, ...]  # all that a pair is
LINES: dict[Kinds, Any] = {
    (Kind.EDGE,): "-",
    (Kind.LIKELY,): (0, (4, 1.6)),
    (Kind.LIKELY, Kind.PREDICTOR): (0, (4, 1.2, 1, 1.2)),
    (Kind.PREDICTOR,): (0, (1, 1.2)),
}
# Dotted lines that cross are hard to follow, so fewer of them are drawn.
MOST_ARROWS, MOST_PREDICTORS, MOST_NODES = 200, 50, 120
STATES_ACROSS = 3
BENDS = (0.15, 0.22, 0.08, 0.3, 0.4, 0.5)


class Arrow(NamedTuple):
    source: str
    target: str
    size: float
    sign: Sign
    kinds: Kinds = (Kind.EDGE,)


@dataclass(frozen=True)
class Panel:
    """One graph's part of a figure."""

    arrows: list[Arrow]  # those that there is room for, from the first to be kept
    said: str  # of what it holds
    count: int = 0  # of the arrows that it would have, given room
    leaders: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, result: Result, shown: Shown, key: str) -> Self:
        """key is the number that an arrow's width follows."""
        if not shown.graph.fitted:
            return cls([], "not fitted")
        if shown.band and not shown.band.measured:
            return cls([], "outside what the data hold")
        said = tally(result, [shown])
        arrows = [*islice(_arrows(shown, key), MOST_ARROWS)]
        return cls(arrows, said or "nothing is called", int(shown.found.sum()), shown.leaders)


def network(result: Result, selection: Selection) -> Figure:
    return _of_selections(result, selection, {selection.title(result, label): selection})


def states(result: Result, selection: Selection) -> Figure:
    titled = {}
    for name in result.state_names():
        ours = selection.changed(state=name)
        title = f"{result.state_noun.title()} {label(name)}"
        titled[ours.title(result, label) if result.graph.windows else title] = ours
    return _of_selections(result, selection, titled)


def bands(result: Result, selection: Selection) -> Figure:
    """An arrow's width is its strength in that band, which has no sign."""
    if not (held := selection.graph(result).bands):
        raise InputError("That graph had too few rows for bands.")
    graphs, unit = {}, " Hz" * is_in_seconds(result)
    for band in held:
        shown = Shown.of(result, selection.changed(band=band.name))
        title = f"{label(band.name)}, {band.low:g} to {band.high:g}{unit}"
        graphs[title] = Panel.of(result, shown, "strength")
    largest = max((arrow.size for it in graphs.values() for arrow in it.arrows), default=0)
    figure = panels(result, graphs, largest or 1, nouns(result), NO_SIGNS)
    figure.suptitle(selection.title(result, label), fontsize=10)
    return figure


def _of_selections(result: Result, selection: Selection, titled: dict[str, Selection]) -> Figure:
    key = listed_by(result)
    graphs = {
        title: Panel.of(result, Shown.of(result, ours, must_be_fitted=len(titled) == 1), key)
        for title, ours in titled.items()
    }
    signs = NO_SIGNS if selection.band else SIGNS
    return panels(result, graphs, selection.largest(result, key), nouns(result), signs)


def _arrows(shown: Shown, key: str) -> Iterator[Arrow]:
    places = {name: at for at, name in enumerate(shown.whole.channels)}
    for kind, among in shown.drawn.items():
        most = MOST_PREDICTORS if kind is Kind.PREDICTOR else MOST_ARROWS
        for edge in islice(shown.graph.strongest(among), most) if among.any() else ():
            pair = places[edge["target"]], places[edge["source"]]
            kinds = tuple(each for each, mask in shown.pairs.items() if mask[pair])
            yield Arrow(edge["source"], edge["target"], edge[key] or 0, _sign(edge), kinds)


def _sign(edge: Edge) -> Sign:
    if edge["acts_on"] in ACTS_ON[CHANGING_MEAN:]:
        return ACTS_ON[CHANGING_MEAN]
    sign: Sign = edge["acts_on"] if edge["acts_on"] == ACTS_ON[VARIANCE] else edge["sign"]
    return sign


def panels(
    result: Result,
    graphs: Mapping[str, Panel],
    largest: float,
    kinds: Mapping[Kind, str],
    signs: Colours,
) -> Figure:
    """They share their layout and scale. kinds and signs have the words of the legend."""
    on_head, names = scalp.positions(result), result.channels
    if on_head is None and len(names) > nodes.CROWDED:
        names = _linked(result, [*graphs.values()])
    radius, among = nodes.radius_for(len(names)), {*names}
    if on_head is None:
        side = 1.12 + room(wrapped(names)) / radius
        top = bottom = side if len(names) > nodes.UPRIGHT else 1.3 if len(names) > 2 else 0.4
    else:
        radius, (side, top, bottom) = 1.15 * radius, nodes.reach_of_head(on_head)
    across, down = min(len(graphs), STATES_ACROSS), ceil(len(graphs) / STATES_ACROSS)
    height = (radius * (top + bottom) + 0.6) * down + 0.6
    figure = Figure(max(2 * radius * side * across + 0.2, 4.2), height)
    figure.set_layout_engine("constrained", h_pad=0.14)  # square axes push a title past the usual
    all_axes = figure.subplots(down, across, squeeze=False).ravel()
    for axes in all_axes:
        axes.set(xlim=(-side, side), ylim=(-bottom, top), aspect="equal")
        axes.set_axis_off()
    for axes, (title, panel) in zip(all_axes, graphs.items(), strict=False):
        if on_head is None:
            places, size = nodes.ring(axes, names, panel.leaders)
        else:
            places, size = nodes.head(axes, names, on_head, panel.leaders)
        for name, place in places.items():
            figure.spot(axes, [place], kind="channel", channel=name, size=size)
        clearance = 0.0 if on_head is None else 0.6 * size / 72 / radius
        arrows = [it for it in panel.arrows if {it.source, it.target} <= among]
        for arrow in reversed(arrows):
            bend, course = _course(places, arrow, clearance)
            figure.spot(axes, course, kind="edge", source=arrow.source, target=arrow.target)
            share, boldness = min(arrow.size / largest, 1), min(1, (20 / len(arrows)) ** 0.35)
            _draw(axes, course, bend, arrow.kinds, signs[arrow.sign][0], share, size, boldness)
        said = panel.said
        if panel.count > len(arrows):
            said += f"; {len(arrows)} of the {panel.count:,} pairs are drawn"
        if 0 < len(names) < len(result.channels):
            said += f", among {len(names)} of {len(result.channels)} channels"
        width = max(2 * radius * side, 3.5)
        axes.set_title("\n".join(in_lines(line, width) for line in (title, said)), fontsize=10)
    _legend(figure, [*graphs.values()], kinds, signs)
    return figure


def _legend(
    figure: Figure, graphs: Sequence[Panel], kinds: Mapping[Kind, str], signs: Colours
) -> None:
    """Of only what is drawn."""
    arrows = [arrow for panel in graphs for arrow in panel.arrows]
    keys: dict[str, Line2D | Patch] = {
        " and ".join(kinds[it] for it in drawn): Line2D([], [], color=nodes.INK, linestyle=line)
        for drawn, line in LINES.items()
        if kinds and any(arrow.kinds == drawn for arrow in arrows)
    }
    if any(panel.leaders for panel in graphs):
        keys["leader"] = nodes.leader_key()
    for sign, (colour, word) in signs.items():
        if word and any(arrow.sign == sign for arrow in arrows):
            keys[word] = Patch(color=colour)
    if keys:
        across = min(len(keys), 1 + len(graphs), 4)
        figure.legend([*keys.values()], [*keys], ncols=across, handlelength=3, **LEGEND_BELOW)


def _linked(result: Result, drawn: Sequence[Panel]) -> list[str]:
    """The channels that have a finding, in an order that keeps most arrows short.

    They come from all the result's graphs, so that a channel has one place in the figure of each.
    """
    import networkx as nx

    every = [it for it in Shown.each(result, Selection()) if not it.band]
    lists = [islice(_arrows(it, "score"), MOST_ARROWS) for it in every if len(every) > 1]
    leaders = [name for it in every for name in it.leaders]
    linked = nx.Graph()
    for arrow in filter(
        None, chain(*zip_longest(*lists), *zip_longest(*(it.arrows for it in drawn)))
    ):
        ends = arrow.source, arrow.target
        if 0 < sum(end not in linked for end in ends) <= MOST_NODES - len(linked):
            linked.add_edge(*ends)
    others = [it for it in chain(leaders, *(it.leaders for it in drawn)) if it not in linked]
    return [*nx.dfs_preorder_nodes(linked), *dict.fromkeys(others)][:MOST_NODES]


def _course(places: dict[str, Array], arrow: Arrow, clearance: float) -> tuple[float, Array]:
    """An arrow's bend, and (point, x and y) along it.

    All bend to one side, so that the two directions between a pair stay apart. The bend is the
    first that stays clear of the other electrodes, or else the one that comes nearest to that.
    """
    start, end = places[arrow.source], places[arrow.target]
    along = np.linspace(0, 1, 25 if clearance else 9)[:, None]
    aside = 2 * along * (1 - along) * (end - start)[::-1] * (1, -1)
    courses = start + along * (end - start) + np.array(BENDS)[:, None, None] * aside
    others = [place for place in places.values() if place is not start and place is not end]
    if not (clearance and others):
        return BENDS[0], courses[0]
    nearest = np.linalg.norm(courses[:, :, None] - np.array(others), axis=3).min(axis=(1, 2))
    best = int(nearest.clip(max=clearance).argmax())
    return BENDS[best], courses[best, ::3]


def _draw(
    axes: Axes,
    course: Array,
    bend: float,
    kinds: Kinds,
    colour: str,
    share: float,
    size: float,
    boldness: float,
) -> None:
    """An arrow lies over any electrode that it passes, or it would seem to start there.

    share is of the largest size, and size is a node's width in points.
    """
    scale, width = 8 + 7 * share * boldness, 0.5 + (0.4 + 1.9 * share) * boldness
    parts = [("-|>", width, "-", 0.0)]
    if Kind.EDGE not in kinds:  # a broken outline would fray the head, so that is drawn apart
        width, scale = width + 0.4 * boldness, scale + 2 * width + 2
        parts = [("-", width, LINES[kinds], 0.35 * scale), ("-|>", 0, "-", 0)]
    for style, line_width, line, short in parts:
        arrow = FancyArrowPatch(
            course[0],
            course[-1],
            arrowstyle=style,
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=scale,
            linewidth=line_width,
            linestyle=line,
            capstyle="butt",
            color=colour,
            alpha=0.65 + 0.3 * share,
            shrinkA=size / 2,
            shrinkB=size / 2 + 1 + short,
            zorder=2,
            in_layout=False,
        )
        axes.add_artist(arrow)
