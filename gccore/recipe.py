"""From what the user set to every value that a fit uses, or a refusal."""

import json
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from numpy.random import SeedSequence

from gccore.catalog import MODELS, ModelSpec
from gccore.errors import InputError, listed
from gccore.labels import MOST_CLASSES
from gccore.limits import DEFAULT_LIMITS, Limits
from gccore.priors import Priors
from gccore.series import Outline
from gccore.settings import Activation, Settings

DEFAULT_LAG = 5
FEWEST_ROWS = 20  # leaves four to hold out
HELD_OUT_SHARE = 0.2
MOST_WEIGHTS = 20_000_000  # in one member's first layer

# Tuned on VAR(3), Lorenz-96 and |x| edges, seed 0, and checked on DREAM3.
STEPS = 600
DEFAULTS: dict[str, Any] = {
    "hidden_units": 10,
    "activation": "relu",
    "penalties": (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0001),
    "learning_rates": (0.03,),
    "batch_size": 256,
}
# Tuned on Lorenz-96 at T=250, seeds 0 to 3. The penalties are in units of a target's noise.
AUTO: dict[str, Any] = DEFAULTS | {
    "hidden_units": 16,
    "penalty": "hierarchical",
    "penalties": (0.35, 0.16, 0.075, 0.035, 0.012),
}
AUTO_STEPS, AUTO_ROWS = 300, 250  # more rows get more steps and smaller penalties
AUTO_FOLDS = 3
AUTO_SOURCES = 24  # with more channels, each network sees only this many candidates
MOST_AUTO_INPUTS = 6_000  # channels × lags; the regression's Gram matrix grows with their square
LONGEST_TRIED = 10
PAPER: dict[str, Any] = {
    "hidden_units": 10,
    "activation": "sigmoid",
    "penalties": (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7),
    "learning_rates": (1.0, 0.1, 0.01, 0.001, 0.0001),
    "batch_size": 1024,
    "epochs": 200,
    "max_lag": 5,
}
# A gate's penalty is concave, so edges close within a narrower range. Tuned on |x| edges.
GATED_PENALTIES = (0.3, 0.1, 0.05, 0.025, 0.01, 0.003, 0.001, 0.0001)
# For redcliff, the penalty is η. Tuned on the switching system, seed 0, and the REDCLIFF-S systems.
FACTORS: dict[str, Any] = DEFAULTS | {
    "hidden_units": 16,
    "penalties": (0.03,),
    "restarts": 3,
    "batch_size": 512,
}
FACTOR_STEPS, FACTOR_LAG = 1000, 4
FACTOR_ROWS = 10_000  # fewer get a larger penalty
MOST_FACTOR_INPUTS = 500
PAPER_FACTORS: dict[str, Any] = FACTORS | {
    "hidden_units": 25,
    "epochs": 100,
    "max_lag": 4,
    "batch_size": 1024,
    "learning_rates": (0.001,),
    "penalties": (),
    "restarts": 1,
}
MOST_VIEWS, MOST_VIEW_CELLS = 10_000, 20_000_000  # graphs in one result, and their pairs
LSTM_UNITS = 5  # as in the paper's code; its text says 10
PROXIMAL_EPOCHS = 1000
# The settings that only some networks have.
ONE_GRAPH = {"auto", "linear", "lekvar", "mlp", "lstm"}
NETWORK_SETTINGS = {
    "hidden_units": {"auto", "lekvar", "mlp", "lstm", "factors"},
    "layers": {"mlp", "lstm"},
    "activation": {"auto", "lekvar", "mlp", "factors"},
    "preset": {"linear", "lekvar", "mlp", "lstm", "factors"},
    "optimiser": ONE_GRAPH - {"auto"},
    "neural_weight": {"auto"},
    "n_states": {"factors"},
    **dict.fromkeys(["window", "step", "by_label", "penalty", "alpha"], ONE_GRAPH),
}


