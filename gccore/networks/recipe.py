"""The recipe of a model that trains networks. It needs no torch."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from numpy.random import SeedSequence

from gccore.networks.protocol import Protocol
from gccore.settings.recipe import Recipe
from gccore.settings.settings import Activation

MOST_MOMENT_INPUTS = 512  # past this, a step on the Gram matrix costs more than one on 256 rows


class Layout(NamedTuple):
    """What the engine and an estimate must know of a network. An estimate cannot wait for torch."""

    linear: bool = False  # so its error follows from the rows' Gram matrix
    recurrent: bool = False  # its lags are steps that share their weights
    shared: bool = False  # a grid point's targets share parameters, and train together


class TrainingRecipe(Recipe):
    hidden_units: int
    layers: int
    activation: Activation
    penalty: Literal["group", "sparse_group", "hierarchical"]
    alpha: float
    optimiser: Literal["adam", "proximal"]
    penalties: list[float]  # from the largest
    learning_rates: list[float]  # likewise
    epochs: int
    batch_size: int
    restarts: int

    protocol: Protocol
    build_network: Callable[["TrainingRecipe"], Any]  # gives a Network, and so loads torch
    layout: Layout
    gated: bool
    input_units: int  # how many weights join one input to one member
    sources: int  # how many a member sees

    @property
    def grid(self) -> list[tuple[float, float]]:
        """The (learning rate, penalty) of each grid point."""
        return [(rate, penalty) for rate in self.learning_rates for penalty in self.penalties]

    @property
    def input_weights(self) -> int:
        """The size of one member's first layer."""
        return self.input_units * self.max_lag * self.sources

    @property
    def passes_per_row(self) -> int:
        """How often a member's layers run for one row."""
        return self.max_lag if self.layout.recurrent else 1

    @property
    def screens_sources(self) -> bool:
        return self.sources < len(self.nodes)

    @property
    def trains_on_moments(self) -> bool:
        """A linear member's error on all the rows follows from their Gram matrix."""
        few = self.max_lag * self.sources <= MOST_MOMENT_INPUTS
        return self.layout.linear and few and self.optimiser == "adam" and self.has_usual_penalty

    @property
    def has_usual_penalty(self) -> bool:
        """One that the compiled step knows."""
        return self.penalty in ("group", "sparse_group", "hierarchical")

    @property
    def penalises_whole_lags(self) -> bool:
        """The paper adds a group per lag. With those of the sources, it has no proximal map."""
        plain = (self.penalty, self.optimiser) == ("group", "adam")
        weight_per_lag = not (self.gated or self.layout.recurrent)
        return self.protocol.penalises_whole_lags and plain and weight_per_lag

    def path_through(self, point: int) -> slice:
        """The grid points that share that one's learning rate."""
        first = point - point % len(self.penalties)
        return slice(first, first + len(self.penalties))

    def seed_of(self, restart: int) -> int:
        return int(SeedSequence([self.seed, restart]).generate_state(1)[0])
