"""A graph for each window, each label, or each label within each window.

A view is one such piece of the series, and is fitted whole within a part. Scores are comparable
only under the same lag and penalty, so a few pilot views choose those for all.

    lag -> pilot -> view, differences
"""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from gccore.base.errors import InputError
from gccore.data import slicing
from gccore.data.labels import read_labels
from gccore.data.series import Series
from gccore.inference import difference_test as differences
from gccore.inference.outliers import count_outliers, without_shared_outliers
from gccore.procedures import one_graph as static
from gccore.procedures.procedure import resolve
from gccore.procedures.states import label_notes, with_states
from gccore.procedures.training.model import chooses_lag
from gccore.results.result import GRAPH_KEYS, Result, plain
from gccore.runtime.parallel import each
from gccore.runtime.parts import Finished, Output, Part, Progress, Task, cut, outputs
from gccore.settings.recipe import FEWEST_ROWS, window_starts
from gccore.settings.settings import Settings

PILOTS = 3
VIEWS_PER_PART = 2  # one for each core of a small worker
WHOLE = {"window": None, "step": None, "by_label": False}


@dataclass(frozen=True)
class View:
    start: int | None
    label: str | None

    def of(self, series: Series, settings: Settings) -> Series:
        if self.start is not None and settings.window:
            series = slicing.window(series, self.start, self.start + settings.window)
        return (
            series
            if self.label is None
            else slicing.only(series, np.asarray(series.labels == self.label))
        )


def plan(series: Series, settings: Settings, finished: Finished) -> list[Part]:
    views, done = _views(series, settings), {part.task for part, _ in finished}
    chosen = _chosen(series, settings, finished)
    if "pilot" not in done:
        pilots = _pilots(series, settings, views, chosen["max_lag"])
        if chooses_lag(settings) and not done:
            return [Part("lag", 0.0, start=at, stop=at + 1, chosen=chosen) for at in pilots]
        share = 1 / (len(views) + len(pilots))
        return [Part("pilot", share, start=at, stop=at + 1, chosen=chosen) for at in pilots]
    if "view" in done:
        return []
    share = 1 / (len(views) + len(outputs(finished, "pilot")))
    parts = [
        Part("view", share * (stop - start), start=start, stop=stop, chosen=chosen)
        for start, stop in cut(0, len(views), VIEWS_PER_PART)
    ]
    if settings.by_label and not settings.window:
        parts.append(Part("differences", 0.0, chosen=chosen))
    return parts


def run(
    series: Series, settings: Settings, part: Part, device: torch.device, progress: Progress
) -> Output:
    views, each_alone = _views(series, settings), settings.model_copy(update=WHOLE | part.chosen)
    if part.task == "differences":
        labels = read_labels(series.labels)
        assert labels is not None
        recipe = resolve(each_alone, series.outline())
        return differences.test(series, recipe, labels.classes, labels.names)
    if part.task == "lag":
        return static.run(
            views[part.start].of(series, settings), each_alone, part, device, progress
        )

    def fit_view(view: View, report: Progress) -> bytes:
        piece = view.of(series, settings)
        if piece.outline().rows(part.chosen["max_lag"]) < FEWEST_ROWS:
            return b"null"
        result = static.complete(piece, each_alone, device, report)
        path = (result.path or {}) | {"scores": None}
        return "".join(replace(result, path=path).json_pieces()).encode()

    found = each(fit_view, views[part.start : part.stop], progress)
    return {"results": np.array(found)}


