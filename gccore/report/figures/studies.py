"""A study's figures: the edges that differ, and one edge with a dot for each subject."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from gccore.base.arrays import Array
from gccore.base.text import counted
from gccore.data.labels import is_control
from gccore.report.figures.effects import ZERO
from gccore.report.figures.network import MOST_ARROWS, Arrow, Colours, Panel, panels
from gccore.report.figures.style import (
    BLUE,
    GREY,
    LEGEND_BELOW,
    SERIES,
    VERMILION,
    Figure,
    label,
    labels,
    room,
    wrapped,
)
from gccore.report.selection import Selection, rule
from gccore.report.shown import Kind, Shown
from gccore.results.graph import Graph
from gccore.results.result import Result
from gccore.settings.traits import Trait, trait_of

MOST_PANELS = 12
CHANGES: Colours = {
    1: (VERMILION, "stronger"),
    -1: (BLUE, "weaker"),
    None: (GREY, "changes sign"),
}


def differences(result: Result, selection: Selection) -> Figure:
    """A panel for each contrast, and for each band that has a difference."""
    start = _start(result, selection)
    asked = [it for it in result.contrasts or () if start in (None, it.get("start"))]
    graphs: dict[str, list[Arrow]] = {_title(it): [] for it in asked if not it["band"]}
    shown = {}
    for it in reversed(result.differences or ()):  # of several windows, the surest is kept
        if start in (None, it.get("start")):
            shown[_title(it), it["source"], it["target"]] = it
    for (title, *_), it in reversed(shown.items()):
        sureness = float(np.clip(-np.log10(it["q_value"] + 1e-300), 1, 4))
        arrow = Arrow(it["source"], it["target"], sureness, it["change"])
        graphs.setdefault(title, []).append(arrow)
    kept = sorted(graphs, key=lambda title: not graphs[title])[:MOST_PANELS]
    drawn = {
        title: Panel(
            arrows[:MOST_ARROWS],
            counted(len(arrows), "difference") if arrows else "no pair differs",
            len(arrows),
        )
        for title, arrows in graphs.items()
        if title in kept
    }
    figure = panels(result, drawn, 4, {}, CHANGES)
    where = selection.places(result, label, "In any of the")[: bool(result.graph.windows)]
    figure.suptitle(", ".join(["Edges that differ", *where, rule(result)]), fontsize=10)
    return figure


def subjects(result: Result, selection: Selection) -> Figure:
    """With nothing selected, the surest difference, or else the strongest edge."""
    start, lead = _start(result, selection), _leading(result, selection)
    if start is None and result.graph.windows:
        start = lead.get("start", 0)
    target, source = (result.channels.index(lead[end]) for end in ("target", "source"))
    band = Selection(band=selection.band or lead.get("band")).band_place(result)
    cells = {
        (place["subject"], place.get("state", "")): _values(graph, band, target, source)
        for place, graph in result.graph.of_subjects()
        if graph.fitted and place.get("start") == start
    }
    names, conditions = ([*dict.fromkeys(key[at] for key in cells)] for at in (0, 1))
    conditions = [it for it in result.state_names() if it in conditions] or conditions
    conditions.sort(key=lambda name: not is_control(name))
    blank = (np.nan, np.nan)
    values = np.array([[cells.get((it, state), blank) for state in conditions] for it in names])
    has_couplings = bool(np.isfinite(values[..., 1]).any())
    measures = ["strength less its bias (nats)", *["coupling"] * has_couplings]
    trait = _trait(result, lead, names)
    ticks = wrapped(trait.levels if trait and conditions == [""] else conditions)
    width = max(3.4, 1 + max(0.9, room(ticks) + 0.15) * len(ticks))
    figure = Figure(len(measures) * width + 0.6, 3.6)
    for at, axes in enumerate(figure.plain(1, len(measures))):
        _dots(axes, values[..., at], conditions, trait)
        axes.axhline(0, **ZERO)
        axes.set_ylabel(measures[at])
    if (keys := axes.get_legend_handles_labels())[0]:
        figure.legend(*keys, ncols=4, **LEGEND_BELOW)
    short = labels(result.channels)
    title = f"{short[lead['source']]} → {short[lead['target']]}"
    title += "" if band is None else f" in {label((result.graph.bands or [])[band].name)}"
    title += "" if start is None else f", from sample {start}"
    if "direction" in lead:
        title += f"\n{_plain(lead['direction'])}, q = {lead['q_value']:.2g}"
    figure.suptitle(title, fontsize=10)
    return figure


def _dots(axes: Axes, values: Array, conditions: list[str], trait: Trait | None) -> None:
    """values is (subject, condition). Lines join a subject's conditions; bars mark the means."""
    if trait and not trait.levels:
        for at, name in enumerate(conditions):
            _scatter(axes, trait.values, values[:, at], SERIES[at % len(SERIES)], name)
        axes.set_xlabel(label(trait.name))
        return
    levels, groups = (trait.levels, trait.values) if trait else ([""], np.zeros(len(values)))
    if conditions == [""] and trait:  # the groups take the conditions' place
        values = np.where(groups[:, None] == np.arange(len(levels)), values, np.nan)
        conditions, levels, groups = levels, [""], np.zeros(len(values))
    jitter, width = np.random.default_rng(0).uniform(-0.15, 0.15, len(values)), 0.7 / len(levels)
    for at, level in enumerate(levels):
        ours, colour = groups == at, SERIES[at % len(SERIES)]
        centres = np.arange(len(conditions)) + width * (at - (len(levels) - 1) / 2)
        across = centres + width * jitter[ours, None]
        axes.plot(across.T, values[ours].T, color=colour, alpha=0.25, linewidth=0.7)
        _scatter(axes, across, values[ours], colour, level)
        means = np.ma.masked_invalid(values[ours]).mean(axis=0)
        axes.hlines(means, centres - width / 3, centres + width / 3, color="black", linewidth=1.5)
    axes.set_xticks(range(len(conditions)), wrapped(conditions))
    axes.set_xlim(-0.6, len(conditions) - 0.4)


