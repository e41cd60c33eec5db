"""A whole job's cost: its graphs, windows and subjects together. It never loads torch."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gccore.base.caps import PILOTS
from gccore.base.errors import InputError
from gccore.data.outline import Outline
from gccore.pipeline import estimates
from gccore.pipeline.estimates import DOUBLE_BYTES, VALUE_BYTES, Extent
from gccore.pipeline.model import Model
from gccore.pipeline.study.scope import Scope
from gccore.runtime.costs import Cost
from gccore.settings import views
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings

# Up to here a second thread made default fits slower, by up to a half, on 5 to 20 channels.
SMALL_CHANNELS, SMALL_VALUES = 24, 30_000
DEAR_SETTINGS = (
    *("epochs", "hidden_units", "layers", "restarts", "penalties", "learning_rates", "batch_size"),
    *("max_lag", "max_delay", "n_states", "optimiser", "preset", "step", "window"),
)


def of_series(model: Model[Any], recipe: Recipe, read: Outline, prepared: Outline) -> Cost:
    share = 1.0 if recipe.events else _share_in_range(recipe, read)
    rows = max(share * prepared.rows(recipe.max_lag), 1)
    graphs = recipe.graphs * (share if recipe.window else 1)
    whole = _held(recipe, read) + estimates.result(recipe, graphs)
    whole += estimates.unmixing(recipe, read)
    if not views.has_views(recipe):
        size = Extent(recipe, rows)
        return _for_graphs_of(size, whole + model.cost(recipe, size, prepared))
    labels = max(len(prepared.classes) * recipe.by_label, 1)
    view = min(views.largest_view(recipe, prepared).rows(recipe.max_lag), rows)
    usual = Extent(recipe, view / labels)
    whole += estimates.preparing(Extent(recipe, rows))
    whole += _of_views(model, usual, prepared, view, graphs)
    whole += estimates.comparing(Extent(recipe, rows), labels * (not recipe.window))
    return _for_graphs_of(usual, whole)


def of_study(model: Model[Any], recipe: Recipe, read: Outline, scope: Scope) -> Cost:
    """A subject is loaded whole, and each core may have one."""
    assert scope.typical
    rows, count = [*scope.rows.values()], len(scope.rows) * recipe.graphs
    usual = Extent(recipe, sum(rows) / len(rows))
    fits = _of_views(model, usual, scope.typical, max(rows), count)
    largest = read.samples * len(read.channels) * max(rows) / sum(rows)
    each = Cost(fits.seconds, 0, fits.core_bytes + VALUE_BYTES * largest)
    pooled = estimates.classifying(Extent(recipe, max(rows)))  # of a share of each subject
    whole = each + pooled.times(recipe.graphs) + estimates.result(recipe, count)
    return _for_graphs_of(usual, whole + estimates.unmixing(recipe, read).times(len(rows) / 2))


def with_alternatives(cost_of: Callable[[Settings], Cost], settings: Settings) -> Cost:
    """The cost, which can then tell what each of the user's settings adds to it."""

    def without() -> dict[str, Cost]:
        found = {}
        for name in (it for it in DEAR_SETTINGS if getattr(settings, it)):
            with suppress(InputError):
                found[name] = cost_of(settings.model_copy(update={name: None}))
        return found

    return replace(cost_of(settings), without=without)


def _for_graphs_of(size: Extent, cost: Cost) -> Cost:
    is_small = size.channels <= SMALL_CHANNELS and size.values <= SMALL_VALUES
    has_long_steps = size.recipe.has_own_scores or size.recipe.call_by == "test"
    return replace(cost, threads_pay=has_long_steps or not is_small)


def _held(recipe: Recipe, read: Outline) -> Cost:
    """The series as it was read, and the copies that preparing it and filling its holes make."""
    values, steps = read.samples * len(read.channels), recipe.preparation().asked().keys()
    copies = min(len(steps - {"clean"}), 3) + 3 * (read.filled_stretches is not None)
    labels = read.samples * bool(read.classes)
    return Cost(0, DOUBLE_BYTES * values * (1 + copies) + VALUE_BYTES * labels)


def _of_views(
    model: Model[Any], usual: Extent, outline: Outline, most_rows: float, count: float
) -> Cost:
    """Every view, and the pilots if they search a grid. The memory is that of the largest."""
    settled, total, cost = model.after_pilots(usual.recipe), Cost(), model.cost
    pilots = [] if settled is usual.recipe else [(usual.recipe, min(count, PILOTS))]
    for each, times in [*pilots, (settled, count)]:
        seconds = cost(each, replace(usual, recipe=each), outline).seconds
        total += replace(cost(each, Extent(each, most_rows), outline), seconds=seconds).times(times)
    return total


def _share_in_range(recipe: Recipe, read: Outline) -> float:
    """What start_time and stop_time keep, if the samples are spread evenly."""
    (low, high), (first, last) = recipe.time_range(read.dated), read.span
    if low <= first and high >= last:
        return 1.0
    return max(min(high, last) - max(low, first), 0) / ((last - first) or 1)
