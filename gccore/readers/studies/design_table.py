"""The table of a study's design that the page shows, and the roster that its corrections give.

A corrected design is put as the arguments of `gclab fit`, and its roster is made from those. So
the command in the report gives the same study as the page.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from gccore.base.errors import InputError, listed
from gccore.data.labels import folded
from gccore.data.series import Traits
from gccore.readers import bids, companions
from gccore.readers.formats.archives import in_natural_order
from gccore.readers.options import ReadOptions
from gccore.readers.studies import folders, participants
from gccore.readers.studies.file_names import from_common_folder, without_ending
from gccore.readers.studies.roster import Roster, for_one_file, roster

Typed = Mapping[str, Mapping[str, str]]  # by recording, what the user typed in each column


def sort_files(
    names: Sequence[str],
    table: Path | None,
    in_folder: bool,
    folder: str | None = None,
    options: ReadOptions | None = None,
    typed: Typed | None = None,
    removed: Collection[str] = (),
) -> dict[str, Any]:
    """What some files are, by their names alone, for a user to correct before any is read.

    names are paths within `folder`, if they share one. table is that of participants.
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
    design = DesignTable(guessed, table, participants.traits_in(table))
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
    belonging |= bids.Sidecars(names).of_all(removed)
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


class Row(NamedTuple):
    subject: str
    label: str
    group: str


@dataclass(frozen=True)
class DesignTable:
    guessed: Roster  # from the names, and from the table of participants
    table: Path | None
    traits: Traits  # of that table alone, by its own names for the subjects

    def rows(self, typed: Typed) -> list[Row]:
        """One for each recording.

        A group belongs to a subject, so it follows a corrected subject. It is the one that was
        typed in any of that subject's rows, or else the table's, or else that of the names.
        """
        cells = [
            {column: text.strip() for column, text in typed.get(name, {}).items()}
            for name in self.guessed.names
        ]
        each = [
            (ours.get("subject", guess.subject), ours, guess)
            for ours, guess in zip(cells, self._guesses(), strict=True)
        ]
        groups = {subject: guess.group for subject, _, guess in each}
        groups |= {subject: guess.group for subject, _, guess in each if subject == guess.subject}
        groups |= participants.groups_of(self.traits, [subject for subject, *_ in each])
        groups |= {subject: ours["group"] for subject, ours, _ in each if "group" in ours}
        groups[""] = ""  # a row with no subject has only what was typed in it
        return [
            Row(subject, ours.get("label", guess.label), ours.get("group", groups[subject]))
            for subject, ours, guess in each
        ]

    def roster(self, rows: Sequence[Row], paths: Sequence[str], options: ReadOptions) -> Roster:
        """paths are the recordings', as the command would be given them."""
        self._check(rows)
        guessed, before = self.guessed, self.rows({})
        subjects = [row.subject for row in rows]
        if guessed.subjects and not any(subjects):  # or the names would be guessed from again
            subjects = [*map(without_ending, paths)]
        as_labels = self._groups_are_labels() and not any(row.label for row in rows)
        labels = [row.group if as_labels else row.label for row in rows]
        tabled = participants.groups_of(self.traits, subjects)
        groups = {
            row.subject: {self._group_column(): row.group}
            for row in rows
            if row.group != tabled.get(row.subject, "")
        }
        corrections = [json.dumps(groups, ensure_ascii=False)] if groups else []
        found = roster(
            paths,
            options,
            labels if any(labels) or guessed.labels else None,
            subjects if any(subjects) else None,
            [*filter(None, [self.table]), *corrections],
        )
        # A column that is as it was guessed still gives way to what the files say themselves.
        same_subjects = subjects == [row.subject for row in before]
        same_labels = [row.label for row in rows] == [row.label for row in before]
        return replace(
            found,
            subjects_are_guessed=guessed.subjects_are_guessed and same_subjects,
            labels_are_guessed=guessed.labels_are_guessed and same_labels,
            origin={**found.origin, "participants": corrections},
        )

    def _guesses(self) -> list[Row]:
        """With the groups of the names, if they have any, and not those of the table."""
        blank = [""] * len(self.guessed.names)
        subjects, labels = self.guessed.subjects or blank, self.guessed.labels or blank
        if self._groups_are_labels():
            return [*map(Row, subjects, blank, labels)]
        groups = participants.groups_of(self.guessed.traits, subjects)
        tabled = participants.groups_of(self.traits, subjects)
        of_names = ["" if it in tabled else groups.get(it, "") for it in subjects]
        return [*map(Row, subjects, labels, of_names)]

    def _groups_are_labels(self) -> bool:
        """Not if the table has other groups, as where the folders are sites."""
        if not self.guessed.labels_are_groups:
            return False
        subjects, labels = self.guessed.subjects or (), self.guessed.labels or ()
        tabled = participants.groups_of(self.traits, subjects)
        pairs = {
            (label, tabled[it]) for it, label in zip(subjects, labels, strict=True) if it in tabled
        }
        return len(pairs) == len(dict(pairs)) == len({group for _, group in pairs})

    def _group_column(self) -> str:
        names = (name for ours in self.traits.values() for name in ours)
        return next((name for name in dict.fromkeys(names) if folded(name) == "group"), "group")

    def _check(self, rows: Sequence[Row]) -> None:
        groups, any_named = dict[str, str](), any(row.subject for row in rows)
        for name, row in zip(self.guessed.names, rows, strict=True):
            if row.group and not row.subject:
                raise InputError(f"{name} has a group, so it needs a subject too.")
            if any_named and not row.subject:
                raise InputError(f"{name} has no subject. Give every recording one, or none.")
            if (other := groups.setdefault(row.subject, row.group)) != row.group:
                raise InputError(
                    f"{listed([row.subject])} is in two groups: {listed([other, row.group])}. Give "
                    "all of a subject's recordings the same one."
                )
