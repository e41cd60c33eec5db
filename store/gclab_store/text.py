"""Users' text in the database, where two kinds of character need care.

A NUL cannot be in a column of text on PostgreSQL, so the API refuses one in a name, a tag or a
search. A column of JSON holds it, as in a channel's name, for as long as no query looks inside.

A lone surrogate is what Python makes of a byte that was not UTF-8. It can be in no reply, file or
figure, so it is refused in a new row, and read as "?" in one that an earlier version stored.
"""

import json
import re
from typing import Any

from sqlalchemy import ColumnElement, Text, cast

from gccore.base import InputError, listed
from gclab_store.tables import Owned

SURROGATE = re.compile(r"[\ud800-\udfff]")
QUOTED = 25  # characters on each side of one, in a refusal


def texts_of(row: Owned) -> list[Any]:
    """The values of its columns of text and of JSON."""
    values = (getattr(row, column.key) for column in row.__table__.columns)
    return [value for value in values if isinstance(value, str | dict)]


def require_unicode(row: Owned) -> None:
    written = json.dumps(texts_of(row), ensure_ascii=False)
    if found := SURROGATE.search(written):
        before = written[: found.start()][-QUOTED:].rpartition('"')[2]
        after = written[found.start() :][:QUOTED].partition('"')[0]
        raise InputError(
            f"{listed([before + after])} holds {found[0]!r}, which is no character. It may have "
            "been written in another encoding than UTF-8. Rename it, or save it as UTF-8."
        )


def has_entry(column: Any, key: str, value: str) -> ColumnElement[bool]:
    """That a column of JSON gives the key this value.

    It is searched as text, since PostgreSQL's operators on JSON raise if any string in it has a
    NUL. Within a string every quote is escaped, so no name can pass for the entry.
    """
    return cast(column, Text).contains(json.dumps({key: value})[1:-1], autoescape=True)
