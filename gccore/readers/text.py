"""A delimited text file as rows of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import charset_normalizer

from gccore.errors import InputError

Row = tuple[int, list[str]]  # a line's number, and its cells

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets save
HEAD_BYTES = 1 << 20
HEAD_LINES = 200
SAMPLE_CHARACTERS = 20_000
SEPARATORS = ["\t", ";", ",", "|", " "]
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)")


def text_rows(path: Path, encoding: str | None = None) -> Iterator[Row]:
    """Every line but the comments. A blank line has no cells."""
    with path.open("rb") as raw:
        start = raw.read(HEAD_BYTES)
    if len(start) == HEAD_BYTES:  # end on a whole character, in UTF-16 too
        start = start[: start.rfind(b"\n") & ~1] if b"\0" in start else start.rpartition(b"\n")[0]
    match = charset_normalizer.from_bytes(
        start, threshold=1.0, cp_isolation=[encoding] if encoding else ENCODINGS
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(
            "The file is not text in a known encoding. Save it as UTF-8 CSV, or name its "
            "encoding with the read option encoding."
        )
    with path.open(encoding=match.encoding, errors="backslashreplace") as file:
        head = [line.removeprefix("\ufeff") for line in islice(file, HEAD_LINES)]
        separator = _separator([line for line in head if line.strip() and not _COMMENT.match(line)])
        lines = chain(_uncomment_header(head, separator), file)
        for number, line in enumerate(lines, start=1):
            if not _COMMENT.match(line):
                try:
                    cells = _split(line, separator)
                except csv.Error as error:
                    raise InputError(f"Line {number} cannot be read: {error}.") from None
                yield number, cells if any(cell.strip() for cell in cells) else []


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _separator(lines: list[str]) -> str:
    """Judged on the middle lines, clear of titles and footnotes."""
    middle = lines[len(lines) // 3 :][: max(2, min(20, len(lines) // 3))] or lines
    sample = "".join(line[: SAMPLE_CHARACTERS // 2].rstrip("\n") + "\n" for line in middle)
    # A comma or a space is often within a value; a tab or a semicolon on every line is not.
    present = [mark for mark in SEPARATORS[:2] if all(mark in line for line in middle)]
    import clevercsv

    dialect = clevercsv.Detector().detect(
        re.sub(" +", " ", sample[:SAMPLE_CHARACTERS].rpartition("\n")[0]),
        delimiters=present or SEPARATORS,
        method="consistency",
    )
    return str(dialect and dialect.delimiter) if dialect and dialect.delimiter else ","


def _uncomment_header(head: list[str], separator: str) -> list[str]:
    """numpy.savetxt writes the header as a comment: the last one, as wide as the numbers."""
    first = next((at for at, line in enumerate(head) if not _COMMENT.match(line)), 0)
    if first and not re.search(r"[A-DF-Za-df-z]", head[first].lower().replace("nan", "")):
        names = _COMMENT.sub("", head[first - 1], count=1).lstrip()
        if len(_split(names, separator)) == len(_split(head[first], separator)):
            return [*head[: first - 1], names, *head[first:]]
    return head
