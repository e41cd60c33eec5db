"""Figures of how the fit went."""

import numpy as np
from matplotlib.lines import Line2D

from gccore.report.figures.style import BLUE, CHOSEN, GREY, LEGEND_ABOVE, Figure
from gccore.report.selection import Selection
from gccore.results.result import Result

MOST_LINES = 150


def path(result: Result, selection: Selection) -> Figure:
    assert result.path
    penalties, has_scores = result.path["penalties"], result.path["scores"] is not None
    figure, steps = Figure(6, 3 + 2 * has_scores), np.arange(len(penalties))
    *above, below = figure.plain(1 + has_scores, 1, sharex=True)
    for axes in above:
        scores, called = np.array(result.path["scores"], dtype=float), result.graph.adjacency()
        marker = "." * (len(steps) == 1)
        for passes, colour in ((False, "#bbbbbb"), (True, BLUE)):
            among = (called == passes) & ~np.eye(len(called), dtype=bool)
            lines = scores[:, among][:, np.argsort(-result.scores[among])[:MOST_LINES]]
            if lines.size:
                axes.plot(steps, lines, color=colour, linewidth=0.8, alpha=0.7, marker=marker)
        keys = [Line2D([], [], color=colour) for colour in (BLUE, "#bbbbbb")]
        axes.legend(keys, ["called", "not called"], ncols=2, **LEGEND_ABOVE)
        axes.set_ylabel("score")
    below.plot(steps, np.array(result.path["mse"], dtype=float), "o-", color=BLUE)
    for axes in (*above, below):
        axes.axvline(penalties.index(result.settings["chosen_penalty"]), **CHOSEN)
    every = -(-len(steps) // 10)
    below.set_xticks(steps[::every], [f"{penalty:.2g}" for penalty in penalties[::every]])
    below.set(xlabel="penalty (dotted: the least error)", ylabel="held-out error")
    return figure


def kernel(result: Result, selection: Selection) -> Figure:
    assert result.kernel
    (axes,) = (figure := Figure(4.5, 3.4)).plain(1, 1)
    axes.axhline(0, color="#dddddd", linewidth=1)
    axes.plot(result.kernel["x"], result.kernel["y"], color=BLUE, linewidth=2)
    axes.set(xlabel="source (standard deviations)", ylabel="kernel (its sign is arbitrary)")
    return figure


def roc(result: Result, selection: Selection) -> Figure:
    curves, metrics = result.curves, result.metrics
    assert curves
    left, right = (figure := Figure(7, 3.7)).plain(1, 2)
    left.plot([0, 1], [0, 1], ":", color=GREY)
    left.plot(curves["false_positive_rate"], curves["recall"], color=BLUE, clip_on=False)
    left.set(xlabel="false positive rate", ylabel="true positive rate")
    left.set_title(f"AUROC {metrics['auroc']:.3f}")
    right.axhline(curves["precision"][-1], linestyle=":", color=GREY)
    right.step(curves["recall"], curves["precision"], where="pre", color=BLUE, clip_on=False)
    right.set(xlabel="recall", ylabel="precision", title=f"AUPR {metrics['aupr']:.3f}")
    for axes in (left, right):
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return figure
