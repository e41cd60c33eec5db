"""Whose each of several recordings is, and of which condition, from all that the user gave."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import reduce
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from gccore.base.errors import InputError, listed
from gccore.data.design import laid_over
from gccore.data.labels import folded
from gccore.data.series import Traits
from gccore.readers.options import ReadOptions
from gccore.readers.studies import file_names, participants
from gccore.readers.tables.roles import LABEL_NAME

FROM_NAMES = ("file", "folder", "trial")  # what the read option subject may be, beside a column
MOST_RECORDINGS = 10_000
MOST_SENT_CELLS = 500_000  # of a table of participants that goes to the service


@dataclass(frozen=True)
class Roster:
    names: Sequence[str]  # of the recordings: a path within their folder, or empty for an object
    subjects: Sequence[str] | None = None  # one for each recording, or for each trial
    labels: Sequence[str] | None = None  # an empty one leaves a recording as it is
    # What the recordings' names suggest counts only for those that do not say so themselves.
    subjects_are_guessed: bool = False
    labels_are_guessed: bool = False
    labels_are_groups: bool = False  # with no conditions in the names, the groups serve as labels
    by_trial: bool = False  # each trial is a subject
    traits: Traits = field(default_factory=dict)
    notes: Sequence[str] = ()
    origin: Mapping[str, Any] = field(default_factory=dict)  # how to ask for the same again

    @property
    def most_unreadable(self) -> int:
        """How many recordings may be left out: under half, if three subjects or more are named."""
        whose = self.subjects or ()
        is_study = len(whose) == len(self.names) and len({*whose}) > 2
        return (len(whose) - 1) // 2 if is_study else 0

    def to_send(self) -> dict[str, Any]:
        """As the service takes it."""
        check_cells(sum(map(len, self.traits.values())))
        return {each.name: getattr(self, each.name) for each in fields(self)}


def check_cells(count: int) -> None:
    if count > MOST_SENT_CELLS:
        raise InputError(
            f"The table of participants has {count:,} filled cells, and the service's limit is "
            f"{MOST_SENT_CELLS:,}. Keep only the rows and the columns that you need."
        )


def check_count(recordings: int) -> None:
    if recordings > MOST_RECORDINGS:
        raise InputError(
            f"There are {recordings:,} recordings, and the limit for a study is "
            f"{MOST_RECORDINGS:,}. Give fewer, or put each subject's runs in one file."
        )


def as_names(given: Any, what: str) -> list[str] | None:
    """A list of subjects or labels. One alone is a list of one."""
    if given is None:
        return None
    if np.ndim(values := np.asarray(given, dtype=object).squeeze()) > 1:
        raise InputError(f"Give {what} as a flat list, not with shape {values.shape}.")
    return [*map(participants.as_name, np.atleast_1d(values).tolist())]


def for_one_file(options: ReadOptions) -> ReadOptions:
    """Without what bears on the files' names."""
    label = None if options.label == "file" else options.label
    subject = None if options.subject in FROM_NAMES else options.subject
    return options.changed(label=label, subject=subject)


