"""The base of every set of options that a user types."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from gccore.errors import InputError

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    if isinstance(value, str):
        if value.startswith("["):  # JSON, for names that hold commas
            with suppress(ValueError):
                return json.loads(value)
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, Mapping):
        return [
            (*key, item) if isinstance(key, tuple) else f"{key}:{item}"
            for key, item in value.items()
        ]
    return [value] if isinstance(value, int | float) else value


# A list, which a command line or a query gives as "a,b,c".
Listed = Annotated[list[T], BeforeValidator(_as_list)]


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line."""
    sentences = []
    for error in list(errors)[:5]:
        where = ".".join(str(step) for step in error["loc"] if step not in ("body", "query"))
        message = error["msg"].removeprefix("Value error, ")
        message += "" if message.endswith((".", "?")) else "."
        sentences.append(f"{where}: {message}" if where else message)
    return " ".join(sentences)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    noun: ClassVar[str] = "option"

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                close = get_close_matches(str(key).lower(), cls.model_fields, n=1)
                known = ", ".join(cls.model_fields)
                hint = f"Did you mean {close[0]!r}?" if close else f"Choose from {known}."
                raise ValueError(f"Unknown {cls.noun} {key!r}. {hint}")
        return given

    @classmethod
    def parse(cls, given: Mapping[str, Any] | Self | None) -> Self:
        """Validate, and turn a failure into a message for the user."""
        try:
            return cls.model_validate({} if given is None else given)
        except ValidationError as error:
            raise InputError(explain(error.errors())) from None
