"""The table of models. docs/extending.md shows how to add one."""

from typing import Any

from gccore.base.errors import InputError
from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.outline import Outline
from gccore.models.auto.model import Auto
from gccore.models.paper.models import ComponentLSTM, ComponentMLP, KernelVAR
from gccore.models.redcliff.model import Redcliff
from gccore.models.sparse.model import SparseNetwork
from gccore.models.var.model import VAR
from gccore.pipeline.model import Model
from gccore.settings.settings import Settings

MODELS: dict[str, Model[Any]] = {
    "auto": Auto("The classifier's edges, and a small mechanism for each channel"),
    "var": VAR("Linear autoregression, with an F test of each edge"),
    "sparse": SparseNetwork("A sparse network per target, beside a linear path"),
    "lekvar": KernelVAR("var after one learned, element-wise kernel"),
    "cmlp": ComponentMLP("A two-layer perceptron per target", layers=2),
    "cmlp_s": ComponentMLP("A one-layer perceptron per target", layers=1),
    "cmlpwf": ComponentMLP("cmlp with a gate on each source and each lag", layers=2, gated=True),
    "cmlpwf_s": ComponentMLP(
        "cmlp_s with a gate on each source and each lag", layers=1, gated=True
    ),
    "clstm": ComponentLSTM("A two-layer LSTM per target", layers=2),
    "clstm_s": ComponentLSTM("A one-layer LSTM per target", layers=1),
    "clstmwf": ComponentLSTM("clstm with a gate on each source and each lag", layers=2, gated=True),
    "clstmwf_s": ComponentLSTM(
        "clstm_s with a gate on each source and each lag", layers=1, gated=True
    ),
    "redcliff": Redcliff("REDCLIFF-S: a graph for each hidden condition"),
}


def find_model(name: str) -> Model[Any]:
    if name not in MODELS:
        raise InputError(f"Unknown model {name[:80]!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name]


def resolve(settings: Settings, outline: Outline, limits: Limits = DEFAULT_LIMITS) -> Any:
    """The recipe of the model that the settings name. The outline is the prepared series'."""
    return find_model(settings.model).resolve(settings, outline, limits)
