"""What the names in a BIDS dataset say: what a file is of, and which files describe it.

A name such as sub-01_task-rest_eeg.edf has entities (sub and task), a suffix (eeg) and an ending.
Only names are used here, so a folder, an archive and the page's list of files are treated alike.
"""

from collections import defaultdict
from collections.abc import Iterable
from posixpath import basename, dirname
from typing import NamedTuple


class Name(NamedTuple):
    entities: dict[str, str]
    suffix: str
    ending: str


def parse(path: str) -> Name:
    """A name that does not follow BIDS has no entities, and its whole stem is the suffix."""
    stem, dot, ending = basename(path).partition(".")
    words = stem.split("_")
    suffix = "" if "-" in words[-1] else words.pop()
    if not all("-" in word for word in words):
        return Name({}, stem, dot + ending.lower())
    return Name(dict(word.split("-", 1) for word in words), suffix, dot + ending.lower())


def levels(path: str) -> list[str]:
    """The folders from which a recording inherits, from the dataset's root down to its own.

    The root holds the subject's folder. So a derivative inherits nothing from the raw data.
    """
    if not (subject := parse(path).entities.get("sub")):
        return []
    parents = [dirname(path)]
    for _ in range(3):  # sub-01/ses-1/eeg is the deepest
        parents.append(dirname(parents[-1]))
    names = [*map(basename, parents[:-1])]
    root = names.index(f"sub-{subject}") + 1 if f"sub-{subject}" in names else 0
    return parents[root::-1]


class Sidecars:
    """Finds a recording's sidecars among some paths, by BIDS's inheritance principle."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._found = defaultdict[tuple[object, ...], list[tuple[str, Name]]](list)
        for path in paths:
            name = parse(path)
            key = dirname(path), name.entities.get("sub"), name.suffix, name.ending
            self._found[key].append((path, name))

    def of_all(self, paths: Iterable[str]) -> set[str]:
        return {sidecar for path in paths for sidecar in self.of(path)}

    def of(self, path: str) -> list[str]:
        """Every JSON file that applies, the most general first, and the nearest of each table."""
        return [
            *self._applying(path, parse(path).suffix, ".json"),
            *self._applying(path, "channels", ".tsv")[-1:],
            *self._applying(path, "events", ".tsv")[-1:],
        ]

    def _applying(self, path: str, suffix: str, ending: str) -> list[str]:
        """A file applies from the recording's folder or above, if it has no entity of its own."""
        entities = parse(path).entities
        found = [
            (depth, len(name.entities), sidecar)
            for depth, folder in enumerate(levels(path))
            for subject in (None, entities["sub"])
            for sidecar, name in self._found.get((folder, subject, suffix, ending), ())
            if name.entities.items() <= entities.items() and sidecar != path
        ]
        return [sidecar for *_, sidecar in sorted(found)]
