"""Names and tags, and the filters of a list, as jobs and datasets both have them."""

from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, StringConstraints

from gccore.base import Listed, Options
from gclab_api.context import LINE

MOST_TAGS = 50

Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255, pattern=LINE)
]
Tag = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100, pattern=LINE)
]


def one_key_for_a_list(given: Any) -> Any:
    """A query gives "a,b" as a list of one."""
    return given[0] if isinstance(given, list) and len(given) == 1 else given


Tags = Annotated[Listed[Tag], Field(max_length=MOST_TAGS)]
QueryTags = Annotated[Tags, BeforeValidator(one_key_for_a_list)]


class Naming(Options):
    name: Name | None = None
    tags: Tags | None = Field(default=None, description="They replace any that it had")

    def columns(self) -> dict[str, Any]:
        return {key: value for key in ("name", "tags") if (value := getattr(self, key)) is not None}


class Filters(Options):
    """Letter case is ignored."""

    noun: ClassVar[str] = "query key"

    limit: int = Field(default=50, ge=1, le=1000)
    cursor: str | None = None
    tag: list[Tag] = Field(default=[], max_length=MOST_TAGS, description="It must have each")
    search: str | None = Field(
        default=None, max_length=255, pattern=LINE, description="Words in its names or tags"
    )
