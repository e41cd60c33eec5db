"""Which channels each setting of the preparation names. An outline is enough to tell."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from math import inf

from gccore.base.errors import InputError, listed
from gccore.data.categories import MOST_LEVELS
from gccore.data.lookup import as_spelled
from gccore.data.outline import Outline
from gccore.prepare.pace import too_slow
from gccore.settings.preparation import AVERAGE, LAPLACIAN, MOST_DIFFERENCES, NO_ANGLES, Preparation

ALL = "*"


def with_text_columns(outline: Outline, how: Preparation) -> Outline:
    """With the columns of text that `channels` or `categories` names, each in the file's order."""
    known = [*outline.channels, *outline.text_columns]
    asked = named([it for it in how.channels or () if it != ALL], known, "channels")
    try:
        asked += named([it for it in how.categories or () if it != ALL], known, "categories")
    except InputError as error:
        hint = f"A column of text can be named if it has up to {MOST_LEVELS} values."
        raise InputError(f"{error} {hint}", "categories") from None
    if not (taken := [name for name in outline.text_columns if name in asked]):
        return outline
    places: dict[str, float] = {name: at for at, name in enumerate(outline.columns)}
    places |= {name: outline.text_columns[name] - 0.5 for name in taken}
    columns, channels = sorted(places, key=places.__getitem__), {*outline.channels, *taken}
    return replace(
        outline,
        channels=[name for name in columns if name in channels],
        columns=columns,
        categories=[*outline.categories, *taken],
        text_columns={},
    )


def kept_channels(outline: Outline, how: Preparation, covariates: list[str]) -> tuple[str, ...]:
    """In the order in which they are named. Covariates are always kept, and otherwise go last."""
    asked, slow = asked_channels(outline, how, covariates), slow_channels(outline, how, covariates)
    return tuple(name for name in asked if name not in slow)


def asked_channels(outline: Outline, how: Preparation, covariates: list[str]) -> list[str]:
    """Without a reference, which has no signal left, and with one of each restated set."""
    asked = named(how.channels or [ALL], outline.channels, "channels")
    others = [name for name in outline.channels if name in covariates]
    gone = {*reference_channels(outline, how)}
    if how.clean and outline.restated:
        first: dict[str, str] = {}
        for name in sorted(asked, key=lambda it: it in outline.restated):
            if first.setdefault(_original(name, outline), name) != name:
                gone.add(name)
    return [*dict.fromkeys([*(name for name in asked if name not in gone), *others])]


def slow_channels(outline: Outline, how: Preparation, covariates: list[str]) -> list[str]:
    """Those that are left out for their step. By default, it suits any that the user names."""
    insisted = [
        *named([it for it in how.channels or () if it != ALL], outline.channels, "channels")
    ]
    return too_slow(
        outline, how, asked_channels(outline, how, covariates), [*insisted, *covariates]
    )


def reference_channels(outline: Outline, how: Preparation) -> list[str]:
    """Those that `reference` names, if it names any."""
    if not how.reference or how.reference in ([AVERAGE], [LAPLACIAN]):
        return []
    try:
        return [
            as_spelled(name, outline.channels, "reference", "channels") for name in how.reference
        ]
    except InputError as error:
        raise InputError(f"{error} It may also be average or laplacian.", "reference") from None


def _original(name: str, outline: Outline) -> str:
    return _original(outline.restated[name][0], outline) if name in outline.restated else name


def logged_channels(outline: Outline, how: Preparation, kept: tuple[str, ...]) -> list[str]:
    """`true` passes over the angles and the categories."""
    others = {*category_channels(outline, how, kept), *angle_channels(outline, how, kept)}
    if how.log is True or how.log == [ALL]:
        return [name for name in kept if name not in others]
    asked = [name for name in named(how.log or [], outline.channels, "log") if name in kept]
    refuse_among("log", asked, others, "angles or categories")
    return asked


def no_logarithm(channels: Iterable[str]) -> InputError:
    return InputError(
        f"log needs values above 0, or counts, and {listed(channels)} have others. Name the "
        "channels to take it of, as log=a,b, and leave those out."
    )


def differences(outline: Outline, how: Preparation, kept: tuple[str, ...]) -> list[int]:
    """How many times each channel that is kept is differenced. A category never is."""
    categories = category_channels(outline, how, kept)
    if isinstance(how.difference, int):
        return [how.difference * (name not in categories) for name in kept]
    times: dict[str, int] = {}
    for entry in how.difference:
        name, count = _with_number(entry, outline)
        if count not in (None, *map(str, range(MOST_DIFFERENCES + 1))):
            raise InputError(
                f"difference has {entry[:80]!r}. Take them 0, 1 or 2 times, as gdp:2.", "difference"
            )
        times |= dict.fromkeys(named([name], outline.channels, "difference"), int(count or 1))
    refuse_among("difference", filter(times.get, times), categories, "categories")
    return [times.get(name, 0) for name in kept]


def refuse_among(setting: str, asked: Iterable[str], others: Collection[str], what: str) -> None:
    if wrong := [name for name in asked if name in others]:
        why = (
            f"{setting} has no meaning for {what}, such as {listed(wrong)}. Leave those out of it."
        )
        raise InputError(why, setting)


def category_channels(outline: Outline, how: Preparation, kept: Sequence[str]) -> list[str]:
    """Those that were read as text, and those that the user names."""
    asked = {*outline.categories, *named(how.categories or [], outline.channels, "categories")}
    return [name for name in kept if name in asked]


def angle_channels(
    outline: Outline, how: Preparation, kept: Sequence[str]
) -> dict[str, float | None]:
    """Those that the user names, each with its full turn if that is given too, as in hour:24."""
    turns: dict[str, float | None] = {}
    for entry in how.angles if how.angles and how.angles != NO_ANGLES else ():
        name, given = _with_number(entry, outline)
        try:
            turn = None if given is None else float(given)
        except ValueError:
            turn = 0
        if turn is not None and not 0 < turn < inf:
            why = f"angles has {entry[:80]!r}. Give a full turn as a number above 0, as hour:24."
            raise InputError(why, "angles")
        try:
            turns |= dict.fromkeys(named([name], outline.channels, "angles"), turn)
        except InputError as error:
            hint = "A column of text, such as NE or 45°, is no channel. Give plain numbers."
            raise InputError(f"{error} {hint}", "angles") from None
    return {name: turns[name] for name in kept if name in turns}


def _with_number(entry: str, outline: Outline) -> tuple[str, str | None]:
    """A channel's name, and what follows it after a colon, if anything does."""
    name, colon, number = entry.rpartition(":")
    if not colon or entry in outline.channels:
        return entry.strip(), None
    return name.strip(), number.strip()


def named(given: list[str], names: Sequence[str], key: str, what: str = "channels") -> list[str]:
    """Those of the names that were given for the setting `key`."""
    found = names if given == [ALL] else (as_spelled(name, names, key, what) for name in given)
    return [*dict.fromkeys(found)]