@dataclass(frozen=True)
class Recipe:
    """Settings with nothing left to choose."""

    channels: tuple[str, ...]  # the nodes of the graph: all but the covariates
    model: str
    max_lag: int
    seed: int
    fdr: float
    hidden_units: int
    layers: int
    activation: Activation
    penalties: tuple[float, ...]
    learning_rates: tuple[float, ...]
    epochs: int
    batch_size: int
    restarts: int
    forbid: list[tuple[str, str]]
    unpenalised: list[tuple[str, str]]
    edge_weights: list[tuple[str, str, float]]
    covariates: list[str]
    lags: tuple[int, ...]
    penalty: str = "group"
    alpha: float = 0.5
    optimiser: str = "adam"
    threshold: float | None = None
    preset: str | None = None
    window: int | None = None
    step: int | None = None
    by_label: bool = False
    n_states: int | None = None
    neural_weight: float | None = None

    @property
    def spec(self) -> ModelSpec:
        return MODELS[self.model]

    @property
    def paper(self) -> bool:
        return self.preset == "paper"

    @property
    def penalises_whole_lags(self) -> bool:
        """The paper adds a group per lag. With those of the sources, it has no proximal map."""
        plain = (self.penalty, self.optimiser) == ("group", "adam")
        return self.paper and plain and self.spec.weighs_each_lag

    @property
    def input_units(self) -> int:
        """How many weights join one input to one member."""
        units = self.hidden_units
        return {"auto": units + 1, "mlp": units, "factors": units, "lstm": 4 * units}.get(
            self.spec.network, 1
        )

    @property
    def sources(self) -> int:
        """How many a member sees."""
        return (
            min(len(self.channels), AUTO_SOURCES)
            if self.spec.network == "auto"
            else len(self.channels)
        )

    @property
    def folds(self) -> int:
        if self.spec.network != "auto":
            return 1
        return AUTO_FOLDS if self.neural_weight is None else 2  # there is no weight to estimate

    def seed_of(self, restart: int) -> int:
        return int(SeedSequence([self.seed, restart]).generate_state(1)[0])

    def path_through(self, point: int) -> slice:
        """The grid points that share that one's learning rate."""
        first = point - point % len(self.penalties)
        return slice(first, first + len(self.penalties))

    @property
    def grid(self) -> list[tuple[float, float]]:
        """The (learning rate, penalty) of each grid point."""
        return [(rate, penalty) for rate in self.learning_rates for penalty in self.penalties]

    @property
    def priors(self) -> Priors:
        free = [(source, target, 0.0) for source, target in self.unpenalised]
        return Priors(self.channels, self.forbid, [*self.edge_weights, *free])

    def used(self) -> dict[str, Any]:
        """The settings that bear on this fit, as JSON has them."""
        idle = {"channels"} | ({"alpha"} if self.penalty != "sparse_group" else set())
        used = {k: v for k, v in vars(self).items() if k not in idle and _applies(k, self.spec)}
        return dict(json.loads(json.dumps(used)))


