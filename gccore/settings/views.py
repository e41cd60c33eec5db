"""Where the views of a fit lie, and whether they can be fitted.

A view is a piece of a series that gets a graph of its own: a window, a label's samples, or both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gccore.base.errors import InputError, listed
from gccore.data import slicing
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.outline import Outline
from gccore.data.series import Series
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings

MOST_VIEWS, MOST_VIEW_PAIRS = 10_000, 20_000_000  # graphs in one result, and their pairs


@dataclass(frozen=True)
class View:
    window: range | None  # the samples of each trial
    label: str | None

    def of(self, series: Series) -> Series:
        if self.window is not None:
            series = slicing.window(series, self.window.start, self.window.stop)
        if self.label is not None:
            chosen = np.broadcast_to(series.labels == self.label, len(series.values))
            series = slicing.only(series, chosen)
        return series


def has_views(settings: Settings) -> bool:
    return bool(settings.window or settings.by_label)


def list_views(recipe: Recipe, outline: Outline) -> list[View]:
    """Window by window, and within each, label by label."""
    windows = [range(at, at + (recipe.window or 0)) or None for at in _starts(recipe, outline)]
    labels = outline.classes if recipe.by_label else [None]
    return [View(window, label) for window in windows for label in labels]


def count_views(settings: Settings, outline: Outline) -> int:
    return len(_starts(settings, outline)) * (len(outline.classes) or 1 if settings.by_label else 1)


def largest_view(settings: Settings, outline: Outline) -> Outline:
    """What a window holds at best, which bounds its lag."""
    if settings.window is None:
        if settings.step:
            raise InputError("step is the distance between windows. Set window too.", "window")
        return outline
    if settings.window > outline.trial_length:
        raise InputError(
            f"window={settings.window} is longer than a trial of {outline.trial_length} samples. "
            "Shorten it.",
            "window",
        )
    lag = settings.max_lag or 1
    if (rows := max(settings.window - lag, 0) * outline.n_trials) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: window={settings.window} leaves {rows} at lag {lag}, and a fit needs "
            f"{FEWEST_ROWS}. Widen the window, which is in samples.",
            "window",
        )
    longest = max((length for length, _ in outline.stretches), default=0)
    return replace(outline, stretches=[(min(settings.window, longest), outline.n_trials)])


def check_views(recipe: Recipe, outline: Outline) -> None:
    classes = len(outline.classes)
    if recipe.by_label and recipe.events and classes < 2:
        raise InputError(
            f"by_label needs trials of 2 or more events, but only {listed(outline.classes)} has "
            "any. Choose more events, or see that from tmin to tmax each has samples of its own.",
            "events",
        )
    if recipe.by_label and (classes < 2 or outline.scored):
        raise InputError(
            f"by_label needs 2 or more classes of label, not {0 if outline.scored else classes}. "
            "The read option label names their column; for several files, give labels, or a table "
            "of participants. For a continuous score, use 'redcliff'.",
            "by_label",
        )
    views = recipe.graphs
    if views > min(MOST_VIEWS, MOST_VIEW_PAIRS // len(recipe.nodes) ** 2):
        raise InputError(
            f"{views:,} graphs of this size are too many for one result. Raise step.", "step"
        )


def _starts(settings: Settings, outline: Outline) -> range:
    """Windows go on as far as half of the trials reach. With none, the series is taken once."""
    if not settings.window:
        return range(1)
    return range(0, outline.trial_length - settings.window + 1, settings.step or settings.window)


def overlap_of(views: Sequence[View]) -> float:
    """In how many windows a sample lies. Windows that share samples are not separate evidence."""
    spans = [*dict.fromkeys(view.window for view in views if view.window)]
    return max(len(spans[0]) / (spans[1].start - spans[0].start), 1) if len(spans) > 1 else 1
