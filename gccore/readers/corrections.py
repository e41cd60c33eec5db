"""The table of a study's design that the page shows, and the roster that its corrections give.

A corrected design is put as the arguments of `gclab fit`, and its roster is made from those. So
the command in the report gives the same study as the page.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from gccore.base.errors import InputError, listed
from gccore.data.labels import folded
from gccore.data.series import Traits
from gccore.readers import participants
from gccore.readers.naming import without_ending
from gccore.readers.options import ReadOptions
from gccore.readers.roster import Roster, roster

Typed = Mapping[str, Mapping[str, str]]  # by recording, what the user typed in each column


class Row(NamedTuple):
    subject: str
    label: str
    group: str


@dataclass(frozen=True)
class DesignTable:
    guessed: Roster  # from the names, and from the table of participants
    table: Path | None
    traits: Traits  # of that table alone, by its own names for the subjects

    @classmethod
    def of(cls, guessed: Roster, table: Path | None) -> "DesignTable":
        return cls(guessed, table, participants.traits_of(participants.read_participants(table)))

    def rows(self, typed: Typed) -> list[Row]:
        """One for each recording.

        A group belongs to a subject, so it follows a corrected subject. It is the one that was
        typed in any of that subject's rows, or else the table's, or else that of the names.
        """
        cells = [
            {column: text.strip() for column, text in typed.get(name, {}).items()}
            for name in self.guessed.names
        ]
        guesses = self._guesses()
        subjects = [
            ours.get("subject", it.subject) for ours, it in zip(cells, guesses, strict=True)
        ]
        each = [*zip(subjects, cells, guesses, strict=True)]
        groups = {subject: guess.group for subject, _, guess in each}
        groups |= {subject: guess.group for subject, _, guess in each if subject == guess.subject}
        groups |= participants.groups_of(self.traits, subjects)
        groups |= {subject: ours["group"] for subject, ours, _ in each if "group" in ours}
        return [
            Row(
                subject,
                ours.get("label", guess.label),
                ours.get("group", groups[subject] if subject else ""),
            )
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
        groups, tabled = (
            participants.groups_of(self.guessed.traits, subjects),
            participants.groups_of(self.traits, subjects),
        )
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