def resolve(settings: Settings, outline: Outline, limits: Limits = DEFAULT_LIMITS) -> Recipe:
    spec = MODELS[settings.model]
    _check_pairings(settings, spec)
    auto, whole = spec.network == "auto", outline
    outline = _largest_view(settings, outline)
    chosen: dict[str, Any] = {
        "layers": spec.layers,
        "restarts": 1,
        "step": settings.window,
    } | _defaults(spec, settings.preset)
    if settings.lags:
        chosen["max_lag"] = max(settings.lags)
    chosen |= settings.model_dump(exclude_none=True)
    lag = chosen.setdefault("max_lag", _default_lag(settings, outline, limits))
    _check_lag(lag, outline, limits)
    chosen["lags"] = tuple(sorted(set(settings.lags or range(1, lag + 1))))
    if chosen["lags"][-1] > lag:
        raise InputError(f"lags has {chosen['lags'][-1]}, which is past max_lag={lag}.")
    steps_per_epoch = ceil(outline.rows(lag) * (1 - HELD_OUT_SHARE) / chosen["batch_size"])
    proximal = settings.optimiser == "proximal"
    plenty = min(max(outline.rows(lag) / AUTO_ROWS, 1) ** 0.25, 3)
    steps = AUTO_STEPS * plenty if auto else FACTOR_STEPS if spec.network == "factors" else STEPS
    chosen.setdefault("epochs", PROXIMAL_EPOCHS if proximal else ceil(steps / steps_per_epoch))
    if auto and settings.penalties is None:
        chosen["penalties"] = [float(f"{value / plenty:.2g}") for value in chosen["penalties"]]
    if spec.network == "factors" and settings.penalties is None:
        scarcity = max(FACTOR_ROWS / outline.rows(lag), 1) ** 0.5
        chosen["penalties"] = [float(f"{value * scarcity:.2g}") for value in chosen["penalties"]]
    for name in ("penalties", "learning_rates"):
        chosen[name] = tuple(sorted(set(chosen[name]), reverse=True))
    recipe = Recipe(_nodes(outline, settings.covariates), **chosen)
    recipe.priors.check()
    together = len(recipe.channels) if spec.shared else 1
    if together * recipe.input_units * lag * recipe.sources > MOST_WEIGHTS:
        raise InputError(
            f"A network would have more than {MOST_WEIGHTS:,} weights. "
            "Lower hidden_units or max_lag, or keep fewer channels."
        )
    if auto and lag * len(recipe.channels) > MOST_AUTO_INPUTS:
        raise InputError(
            f"Model 'auto' takes at most {MOST_AUTO_INPUTS:,} channels × lags. Lower max_lag."
        )
    _check_states_and_views(recipe, whole)
    return recipe


def window_starts(recipe: Recipe, outline: Outline) -> range:
    """Within a trial, as far as half of the trials reach."""
    assert recipe.window and recipe.step
    return range(0, outline.trial_length - recipe.window + 1, recipe.step)


def chooses_lag(settings: Settings) -> bool:
    """If so, `resolve` gives the longest lag to try."""
    open_lag = settings.max_lag is None and settings.lags is None and settings.preset is None
    return open_lag and MODELS[settings.model].network in ("auto", "linear")


def _defaults(spec: ModelSpec, preset: str | None) -> dict[str, Any]:
    if spec.network == "factors":
        return PAPER_FACTORS if preset else FACTORS
    values = PAPER if preset else AUTO if spec.network == "auto" else DEFAULTS
    if spec.gated and not preset:
        values = values | {"penalties": GATED_PENALTIES}
    return values | {"hidden_units": LSTM_UNITS} if spec.network == "lstm" else values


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
        if len(recipe.channels) * recipe.max_lag > MOST_FACTOR_INPUTS:
            raise InputError(
                f"Model 'redcliff' takes at most {MOST_FACTOR_INPUTS} channels × lags."
            )
    views = (len(window_starts(recipe, outline)) if recipe.window else 1) * (
        classes if recipe.by_label else 1
    )
    if views > min(MOST_VIEWS, MOST_VIEW_CELLS // len(recipe.channels) ** 2):
        raise InputError(f"{views:,} graphs of this size are too many for one result. Raise step.")


def _applies(setting: str, spec: ModelSpec) -> bool:
    return spec.network in NETWORK_SETTINGS.get(setting, {spec.network})


def _check_pairings(settings: Settings, spec: ModelSpec) -> None:
    for name in settings.model_dump(exclude_defaults=True):
        if not _applies(name, spec):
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


def _default_lag(settings: Settings, outline: Outline, limits: Limits) -> int:
    """The usual lag, or a shorter one where it would cost too many of the rows."""
    longest = FACTOR_LAG if settings.model == "redcliff" else DEFAULT_LAG
    if chooses_lag(settings):
        longest = min(LONGEST_TRIED, MOST_AUTO_INPUTS // len(outline.channels))

    def affordable(lag: int) -> bool:
        share = 0.5 if lag <= 3 else 0.75
        return outline.rows(lag + 1) >= max(FEWEST_ROWS, 8 * lag, share * outline.rows(1))

    return max(filter(affordable, range(1, min(longest, limits.lag) + 1)), default=1)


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
