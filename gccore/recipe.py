"""From what the user set to every value that a fit uses, or a refusal."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from gccore.catalog import MODELS, ModelSpec
from gccore.errors import InputError
from gccore.limits import DEFAULT_LIMITS, Limits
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
    "penalties": (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001),
    "learning_rates": (0.03,),
    "batch_size": 256,
}
PAPER: dict[str, Any] = {
    "hidden_units": 10,
    "activation": "sigmoid",
    "penalties": (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7),
    "learning_rates": (1.0, 0.1, 0.01, 0.001, 0.0001),
    "batch_size": 1024,
    "epochs": 200,
    "max_lag": 5,
}
# The settings that only some networks have.
NETWORK_SETTINGS = {
    "hidden_units": {"mlp"},
    "layers": {"mlp"},
    "activation": {"mlp"},
}


@dataclass(frozen=True)
class Recipe:
    """Settings with nothing left to choose."""

    model: str
    max_lag: int
    seed: int
    fdr: float
    preset: str | None
    hidden_units: int
    layers: int
    activation: Activation
    penalties: tuple[float, ...]
    learning_rates: tuple[float, ...]
    epochs: int
    batch_size: int
    restarts: int

    @property
    def spec(self) -> ModelSpec:
        return MODELS[self.model]

    @property
    def paper(self) -> bool:
        return self.preset == "paper"

    @property
    def input_units(self) -> int:
        """How many weights join one input to one member."""
        return self.hidden_units if self.spec.network == "mlp" else 1

    @property
    def grid(self) -> list[tuple[float, float]]:
        """The (learning rate, penalty) of each grid point."""
        return [(rate, penalty) for rate in self.learning_rates for penalty in self.penalties]

    def used(self) -> dict[str, Any]:
        """The settings that bear on this model."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in vars(self).items()
            if _applies(name, self.spec)
        }


def resolve(settings: Settings, outline: Outline, limits: Limits = DEFAULT_LIMITS) -> Recipe:
    spec = MODELS[settings.model]
    given = settings.model_dump(exclude_none=True)
    for name in given:
        if not _applies(name, spec):
            raise InputError(f"Model {settings.model!r} has no {name!r}. Leave that setting out.")
    values = {"preset": None, "layers": spec.layers}
    chosen: dict[str, Any] = values | (PAPER if settings.preset else DEFAULTS) | given
    lag = chosen.setdefault("max_lag", _default_lag(outline, limits))
    _check_lag(lag, outline, limits)
    steps_per_epoch = ceil(outline.rows(lag) * (1 - HELD_OUT_SHARE) / chosen["batch_size"])
    chosen.setdefault("epochs", ceil(STEPS / steps_per_epoch))
    for name in ("penalties", "learning_rates"):
        chosen[name] = tuple(sorted(set(chosen[name]), reverse=True))
    recipe = Recipe(**chosen)
    if recipe.input_units * lag * len(outline.channels) > MOST_WEIGHTS:
        raise InputError(
            f"Each target's network would have more than {MOST_WEIGHTS:,} weights. "
            "Lower hidden_units or max_lag."
        )
    return recipe


def _applies(setting: str, spec: ModelSpec) -> bool:
    return spec.network in NETWORK_SETTINGS.get(setting, {spec.network})


def _default_lag(outline: Outline, limits: Limits) -> int:
    """The usual lag, or a shorter one where it would cost more than half of the rows."""
    enough = max(FEWEST_ROWS, outline.rows(1) / 2)
    lags = range(1, min(DEFAULT_LAG, limits.lag) + 1)
    return max((lag for lag in lags if outline.rows(lag) >= enough), default=1)


def _check_lag(lag: int, outline: Outline, limits: Limits) -> None:
    if lag > limits.lag:
        raise InputError(f"max_lag={lag} is past the limit of {limits.lag}. Lower it.")
    if outline.rows(lag) < FEWEST_ROWS:
        longest = max((length for length, _ in outline.stretches), default=0)
        way_out = "Lower max_lag, or give" if outline.rows(1) >= FEWEST_ROWS else "Give"
        raise InputError(
            f"Too few rows: {outline.rows(lag)} are usable at max_lag={lag}, and a fit needs "
            f"{FEWEST_ROWS}. The longest run without a gap or a missing value has {longest} "
            f"samples of {len(outline.channels)} channels. {way_out} a longer series."
        )
