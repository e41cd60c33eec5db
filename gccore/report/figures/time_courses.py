"""Figures along time."""

import numpy as np
from matplotlib.lines import Line2D

from gccore.base.arrays import Array
from gccore.report.figures.style import (
    CHOSEN,
    LEGEND_ABOVE,
    LEGEND_BELOW,
    MARKS,
    SERIES,
    Figure,
    label,
    labels,
    name_ticks,
)
from gccore.report.selection import Selection, is_in_seconds, rate_of
from gccore.report.shown import Kind, Shown, nouns
from gccore.report.sizes import score_label, scores_are_strengths
from gccore.results.result import Result

LINES, ROWS = 3, 15  # edges drawn as lines, and as rows of shades
MOST_POINTS, MOST_SWITCHES = 1500, 40


def windows(result: Result, selection: Selection) -> Figure:
    """With states and none selected, an edge has a course in each."""
    short, channels = labels(result.channels), result.channels
    states: list[str | None] = [*result.state_names()] if selection.state is None else []
    states = states or [selection.state]
    graphs = [
        [Selection(state=state).within(window) for window in result.graph.windows or ()]
        for state in states
    ]
    blank = np.full(result.scores.shape, np.nan)
    scores = np.array([[it.measures.get("scores", blank) for it in ours] for ours in graphs])
    masks = [[Shown(it, None, rate_of(result)).drawn for it in ours] for ours in graphs]
    called = {kind: np.array([[it[kind] for it in ours] for ours in masks]) for kind in Kind}
    edges, others = called[Kind.EDGE], called[Kind.LIKELY] | called[Kind.PREDICTOR]
    # What is called leads. The rest go by their root mean square, so that a passing one ranks too.
    weight = np.nansum(np.square(scores), axis=(0, 1)) - np.diag(np.full(len(blank), np.inf))
    order = np.lexsort((-weight.ravel(), *(-it.sum(axis=(0, 1)).ravel() for it in (others, edges))))
    pairs = [divmod(int(at), len(blank)) for at in order[: weight.size - len(blank)][:ROWS]]
    chosen = selection.source and selection.target
    pairs = [selection.pair(result, weight)] if chosen else pairs
    rows = [(at, *pair) for pair in pairs for at in range(len(states))][: max(ROWS, len(states))]
    lines = rows[: min(len(states) * max(LINES // len(states), 1), len(SERIES))]

    def name(state: int, target: int, source: int) -> str:
        where = f", {label(states[state])}" if states[state] else ""
        return f"{short[channels[source]]} → {short[channels[target]]}{where}"

    times, unit = middles(result)
    if chosen:
        above = (figure := Figure(6.5, 3)).subplots()
    else:
        figure = Figure(9, 3.4 + 0.2 * len(rows))
        above, below = figure.subplots(2, sharex=True, height_ratios=[2.6, 0.2 * len(rows)])
    drawn, marks, dot = [], {}, 5 if len(times) <= 200 else 2
    for (state, target, source), colour in zip(lines, SERIES, strict=False):
        course = scores[state, :, target, source]
        drawn += above.plot(times, course, color=colour, linewidth=1.3 * dot / 5)
        for kind, calls in called.items():
            passes = calls[state, :, target, source]
            above.plot(times[passes], course[passes], MARKS[kind], color=colour, markersize=dot)
            if passes.any():
                marks[kind] = Line2D([], [], marker=MARKS[kind], color="black", linestyle="")
    if marks:
        words = [*map(nouns(result).__getitem__, marks)]
        figure.legend([*marks.values()], words, ncols=3, **LEGEND_BELOW)
    keys = [f" {name(*line)}" for line in lines]
    above.legend(drawn, keys, ncols=2 if chosen else LINES, **LEGEND_ABOVE)
    above.set(ylabel=score_label(result), ylim=(0, None))
    above.spines[["top", "right"]].set_visible(False)
    if selection.window is not None:
        above.axvline(times[selection.window], **CHOSEN)
    if chosen:
        above.set_xlabel(unit)
        return figure
    shades = np.array([scores[state, :, target, source] for state, target, source in rows])
    in_nats = scores_are_strengths(result)
    figure.shade(below, times, range(len(rows)), shades, score_label(result), in_nats)
    name_ticks(below.yaxis, [name(*row) for row in rows])
    below.tick_params(axis="y", labelsize=8)
    below.set(xlabel=unit, ylim=(len(rows) - 0.5, -0.5))
    return figure


def middles(result: Result) -> tuple[Array, str]:
    windows = [graph.window for graph in result.graph.windows or () if graph.window]
    spans = [[window.start_time, window.stop_time] for window in windows]
    if any(None in span for span in spans):
        samples = [(window.start + window.stop) / 2 for window in windows]
        return np.array(samples), "sample, at each window's middle"
    dated = isinstance(spans[0][0], str)
    starts, stops = np.array(spans, "datetime64[s]" if dated else float).T
    unit = " (s)" * (is_in_seconds(result) and not dated)
    return starts + (stops - starts) / 2, f"time{unit}, at each window's middle"


def weights(result: Result, selection: Selection) -> Figure:
    states = result.graph.states or []
    shares = np.array([state.measures["weights"] for state in states])
    whole = shares.shape[1]
    # Over too many changes of state the lines would be a smear, so only the first are shown.
    blocks = _means(shares, 20)
    switches = np.flatnonzero(np.diff(np.nan_to_num(blocks).argmax(axis=0)))
    shown = whole
    if len(switches) > MOST_SWITCHES:
        shown = max(20 * int(switches[MOST_SWITCHES]), min(whole, 500))
    step = -(-shown // MOST_POINTS)
    figure = Figure(9, 0.9 + 0.75 * len(states))
    rows = figure.subplots(len(states), sharex=True, squeeze=False)[:, 0]
    for at, (axes, course) in enumerate(zip(rows, _means(shares[:, :shown], step), strict=True)):
        samples = step * np.arange(len(course))
        axes.fill_between(samples, course, color=SERIES[at % len(SERIES)], linewidth=0)
        axes.set(ylim=(0, 1), yticks=[0, 1], xlim=(0, shown))
        axes.set_ylabel(f"Condition {label(states[at].name)}", rotation=0, ha="right", va="center")
        axes.spines[["top", "right"]].set_visible(False)
    rows[0].set_title("Each condition's weight", fontsize=10)
    rows[-1].set_xlabel("sample" + f" (the first {shown:,} of {whole:,})" * (shown != whole))
    return figure


def _means(values: Array, step: int) -> Array:
    whole_steps = values[:, : values.shape[1] // step * step]
    return np.asarray(whole_steps.reshape(len(values), -1, step).mean(axis=2))
