"""A delimited text file as blocks of lines, and those as rows of cells."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import charset_normalizer

from gccore.errors import InputError

Row = tuple[int, list[str]]  # a line's number, and its cells

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets save
HEAD_BYTES, BLOCK_BYTES = 1 << 20, 1 << 24
HEAD_LINES = 200
SAMPLE_CHARACTERS = 20_000
SEPARATORS = ["\t", ";", ",", "|", " "]
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)")
_RATE = re.compile(
    r"(?i)\b(?:sampl(?:e|ing)[ _]?(?:rate|freq\w*)|fs|srate)\W+(\d+(?:\.\d+)?) *(k?hz)?\W*$"
)


@dataclass(frozen=True)
class Text:
    head: list[str]  # the first lines
    rest: Iterator[bytes]  # whole lines, in UTF-8
    separator: str

    @classmethod
    def open(cls, path: Path, encoding: str | None = None) -> "Text":
        rest = _blocks(path, _encoding(path, encoding))
        head = _whole_cells([line.removeprefix("\ufeff") for line in lines_of(next(rest))])
        filled = [line for line in head[:HEAD_LINES] if line.strip() and not COMMENT.match(line)]
        separator = _separator(filled)
        return cls(_uncomment_header(head, separator), rest, separator)

    def split(self, lines: Iterable[str], first: int = 1) -> Iterator[Row]:
        """Every line but the comments. A blank line has no cells."""
        for number, line in enumerate(lines, start=first):
            if not COMMENT.match(line):
                try:
                    cells = _split(line, self.separator)
                except csv.Error as error:
                    raise InputError(f"Line {number} cannot be read: {error}.") from None
                yield number, cells if any(cell.strip() for cell in cells) else []

    def later_rows(self) -> Iterator[Row]:
        return self.split(chain.from_iterable(map(lines_of, self.rest)), len(self.head) + 1)

    def stated_rate(self) -> float | None:
        """From a line such as "% Sample Rate = 250 Hz"."""
        for line in self.head[:HEAD_LINES]:
            if len(line) < 200 and (found := _RATE.search(line)) and float(found[1]):
                return float(found[1]) * (1000 if (found[2] or "").lower() == "khz" else 1)
        return None


def lines_of(block: bytes) -> list[str]:
    return [line.decode(errors="backslashreplace") for line in block.splitlines()]


def _encoding(path: Path, given: str | None) -> str:
    with path.open("rb") as raw:
        start = raw.read(HEAD_BYTES)
    if len(start) == HEAD_BYTES:  # end on a whole character, in UTF-16 too
        start = start[: start.rfind(b"\n") & ~1] if b"\0" in start else start.rpartition(b"\n")[0]
    match = charset_normalizer.from_bytes(
        start, threshold=1.0, cp_isolation=[given] if given else ENCODINGS
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(
            "The file is not text in a known encoding. Save it as UTF-8 CSV, or name its "
            "encoding with the read option encoding."
        )
    return match.encoding


def _blocks(path: Path, encoding: str) -> Iterator[bytes]:
    """The first holds HEAD_LINES lines, if the file does."""
    if encoding not in ("utf_8", "ascii"):
        with path.open(encoding=encoding, errors="backslashreplace") as text:
            yield "".join(islice(text, HEAD_LINES)).encode()
            while block := text.read(BLOCK_BYTES) + text.readline():
                yield block.encode()
        return
    with path.open("rb") as file:  # to decode or to copy would take half as long as to parse
        yield b"".join(islice(file, HEAD_LINES))
        while file.peek(1):
            start = file.tell()
            file.seek(BLOCK_BYTES, os.SEEK_CUR)
            size = BLOCK_BYTES + len(file.readline())
            file.seek(start)
            yield file.read(size)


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
    dialect = clevercsv.Detector().detect(
        re.sub(" +", " ", sample[:SAMPLE_CHARACTERS].rpartition("\n")[0]),
        delimiters=present or SEPARATORS,
        method="consistency",
    )
    return str(dialect and dialect.delimiter) if dialect and dialect.delimiter else ","


def _uncomment_header(head: list[str], separator: str) -> list[str]:
    """numpy.savetxt writes the header as a comment: the last one, as wide as the numbers."""
    first = next((at for at, line in enumerate(head) if not COMMENT.match(line)), 0)
    if first and not re.search(r"[A-DF-Za-df-z]", head[first].lower().replace("nan", "")):
        names = COMMENT.sub("", head[first - 1], count=1).lstrip()
        if len(_split(names, separator)) == len(_split(head[first], separator)):
            return [*head[: first - 1], names, *head[first:]]
    return head
