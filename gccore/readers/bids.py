"""What the names in a BIDS dataset say: which files are runs, and which files describe them.

A name such as sub-01_task-rest_eeg.edf has entities (sub and task), a suffix (eeg) and an ending.
Only names are used here, so a folder, an archive and the page's list of files are treated alike.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from posixpath import basename, dirname
from typing import NamedTuple

from gccore.base.errors import listed

VERSION_KEYS = ("proc", "desc")  # the entities that say how a run was processed
_PIPELINE = re.compile(r"(^|/)derivatives/[^/]+(?=/|$)")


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


def runs_among(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The recordings of subjects, with each run once, and notes on the others."""
    of_subjects = [path for path in paths if not _is_of_nobody(path)] or [*paths]
    runs, notes = _one_version_each(of_subjects), []
    if of_nobody := _without(paths, of_subjects):
        notes.append(f"Passed over, as of an empty room or of calibration: {listed(of_nobody)}.")
    if others := _without(of_subjects, runs):
        versions = dict.fromkeys(_version(path) or "unprocessed" for path in others)
        notes.append(
            f"Passed over, as other versions of runs that are read: {len(others):,} file(s) of "
            f"{listed(versions)}. To fit such a version, give its files alone."
        )
    return runs, notes


def _is_of_nobody(path: str) -> bool:
    """MEG datasets keep recordings of the empty room, and the files that Maxwell filters need."""
    entities, suffix, _ = parse(path)
    return entities.get("sub") == "emptyroom" or (
        suffix == "meg"
        and (entities.get("task") == "noise" or entities.get("acq") in ("calibration", "crosstalk"))
    )


def _one_version_each(paths: Sequence[str]) -> list[str]:
    """The version that most runs have, so that subjects are alike; of several, the first by name.

    A run that was not processed has no such name, and so comes first.
    """
    versions, by_run = {path: _version(path) for path in paths}, defaultdict(list)
    for path in paths:
        entities, suffix, _ = parse(path)
        same = sorted(it for it in entities.items() if it[0] not in (*VERSION_KEYS, "split"))
        folder = _PIPELINE.sub("", dirname(path)).strip("/")
        by_run[(folder, suffix, *same) if "sub" in entities else path].append(path)
    counts, kept = Counter(versions.values()), set[str]()
    for files in by_run.values():
        best = min(map(versions.__getitem__, files), key=lambda it: (-counts[it], it))
        kept.update(path for path in files if versions[path] == best)
    return [path for path in paths if path in kept]


def _version(path: str) -> str:
    entities = parse(path).entities
    return "_".join(f"{key}-{entities[key]}" for key in VERSION_KEYS if key in entities)


def _without(paths: Sequence[str], others: Iterable[str]) -> list[str]:
    unwanted = {*others}
    return [path for path in paths if path not in unwanted]
