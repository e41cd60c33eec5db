"""The base of every set of options that a user types."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from gccore.base.errors import InputError

T = TypeVar("T")
MOST_MESSAGE_CHARACTERS = 1000  # a message may quote what it was given, which can be any length


def as_list(value: Any) -> Any:
    if isinstance(value, str):
        if value.startswith("["):  # JSON, for names that hold commas
            with suppress(ValueError, RecursionError):
                return json.loads(value)
        return [item.strip() for item in value.split(",") if item.strip()]
    if isinstance(value, Mapping):
        return [
            (*key, item) if isinstance(key, tuple) else f"{key}:{item}"
            for key, item in value.items()
        ]
    return [value] if isinstance(value, int | float) else value


def as_range(value: Any) -> tuple[Any, Any]:
    """Two numbers, which a command line gives as "8-13". One that is left out is 0."""
    if isinstance(value, str):
        plain = re.sub(r"(?i)[\s\[\]()]|hz", "", value[:100])
        value = [end or 0 for end in re.split(r"(?<![eE])[-–,]|to|\.\.", plain)]
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("Write a range of frequencies as 8-13.")
    return value[0] or 0, value[1] or 0


# A list, which a command line or a query gives as "a,b,c". Checking stops at the first bad
# item, since an error for each of a million would take minutes.
Listed = Annotated[list[T], Field(fail_fast=True), BeforeValidator(as_list)]


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one line."""
    sentences = []
    for error in islice(errors, 5):
        where = ".".join(str(step) for step in error["loc"] if step not in ("body", "query"))
        message = error["msg"].removeprefix("Value error, ")
        if len(message) > MOST_MESSAGE_CHARACTERS:
            message = f"{message[:200]}…{message[-200:]}"
        message += "" if message.endswith((".", "?")) else "."
        sentences.append(f"{where}: {message}" if where else message)
    return " ".join(sentences)


def refuse_unknown(keys: Iterable[Any], known: Collection[str], noun: str) -> None:
    """Name the first key that is not known, and what may have been meant."""
    for key in keys:
        if key not in known:
            shown = str(key)[:80]
            if close := get_close_matches(shown.lower(), known, n=1):
                hint = f"Did you mean {close[0]!r}?"
            else:
                hint = f"Choose from {', '.join(known)}." if known else "None is taken here."
            raise InputError(f"Unknown {noun} {shown!r}. {hint}")


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    noun: ClassVar[str] = "option"

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            refuse_unknown(given, cls.model_fields, cls.noun)
        return given

    @classmethod
    def parse(cls, given: Mapping[str, Any] | Self | None) -> Self:
        """Validate, and turn a failure into a message for the user."""
        try:
            return cls.model_validate({} if given is None else given)
        except ValidationError as error:
            raise InputError(explain(error.errors())) from None
