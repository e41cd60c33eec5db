"""The two ways to train `redcliff`: gclab's own, and that of its authors' slides."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gccore.networks.protocol import Protocol
from gccore.networks.recipe import TrainingRecipe

if TYPE_CHECKING:
    from torch import Tensor

# ρ: enough to sort an edge that leaks between blended states, too little to split a shared one.
SIMILARITY = 0.005


@dataclass(frozen=True)
class Weights:
    """Of the objective's five terms: ω, η, ρ, γ and λ, in that order."""

    forecast: float
    lags: "float | Tensor"
    similarity: float
    sparsity: float
    labels: float


def _pairs(factors: int) -> int:
    return max(1, factors * (factors - 1) // 2)


def _usual_weights(recipe: TrainingRecipe, factors: int) -> Weights:
    lags = recipe.penalties[0] / len(recipe.nodes) / factors
    return Weights(1, lags, SIMILARITY / _pairs(factors), 0.001, 1)


def _authors_weights(recipe: TrainingRecipe, factors: int) -> Weights:
    (lags,) = recipe.penalties or (0.1 / (factors * math.sqrt(len(recipe.nodes) ** 2 - 1)),)
    return Weights(10, lags, 1 / _pairs(factors), 0.001, 100)


@dataclass(frozen=True)
class FactorProtocol(Protocol):
    weights: Callable[[TrainingRecipe, int], Weights] = _usual_weights  # by the count of factors
    memories: tuple[int, ...] = (8, 32)  # samples that the state model looks back over
    joint_slowdown: int = 3  # divides the learning rate, once everything trains together

    @staticmethod
    def of(recipe: TrainingRecipe) -> "FactorProtocol":
        assert isinstance(recipe.protocol, FactorProtocol)
        return recipe.protocol


BROWN_AND_CARLSON = FactorProtocol(
    decay=lambda done: 1.0, warm_up=0.0, weights=_authors_weights, memories=(16,), joint_slowdown=1
)
