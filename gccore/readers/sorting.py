"""What some files are, by their names alone: a table for a user to correct before any is read."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from gccore.base.errors import InputError
from gccore.readers import folders, participants
from gccore.readers.formats.archives import in_natural_order
from gccore.readers.formats.catalog import main_ending
from gccore.readers.options import ReadOptions
from gccore.readers.roster import roster


def sort_files(names: Sequence[str], table: Path | None, in_folder: bool) -> dict[str, Any]:
    """names are paths within their folder. table is that of participants, if it is at hand.

    Of a folder, only what looks like a recording is taken. Files that were picked are all taken.
    """
    names = in_natural_order(dict.fromkeys(names))
    if in_folder:
        found = folders.contents({it: Path(it) for it in folders.visible(names)}, "folder")
        recordings, notes = [*found.recordings], found.notes
        table_name = found.participants and found.participants.as_posix()
    else:
        table_name = next(filter(folders.is_of_participants, names if names[1:] else ()), None)
        recordings = [it for it in names if it != table_name and not main_ending(_ending(it))]
        recordings, notes = recordings or names[:1], []  # its reader will say what is lacking
    whose = roster(recordings, ReadOptions(), table=table, in_folder=in_folder)
    subjects = whose.subjects or [""] * len(recordings)
    traits = whose.traits
    with suppress(InputError):  # the user can still correct the subjects' names
        traits = participants.matched(traits, subjects)[0]
    companions: dict[PurePosixPath, list[str]] = {}
    for name in (it for it in names if main_ending(_ending(it))):
        companions.setdefault(PurePosixPath(name).parent, []).append(name)
    return {
        "recordings": [
            {"name": name, "companions": _belonging(name, companions), "subject": subject}
            | {"label": label}
            for name, subject, label in zip(
                recordings, subjects, whose.labels or [""] * len(recordings), strict=True
            )
        ],
        "subjects_are_guessed": whose.subjects_are_guessed,
        "labels_are_guessed": whose.labels_are_guessed,
        "participants": table_name,
        "traits": traits,
        "notes": notes,
    }


def _ending(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _belonging(name: str, companions: dict[PurePosixPath, list[str]]) -> list[str]:
    """Those with its stem; or all beside it, since a recording's files may have been renamed."""
    path = PurePosixPath(name)
    near = [
        it for it in companions.get(path.parent, ()) if main_ending(_ending(it)) == _ending(name)
    ]
    return [it for it in near if PurePosixPath(it).stem.lower() == path.stem.lower()] or near