def combine(series: Series, settings: Settings, finished: Finished) -> Result:
    views, results = _views(series, settings), _results(finished, "view")
    fitted = [result for result in results if result is not None]
    recipe = resolve(
        settings.model_copy(update=_chosen(series, settings, finished)), series.outline()
    )
    notes = [
        *series.notes,
        *label_notes(series, settings.by_label),
        *_common_notes(fitted, len(views)),
    ]
    whole = Result(
        channels=list(recipe.channels),
        scores=np.mean([result.scores for result in fitted], axis=0),
        lag_scores=np.mean([np.asarray(result.lag_scores) for result in fitted], axis=0),
        metrics={
            key: plain(np.mean([np.array(result.metrics[key], float) for result in fitted], axis=0))
            for key in ("mse", "own_past_mse")
        },
        settings=fitted[0].settings | {key: recipe.used()[key] for key in WHOLE},
        notes=notes,
    )
    graphs = [graph_of(result) for result in results]
    if not settings.window:
        states = [{"name": view.label, **graph} for view, graph in zip(views, graphs, strict=True)]
        outliers = count_outliers(series, without_shared_outliers(series, recipe))
        return with_states(whole, states, outputs(finished, "differences")[0], outliers)
    if settings.by_label:
        notes.append("The states were not compared: that is done only in a fit with no window.")
        whole = replace(whole, not_compared=list(series.outline().classes))
    windows = []
    for start in window_starts(recipe, series.outline()):
        ours = [at for at, view in enumerate(views) if view.start == start]
        stop = start + settings.window
        entry = {
            "start": start,
            "stop": stop,
            **slicing.times(series, start, stop),
            **graphs[ours[0]],
        }
        if settings.by_label:
            scores = [graphs[at]["scores"] for at in ours if results[at] is not None]
            entry |= graph_of(None) | {
                "scores": np.mean(scores, axis=0) if scores else None,
                "notes": [],
            }
            entry["states"] = [{"name": views[at].label, **graphs[at]} for at in ours]
        windows.append(entry)
    if left := series.outline().trial_length - windows[-1]["stop"]:
        notes.append(f"The last {left} samples fill no whole window, and were not used.")
    blank = np.full(whole.scores.shape, np.nan)
    between = np.array([blank if w["scores"] is None else w["scores"] for w in windows]) * (
        1 - np.eye(len(blank))
    )
    return replace(whole, windows=windows, inflow=between.sum(axis=2), outflow=between.sum(axis=1))


def graph_of(result: Result | None) -> dict[str, Any]:
    if result is None:
        return dict.fromkeys(GRAPH_KEYS) | {"edges": [], "notes": ["Too few usable rows to fit."]}
    return {key: getattr(result, key) for key in GRAPH_KEYS}


def _views(series: Series, settings: Settings) -> list[View]:
    outline = series.outline()
    starts = window_starts(resolve(settings, outline), outline) if settings.window else [None]
    labels = outline.classes if settings.by_label else [None]
    return [View(start, label) for start in starts for label in labels]


def _pilots(series: Series, settings: Settings, views: list[View], max_lag: int) -> list[int]:
    """A view with enough rows from the middle of each third of them."""
    pilots = []
    for start, stop in cut(0, len(views), -(-len(views) // PILOTS)):
        for at in sorted(range(start, stop), key=lambda at: abs(2 * at - start - stop)):
            if views[at].of(series, settings).outline().rows(max_lag) >= FEWEST_ROWS:
                pilots.append(at)
                break
    if not pilots:
        raise InputError(
            f"No window or label has {FEWEST_ROWS} usable rows at max_lag={max_lag}. A row and its "
            "lags must lie within one window and one label, with no value missing."
        )
    return pilots


def _chosen(series: Series, settings: Settings, finished: Finished) -> dict[str, Any]:
    """The settings that all views share, as far as they are known yet."""
    if settings.by_label and series.labels is not None:  # no row reaches across a change of label
        changes = np.flatnonzero(series.labels[1:] != series.labels[:-1]) + 1
        series = replace(series, gaps=(*series.gaps, *changes.tolist()))
    lags = [int(output["max_lag"]) for output in outputs(finished, "lag")]
    chosen: dict[str, Any] = {
        "max_lag": max(lags, default=resolve(settings, series.outline()).max_lag)
    }
    pilots = [result for result in _results(finished, "pilot") if result is not None]
    if not pilots:
        return chosen
    used = pilots[0].settings
    if settings.model == "auto":
        weight = np.mean([pilot.settings["family_weights"]["neural"] for pilot in pilots])
        return chosen | {"penalties": used["penalties"], "neural_weight": float(weight)}
    errors = np.array([(pilot.path or {})["mse_by_learning_rate"] for pilot in pilots], dtype=float)
    errors = np.log(np.nan_to_num(errors, nan=1e9).clip(1e-12)).sum(axis=0)
    rate, penalty = np.unravel_index(errors.argmin(), errors.shape)
    return chosen | {
        "learning_rates": [used["learning_rates"][rate]],
        "penalties": [used["penalties"][penalty]],
    }


def _results(finished: Finished, task: Task) -> list[Result | None]:
    texts = (text for output in outputs(finished, task) for text in output["results"])
    return [found and Result.from_dict(found) for found in map(json.loads, texts)]


def _common_notes(fitted: list[Result], views: int) -> list[str]:
    """What holds in every view, and how many could not be fitted. The rest stay with their view."""
    notes = [note for note in fitted[0].notes if all(note in result.notes for result in fitted)]
    if len(fitted) < views:
        notes.append(
            f"{views - len(fitted)} of {views} graphs have too few usable rows, and were not "
            "fitted."
        )
    return [
        *notes,
        "Each graph calls its own edges. The overall scores are their mean.",
    ]
