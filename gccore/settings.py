"""What a user may ask of a fit. The API, the command and the worker all use this one model."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, field_validator

from gccore.catalog import DEFAULT_MODEL, MODELS
from gccore.options import Listed, Options

Activation = Literal["silu", "relu", "sigmoid", "tanh"]


class Settings(Options):
    """All are optional. One left unset is chosen from the data, or by the preset."""

    noun: ClassVar[str] = "setting"

    model: str = Field(
        default=DEFAULT_MODEL, description="The model", json_schema_extra={"enum": [*MODELS]}
    )
    max_lag: int | None = Field(default=None, ge=1, description="Past samples a forecast sees")
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds the starts and the batches")
    fdr: float = Field(default=0.05, gt=0, lt=1, description="False discovery rate of the edges")
    preset: Literal["paper"] | None = Field(
        default=None, description="The protocol of Horváth, Sultan and Ombao (2022)"
    )

    hidden_units: int | None = Field(default=None, ge=1, le=256, description="Units per layer")
    layers: int | None = Field(default=None, ge=1, le=8, description="Hidden layers")
    activation: Activation | None = Field(default=None, description="Of the hidden units")

    penalties: Listed[Annotated[float, Field(ge=0)]] | None = Field(
        default=None, min_length=1, max_length=50, description="The penalty strengths to try"
    )
    learning_rates: Listed[Annotated[float, Field(gt=0)]] | None = Field(
        default=None, min_length=1, max_length=10, description="The learning rates to try"
    )
    epochs: int | None = Field(default=None, ge=1, le=1_000_000, description="Passes over the rows")
    batch_size: int | None = Field(default=None, ge=1, le=65_536, description="Rows per step")
    restarts: int = Field(default=1, ge=1, le=100, description="Starts whose scores are averaged")

    @field_validator("model")
    @classmethod
    def _known_model(cls, name: str) -> str:
        if name.lower() not in MODELS:
            raise ValueError(f"Unknown model {name!r}. Choose from {', '.join(MODELS)}.")
        return name.lower()

    @field_validator("*", mode="before")
    @classmethod
    def _not_a_flag(cls, value: Any) -> Any:
        if isinstance(value, bool):  # pydantic would take true for 1
            raise ValueError("Give a value, not true or false.")
        return value
