"""Whether a fit can work, and what it will cost. An outline of the data is enough to tell."""

from dataclasses import replace
from functools import partial

from gccore.base.arrays import Array
from gccore.base.errors import InputError
from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.design import StudyOutline
from gccore.data.outline import Outline
from gccore.evaluation.truth import Truth
from gccore.models.catalog import find_model, resolve
from gccore.pipeline import admission
from gccore.pipeline.study.scope import find_scope, pooled_settings
from gccore.prepare.expectation import expected
from gccore.runtime.costs import Cost
from gccore.settings.components import NAMING_NODES
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Settings


def check(
    settings: Settings, outline: Outline, truth: Truth | None, limits: Limits = DEFAULT_LIMITS
) -> Cost:
    """Refuse a fit that cannot work, or else estimate it. The outline is of the series as read."""
    return admission.with_alternatives(partial(_check, outline, truth, limits), settings)


def _check(outline: Outline, truth: Truth | None, limits: Limits, settings: Settings) -> Cost:
    model = find_model(settings.model)
    if settings.components:
        _refuse_names_of_nodes(settings, truth)
    if isinstance(outline, StudyOutline):
        scope = find_scope(model, settings, outline, limits)
        after, recipe = scope.whole, resolve(scope.settings, scope.typical or scope.whole, limits)
        cost = admission.of_study(model, recipe, outline, scope) if scope.typical else Cost()
        if scope.too_few:
            pooled = resolve(pooled_settings(scope.settings), after, limits)
            cost += admission.of_series(model, pooled, outline, after)
    elif settings.compare or settings.adjust_for:
        raise InputError(
            "compare and adjust_for name traits of subjects, and the data have no subjects. To "
            "compare labels within one recording, set by_label=true."
        )
    else:
        after = expected(outline, settings.preparation(), settings.covariates, limits)
        recipe = resolve(settings, after, limits)
        cost = admission.of_series(model, recipe, outline, after)
    if truth is not None:
        aligned_truth(truth, replace(after, channels=outline.channels), recipe)
    return cost


def _refuse_names_of_nodes(settings: Settings, truth: Truth | None) -> None:
    given = [name for name in NAMING_NODES if getattr(settings, name)]
    if given or truth is not None:
        name = given[0] if given else "A truth"
        raise InputError(
            f"{name} names channels, and with components the sources have no names until they are "
            "found. Leave one of the two out.",
            "components",
        )


def aligned_truth(truth: Truth, outline: Outline, recipe: Recipe) -> Array:
    """With blocks, a truth is one of the blocks."""
    if recipe.blocks:
        outline = replace(outline, channels=recipe.names, columns=recipe.names)
    return truth.aligned(outline, recipe.names)
