"""The figure of each reply."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gccore.report.figures.style import (
    BLUE,
    GREY,
    LEGEND_BELOW,
    VERMILION,
    Figure,
    as_text,
    in_lines,
    label,
    labels,
)
from gccore.report.words.lags import spell_lag
from gccore.report.words.replies import moved_channels, what_is_done
from gccore.results.replies import Reply
from gccore.settings.questions import Forecast, Paths, WhatIf

MOST_PANELS, ACROSS, MOST_BARS = 24, 3, 12
BAND: dict[str, Any] = {"color": BLUE, "alpha": 0.2, "linewidth": 0}


def draw(reply: Reply) -> Figure:
    question = reply.question
    if isinstance(question, Forecast):
        return _forecast(reply)
    if isinstance(question, WhatIf):
        return _what_if(reply, question)
    return _paths(reply, question) if isinstance(question, Paths) else _root_causes(reply)


def _forecast(reply: Reply) -> Figure:
    assert reply.past is not None
    figure, panels, rest = _panels([*reply.errors])
    for name, axes in panels.items():
        past, ahead = (it[it.channel == name] for it in (reply.past, reply.table))
        axes.plot(past.time, past.value, color=GREY, linewidth=1.2)
        # It starts from the last value, so that a single step shows too.
        times, mean, low, high = (
            np.r_[past[a].to_numpy()[-1:], ahead[b].to_numpy()]
            for a, b in [("time", "time"), *(("value", it) for it in ("mean", "low", "high"))]
        )
        axes.fill_between(times, low, high, **BAND)
        axes.plot(times, mean, color=BLUE, marker="." * (len(ahead) == 1))
        _time_ticks(axes, past.time)
    figure.supxlabel(
        f"{_time_label(reply)}The last values, and the forecast with its 95% interval.{rest}",
        fontsize=9,
    )
    return figure


def _what_if(reply: Reply, question: WhatIf) -> Figure:
    changed = [*question.push, *question.hold]
    figure, panels, rest = _panels([*changed, *moved_channels(reply)])
    for name, axes in panels.items():
        ours = reply.table[reply.table.channel == name]
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.fill_between(ours.step, ours.low, ours.high, **BAND)
        if question.steps == 1:
            axes.vlines(ours.step, ours.low, ours.high, color=BLUE, alpha=0.4)
        axes.plot(ours.step, ours.effect, color=VERMILION if name in changed else BLUE, marker=".")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.suptitle(in_lines(as_text(what_is_done(question)), figure.get_figwidth()), fontsize=10)
    figure.supxlabel(
        f"Steps of {spell_lag(reply.result, 1)}. Each effect has its 95% interval.{rest}",
        fontsize=9,
    )
    return figure


def _paths(reply: Reply, question: Paths) -> Figure:
    table = reply.table.head(MOST_BARS)
    (axes,) = (figure := Figure(7, 1.4 + 0.4 * max(len(table), 1))).plain(1, 1)
    names = [in_lines(as_text(it), 3.5) for it in table.path]
    axes.barh(
        range(len(table)),
        table.effect,
        0.6,
        color=[BLUE if it > 0 else VERMILION for it in table.effect],
    )
    axes.set_yticks(range(len(table)), names, fontsize=9)
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.set_ylim(len(table), -1)
    span = spell_lag(reply.result, question.steps)
    axes.set_xlabel(f"effect on {label(question.target)} of a push of 1, summed over {span}")
    axes.set_title("No route is likely." * table.empty, fontsize=10)
    return figure


def _root_causes(reply: Reply) -> Figure:
    assert reply.past is not None
    table = reply.table.head(reply.past.channel.nunique())
    names = labels([*table.channel])
    panels = (figure := Figure(8, 1 + 1.15 * len(table))).plain(len(table), 1, sharex=True)
    for axes, row in zip(panels, table.itertuples(), strict=True):
        ours, is_cause = reply.past[reply.past.channel == row.channel], row.channel in reply.causes
        axes.plot(ours.time, ours.value, color="black", linewidth=1, marker="." * (len(ours) < 30))
        axes.plot(ours.time, ours.expected, color=BLUE, linewidth=1, alpha=0.8)
        role = (
            ": a cause"
            if is_cause
            else f": follows {label(row.explained_by)}"
            if row.explained_by
            else ""
        )
        axes.set_title(
            f"{names[row.channel]}{role}",
            fontsize=9,
            loc="left",
            color=VERMILION if is_cause else "black",
        )
        if is_cause:
            axes.axvline(row.onset, color=VERMILION, linestyle=":")
        _time_ticks(axes, ours.time, 7)
    figure.supylabel("standard deviations from the usual", fontsize=9)
    panels[-1].set_xlabel(_time_label(reply).rstrip(". "), fontsize=9)
    figure.legend(
        panels[0].lines[:2], ["seen", "forecast from the samples before"], ncols=2, **LEGEND_BELOW
    )
    return figure


def _panels(names: list[str]) -> tuple[Figure, dict[str, Axes], str]:
    """One for each of the first channels, and a sentence on any that are left out."""
    shown = labels(names[:MOST_PANELS])
    across = min(len(shown), 2 if len(shown) == 4 else ACROSS)
    down = -(-len(shown) // across)
    panels = (figure := Figure(max(3.3 * across, 5.5), 0.7 + 1.9 * down)).plain(down, across)
    for axes, text in zip(panels, shown.values(), strict=False):
        axes.set_title(text, fontsize=9)
        axes.tick_params(labelsize=8)
    for axes in panels[len(shown) :]:
        axes.remove()
    rest = f" These are the first {len(shown)} of {len(names):,} channels." * (
        len(shown) < len(names)
    )
    return figure, dict(zip(shown, panels, strict=False)), rest


def _time_ticks(axes: Axes, times: pd.Series, most: int = 5) -> None:
    if pd.api.types.is_datetime64_any_dtype(times):
        axes.xaxis.set_major_locator(ticks := dates.AutoDateLocator(minticks=2, maxticks=most + 1))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(ticks))  # type: ignore[no-untyped-call]
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator(most, steps=[1, 2, 5, 10], integer=bool((times % 1 == 0).all()))
        )


def _time_label(reply: Reply) -> str:
    assert reply.past is not None
    if pd.api.types.is_datetime64_any_dtype(reply.past.time):
        return ""
    return (
        "Rows. "
        if reply.counts_rows
        else "Seconds. "
        if reply.result.provenance.get("sampling_rate")
        else "Time. "
    )
