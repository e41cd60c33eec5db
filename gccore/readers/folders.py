"""Which of the files in a folder or an archive are recordings."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gccore.base.errors import InputError, listed
from gccore.readers import bids
from gccore.readers.formats.archives import MOST_MEMBERS, in_natural_order
from gccore.readers.formats.catalog import TEXT, format_of, main_ending
from gccore.readers.naming import BIDS_SUBJECT, without_ending

_ABOUT = re.compile(
    r"(?i)read_?me|licen[cs]e|changes|changelog|notes?|info|metadata.*|.*[-_]truth"
    r"|.*_(events|channels|electrodes|optodes|scans|sessions|physio|stim|beh|(desc-)?confounds.*)"
)
_PARTICIPANTS = re.compile(r"(?i)participants?|subjects|demographics")
_HIDDEN_FILE, _HIDDEN_FOLDER, _SAVED = (".", "~$"), (".", "__"), {"result.json", "report.html"}
_ASIDE = {"derivatives", "sourcedata", "code", "stimuli", "phenotype"}  # of a BIDS dataset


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
        if {*names} >= _SAVED:
            continue
        for path in (Path(place, name) for name in names if not name.startswith(_HIDDEN_FILE)):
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
    used = {*parts, *tables, *(sidecar for name in known for sidecar in sidecars.of(name))}
    known = [name for name in known if name not in used and not _ABOUT.fullmatch(stems[name])]
    known = [name for name in known if _ASIDE.isdisjoint(name.split("/")[:-1])] or known
    if 2 * len(of_subjects := [*filter(BIDS_SUBJECT.search, known)]) > len(known):
        known = of_subjects
    # Text beside another format describes it.
    known = [name for name in known if kinds[name] not in TEXT.endings] or known
    if not known:
        raise InputError(f"The {what} has no recording. It holds {listed(names) or 'nothing'}.")
    table = min(tables, key=lambda name: name.count("/"), default=None)
    recordings, notes = bids.runs_among(known)
    used = {
        *parts,
        *filter(None, [table]),
        *known,
        *(it for name in known for it in sidecars.of(name)),
    }
    if others := [name for name in names if name not in used and not main_ending(kinds[name])]:
        notes.append(f"Passed over: {listed(others)}.")
    return Contents(recordings, table, [f"Read from the {what}: {listed(recordings)}.", *notes])


def picked(names: Sequence[str], parts: Collection[str]) -> tuple[list[str], list[str]]:
    """The recordings among files that a user has named one by one, and notes on the others.

    Each is one whatever its name, unless it belongs to another of them or BIDS says otherwise.
    """
    sidecars = bids.Sidecars(names)
    belonging = {*parts, *(sidecar for name in names for sidecar in sidecars.of(name))}
    belonging |= {name for name in names if main_ending(PurePosixPath(name).suffix.lower())}
    # With nothing else, the first one's reader will say what is lacking.
    return bids.runs_among([name for name in names if name not in belonging] or names[:1])
