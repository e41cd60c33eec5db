"""From what the user set to a Recipe, or a refusal. It needs only the series' outline."""

from dataclasses import replace

from gccore.base.errors import InputError, listed
from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.labels import MOST_CLASSES
from gccore.data.preparation.expectation import expected
from gccore.data.preparation.settings import Preparation
from gccore.data.series import Outline
from gccore.evaluation.truth import Truth
from gccore.procedures.catalog import MODELS, ModelSpec
from gccore.procedures.training import model as defaults
from gccore.settings.recipe import FEWEST_ROWS, Recipe, window_starts
from gccore.settings.settings import Settings

MOST_WEIGHTS = 20_000_000  # in one member's first layer
MOST_FACTOR_INPUTS = 500  # channels × lags
MOST_VIEWS, MOST_VIEW_CELLS = 10_000, 20_000_000  # graphs in one result, and their pairs


def check(
    settings: Settings, outline: Outline, truth: Truth | None, limits: Limits = DEFAULT_LIMITS
) -> None:
    """Refuse a fit that cannot work. The outline is of the series as it was read."""
    prepared = expected(outline, settings.preparation(), settings.covariates, limits)
    nodes = resolve(settings, prepared, limits).channels
    if truth is not None:
        truth.aligned(replace(prepared, channels=outline.channels), nodes)


def resolve(settings: Settings, outline: Outline, limits: Limits = DEFAULT_LIMITS) -> Recipe:
    """The outline is of the prepared series."""
    _check_pairings(settings, MODELS[settings.model])
    view = _largest_view(settings, outline)
    values = defaults.for_model(settings) | settings.model_dump(
        exclude_none=True, exclude={*Preparation.model_fields}
    )
    lag = values.setdefault("max_lag", defaults.lag(settings, view, limits))
    _check_lag(lag, view, limits)
    values["lags"] = tuple(sorted(set(settings.lags or range(1, lag + 1))))
    if values["lags"][-1] > lag:
        raise InputError(f"lags has {values['lags'][-1]}, which is past max_lag={lag}.")
    values |= defaults.for_rows(settings, values, view.rows(lag))
    for name in ("penalties", "learning_rates"):
        values[name] = tuple(sorted(set(values[name]), reverse=True))
    recipe = Recipe(_nodes(outline, settings.covariates), **values)
    recipe.priors.check()
    _check_size(recipe)
    _check_states_and_views(recipe, outline)
    return recipe


def _check_size(recipe: Recipe) -> None:
    channels, lag = len(recipe.channels), recipe.max_lag
    together = channels if recipe.spec.shared else 1
    if together * recipe.input_units * lag * recipe.sources > MOST_WEIGHTS:
        raise InputError(
            f"A network would have more than {MOST_WEIGHTS:,} weights. "
            f"{recipe.how_to_shrink()} Fewer hidden_units help too."
        )
    most = {"auto": defaults.MOST_AUTO_INPUTS, "redcliff": MOST_FACTOR_INPUTS}.get(recipe.model)
    if most and lag * channels > most:
        raise InputError(
            f"Model {recipe.model!r} takes at most {most:,} channels × lags. "
            + recipe.how_to_shrink()
        )


def _largest_view(settings: Settings, outline: Outline) -> Outline:
    """What a window holds at best, which bounds its lag."""
    if settings.window is None:
        return outline
    if settings.window > outline.trial_length:
        raise InputError(
            f"window={settings.window} is longer than a trial of {outline.trial_length} samples. "
            "Shorten it."
        )
    lag = settings.max_lag or 1
    if (rows := max(settings.window - lag, 0) * outline.n_trials) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: window={settings.window} leaves {rows} at lag {lag}, and a fit needs "
            f"{FEWEST_ROWS}. Widen the window, which is in samples."
        )
    longest = max((length for length, _ in outline.stretches), default=0)
    return replace(outline, stretches=[(min(settings.window, longest), outline.n_trials)])


def _check_states_and_views(recipe: Recipe, outline: Outline) -> None:
    classes = len(outline.classes)
    if recipe.by_label and (classes < 2 or outline.scored):
        raise InputError(
            f"by_label needs 2 or more classes of label, not {0 if outline.scored else classes}. "
            "The read option label names their column. For a continuous score, use 'redcliff'."
        )
    if recipe.spec.network == "factors":
        if classes > MOST_CLASSES:
            raise InputError(
                f"There are {classes} different labels, and the limit is {MOST_CLASSES}."
            )
        if recipe.n_states is not None and recipe.n_states < classes:
            raise InputError(f"n_states={recipe.n_states} is fewer than the {classes} labels.")
        if len(recipe.penalties) > 1 or len(recipe.learning_rates) > 1:
            raise InputError("Model 'redcliff' takes one penalty and one learning rate.")
    views = (len(window_starts(recipe, outline)) if recipe.window else 1) * (
        classes if recipe.by_label else 1
    )
    if views > min(MOST_VIEWS, MOST_VIEW_CELLS // len(recipe.channels) ** 2):
        raise InputError(f"{views:,} graphs of this size are too many for one result. Raise step.")


def _check_pairings(settings: Settings, spec: ModelSpec) -> None:
    for name in settings.model_dump(exclude_defaults=True):
        if not spec.has(name):
            raise InputError(
                f"Model {settings.model!r} has no {name!r}. Leave it out, or choose another model."
            )
    if settings.penalty not in (None, "group") and not spec.weighs_each_lag:
        raise InputError(
            f"penalty={settings.penalty} acts on single lags, and {settings.model!r} shares its "
            "weights over the lags. Use penalty=group, or a gated LSTM such as 'clstmwf'."
        )
    if settings.step and not settings.window:
        raise InputError("step is the distance between windows. Set window too.")
    if settings.alpha is not None and settings.penalty != "sparse_group":
        raise InputError("alpha belongs to penalty=sparse_group. Set that too, or leave alpha out.")
    if both := set(settings.forbid) & set(settings.unpenalised):
        raise InputError(f"{listed(map('->'.join, both))} cannot be forbidden and unpenalised.")


def _nodes(outline: Outline, covariates: list[str]) -> tuple[str, ...]:
    if unknown := [name for name in covariates if name not in outline.channels]:
        raise InputError(
            f"covariates names {listed(unknown)}, but the channels are {listed(outline.channels)}. "
            "The dataset's notes say what was left out."
        )
    nodes = tuple(name for name in outline.channels if name not in covariates)
    if len(nodes) < 2:
        raise InputError(f"A graph needs 2 channels besides the covariates, not {len(nodes)}.")
    return nodes


def _check_lag(lag: int, outline: Outline, limits: Limits) -> None:
    if lag > limits.lag:
        raise InputError(f"max_lag={lag} is past the limit of {limits.lag}. Lower it.")
    if outline.rows(lag) < FEWEST_ROWS:
        longest = max((length for length, _ in outline.stretches), default=0)
        way_out = "Lower max_lag, or give" if outline.rows(1) >= FEWEST_ROWS else "Give"
        raise InputError(
            f"Too few rows: {outline.rows(lag)} are usable at max_lag={lag}, and a fit needs "
            f"{FEWEST_ROWS}. The longest run without a gap or a missing value has {longest} "
            f"samples of {len(outline.channels)} channels. {way_out} a longer series"
            + (", or see the read option axes." if len(outline.channels) > longest else ".")
        )
