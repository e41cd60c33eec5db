"""A file as compressed pieces, so that no process has to hold a large one whole."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

PIECE_BYTES = 1 << 20  # before compression
HELD_BYTES = 4 << 20  # of a spool's pieces, in memory


def compressed(file: Iterable[bytes]) -> Iterator[bytes]:
    """Even an empty file has a piece."""
    waiting = bytearray()
    for data in file:
        waiting += data
        while len(waiting) > PIECE_BYTES:
            yield zlib.compress(waiting[:PIECE_BYTES], 1)
            del waiting[:PIECE_BYTES]
    yield zlib.compress(waiting, 1)


def expanded(pieces: Iterable[bytes]) -> Iterator[bytes]:
    return map(zlib.decompress, pieces)


class Spool:
    """Holds pieces for a reader who may be slow. They can be read once, in order.

    The first few stay in memory, and the rest wait in a nameless file in `folder`. Any that the
    disk does not take stay in memory too, so that a result can be read when the disk is full.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._bytes = folder, 0
        self._file: IO[bytes] | None = None
        self._pieces: list[bytes | range] = []  # each itself, or its place in the file

    def __len__(self) -> int:
        return len(self._pieces)

    def __iter__(self) -> Iterator[bytes]:
        try:
            for piece in self._pieces:
                if isinstance(piece, bytes):
                    yield piece
                elif self._file:
                    yield os.pread(self._file.fileno(), len(piece), piece.start)
        finally:
            self.close()

    def __del__(self) -> None:
        self.close()  # its reader may have left before the first piece

    def add(self, piece: bytes) -> None:
        self._bytes += len(piece)
        place = self._written(piece) if self._bytes > HELD_BYTES else None
        self._pieces.append(place or piece)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _written(self, piece: bytes) -> range | None:
        with suppress(OSError):
            self._file = self._file or TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
            start = self._file.tell()
            if self._file.write(piece) == len(piece):
                return range(start, start + len(piece))
        return None
