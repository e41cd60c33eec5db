"""Correcting the design of a study that has been read, so that it can be read again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gccore.base.errors import InputError
from gccore.data.series import Traits
from gccore.readers.options import ReadOptions
from gccore.readers.studies import participants
from gccore.readers.studies.file_names import without_ending
from gccore.readers.studies.listing import for_a_command
from gccore.readers.studies.roster import Roster, roster


class Entry(NamedTuple):
    """One recording's row in the design. An empty cell leaves that to the file itself."""

    subject: str = ""
    label: str = ""
    removed: bool = False


def entries_of(whose: Roster) -> list[Entry]:
    blank = [""] * len(whose.names)
    one_each = whose.subjects and len(whose.subjects) == len(blank)
    return [*map(Entry, whose.subjects or () if one_each else blank, whose.labels or blank)]


def with_entries(whose: Roster, entries: Sequence[Entry]) -> Roster:
    """A column that is as it was still gives way to what the files say, if it was a guess."""
    if len(entries) != len(whose.names):
        raise InputError(f"Give one row for each of the {len(whose.names)} recordings.")
    kept = [at for at, entry in enumerate(entries) if not entry.removed]
    if not kept:
        raise InputError("Every recording has been removed. Keep one.")
    before, names = entries_of(whose), [whose.names[at] for at in kept]
    subjects, labels = [entries[at].subject for at in kept], [entries[at].label for at in kept]
    if any(subjects) and not all(subjects):
        name = names[subjects.index("")] or f"Recording {kept[subjects.index('')] + 1}"
        raise InputError(f"{name} has no subject. Give every recording one, or none.")
    same_subjects = subjects == [before[at].subject for at in kept]
    same_labels = labels == [before[at].label for at in kept]
    if same_subjects and same_labels and len(kept) == len(entries):
        return whose
    found: Sequence[str] | None = subjects
    if not any(subjects):  # with none, a command would guess them from the names again
        found = whose.subjects if same_subjects else [*map(without_ending, names)]
    if found is whose.subjects and found and len(kept) < len(entries):
        raise InputError("The subjects were given by trial, so no recording can be removed.")
    origin = {**whose.origin, "subjects": found, "labels": labels if any(labels) else None}
    if len(kept) < len(entries):
        files = whose.origin.get("files") or ()
        if len(files) == len(entries):
            origin["files"] = [files[at] for at in kept]
        elif files:  # the folder that holds them
            origin["files"] = [f"{files[0]}/{name}" for name in names]
        origin["participants"] = _for_a_command(whose.traits, found or ())
    return replace(
        whose,
        names=names,
        subjects=found,
        labels=labels if any(labels) else None,
        subjects_are_guessed=whose.subjects_are_guessed and same_subjects,
        labels_are_guessed=whose.labels_are_guessed and same_labels,
        by_trial=whose.by_trial and same_subjects,
        notes=whose.notes if len(kept) == len(entries) else (),  # they count the recordings
        origin=origin,
    )


def with_traits(whose: Roster, typed: Traits, subjects: Sequence[str]) -> Roster:
    """With those cells in the table of participants. subjects are the study's so far."""
    if not any(typed.values()):
        return whose
    traits = participants.corrected(whose.traits, typed)
    spelled = _for_a_command(traits, [*(whose.subjects or subjects), *typed])
    return replace(whose, traits=traits, origin={**whose.origin, "participants": spelled})


def with_options(whose: Roster, options: ReadOptions) -> Roster:
    """Some read options take the subjects or the labels from the files' names."""
    origin: dict[str, Any] = {**whose.origin, "read": options.model_dump(exclude_defaults=True)}
    if len(whose.names) < 2:  # a lone file's own reading sees to them
        return replace(whose, origin=origin)
    asked = roster(whose.names, options)
    if asked.subjects and not asked.subjects_are_guessed:
        whose = replace(whose, subjects=asked.subjects, subjects_are_guessed=False)
        origin["subjects"] = None
    if options.label == "file":
        whose = replace(whose, labels=asked.labels, labels_are_guessed=False)
        origin["labels"] = None
    return replace(whose, by_trial=asked.by_trial, origin=origin)


def _for_a_command(traits: Traits, subjects: Sequence[str]) -> list[str]:
    """The table of those subjects, and then any cells that erase what their files say."""
    rows = participants.rows_of(traits, dict.fromkeys(subjects))
    erased: Mapping[str, Any] = {name: it for name, it in rows.items() if not all(it.values())}
    return for_a_command([rows, *[erased] * bool(erased)]) if rows else []
