"""The notes of a series that a later step may narrow, withdraw or rank, by their data alone.

Any other note is plain text, which is only ever passed on.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Self, TypeGuard

from gccore.base.errors import listed

WORDS = {
    "left out": "Left out, as {why}: {channels}.",
    "text": "Left out, as text: {channels}. The setting categories can make a channel of such a "
    "column.",
    "text, too few numbers": "Left out, as text: {channels}. The read option channels can make a "
    "channel of such a column.",
    "auxiliary": "Left out, as trigger, head-position or system channels: {channels}. The read "
    "option channels can name them.",
    "slower": "Logged less often than the rest: {channels}. The setting resample gives a step that "
    "they share.",
    "too slow": "Left out, as logged less often than the fit's step: {channels}. To fit them too, "
    "set resample={step}.",
    "restated": "These follow from another channel, so a fit takes only one of each such set: "
    "{channels}. The setting channels can choose which.",
    "binned": "The {count} events were counted in bins of {step}. The setting resample gives "
    "another.",
    "transformed": "Each series was transformed as the file's row of codes says. For the "
    "levels, give the read option transform=false.",
    "no logarithm": "Values of 0 or less have no log, and are missing in {channels}.",
    "skew": "The channels were sampled in turn, over {samples} of the step between samples, which "
    "would make false flows. They were shifted to the same moments.",
    "at readings": "The slower channels' readings go with one moment and not with a mean, so the "
    "quicker ones were read at those moments, {step} apart.",
    "summed": "Each value is the mean over a step of {step}, or for the counts in {channels} the "
    "sum.",
    "other rate": "Left out, as not sampled at {rate} Hz like most of the values: {channels}. The "
    "read option channels can choose those of another rate.",
    "missing code": "{code} was taken to mean missing in {channels}.",
    "kept code": "{code} stands apart from the other values, but was kept, in {channels}. If it "
    "means missing, give the read option missing={code}.",
    "missing count": "{count} of {samples} samples have a missing value.",
    "gaps": "Time jumps or stalls, first at line {line}. No lag reaches across such a place "
    "({count} in all).",
    "one series": "There is one series, and a graph needs two. Give it with other files, to be "
    "joined by date.",
    "doubt": "{text}",
    "format 2": "{lead} {channels}. {advice}",
}
Stored = str | tuple[str, tuple[str, ...], dict[str, str]]  # text, or the arguments of a SeriesNote


class SeriesNote(str):
    """A kind, the channels that it lists and its other values. To a user it is their sentence."""

    kind: str
    channels: tuple[str, ...]
    values: dict[str, str]

    def __new__(cls, kind: str, channels: Iterable[str] = (), **values: object) -> Self:
        names, texts = tuple(channels), {key: str(value) for key, value in values.items()}
        sentence = WORDS[kind].format(channels=listed(names, 200), **texts).strip()
        note = super().__new__(cls, sentence)
        note.kind, note.channels, note.values = kind, names, texts
        return note

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, str]]:
        return (self.kind, self.channels), self.values


def is_of_kind(note: str, *kinds: str) -> TypeGuard[SeriesNote]:
    return isinstance(note, SeriesNote) and note.kind in kinds


def doubt(text: str) -> SeriesNote:
    """A note on a guess or a loss in reading that could change a fit's answer."""
    return SeriesNote("doubt", text=text)


def could_change_the_answer(note: str) -> bool:
    return is_of_kind(
        note, "doubt", "kept code", "other rate", "too slow", "restated", "binned", "transformed"
    )


def narrowed(notes: Iterable[str], wanted: Callable[[str], bool]) -> tuple[str, ...]:
    """Speaking only of the channels that are wanted. A note that is left with none goes."""
    kept: list[str] = []
    for note in notes:
        if not (isinstance(note, SeriesNote) and note.channels):
            kept.append(note)
        elif names := [*filter(wanted, note.channels)]:
            kept.append(SeriesNote(note.kind, names, **note.values))
    return tuple(dict.fromkeys(kept))


def without_text_notes(notes: Iterable[str], channels: Collection[str]) -> tuple[str, ...]:
    """No longer saying that those were left out as text, now that they are channels."""
    return tuple(
        kept
        for it in notes
        for kept in (
            narrowed([it], lambda name: name not in channels) if is_of_kind(it, "text") else [it]
        )
    )


def with_advice_on_text(notes: Iterable[str]) -> list[str]:
    """For a file that is refused for want of channels, which no setting of a fit can mend."""
    kind = "text, too few numbers"
    return [SeriesNote(kind, it.channels) if is_of_kind(it, "text") else it for it in notes]


def to_store(notes: Iterable[str]) -> list[Stored]:
    return [(it.kind, it.channels, it.values) if isinstance(it, SeriesNote) else it for it in notes]


def from_store(about: Mapping[str, Any]) -> tuple[str, ...]:
    """The notes in the stored description of a series or a study."""
    parts = about.get("channel_notes") or ()
    return tuple(
        _from_text(it, parts) if isinstance(it, str) else SeriesNote(it[0], it[1], **it[2])
        for it in about["notes"]
    )


def _from_text(text: str, channel_notes: Sequence[Sequence[Any]]) -> str:
    """Formats 1 and 2 stored every note as text. Format 2 kept the parts of some beside it."""
    if found := re.match(r"(?P<count>\d+) of (?P<samples>\d+) samples have a missing value", text):
        return SeriesNote("missing count", **found.groupdict())
    known = [
        SeriesNote("format 2", names, lead=lead, advice=end) for lead, names, end in channel_notes
    ]
    return next((note for note in (*known, SeriesNote("one series")) if note == text), text)
