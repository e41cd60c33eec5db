"""Files named by their hash, in one folder per dataset or job: write, sync, rename."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Folder:
    path: Path

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        _sync_folder(self.path.parent)

    @contextmanager
    def draft(self) -> Iterator[IO[bytes]]:
        """A file to write and then `keep`. One that is not kept is removed."""
        handle, name = tempfile.mkstemp(dir=self.path, prefix="draft-")
        os.close(handle)
        try:
            with Path(name).open("r+b") as draft:
                yield draft
        finally:
            Path(name).unlink(missing_ok=True)

    def keep(self, draft: IO[bytes]) -> str:
        """Make a draft durable under its hash, which is returned."""
        draft.flush()
        os.fsync(draft.fileno())
        with Path(draft.name).open("rb") as written:
            name = hashlib.file_digest(written, "sha256").hexdigest()
        Path(draft.name).replace(self.path / name)
        _sync_folder(self.path)
        return name

    def put(self, write: Callable[[IO[bytes]], object]) -> str:
        with self.draft() as draft:
            write(draft)
            return self.keep(draft)

    def size(self) -> int:
        """A job's files come and go meanwhile, and it has no folder until the first."""
        size = 0
        for file in self.path.glob("*"):
            with suppress(FileNotFoundError):
                size += file.stat().st_size
        return size

    def move_to(self, other: "Folder") -> None:
        other.path.parent.mkdir(exist_ok=True)
        self.path.rename(other.path)
        _sync_folder(other.path.parent)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def _sync_folder(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
