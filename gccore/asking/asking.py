"""From a question to its reply: choosing the graph, and refusing what cannot be answered."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gccore import report
from gccore.asking.asked import Asked
from gccore.asking.causes import reply_with_causes
from gccore.asking.changes import reply_with_effects, reply_with_paths, usual_push
from gccore.asking.forecasts import reply_with_a_forecast
from gccore.asking.new_data import as_fitted, read_like, read_options
from gccore.base.errors import InputError, listed
from gccore.mechanisms.system.system import System
from gccore.results.graph import Graph
from gccore.results.replies import Reply
from gccore.results.result import Result
from gccore.settings.questions import Forecast, Paths, Question, WhatIf

MOST_AHEAD = 50_000  # channels × steps


def ask(result: Result, question: Question, data: Any = None) -> Reply:
    """data is anything that `fit` takes."""
    graph = _graph(result, question)
    system = System.from_dict(graph.mechanisms or {})
    count = len(system.columns.channels)
    if (steps := getattr(question, "steps", 0)) * count > MOST_AHEAD:
        why = f"{count:,} channels can be followed for {MOST_AHEAD // count} steps, not {steps}."
        raise InputError(why, "steps")
    new = None if data is None else as_fitted(result, system, read_like(result, data))
    asked = Asked(result, graph, system, new)
    match question:
        case Forecast():
            return reply_with_a_forecast(asked, question)
        case WhatIf():
            return reply_with_effects(asked, question)
        case Paths():
            return reply_with_paths(asked, question)
    return reply_with_causes(asked, question)


def as_frame(reply: Reply) -> pd.DataFrame:
    """Its table, with its words in `attrs`."""
    reply.table.attrs = {**report.reply_words(reply)}
    return reply.table


def offer(result: Result) -> dict[str, Any]:
    """For a form: the graphs to choose from, each channel's usual push and last value, and how
    the fit's file was read."""
    if (kept := _any_mechanisms(result)) is None:
        return {"refusal": _why_none(result)}
    columns = (system := System.from_dict(kept)).columns
    last = system.recent.original[:, -1]
    values = columns.without_logs(
        np.where(np.isnan(last), columns.means * (columns.differences == 0), last)
    )
    usual = {
        name: {"push": usual_push(system, system.recent, at), "hold": float(f"{values[at]:.4g}")}
        for name, at, _ in columns.readings
        if columns.is_amount(columns.owners[at])
    }
    endings = [Path(it).suffix[1:].lower() for it in result.provenance.get("files") or ()]
    is_pooled = any(it.mechanisms for _, it in result.graphs())
    choices: dict[str, list[Any]] = {
        "subject": [] if is_pooled else [it.name for it in result.graph.subjects or ()],
        "state": result.state_names() if result.state_noun == "condition" else [],
    }
    return {
        "choices": {key: it for key, it in choices.items() if len(it) > 1},
        "usual": usual,
        "read": read_options(result),
        "endings": [*{*endings}],
    }


def _any_mechanisms(result: Result) -> dict[str, Any] | None:
    graphs = [*result.graphs(), *result.graph.of_subjects()]
    return next((it.mechanisms for _, it in graphs if it.mechanisms), None)


def _graph(result: Result, question: Question) -> Graph:
    if _any_mechanisms(result) is None:
        raise InputError(_why_none(result))
    selection = report.Selection(**question.model_dump(include={"subject", "state", "window"}))
    own = selection.recalled(selection.of_subject(result))
    leaves = [graph for _, graph in selection.leaves(selection.window_of(own) or own.graph)]
    if own.graph.subjects and not any(it.mechanisms for it in leaves):
        names = listed(it.name for it in own.graph.subjects)
        raise InputError(
            f"Each subject has its own mechanisms. Choose a subject: {names}.", "subject"
        )
    if own.graph.windows and question.window is None:
        raise InputError("Each window has its own mechanisms. Choose a window, from 0.", "window")
    if len(leaves) > 1:
        names = listed(it.name for it in leaves)
        raise InputError(
            f"Each condition has its own mechanisms. Choose one as state: {names}.", "state"
        )
    if not leaves[0].mechanisms:
        raise InputError("That graph lacked rows or channels, and so has no mechanisms.")
    return leaves[0]


def _why_none(result: Result) -> str:
    lead, used = "This result holds no mechanisms", result.settings
    if "mechanisms" not in used:
        return f"{lead}, since an earlier gclab made it. Fit the data again."
    if not used["mechanisms"]:
        return (
            f"{lead}. Fit again with mechanisms=true{', or no window' * bool(used.get('window'))}."
        )
    if used.get("blocks"):
        return f"{lead}, since blocks have none. Fit again without blocks."
    return f"{lead}, since its steps are uneven. Fit again with the setting resample."
