"""Bytes as text, for every format that holds some."""

from collections.abc import Iterable
from typing import NamedTuple

from gccore.base.errors import InputError

UTF_8 = "utf-8"


class Decoded(NamedTuple):
    text: str
    encoding: str
    mark_bytes: int = 0  # the length of the byte-order mark, which is not part of the text


def decode(data: bytes) -> Decoded:
    """Honour a byte-order mark, take valid UTF-8 as UTF-8, and otherwise try Windows-1252."""
    from bs4.dammit import UnicodeDammit  # it takes long to load, and an array has no text

    if not data:  # the library logs an empty text as a failure
        return Decoded("", UTF_8)
    # Windows-1252 lacks five bytes. Latin-1 has them all, so the library never goes on to guess.
    found = UnicodeDammit(data, user_encodings=[UTF_8, "windows-1252", "latin-1"])
    if (marked := found.detector.sniffed_encoding) not in (None, found.original_encoding):
        raise InputError(
            f"The file's byte-order mark says {marked}, but not all its bytes are. Save it again."
        )
    mark_bytes = len(data) - len(found.markup)
    return Decoded(found.unicode_markup or "", found.original_encoding or UTF_8, mark_bytes)


def encoding_notes(encodings: Iterable[str], way_out: str = "") -> tuple[str, ...]:
    """A note for each encoding other than UTF-8, since a wrong guess garbles names."""
    return tuple(
        f"The file's text is not UTF-8, and was read as {encoding}. {way_out}".strip()
        for encoding in sorted({*encodings} - {UTF_8})
    )
