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
HOLDERS = ("body", "query", "settings", "options")  # where a field lies, which a user need not know
WANTED = {  # by pydantic's kind of error
    **dict.fromkeys(("float_parsing", "float_type", "finite_number"), "a plain number"),
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "a whole number"),
    **dict.fromkeys(("bool_parsing", "bool_type"), "true or false"),
    "greater_than": "a number above {gt:,.12g}",
    "greater_than_equal": "{ge:,.12g} or more",
    "less_than": "a number below {lt:,.12g}",
    "less_than_equal": "{le:,.12g} or less",
    **dict.fromkeys(("literal_error", "enum"), "{expected}"),
    **dict.fromkeys(("string_type", "string_sub_type"), "text"),
    **dict.fromkeys(("list_type", "tuple_type", "iterable_type"), "a list"),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "an object, as {{…}}"),
    **dict.fromkeys(("string_too_short", "missing"), "a value"),
    "int_parsing_size": "a smaller number",
    "string_too_long": "at most {max_length:,} characters",
    "string_pattern_mismatch": "text on one line, with no control character",
    "string_unicode": "valid Unicode",
    "too_short": "{min_length:,} or more values",
    "too_long": "at most {max_length:,} values",
    "json_invalid": "valid JSON",
}
ROW_LISTS = ("files", "names", "subjects", "labels", "recordings", "ids")  # one for each recording
_KIND = re.compile(r"bool|int|float|str|constrained-\w+|[\w-]*\[.*\]|[A-Z]\w+")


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


def refusal(errors: Iterable[Mapping[str, Any]]) -> InputError:
    """Pydantic's errors as one line, in a user's words."""
    sentences, fields = dict[str, str](), list[str]()
    for error in islice(errors, 5):
        steps = [step for step in error["loc"] if step not in HOLDERS]
        message, given = error["msg"].removeprefix("Value error, "), error.get("input")
        if wanted := WANTED.get(error["type"]):
            quoted = f", not {given[:40]!r}" if isinstance(given, str) and given.strip() else ""
            message = f"Give {wanted.format(**error.get('ctx', {}))}{quoted}"
        if len(message) > MOST_MESSAGE_CHARACTERS:
            message = f"{message[:200]}…{message[-200:]}"
        message += "" if message.endswith((".", "?")) else "."
        # A field that takes several kinds of value has an error for each. The first will do.
        place = _place(steps) if error["type"] != "json_invalid" else ""
        sentences.setdefault(place or message, f"{place}: {message}" if place else message)
        fields += [str(step) for step in steps[:1] if place]
    return InputError(" ".join(sentences.values()), next(iter(fields), None))


def _place(steps: list[str | int]) -> str:
    """Such as "bands, item 2". pydantic's own names for the kinds in a union are left out."""
    words: list[str] = []
    for before, step in zip(["", *steps], steps, strict=False):
        if isinstance(step, int):
            if not isinstance(before, int):
                words.append(f"{'row' if before in ROW_LISTS else 'item'} {step + 1}")
        elif not words or not _KIND.fullmatch(step):
            words.append(step[:100])
    return ", ".join(words)


def _as_pasted(key: str, value: Any) -> Any:
    """A message's advice, such as axes=channels,time or 'a->b', may be pasted whole."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):  # from a query
        return [_as_pasted(key, value[0])]
    if not isinstance(value, str):
        return value
    value = value.removeprefix(f"{key}=")
    return quoted[2] if (quoted := re.fullmatch(r"""(['"])([^'"]+)\1""", value)) else value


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
    takes_advice: ClassVar[bool] = False  # messages give values for its fields

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            refuse_unknown(given, cls.model_fields, cls.noun)
            if cls.takes_advice:
                return {key: _as_pasted(key, value) for key, value in given.items()}
        return given

    def changed(self, **values: Any) -> Self:
        """A copy with those values, which are not checked."""
        return self.model_copy(update=values)

    @classmethod
    def parse(cls, given: Mapping[str, Any] | Self | None) -> Self:
        """Validate, and turn a failure into a message for the user."""
        try:
            return cls.model_validate({} if given is None else given)
        except ValidationError as error:
            raise refusal(error.errors()) from None
