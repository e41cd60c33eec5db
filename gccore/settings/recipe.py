"""Every value that a fit uses. `resolution.resolve` makes one from the settings."""

import json
from dataclasses import dataclass
from typing import Any

from numpy.random import SeedSequence

from gccore.data.series import Outline
from gccore.procedures.catalog import MODELS, ModelSpec
from gccore.settings.priors import Priors
from gccore.settings.settings import Activation

FEWEST_ROWS = 20  # leaves four to hold out
HELD_OUT_SHARE = 0.2
MOST_MOMENT_INPUTS = 512  # past this, a step on the Gram matrix costs more than one on 256 rows
AUTO_FOLDS = 3
AUTO_SOURCES = 24  # with more channels, each network sees only this many candidates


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
    device: str | None = None

    @property
    def spec(self) -> ModelSpec:
        return MODELS[self.model]

    @property
    def paper(self) -> bool:
        return self.preset == "paper"

    @property
    def on_gpu(self) -> bool:
        return self.device not in (None, "cpu")

    @property
    def trains_on_moments(self) -> bool:
        """A linear member's error on all the rows follows from their Gram matrix."""
        return self.spec.network == "linear" and self.max_lag * self.sources <= MOST_MOMENT_INPUTS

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

    def how_to_shrink(self) -> str:
        """Advice for a fit that is too large for its data, or for a limit."""
        shortest = self.max_lag == 1
        return "Keep fewer channels." if shortest else "Lower max_lag, or keep fewer channels."

    def used(self) -> dict[str, Any]:
        """The settings that bear on this fit, as JSON has them."""
        idle = {"channels", "device"} | ({"alpha"} if self.penalty != "sparse_group" else set())
        used = {k: v for k, v in vars(self).items() if k not in idle and self.spec.has(k)}
        return dict(json.loads(json.dumps(used)))


def window_starts(recipe: Recipe, outline: Outline) -> range:
    """Within a trial, as far as half of the trials reach."""
    assert recipe.window and recipe.step
    return range(0, outline.trial_length - recipe.window + 1, recipe.step)