def _scatter(axes: Axes, x: Array, y: Array, colour: str, name: str) -> None:
    """matplotlib leaves a label out of the legend if it starts with an underscore."""
    key = f" {label(name)}" if name else None
    axes.plot(x.ravel(), y.ravel(), "o", color=colour, markersize=4, label=key)


def _leading(result: Result, selection: Selection) -> dict[str, Any]:
    """The surest difference that fits the selection, or else a pair that does."""
    wanted: dict[str, Any] = {"start": _start(result, selection)}
    for end in ("source", "target"):
        if name := getattr(selection, end):
            wanted[end] = result.channels[selection.place_of(result, name)]
    if (band := selection.band_place(result)) is not None:
        wanted["band"] = (result.graph.bands or [])[band].name
    for it in result.differences or ():
        if "direction" in it and all(value in (None, it.get(key)) for key, value in wanted.items()):
            return it
    strengths = np.nan_to_num(result.graph.measures.get("strengths", result.scores))
    every = [it.drawn for it in Shown.each(result, Selection()) if not it.band]
    # What the answer names comes first: an edge, then a likely one, then a predictor.
    found = (np.any([it[kind] for it in every], axis=0) for kind in Kind)
    among = next((it for it in found if it.any()), True)
    target, source = selection.pair(result, strengths + among * strengths.max())
    return {"source": result.channels[source], "target": result.channels[target]}


def _trait(result: Result, lead: dict[str, Any], names: list[str]) -> Trait | None:
    """That of the leading difference, or else the first that is compared."""
    name = lead.get("trait") or next(iter(result.settings.get("compare", ())), "")
    traits = (result.study or {})["traits"]
    cells = [traits.get(subject, {}).get(name, "") for subject in names]
    return trait_of(name, cells) if any(cells) else None


def _values(graph: Graph, band: int | None, target: int, source: int) -> tuple[float, float]:
    measures = graph.measures if band is None else graph.bands[band].measures if graph.bands else {}
    strength, bias, coupling = (
        measures[name][target, source] if name in measures else np.nan
        for name in ("strengths", "strength_biases", "couplings")
    )
    return strength - bias, coupling


def _start(result: Result, selection: Selection) -> int | None:
    window = selection.window_of(result)
    return window.window.start if window and window.window else None


def _title(entry: dict[str, Any]) -> str:
    return _plain(entry["contrast"]) + (f", {label(entry['band'])}" if entry["band"] else "")


def _plain(text: str) -> str:
    """As `label`, for a phrase that is too long to be cut as a name is."""
    return " ".join(map(label, text.split(" ")))