def roster(
    names: Sequence[str],
    options: ReadOptions,
    labels: Any = None,
    subjects: Any = None,
    table: Any = None,
    in_folder: bool = False,
) -> Roster:
    """What the user says comes first, then a table of participants, and then the names.

    table may be a list of tables, of which each corrects the traits of those before it.
    """
    check_count(sum(map(bool, names)))
    first, *corrections = participants.tables_in(table) or [None]
    rows, said = participants.read_participants(first), as_names(subjects, "subjects")
    found = Roster(
        names,
        said * len(names) if said and len(said) == 1 else said,
        as_names(labels, "labels"),
        by_trial=options.subject == "trial",
        traits=reduce(participants.corrected, corrections, participants.traits_of(rows)),
    )
    if found.labels is not None and len(found.labels) != len(names):
        raise InputError(f"Give one label for each of the {len(names)} datasets.")
    if said is not None and not all(name and name != "nan" for name in said or [""]):
        raise InputError("A subject's name is empty. Give one for each file, or for each trial.")
    if said:  # so that a table of other people is refused before any recording is read
        participants.matched(found.traits, said)
    origin = {"files": [*filter(None, names)], "labels": found.labels, "subjects": said}
    found = replace(found, origin=origin)
    if not all(names):
        return found
    stems = [file_names.without_ending(PurePosixPath(name).name) for name in names]
    asked = {"file": stems, "folder": file_names.folders_of(names)}.get(options.subject or "")
    if asked and not all(asked):
        raise InputError(
            "With subject=folder, each subject's files must be in a folder of its own."
        )
    of_table = _by_file(names, rows)
    subjects = found.subjects or asked or of_table.get("subjects")
    labels = found.labels or (stems if options.label == "file" else of_table.get("labels"))
    return _with_guesses(replace(found, subjects=subjects, labels=labels), in_folder)


def _by_file(names: Sequence[str], rows: participants.Rows) -> dict[str, list[str]]:
    """The subjects and labels of a table that has a row for each file."""
    if not (column := participants.file_column(rows)):
        return {}

    def keys(path: str) -> list[str]:
        whole = file_names.without_ending(folded(path).replace("\\", "/"))
        return [whole, whole.rpartition("/")[2]]

    rows = [row for row in rows if column in row]
    by_key = {keys(row[column])[at]: row for at in (1, 0) for row in rows}
    ours = [next((by_key[key] for key in keys(name) if key in by_key), {}) for name in names]
    subject, label = participants.subject_column(rows), participants.column_like(rows, LABEL_NAME)
    if unlisted := [name for name, row in zip(names, ours, strict=True) if subject not in row]:
        raise InputError(f"The table of participants gives no subject for {listed(unlisted)}.")
    labels = {"labels": [row.get(label, "") for row in ours]} if label else {}
    return {"subjects": [row[subject] for row in ours]} | labels


def _with_guesses(found: Roster, in_folder: bool) -> Roster:
    names, subjects = found.names, found.subjects
    if len(names) < 2 and not found.traits:
        return found
    if subjects is None and (subjects := file_names.subjects_in(names, found.traits)):
        found = replace(found, subjects=subjects, subjects_are_guessed=True)
    labels = groups = None
    if subjects and len(subjects) == len(names) and (found.subjects_are_guessed or in_folder):
        labels, groups = file_names.factors_in(names, subjects)
    if in_folder and len({*(subjects or ())}) < 2 and not labels:
        folders = file_names.folders_of(names)
        labels = folders if len({*folders}) > 1 and not found.subjects_are_guessed else None
    if subjects and groups and (labels or found.labels):
        known = participants.matched(found.traits, subjects)[0]
        of_names = _as_the_table_spells(dict(zip(subjects, groups, strict=True)), known)
        named = {subject: {"group": it} for subject, it in of_names.items()}
        found = replace(found, traits=laid_over(named, known))
    if found.labels is None and (labels or groups):
        found = replace(found, labels=labels or groups)
        return replace(found, labels_are_guessed=True, labels_are_groups=not labels)
    return found


def _as_the_table_spells(groups: dict[str, str], table: Traits) -> dict[str, str]:
    """Each subject's group by its folder. One that the table lacks must not be a group by itself.

    So `patients/` stands for `patient` if that is what the table says of all the others in it.
    """
    words = defaultdict(set)
    for subject, word in participants.groups_of(table, [*groups]).items():
        words[groups[subject]].add(word)
    if any(len(ours) > 1 for folder, ours in words.items() if folder):  # they may be sites
        return groups
    usual = {folder: ours.pop() for folder, ours in words.items() if folder}
    return {subject: usual.get(folder, folder) for subject, folder in groups.items()}
