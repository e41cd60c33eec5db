"""The table of models. A model is a network, with or without gates."""

from dataclasses import dataclass
from typing import Literal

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
class ModelSpec:
    network: Literal["auto", "linear", "lekvar", "mlp", "lstm", "factors"]
    layers: int
    gated: bool
    description: str

    def has(self, setting: str) -> bool:
        return self.network in NETWORK_SETTINGS.get(setting, {self.network})

    @property
    def shared(self) -> bool:
        """Whether the targets of a grid point share parameters, and so must train together."""
        return self.network == "lekvar"

    @property
    def weighs_each_lag(self) -> bool:
        """An LSTM's steps share their weights, so only gates can tell its lags apart."""
        return self.network != "lstm" or self.gated


MODELS = {
    "auto": ModelSpec("auto", 1, False, "A sparse network and a Bayesian regression, weighed"),
    "var": ModelSpec("linear", 0, False, "Linear autoregression, with an F test of each edge"),
    "lekvar": ModelSpec("lekvar", 0, False, "var after one learned, element-wise kernel"),
    "cmlp": ModelSpec("mlp", 2, False, "A two-layer perceptron per target"),
    "cmlp_s": ModelSpec("mlp", 1, False, "A one-layer perceptron per target"),
    "cmlpwf": ModelSpec("mlp", 2, True, "cmlp with a gate on each source and each lag"),
    "cmlpwf_s": ModelSpec("mlp", 1, True, "cmlp_s with a gate on each source and each lag"),
    "clstm": ModelSpec("lstm", 2, False, "A two-layer LSTM per target"),
    "clstm_s": ModelSpec("lstm", 1, False, "A one-layer LSTM per target"),
    "clstmwf": ModelSpec("lstm", 2, True, "clstm with a gate on each source and each lag"),
    "clstmwf_s": ModelSpec("lstm", 1, True, "clstm_s with a gate on each source and each lag"),
    "redcliff": ModelSpec("factors", 1, False, "REDCLIFF-S: a graph for each hidden state"),
}
DEFAULT_MODEL = "auto"
