"""Figures along frequency."""

import numpy as np
from matplotlib.axes import Axes

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.report.figures.style import BLUE, LEGEND, Figure, label, labels
from gccore.report.figures.time_courses import middles
from gccore.report.selection import Selection
from gccore.results.graph import Graph
from gccore.results.result import Result
from gccore.results.spectra import Spectrum

MOST_IN_GRID = 20
NATS = "Granger causality (nats)"


def spectrum(result: Result, selection: Selection) -> Figure:
    """One pair, and its reverse for comparison. PDC and DTF go below, where there are any."""
    graph = selection.graph(result)
    found, names = _of(graph), [*labels(result.channels).values()]
    target, source = selection.pair(result, _weights(graph))
    others = {"PDC": found.pdc, "DTF": found.dtf}
    below = {name: values for name, values in others.items() if values is not None}
    figure = Figure(6.5, 3.8 + len(below))
    axes, *lower = figure.plain(1 + len(below), 1, sharex=True, heights=[3, *[1] * len(below)])
    for edge in sorted({edge for band in graph.bands or () for edge in (band.low, band.high)}):
        axes.axvline(edge, color="#bbbbbb", linestyle=":", linewidth=0.8, zorder=0)
    lines = []
    for pair, colour in (((target, source), BLUE), ((source, target), "#999999")):
        lines += axes.plot(found.frequencies, found.values[pair], color=colour, linewidth=1.6)
        if found.low is not None and found.high is not None:
            ends = found.low[pair], found.high[pair]
            axes.fill_between(found.frequencies, *ends, color=colour, alpha=0.2, linewidth=0)
        for panel, (name, values) in zip(lower, below.items(), strict=True):
            panel.plot(found.frequencies, values[pair], color=colour, linewidth=1.2)
            panel.set(ylabel=name, ylim=(0, 1))
    ways = [f"{names[source]} → {names[target]}", f"{names[target]} → {names[source]}"]
    axes.legend(lines, ways, **LEGEND)
    axes.set(xlim=_held(found), ylim=(0, None), ylabel=NATS)
    figure.axes[-1].set_xlabel(f"frequency ({found.unit})")
    shaded = ["Shaded: the 95% interval"] * (found.low is not None)
    shaded += ["Dotted: the bands' limits"] * bool(graph.bands)
    where = selection.places(result, label, "Mean over the")
    axes.set_title(". ".join([*where, *shaded]), fontsize=10)
    return figure


def spectra(result: Result, selection: Selection) -> Figure:
    graph = selection.graph(result)
    found, weights = _of(graph), _weights(graph)
    shown = np.sort(np.argsort(-(weights + weights.T).max(axis=0))[:MOST_IN_GRID])
    low, high = _held(found)
    inside = (low <= found.frequencies) & (found.frequencies <= high)
    values = found.values[np.ix_(shown, shown)][:, :, inside]
    top = max(float(np.nan_to_num(values).max()), 0.01)
    figure, axes = Figure.cells([result.channels[at] for at in shown])
    _fill_cells(axes, (found.frequencies[inside] - low) / (high - low), np.nan_to_num(values) / top)
    some = f"The {len(shown)} channels with the strongest pairs. " * (len(shown) < len(weights))
    scale = f"{some}A cell spans {low:g} to {high:g} {found.unit}, and 0 to {top:.2g} nats"
    where = selection.places(result, label, "Mean over the")
    axes.set_title("\n".join([*where, scale]), fontsize=9)
    return figure


def time_frequency(result: Result, selection: Selection) -> Figure:
    graphs = [selection.within(window) for window in result.graph.windows or ()]
    whole, names = _of(result.graph), [*labels(result.channels).values()]
    target, source = selection.pair(result, _weights(selection.within(result.graph)))
    blank = np.full(len(whole.frequencies), np.nan)
    values = [it.spectrum.values[target, source] if it.spectrum else blank for it in graphs]
    times, unit = middles(result)
    axes = (figure := Figure(9, 4)).subplots()
    figure.shade(axes, times, whole.frequencies, np.transpose(values), NATS, in_nats=True)
    axes.set(xlabel=unit, ylabel=f"frequency ({whole.unit})", ylim=_held(whole))
    state = "" if selection.state is None else f", {result.state_noun} {label(selection.state)}"
    axes.set_title(f"{names[source]} → {names[target]}{state}", fontsize=10)
    return figure


def _fill_cells(axes: Axes, across: Array, heights: Array) -> None:
    """Both run from 0 to 1 in a cell. One axes holds them all, since hundreds would be slow."""
    for target, source in np.argwhere(~np.eye(len(heights), dtype=bool)):
        x, base = source - 0.45 + 0.9 * across, target + 0.45
        outline = np.r_[base, base - 0.9 * heights[target, source], base]
        axes.fill(np.r_[x[0], x, x[-1]], outline, color=BLUE, linewidth=0.4)


def _of(graph: Graph) -> Spectrum:
    if graph.spectrum is None:
        raise InputError("That graph had too few rows for a spectrum.")
    return graph.spectrum


def _weights(graph: Graph) -> Array:
    """(target, source): how much each pair deserves to be shown."""
    return np.asarray(np.nan_to_num(_of(graph).values).mean(axis=2))


def _held(found: Spectrum) -> tuple[float, float]:
    held = found.frequencies[np.isfinite(found.values).any(axis=(0, 1))]
    ends = held if len(held) > 1 else found.frequencies
    return float(ends[0]), float(ends[-1])
