"""A delimited text file as blocks of lines, and those as rows of cells."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import compute

from gccore.base.errors import InputError
from gccore.readers.decoding import UTF_8, Decoded, decode, encoding_notes
from gccore.readers.tables.cells import MISSING, MISSING_AMONG_NUMBERS

Row = tuple[int, list[str]]  # a line's number, and its cells

HEAD_BYTES, BLOCK_BYTES = 1 << 20, 1 << 24
HEAD_LINES = 200
SAMPLE_CHARACTERS, LONG_LINE = 20_000, 60_000
SEPARATORS = ["\t", ";", ",", "|", " "]
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)")
_AFTER_A_DATE = re.compile(r'[:/-]\d+(\.\d+)?Z?"?,\s*"?[^\W\d]|[^\W\d]\w*"?,\s*"?\d+[/-]\d+[/-]')
_RATE = re.compile(
    r"(?i)\b(?:sampl(?:e|ing)[ _]?(?:rate|freq\w*)|fs|srate)\W+(\d+(?:\.\d+)?) *(k?hz)?\W*$"
)
_UNIT = re.compile(
    r"(?i)[\[(].*[\])]|.*[/%°].*|-+|deg\w*|[munµμkh]?(m|s|v|a|g|l|w|hz|pa|bar)"
    r"|yr|mo|dy|hr|mn|min|sec|ft|nmi|pp[mb]"
)


@dataclass(frozen=True)
class Text:
    head: list[str]  # the first lines
    rest: Iterator[bytes]  # whole lines, in UTF-8
    separator: str
    guessed: set[str]  # the encodings that were found, in as much as has been read

    @classmethod
    def open(cls, path: Path, encoding: str | None = None) -> "Text":
        start = _start(path, encoding)
        rest, guessed = _blocks(path, start), set() if encoding else {start.encoding}
        head = [line.removeprefix("\ufeff") for line in _lines(next(rest), guessed)]
        head = _whole_cells(_without_comment_blocks(head))
        filled = [line for line in head[:HEAD_LINES] if line.strip() and not COMMENT.match(line)]
        separator = _separator(filled)
        return cls(_uncomment_header(head, separator), rest, separator, guessed)

    def lines(self, block: bytes) -> list[str]:
        return _lines(block, self.guessed)

    def notes(self) -> tuple[str, ...]:
        way_out = "If names look wrong, give the read option encoding."
        return encoding_notes(self.guessed, way_out)

    def split(self, lines: Iterable[str], first: int = 1) -> Iterator[Row]:
        """Every line but the comments. A blank line has no cells."""
        for number, line in enumerate(lines, start=first):
            if not COMMENT.match(line):
                try:
                    cells = _split(line, self.separator)
                except csv.Error as error:
                    raise InputError(f"Line {number} cannot be read: {error}.") from None
                yield number, cells if any(cell.strip() for cell in cells) else []

    def glance(self) -> list[Row]:
        """The head, with only the two ends of a line so long that it must be a series."""
        ends = (
            line
            if len(line) < LONG_LINE or '"' in line[SAMPLE_CHARACTERS:]
            else line[:SAMPLE_CHARACTERS].rpartition(self.separator)[0]
            + self.separator
            + line[-SAMPLE_CHARACTERS:].partition(self.separator)[2]
            for line in self.head
        )
        return [*self.split(ends)]

    def long_rows(self) -> Iterator[tuple[int, Any]]:
        """Every row, where each is a series. A long one's cells are pyarrow's, which is quicker."""
        for number, line in enumerate(self._every_line(), start=1):
            if len(line) < LONG_LINE or '"' in line or COMMENT.match(line):
                yield from self.split([line], number)
            elif self.separator == " ":
                yield number, compute.ascii_split_whitespace(pa.array([line.strip()])).values
            else:
                yield number, compute.split_pattern(pa.array([line]), self.separator).values

    def rows(self) -> Iterator[Row]:
        return self.split(self._every_line())

    def _every_line(self) -> Iterator[str]:
        return chain(self.head, chain.from_iterable(map(self.lines, self.rest)))

    def stated_rate(self) -> float | None:
        """From a line such as "% Sample Rate = 250 Hz"."""
        for line in self.head[:HEAD_LINES]:
            if len(line) < 200 and (found := _RATE.search(line)) and float(found[1]):
                return float(found[1]) * (1000 if (found[2] or "").lower() == "khz" else 1)
        return None


def _lines(block: bytes, guessed: set[str]) -> list[str]:
    """A long file may be plain ASCII at its start, and show its encoding only further down."""
    decoded = decode(block)
    guessed.add(decoded.encoding)
    text = block if decoded.encoding == UTF_8 and not decoded.mark_bytes else decoded.text.encode()
    return [line.decode() for line in text.splitlines()]


def _start(path: Path, encoding: str | None) -> Decoded:
    """The file's first lines. To decode all of a large one at once would take too much memory."""
    with path.open("rb") as raw:
        start = raw.read(HEAD_BYTES)
    if len(start) == HEAD_BYTES:  # end on a whole character, in UTF-16 too
        start = start[: start.rfind(b"\n") & ~3] if b"\0" in start else start.rpartition(b"\n")[0]
    try:
        decoded = Decoded(start.decode(encoding), encoding) if encoding else decode(start)
    except UnicodeError:
        raise InputError(
            f"The file is not text in {encoding}. Correct the read option encoding, or leave it "
            "out."
        ) from None
    if "\0" in decoded.text:
        raise InputError(
            "The file is not text in a known encoding. Save it as UTF-8 CSV, or name its "
            "encoding with the read option encoding."
        )
    return decoded


