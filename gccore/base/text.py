"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """With control characters spelled out: a terminal would obey them, and XML forbids them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def with_and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
