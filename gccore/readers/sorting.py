"""What some files are, by their names alone: a table for a user to correct before any is read."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from gccore.base.errors import InputError
from gccore.readers import bids, companions, folders
from gccore.readers.corrections import DesignTable, Typed
from gccore.readers.formats.archives import in_natural_order
from gccore.readers.naming import from_common_folder
from gccore.readers.options import ReadOptions
from gccore.readers.roster import Roster, for_one_file, roster


def sort_files(
    names: Sequence[str],
    table: Path | None,
    in_folder: bool,
    folder: str | None = None,
    options: ReadOptions | None = None,
    typed: Typed | None = None,
    removed: Collection[str] = (),
) -> dict[str, Any]:
    """names are paths within `folder`, if they share one. table is that of participants.

    Of a folder, only what looks like a recording is taken. typed are the user's corrections, and
    removed are the recordings that the user does not want. The reply's `roster` is what to join
    the recordings by. There is none for a lone recording, or while the design has a `problem`.
    """
    names, options = in_natural_order(dict.fromkeys(names)), options or ReadOptions()
    parts, sidecars = companions.parts_by_name(names), bids.Sidecars(names)
    found = _contents(names, parts, in_folder, {*removed})
    alone = len(found.recordings) == 1 and not found.participants
    for_names = ReadOptions() if alone else options
    guessed = roster(found.recordings, for_names, table=table, in_folder=in_folder)
    design = DesignTable.of(guessed, table)
    rows, whose, problem = design.rows(typed or {}), None, None
    try:
        if rows == design.rows({}) and not removed and (folder or not in_folder):
            files = {"files": [folder]} if folder else {}
            whose = _with_origin(guessed, files, None if folder else found.participants)
        else:  # the command must then name each file
            *paths, table_path = (
                "/".join(filter(None, [folder, name]))
                for name in (*found.recordings, found.participants)
            )
            whose = design.roster(rows, from_common_folder(paths)[1], for_names)
            whose = _with_origin(whose, {"files": paths}, found.participants and table_path)
        origin = {**whose.origin, "read": options.model_dump(exclude_defaults=True)}
        whose = replace(whose, notes=found.notes, origin=origin)
    except InputError as error:
        problem = str(error)

    def recording(name: str) -> dict[str, Any]:
        others = [*parts.get(name, ()), *sidecars.of(name)]
        upload_as = PurePosixPath(name).name + companions.PACKED * bool(others)
        return {"name": name, "companions": others, "upload_as": upload_as}

    return {
        "recordings": [
            recording(name) | row._asdict()
            for name, row in zip(found.recordings, rows, strict=True)
        ],
        "participants": found.participants,
        "notes": found.notes[in_folder:],  # a folder's first note lists the recordings
        "problem": problem,
        "options": (options if alone else for_one_file(options)).model_dump(exclude_defaults=True),
        "roster": whose.to_send() if whose and not alone else None,
        "most_unreadable": whose.most_unreadable if whose else 0,
    }


def _contents(
    names: Sequence[str], parts: dict[str, list[str]], in_folder: bool, removed: set[str]
) -> folders.Contents:
    belonging = {part for ours in parts.values() for part in ours}
    sidecars = bids.Sidecars(names)
    belonging |= {sidecar for name in removed for sidecar in sidecars.of(name)}
    if not (names := [name for name in names if name not in removed]):
        raise InputError("Every recording has been removed. Add one.")
    if in_folder:
        return folders.contents(folders.visible(names), belonging, "folder")
    table = next(filter(folders.is_of_participants, names if names[1:] else ()), None)
    recordings, notes = folders.picked([name for name in names if name != table], belonging)
    return folders.Contents(recordings, table, notes)


def _with_origin(whose: Roster, files: dict[str, Any], table: str | None) -> Roster:
    tables = [*filter(None, [table]), *whose.origin.get("participants", ())]
    return replace(whose, origin={**whose.origin, **files, "participants": tables})
