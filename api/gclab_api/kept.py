"""What a dataset keeps so that it can be read again: its files as they came, and its roster."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from gccore.readers import Roster
from gclab_store.tables import Dataset


@dataclass(frozen=True)
class Kept:
    # For each recording, the `path` of its file and the `name` that it came with; or why it was
    # `refused`. A path with no name is of a series that has been read, whose file was not kept.
    files: list[dict[str, str]]
    roster: dict[str, Any] | None = None  # there is none for a lone file that was never corrected

    @classmethod
    def of(cls, dataset: Dataset, folder: Path) -> Self:
        if blob := dataset.description.get("kept_blob"):
            stored = json.loads((folder / blob).read_bytes())
        elif dataset.upload_blob:
            stored = {"files": [{"path": dataset.upload_blob, "name": dataset.filename}]}
        else:
            stored = {"files": [{"path": dataset.series_blob}]}
        files = [
            it | {"path": str(folder / it["path"])} if "path" in it else it
            for it in stored["files"]
        ]
        return cls(files, stored.get("roster"))

    @property
    def paths(self) -> list[Path]:
        return [Path(it["path"]) for it in self.files if "path" in it]

    @property
    def has_files(self) -> bool:
        """Whether read options can still bear on it."""
        return all("name" in it or "refused" in it for it in self.files)

    @property
    def whose(self) -> Roster:
        return Roster(**self.roster or {"names": [self.files[0].get("name", "")]})

    def to_bytes(self) -> bytes:
        """With paths within the folder, which may move."""
        files = [it | {"path": Path(it["path"]).name} if "path" in it else it for it in self.files]
        return json.dumps(asdict(self) | {"files": files}).encode()
