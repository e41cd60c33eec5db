"""Which of the files in a folder or an archive are recordings."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from posixpath import dirname

from gccore.base.errors import InputError, listed
from gccore.base.text import counted
from gccore.readers import bids
from gccore.readers.formats.archives import MOST_MEMBERS, in_natural_order
from gccore.readers.formats.catalog import TEXT, format_of, main_ending
from gccore.readers.studies.file_names import BIDS_SUBJECT, without_ending

_ABOUT = re.compile(
    r"(?i)read_?me|licen[cs]e|changes|changelog|notes?|info|metadata.*|.*[-_]truth"
    r"|.*_(events|channels|electrodes|optodes|scans|sessions|physio|stim|beh|(desc-)?confounds.*)"
)
_PARTICIPANTS = re.compile(r"(?i)participants?|subjects|demographics")
_HIDDEN_FILE, _HIDDEN_FOLDER, _SAVED = (".", "~$"), (".", "__"), {"result.json", "report.html"}
_ASIDE = {"derivatives", "sourcedata", "code", "stimuli", "phenotype"}  # of a BIDS dataset
_VERSION_KEYS = ("proc", "desc")  # the entities of BIDS that say how a run was processed
_PIPELINE = re.compile(r"(^|/)derivatives/[^/]+(?=/|$)")


@dataclass(frozen=True)
class Contents:
    recordings: list[str]  # by their names within the folder
    participants: str | None
    notes: list[str]


def files_in(folder: Path) -> dict[str, Path]:
    """By their names within it. Hidden ones are passed over, as are results that gclab saved."""
    files = {}
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN_FOLDER)]
        for path in (Path(place, name) for name in visible(names)):
            files[path.relative_to(folder).as_posix()] = path
        if len(files) > 10 * MOST_MEMBERS:
            raise InputError(
                f"The folder has over {10 * MOST_MEMBERS:,} files. Name a smaller one."
            )
    return {name: files[name] for name in in_natural_order(files)}


def visible(names: Sequence[str]) -> list[str]:
    """Those of the names within a folder that `files_in` would give."""
    parts = [name.rpartition("/") for name in names]
    saved = [{place for place, _, name in parts if name == it} for it in _SAVED]
    results = set.intersection(*saved)
    return [
        place + slash + name
        for place, slash, name in parts
        if place not in results and not name.startswith(_HIDDEN_FILE)
        if not any(step.startswith(_HIDDEN_FOLDER) for step in place.split("/"))
    ]


def is_of_participants(name: str) -> bool:
    return bool(_PARTICIPANTS.fullmatch(without_ending(PurePosixPath(name).name)))


def contents(names: Sequence[str], parts: Collection[str], what: str) -> Contents:
    """parts are the files that carry on another. what is "folder" or "archive"."""
    stems = {name: without_ending(PurePosixPath(name).name) for name in names}
    kinds = {name: PurePosixPath(name.lower().removesuffix(".gz")).suffix for name in names}
    sidecars = bids.Sidecars(names)
    known = [name for name, kind in kinds.items() if kind and format_of(kind)]
    tables = [name for name in known if is_of_participants(name)]
    used = {*parts, *tables, *sidecars.of_all(known)}
    known = [name for name in known if name not in used and not _ABOUT.fullmatch(stems[name])]
    known = [name for name in known if _ASIDE.isdisjoint(name.split("/")[:-1])] or known
    if 2 * len(of_subjects := [*filter(BIDS_SUBJECT.search, known)]) > len(known):
        known = of_subjects
    # Text beside another format describes it.
    known = [name for name in known if kinds[name] not in TEXT.endings] or known
    if not known:
        raise InputError(f"The {what} has no recording. It holds {listed(names) or 'nothing'}.")
    table = min(tables, key=lambda name: name.count("/"), default=None)
    recordings, notes = _runs_among(known)
    used = {*parts, *filter(None, [table]), *known, *sidecars.of_all(known)}
    if others := [name for name in names if name not in used and not main_ending(kinds[name])]:
        notes.append(f"Passed over: {listed(others)}.")
    return Contents(recordings, table, [f"Read from the {what}: {listed(recordings)}.", *notes])


def picked(names: Sequence[str], parts: Collection[str]) -> tuple[list[str], list[str]]:
    """The recordings among files that a user has named one by one, and notes on the others.

    Each is one whatever its name, unless it belongs to another of them or BIDS says otherwise.
    """
    belonging = {*parts, *bids.Sidecars(names).of_all(names)}
    belonging |= {name for name in names if main_ending(PurePosixPath(name).suffix.lower())}
    # With nothing else, the first one's reader will say what is lacking.
    return _runs_among([name for name in names if name not in belonging] or names[:1])


def _runs_among(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """By BIDS's names: the recordings of subjects, with each run once, and notes on the others."""
    of_subjects = [path for path in paths if not _is_of_nobody(path)] or [*paths]
    runs, notes = _one_version_each(of_subjects), []
    if of_nobody := _without(paths, of_subjects):
        notes.append(f"Passed over, as of an empty room or of calibration: {listed(of_nobody)}.")
    if others := _without(of_subjects, runs):
        versions = dict.fromkeys(_version(path) or "unprocessed" for path in others)
        notes.append(
            f"Passed over, as other versions of runs that are read: {counted(len(others), 'file')} "
            f"of {listed(versions)}. To fit such a version, give its files alone."
        )
    return runs, notes


def _is_of_nobody(path: str) -> bool:
    """MEG datasets keep recordings of the empty room, and the files that Maxwell filters need."""
    entities, suffix, _ = bids.parse(path)
    of_the_device = entities.get("acq") in ("calibration", "crosstalk")
    is_noise = suffix == "meg" and (entities.get("task") == "noise" or of_the_device)
    return is_noise or entities.get("sub") == "emptyroom"


def _one_version_each(paths: Sequence[str]) -> list[str]:
    """The version that most runs have, so that subjects are alike; of several, the first by name.

    A run that was not processed has no such name, and so comes first.
    """
    versions, by_run = {path: _version(path) for path in paths}, defaultdict(list)
    for path in paths:
        entities, suffix, _ = bids.parse(path)
        same = sorted(it for it in entities.items() if it[0] not in (*_VERSION_KEYS, "split"))
        folder = _PIPELINE.sub("", dirname(path)).strip("/")
        by_run[(folder, suffix, *same) if "sub" in entities else path].append(path)
    counts, kept = Counter(versions.values()), set[str]()
    for files in by_run.values():
        best = min(map(versions.__getitem__, files), key=lambda it: (-counts[it], it))
        kept.update(path for path in files if versions[path] == best)
    return [path for path in paths if path in kept]


def _version(path: str) -> str:
    entities = bids.parse(path).entities
    return "_".join(f"{key}-{entities[key]}" for key in _VERSION_KEYS if key in entities)


def _without(paths: Sequence[str], others: Iterable[str]) -> list[str]:
    unwanted = {*others}
    return [path for path in paths if path not in unwanted]
