"""The recordings that a user's files, folder or objects stand for, before any of them is read."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gccore.readers import companions
from gccore.readers.inputs import existing, recordings
from gccore.readers.options import ReadOptions
from gccore.readers.studies import folders, participants
from gccore.readers.studies.file_names import from_common_folder
from gccore.readers.studies.roster import Roster, as_names, roster

LONGEST_SPELLED_TABLE = 50_000  # characters, well within what Linux allows one word of a command


def list_recordings(
    data: Any, options: ReadOptions, labels: Any, subjects: Any, table: Any
) -> tuple[list[Any], Roster]:
    """The recordings that `data` stands for, none of them read yet, and whose they are."""
    alone = data[0] if isinstance(data, list | tuple) and len(data) == 1 else data
    given: list[Any]
    if isinstance(alone, str | os.PathLike) and (folder := Path(alone)).is_dir():
        files = folders.files_in(folder)
        whose = roster_of_files(files, "folder", options, labels, subjects, table)
        given = companions.on_disk(files[name] for name in whose.names)
        top, named = folder.resolve().parent, [folder.resolve().name]
    else:
        given, notes, top = recordings(data, labels, options), list[str](), Path.cwd()
        labels = labels if len(given) > 1 else None  # a lone array holds its own
        names = named = [""] * len(given)
        if all(isinstance(each, str | os.PathLike) for each in given):
            paths = [existing(Path(each)).absolute() for each in given]
            common, named = from_common_folder([path.as_posix() for path in paths])
            top, parts = Path(common), companions.later_parts(dict(zip(named, paths, strict=True)))
            labels, subjects = as_names(labels, "labels"), as_names(subjects, "subjects")
            if len(paths) in (len(labels or ()), len(subjects or ())):  # each is then meant
                names = [name for name in named if name not in parts]
                labels, subjects = (_without_parts(it, named, parts) for it in (labels, subjects))
                named = names
            else:
                names, notes = folders.picked(named, parts)
            given = companions.on_disk(top / name for name in names)
        for_names = options if len(given) > 1 or notes else ReadOptions()
        whose = replace(roster(names, for_names, labels, subjects, table), notes=notes)
    lone_object = len(given) == 1 and not whose.names[0]
    origin = {
        "files": [*filter(None, named)],
        "participants": for_a_command(table, top),
        "read": options.model_dump(exclude_defaults=True) if all(whose.names) else None,
    }
    by_trial = whose.by_trial or (lone_object and options.subject == "trial")
    return given, replace(whose, by_trial=by_trial, origin={**whose.origin, **origin})


def roster_of_files(
    files: Mapping[str, Path],
    what: str,
    options: ReadOptions,
    labels: Any = None,
    subjects: Any = None,
    table: Any = None,
) -> Roster:
    """The design of all the files of a "folder" or an "archive", as `what` says."""
    found = folders.contents([*files], companions.later_parts(files), what)
    if table is None and found.participants:
        table = files[found.participants]
    whose = roster(found.recordings, options, labels, subjects, table, in_folder=True)
    return replace(whose, notes=found.notes)


def _without_parts(said: list[str] | None, names: list[str], parts: set[str]) -> list[str] | None:
    """Labels or subjects, less any that were given for the later parts of a split file."""
    if said is None or len(said) != len(names):
        return said
    return [word for word, name in zip(said, names, strict=True) if name not in parts]


def for_a_command(tables: Any, top: Path = Path()) -> list[str]:
    """Tables of participants as --participants takes them, in a command that is run in `top`."""
    words = []
    for at, table in enumerate(participants.tables_in(tables)):
        if isinstance(table, str | os.PathLike):
            path = Path(table).absolute()
            words.append(str(path.relative_to(top)) if path.is_relative_to(top) else path.name)
            continue
        if at == 0 or not participants.is_by_subject(table):
            table = participants.traits_in(table)
        spelled = json.dumps(table, ensure_ascii=False, default=str)
        words.append(spelled if len(spelled) <= LONGEST_SPELLED_TABLE else "PARTICIPANTS")
    return words
