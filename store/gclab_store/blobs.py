"""Files named by their hash, in one folder per dataset or job: write, sync, rename."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True)
class Folder:
    path: Path

    def create(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        _sync_folder(self.path.parent)

    def draft(self) -> IO[bytes]:
        """A file to write and then `keep`. One that is not kept goes with the folder."""
        return tempfile.NamedTemporaryFile(dir=self.path, prefix="draft-", delete=False)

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

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def _sync_folder(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
