"""The table of models. A model is a network, with or without gates."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ModelSpec:
    network: Literal["linear", "mlp"]
    layers: int
    gated: bool
    description: str


MODELS = {
    "var": ModelSpec("linear", 0, False, "Linear autoregression, with an F test of each edge"),
    "cmlp": ModelSpec("mlp", 2, False, "A two-layer perceptron per target"),
    "cmlp_s": ModelSpec("mlp", 1, False, "A one-layer perceptron per target"),
    "cmlpwf": ModelSpec("mlp", 2, True, "cmlp with a gate on each source and each lag"),
    "cmlpwf_s": ModelSpec("mlp", 1, True, "cmlp_s with a gate on each source and each lag"),
}
DEFAULT_MODEL = "cmlpwf_s"