def _blocks(path: Path, start: Decoded) -> Iterator[bytes]:
    """The first holds HEAD_LINES lines, if the file does."""
    if start.encoding != UTF_8:
        with (
            path.open("rb") as raw,
            io.TextIOWrapper(raw, start.encoding, "backslashreplace") as text,
        ):
            raw.seek(start.mark_bytes)
            yield "".join(islice(text, HEAD_LINES)).encode()
            while block := text.read(BLOCK_BYTES) + text.readline():
                yield block.encode()
        return
    with path.open("rb") as file:  # to decode or to copy would take half as long as to parse
        yield b"".join(islice(file, HEAD_LINES))
        while file.peek(1):
            place = file.tell()
            file.seek(BLOCK_BYTES, os.SEEK_CUR)
            size = BLOCK_BYTES + len(file.readline())
            file.seek(place)
            yield file.read(size)


def _without_comment_blocks(head: list[str]) -> list[str]:
    """The lines from /* to */ become comments of the usual kind."""
    start = None
    for at, line in enumerate(head):
        start = at if start is None and line.lstrip().startswith("/*") else start
        if start is not None and "*/" in line:
            head[start : at + 1], start = ["#"] * (at + 1 - start), None
    return head


def _whole_cells(head: list[str]) -> list[str]:
    """A quoted name may run over a few lines. Those that it leaves become comments."""
    for at in range(min(len(head), HEAD_LINES)):
        if head[at].count('"') % 2 and re.search(r'(^|[,;\t|])"[^"]*$', head[at]):
            for end in range(at + 2, min(at + 50, len(head)) + 1):
                if (joined := " ".join(head[at:end])).count('"') % 2 == 0:
                    head[at:end] = ["#"] * (end - at - 1) + [joined]
                    break
    return head


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _separator(lines: list[str]) -> str:
    """Judged on the middle lines, clear of titles and footnotes."""
    import clevercsv

    middle = lines[len(lines) // 3 :][: max(2, min(20, len(lines) // 3))] or lines
    sample = "".join(line[: SAMPLE_CHARACTERS // 2] + "\n" for line in middle)
    # A comma or a space is often within a value; a tab or a semicolon on every line is not.
    present = [mark for mark in SEPARATORS[:2] if all(mark in line for line in middle)]
    if not present and all(_AFTER_A_DATE.search(line) for line in middle):
        return ","  # or the spaces in an alarm's words would make as good a table
    dialect = clevercsv.Detector().detect(
        re.sub(" +", " ", sample[:SAMPLE_CHARACTERS].rpartition("\n")[0]),
        delimiters=present or SEPARATORS,
        method="consistency",
    )
    return str(dialect and dialect.delimiter) if dialect and dialect.delimiter else ","


def _uncomment_header(head: list[str], separator: str) -> list[str]:
    """numpy.savetxt and many loggers write the header as a comment, as wide as the numbers.

    It is the last comment, or the last but one if a row of units follows it.
    """
    first = next((at for at, line in enumerate(head) if not COMMENT.match(line)), 0)
    if not first or any(map(_is_word, data := _split(head[first], separator))):
        return head
    end = first
    while end > 1 and not COMMENT.sub("", head[end - 1], count=1).strip():  # an empty comment
        end -= 1
    lines = [COMMENT.sub("", line, count=1).lstrip() for line in head[max(end - 2, 0) : end]]
    numbered = re.compile(rf"(?<=[\s{re.escape(separator)}])#(?=\d)")  # AFNI's
    lines = [numbered.sub("", line) for line in lines]
    *above, last = (_split(line, separator) for line in lines)
    if len(last) != len(data):
        return head
    count = 2 if above and len(above[0]) == len(data) and are_units(last) else 1
    return [*head[: end - count], *lines[-count:], *head[end:]]


def are_units(cells: list[str]) -> bool:
    return sum(bool(_UNIT.fullmatch(cell.strip())) for cell in cells) > len(cells) / 2


def _is_word(cell: str) -> bool:
    """Whether it has letters, other than an exponent's, an ISO date's or a code for missing."""
    cell = cell.strip()
    if cell.lower() in MISSING or MISSING_AMONG_NUMBERS.fullmatch(cell):
        return False
    return bool(re.search(r"[a-df-z]", re.sub(r"(?<=\d)(T(?=\d)|Z$)", "", cell).lower()))
