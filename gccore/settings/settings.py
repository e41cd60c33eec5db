"""What a user may ask of a fit. The API, the command and the worker all use this one model."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from gccore.base.errors import InputError
from gccore.base.options import Listed, as_list
from gccore.settings.preparation import Preparation
from gccore.settings.spectra import Bands, Blocks

DEFAULT_MODEL = "auto"
WITHOUT_VIEWS: dict[str, Any] = {"window": None, "step": None, "by_label": False}

Activation = Literal["silu", "relu", "sigmoid", "tanh"]


def _as_pair(edge: Any) -> Any:
    if not isinstance(edge, str):
        if isinstance(edge, list | tuple) and not all(isinstance(name, str) for name in edge):
            raise ValueError("Give channels by name. An array's are 'x0', 'x1' and so on.")
        return edge
    source, arrow, target = edge.partition("->")
    if not arrow:
        raise ValueError(f"Write an edge as 'source->target', in quotes, not {edge!r}.")
    return source.strip(), target.strip()


def _as_weighed(edge: Any) -> Any:
    if not isinstance(edge, str):
        return edge
    pair, colon, weight = edge.rpartition(":")
    if not colon:
        raise ValueError(f"Write a weight as 'source->target:0.5', in quotes, not {edge!r}.")
    return *_as_pair(pair), weight


Pair = Annotated[tuple[str, str], BeforeValidator(_as_pair)]
Weighed = Annotated[
    tuple[str, str, Annotated[float, Field(ge=0, le=1e6)]], BeforeValidator(_as_weighed)
]


class Settings(Preparation):
    """All are optional. One left unset is chosen from the data, or by the preset."""

    noun: ClassVar[str] = "setting"
    takes_advice: ClassVar[bool] = True

    model: str = Field(default=DEFAULT_MODEL, description="The model")
    max_lag: int | None = Field(default=None, ge=1, description="The longest lag, in samples")
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the starts and the batches")
    fdr: float = Field(default=0.05, gt=0, lt=1, description="False discovery rate of the edges")
    call_by: Literal["probability", "test"] | None = Field(
        default=None, description="Call edges by the classifier's probability, or the Granger test"
    )
    max_delay: float | None = Field(
        default=None, gt=0, le=1e12, description="The longest delay of an edge, in seconds"
    )
    threshold: float | None = Field(
        default=None, ge=0, le=1, description="Call edges by the paper's min-max rule instead"
    )
    preset: Literal["paper"] | None = Field(
        default=None, description="The protocol of the model's own paper"
    )

    spectrum: bool | None = Field(
        default=None,
        description="Give each pair's strength by frequency. Unset, if it costs little",
    )
    mechanisms: bool | None = Field(
        default=None,
        description="Keep what forecasts, what-ifs and root causes need. Unset, all but windows do",
    )
    bands: Bands | None = Field(
        default=None, description="Call edges in bands, in Hz: alpha:8-13,beta:13-30, or eeg"
    )
    spectrum_order: int | None = Field(
        default=None, ge=1, le=200, description="Lags of the autoregression behind the spectra"
    )
    blocks: Blocks | None = Field(
        default=None, description="Sets of channels as the nodes: real:gdp+investment,prices:cpi"
    )
    errors: Literal["auto", "classical", "hc3", "hac"] | None = Field(
        default=None, description="The standard errors of the F test"
    )
    horizon: int | None = Field(
        default=None, ge=1, le=1000, description="Steps of impulse responses and variance shares"
    )
    trend: Literal["none", "constant", "linear"] | None = Field(
        default=None, description="The regression's own terms. Unset, a constant and what is found"
    )
    cointegration: Annotated[int, Field(ge=0)] | Literal["auto"] | None = Field(
        default=None, description="The number of long-run relations, or auto for Johansen's test"
    )
    shock_order: Listed[str] | None = Field(
        default=None,
        min_length=1,
        max_length=2000,
        description="A shock moves later channels at once, and not earlier ones",
    )

    device: str | None = Field(
        default=None, description="cpu, or cuda for a GPU. Unset, a GPU is used if there is one"
    )

    window: int | None = Field(default=None, ge=2, description="Samples in each window")
    step: int | None = Field(default=None, ge=1, description="Samples between windows' starts")
    by_label: bool = Field(default=False, description="Fit one graph for each label")
    compare: Listed[str] | None = Field(
        default=None,
        min_length=1,
        max_length=10,
        description="Traits of a study's subjects to test: groups, or a score such as age",
    )
    adjust_for: Listed[str] | None = Field(
        default=None, min_length=1, max_length=20, description="Traits that the contrasts allow for"
    )
    n_states: int | None = Field(
        default=None, ge=1, le=20, description="How many conditions redcliff fits"
    )

    hidden_units: int | None = Field(default=None, ge=1, le=256, description="Units per layer")
    layers: int | None = Field(default=None, ge=1, le=8, description="Hidden layers")
    activation: Activation | None = Field(default=None, description="The hidden units' function")

    penalty: Literal["group", "sparse_group", "hierarchical"] | None = Field(
        default=None, description="The kind of penalty"
    )
    alpha: float | None = Field(
        default=None, gt=0, lt=1, description="The share of sparse_group that is on whole sources"
    )
    optimiser: Literal["adam", "proximal"] | None = Field(
        default=None, description="proximal gives exact zeros"
    )
    penalties: Listed[Annotated[float, Field(ge=0)]] | None = Field(
        default=None, min_length=1, max_length=50, description="The penalty strengths to try"
    )
    learning_rates: Listed[Annotated[float, Field(gt=0)]] | None = Field(
        default=None, min_length=1, max_length=10, description="The learning rates to try"
    )
    epochs: int | None = Field(default=None, ge=1, le=1_000_000, description="Passes over the rows")
    batch_size: int | None = Field(default=None, ge=1, le=65_536, description="Rows per step")
    restarts: int | None = Field(
        default=None, ge=1, le=100, description="Starts whose scores are averaged"
    )

    assume: Listed[Literal["separate_sensors", "complete"]] = Field(
        default=[],
        description="What you know: separate_sensors (no channel hears another's source), "
        "complete (nothing unrecorded drives two channels)",
    )
    forbid: Listed[Pair] = Field(default=[], description="Edges that do not exist, as a->b,c->*")
    unpenalised: Listed[Pair] = Field(default=[], description="Edges known to exist, as a->b")
    edge_weights: Listed[Weighed] = Field(
        default=[], description="Factors on edges' penalties, as a->b:0.5"
    )
    lags: Listed[Annotated[int, Field(ge=1)]] | None = Field(
        default=None, min_length=1, description="The only lags at which a source may act"
    )
    covariates: Listed[str] = Field(
        default=[], description="Channels to condition on from lag 0, and leave out of the graph"
    )

    # The names of those that a fit has chosen, and not the user.
    _chosen: frozenset[str] = frozenset()

    @model_validator(mode="before")
    @classmethod
    def _no_blend(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and "neural_weight" in given:
            why = "No model has 'neural_weight'. Leave it out: model=sparse is the network alone."
            raise InputError(why, "neural_weight")
        return given

    @field_validator("cointegration", mode="before")
    @classmethod
    def _a_rank_or_auto(cls, rank: Any) -> Any:
        if rank is not None and not re.fullmatch(
            r"[0-9]{1,3}|auto", text := str(rank).strip().lower()
        ):
            raise ValueError("Give auto, or the number of long-run relations.")
        return None if rank is None else text

    @field_validator("model", "errors", "trend", mode="before")
    @classmethod
    def _in_any_case(cls, name: Any) -> Any:
        """Whether there is such a model is for the table of models to say."""
        return name.lower() if isinstance(name, str) else name

    @field_validator("assume", mode="before")
    @classmethod
    def _each_in_any_case(cls, given: Any) -> Any:
        names = as_list(given)
        if isinstance(names, list | tuple) and all(isinstance(it, str) for it in names):
            return [*dict.fromkeys(it.lower() for it in names)]
        return given

    @field_validator("device")
    @classmethod
    def _known_device(cls, name: str | None) -> str | None:
        name = name and name.lower().replace("gpu", "cuda")
        if name is not None and not re.fullmatch(r"cpu|cuda(:[0-9]{1,3})?", name):
            raise ValueError(f"There is no device {name[:40]!r}. Use cpu, or cuda for a GPU.")
        return name

    @field_validator("*", mode="before")
    @classmethod
    def _not_a_flag(cls, value: Any, field: ValidationInfo) -> Any:
        """pydantic would take true for the number 1. Only `difference=true` means that."""
        kind = cls.model_fields[str(field.field_name)].annotation
        takes_flag = bool in (kind, *get_args(kind)) or field.field_name == "difference"
        if isinstance(value, bool) and not takes_flag:
            raise ValueError("Give a value, not true or false.")
        return value

    def with_chosen(self, chosen: Mapping[str, Any]) -> Self:
        copy = self.model_copy(update=chosen)
        copy._chosen = self._chosen | {name for name in chosen if getattr(self, name) is None}
        return copy

    def limits_lags(self) -> bool:
        """Whether the user said at which lags a source may act."""
        return bool(self.lags or (self.max_lag and "max_lag" not in self._chosen))

    def keeps_mechanisms(self) -> bool:
        """Windows are many, so they keep none unless the user asks."""
        return not self.window if self.mechanisms is None else self.mechanisms

    def without_views(self) -> Self:
        """For one of the views."""
        return self.changed(**WITHOUT_VIEWS, mechanisms=self.keeps_mechanisms())

    def preparation(self) -> Preparation:
        steps = {name: getattr(self, name) for name in Preparation.model_fields}
        return Preparation.model_construct(**steps)

    def given(self) -> dict[str, Any]:
        """The value of each setting that has one."""
        return {name: value for name, value in vars(self).items() if value is not None}
