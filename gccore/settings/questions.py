"""What can be asked of a result once it is fitted. Python, the command and the API share these."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from gccore.base.options import Options, as_list

MOST_STEPS = 1000


def _as_mapping(given: Any) -> Any:
    """A command line gives "a=1,b=2"."""
    if not isinstance(given, str | list):
        return {} if given is None else given
    pairs = [str(it).rpartition("=") for it in as_list(given)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("Give each channel with its number, as rate=0.5.")
    if len(found := {name.strip(): number for name, _, number in pairs}) < len(pairs):
        raise ValueError("Give each channel once.")
    return found


Steps = Annotated[int, Field(ge=1, le=MOST_STEPS, description="How many samples ahead")]
Numbers = Annotated[Mapping[str, float], BeforeValidator(_as_mapping), Field(max_length=2000)]


class Question(Options):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    name: ClassVar[str]  # as a result's method has it

    subject: str | None = Field(default=None, description="Ask of this subject's own graph")
    state: str | None = Field(default=None, description="A condition, by name")
    window: int | None = Field(default=None, ge=0, description="Counted from 0")


class Forecast(Question):
    name: ClassVar[str] = "forecast"

    steps: Steps


class WhatIf(Question):
    name: ClassVar[str] = "what_if"

    steps: Steps
    push: Numbers = Field(default={}, description="Added to each channel once, at step 1")
    hold: Numbers = Field(default={}, description="Each channel is set to this at every step")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.push or self.hold):
            raise ValueError("Give push or hold, with a channel and a number.")
        return self


class Paths(Question):
    name: ClassVar[str] = "paths"

    source: str = Field(description="The channel that is pushed by 1")
    target: str
    steps: Steps


class RootCauses(Question):
    name: ClassVar[str] = "root_causes"


QUESTIONS: dict[str, type[Question]] = {it.name: it for it in (Forecast, WhatIf, Paths, RootCauses)}
