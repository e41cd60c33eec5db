"""Options that several commands take as KEY=VALUE."""

from typing import Annotated, Any

import typer

Read = Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A read option.")]


def pairs(items: list[str] | None, flag: str) -> dict[str, Any]:
    from gccore import InputError

    found: dict[str, str] = {}
    for item in items or ():
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"{flag} takes KEY=VALUE, not {item!r}.")
        key = key.strip()
        found[key] = f"{found[key]},{value}" if key in found else value  # repeats make a list
    return found
