"""Figures along time."""

import numpy as np

from gccore.base.arrays import Array
from gccore.output.figures.style import SERIES, SHADES, Figure, label, labels, name_ticks
from gccore.output.selection import Selection
from gccore.results.graph import Graph
from gccore.results.result import Result

LINES, ROWS = 3, 15  # edges drawn as lines, and as rows of shades
MOST_POINTS, MOST_SWITCHES = 1500, 40


def windows(result: Result, selection: Selection) -> Figure:
    graphs = [selection.within(window) for window in result.graph.windows or ()]
    blank = np.full(result.scores.shape, np.nan)
    scores = np.array([graph.measures.get("scores", blank) for graph in graphs])
    called = [{(edge["source"], edge["target"]) for edge in graph.edges} for graph in graphs]
    # By their root mean square, so that an edge which comes and goes ranks too.
    weight = np.nansum(np.square(scores), axis=0) - np.diag(np.full(len(blank), np.inf))
    order = np.argsort(-weight, axis=None)[: min(ROWS, weight.size - len(blank))]
    pairs = [divmod(int(at), len(blank)) for at in order]
    lines = pairs[:LINES]
    if selection.source and selection.target:
        lines = [selection.pair(result, weight)]

    short = labels(result.channels)

    def name(target: int, source: int) -> str:
        return f"{short[result.channels[source]]} → {short[result.channels[target]]}"

    times, unit = middles(result.graph.windows or [])
    figure = Figure(9, 3.4 + 0.2 * len(pairs))
    above, below = figure.subplots(2, sharex=True, height_ratios=[2.6, 0.2 * len(pairs)])
    drawn = []
    for (target, source), colour in zip(lines, SERIES, strict=False):
        course = scores[:, target, source]
        passes = np.array(
            [(result.channels[source], result.channels[target]) in edges for edges in called]
        )
        drawn += above.plot(times, course, color=colour, linewidth=1.3)
        above.plot(times[passes], course[passes], "o", color=colour, markersize=4)
    above.legend(
        drawn,
        [name(*pair) for pair in lines],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=LINES,
        frameon=False,
        fontsize=9,
    )
    above.set(ylabel="score (a dot: called)", ylim=(0, None))
    above.spines[["top", "right"]].set_visible(False)
    if selection.window is not None:
        above.axvline(times[selection.window], color="black", linestyle=":", linewidth=1)
    shades = np.array([scores[:, target, source] for target, source in pairs])
    image = below.pcolormesh(
        times,
        np.arange(len(pairs)),
        shades,
        cmap=SHADES,
        vmin=0,
        shading="nearest",
        rasterized=True,
    )
    name_ticks(below.yaxis, [name(*pair) for pair in pairs])
    below.tick_params(axis="y", labelsize=8)
    below.set(xlabel=unit, ylim=(len(pairs) - 0.5, -0.5))
    figure.colorbar(image, ax=below, label="score", pad=0.01)
    return figure


def middles(graphs: list[Graph]) -> tuple[Array, str]:
    windows = [graph.window for graph in graphs if graph.window]
    spans = [[window.start_time, window.stop_time] for window in windows]
    if any(None in span for span in spans):
        samples = [(window.start + window.stop) / 2 for window in windows]
        return np.array(samples), "sample, at each window's middle"
    dated = isinstance(spans[0][0], str)
    starts, stops = np.array(spans, "datetime64[s]" if dated else float).T
    return starts + (stops - starts) / 2, "time, at each window's middle"


def weights(result: Result, selection: Selection) -> Figure:
    states = result.graph.states or []
    shares = np.array([state.measures["weights"] for state in states])
    whole = shares.shape[1]
    # Over too many changes of state the lines would be a smear, so only the first are shown.
    blocks = _means(shares, 20)
    switches = np.flatnonzero(np.diff(np.nan_to_num(blocks).argmax(axis=0)))
    shown = (
        max(20 * int(switches[MOST_SWITCHES]), min(whole, 500))
        if len(switches) > MOST_SWITCHES
        else whole
    )
    step = -(-shown // MOST_POINTS)
    figure = Figure(9, 0.9 + 0.75 * len(states))
    rows = figure.subplots(len(states), sharex=True, squeeze=False)[:, 0]
    for at, (axes, course) in enumerate(zip(rows, _means(shares[:, :shown], step), strict=True)):
        axes.fill_between(
            step * np.arange(len(course)), course, color=SERIES[at % len(SERIES)], linewidth=0
        )
        axes.set(ylim=(0, 1), yticks=[0, 1], xlim=(0, shown))
        axes.set_ylabel(f"State {label(states[at].name)}", rotation=0, ha="right", va="center")
        axes.spines[["top", "right"]].set_visible(False)
    rows[0].set_title("Each state's weight", fontsize=10)
    rows[-1].set_xlabel(
        "sample" if shown == whole else f"sample (the first {shown:,} of {whole:,})"
    )
    return figure


def _means(values: Array, step: int) -> Array:
    return np.asarray(
        values[:, : values.shape[1] // step * step].reshape(len(values), -1, step).mean(axis=2)
    )
