"""A study: the recordings of several subjects, kept in a file and loaded a subject at a time.

The file is a zip. It holds each piece as `Series.save` writes it, and a manifest. A piece is a run
of one subject's trials from one recording.
"""

import io
import json
import shutil
import weakref
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from gccore.data.design import StudyOutline, outline_from_json
from gccore.data.joining import concatenated
from gccore.data.notes import from_store, to_store
from gccore.data.series import Series

MANIFEST = "study.json"


@dataclass(frozen=True)
class Manifest:
    outline: StudyOutline
    pieces: Sequence[Sequence[str]]  # each one's name in the zip and its subject, in order
    notes: Sequence[str]  # on the design, and on how the recordings were read
    digest: str
    origin: Mapping[str, Any] = field(default_factory=dict)
    # For each name that the recordings spell in several ways, the one that the study uses.
    spellings: Mapping[str, str] = field(default_factory=dict)
    channel_spellings: Mapping[str, str] = field(default_factory=dict)


class Study:
    def __init__(self, file: IO[bytes]) -> None:
        """It closes the file once it is itself no longer used."""
        self._file, self._archive = file, zipfile.ZipFile(file)
        weakref.finalize(self, file.close)
        stored = json.loads(self._archive.read(MANIFEST))
        stored |= {"outline": outline_from_json(stored["outline"]), "notes": from_store(stored)}
        self._about = Manifest(**stored)
        self.channels, self.columns = self.outline().channels, self.outline().columns
        self.notes, self.origin = self._about.notes, self._about.origin

    @classmethod
    def finish(cls, file: IO[bytes], archive: zipfile.ZipFile, manifest: Manifest) -> "Study":
        """From an archive that is open for writing in that file, and holds the pieces."""
        stored = asdict(manifest) | {"notes": to_store(manifest.notes)}
        with archive:
            archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(stored))
        return cls(file)

    def outline(self) -> StudyOutline:
        return self._about.outline

    def digest(self) -> str:
        return self._about.digest

    def describe(self) -> dict[str, Any]:
        outline = self.outline()
        return outline.describe() | {
            "notes": [*map(str, self.notes)],
            "design": outline.in_words(),
            "subjects": outline.table(),
        }

    def save(self, file: IO[bytes]) -> None:
        self._file.seek(0)
        shutil.copyfileobj(self._file, file, 1 << 20)

    def pieces(self, subject: str | None = None) -> Iterator[Series]:
        """Those of one subject, or of all. Each knows its subject."""
        about = self._about
        for name, theirs in about.pieces:
            if subject in (None, theirs):
                piece = Series.load(io.BytesIO(self._archive.read(name)))
                piece = piece.respelled(about.spellings, about.spellings)
                renamed = about.channel_spellings.get
                yield replace(
                    piece,
                    channels=tuple(renamed(it, it) for it in piece.channels),
                    columns=tuple(renamed(it, it) for it in piece.columns),
                    categories={renamed(name, name): it for name, it in piece.categories.items()},
                    subjects=(theirs,) * len(piece.trial_starts),
                    subjects_are_named=about.outline.named,
                    traits={theirs: about.outline.traits.get(theirs, {})},
                )

    def series_of(self, subject: str) -> Series:
        """With the study's channels, less those that this subject lacks."""
        lacking = {*self.outline().lacking.get(subject, ())}
        channels = [name for name in self.channels if name not in lacking]
        return concatenated([*self.pieces(subject)], channels).with_missing_count()

    def pooled(self) -> Series:
        """Every subject's trials as one series, with the channels that they all have."""
        pieces = [*self.pieces()]
        shared = set.intersection(*({*piece.channels} for piece in pieces))
        return self._as_one(pieces, [name for name in self.channels if name in shared])

    def as_series(self) -> Series:
        """All of it, with each trial's subject. A channel that a subject lacks is missing."""
        pieces, outline = [*self.pieces()], self.outline()
        return replace(
            self._as_one(pieces, self.channels) if outline.named else self.pooled(),
            subjects=tuple(subject for piece in pieces for subject in piece.subjects),
            subjects_are_named=outline.named,
            traits=outline.traits,
        )

    def _as_one(self, pieces: list[Series], channels: Sequence[str]) -> Series:
        whole = concatenated(pieces, channels)
        return replace(whole, notes=(*self.notes,), origin=self.origin).with_missing_count()


Data = Series | Study


def load(path: Path) -> Data:
    """What the `save` of either wrote."""
    with zipfile.ZipFile(path) as archive:
        is_study = MANIFEST in archive.namelist()
    return Study(path.open("rb")) if is_study else Series.load(path)
