"""Users' text, made safe to show."""

import json
from typing import Any


def printable(text: object) -> str:
    """With control characters spelled out: a terminal would obey them, and XML forbids them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def read_json(stored: str | bytes) -> Any:
    """With "?" for each lone surrogate, which JSON can spell but no reply or figure can hold."""
    text = stored if isinstance(stored, str) else stored.decode()
    value = json.loads(text)
    if "\\ud" not in text:
        return value
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def with_and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    """As "1 edge" or "1,200 edges", for a noun whose plural adds an s."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spell_seconds(seconds: float) -> str:
    """In the largest unit of which there are two."""
    units = ((86_400, "day"), (3600, "hour"), (60, "minute"))
    size, unit = next((it for it in units if seconds >= 2 * it[0]), (1, "second"))
    return counted(max(round(seconds / size), 1), unit)
