"""Several recordings as one dataset: a study, or else one series."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from gccore.base.errors import GclabError, InputError
from gccore.base.limits import Limits
from gccore.data.design import FEWEST_SUBJECTS, laid_over
from gccore.data.labels import folded
from gccore.data.series import Series
from gccore.data.study import Data, Study
from gccore.readers.cleaning import clean
from gccore.readers.studies.by_date import are_side_by_side, joined_by_date
from gccore.readers.studies.collector import Collector
from gccore.readers.studies.file_names import without_ending
from gccore.readers.studies.roster import Roster


def gather(recordings: Sequence[Callable[[], Data]], roster: Roster, limits: Limits) -> Data:
    """Each is read only when its turn comes. Where subjects are named, one may fail."""
    if len(recordings) > 1 and not (roster.subjects or roster.labels):
        read_one = partial(_read_or_refuse, recordings, roster)
        first, second = read_one(0), read_one(1)
        if are_side_by_side(first, second):
            pieces = [first, second, *map(read_one, range(2, len(recordings)))]
            names = [name or str(at + 1) for at, name in enumerate(roster.names)]
            whole = joined_by_date(pieces, names, limits)
            return replace(whole, origin=_origin(first.origin, roster))
        recordings = [lambda: first, lambda: second, *recordings[2:]]
    with Collector(limits) as collector:
        origin: dict[str, Any] = {}
        naming, failures = _Naming(roster), 0
        for at, read in enumerate(recordings):
            try:
                data = read()
            except InputError as error:
                name = roster.names[at] or f"recording {at + 1}"
                collector.left_out[name] = excused(error, at, roster, failures)
                failures += 1
                continue
            origin = origin or dict(data.origin)
            if isinstance(data, Study):
                if len(recordings) == 1 and not (naming.has_a_say or roster.notes):
                    return data
                collector.left_out |= data.outline().left_out
            elif len(recordings) == 1 and not naming.says_more(data):
                return replace(data, notes=(*roster.notes, *data.notes))
            for piece in data.pieces() if isinstance(data, Study) else [data]:
                collector.add(naming.named(piece, at))
        naming.finish()
        notes = [*roster.notes, *naming.notes]
        study = collector.finish(roster.traits, notes, _origin(origin, roster) | naming.origin())
    outline = study.outline()
    if len(outline.subjects) < (FEWEST_SUBJECTS, 2)[outline.named]:
        limits.check_size(outline.samples, len(outline.channels))
        pooled = clean(study.pooled())  # they will be fitted as one, so that must be possible
        if len(outline.subjects) < 2:  # it keeps its subject, in case it is joined to others
            subjects = (*outline.subjects,) * outline.n_trials * outline.named
            return replace(pooled, subjects=subjects, traits=outline.traits)
    return study


def _read_or_refuse(recordings: Sequence[Callable[[], Data]], roster: Roster, at: int) -> Data:
    try:
        return recordings[at]()
    except InputError as error:
        raise _refusal(error, at, roster) from None


def _refusal(error: GclabError, at: int, roster: Roster) -> InputError:
    return InputError(f"In {roster.names[at][:100] or at + 1!r}: {error}")


def _origin(first: Mapping[str, Any], roster: Roster) -> dict[str, Any]:
    return {**first, **{key: value for key, value in roster.origin.items() if value}}


def by_subject(data: Data, limits: Limits) -> Data:
    """A series whose trials have subjects, as a study. Anything else is as it was."""
    has_subjects = isinstance(data, Series) and len({*data.subjects}) > 1
    return gather([lambda: data], Roster([""]), limits) if has_subjects else data


def excused(error: GclabError, at: int, roster: Roster, failures: int) -> str:
    """Why a recording is left out. It raises that instead, if the study cannot go on without it."""
    if failures < roster.most_unreadable:
        return str(error)
    if len(roster.names) == 1 and not roster.notes:
        raise error
    raise _refusal(error, at, roster) from None


class _Naming:
    """Gives each piece its subjects and its label, in the order in which they are read."""

    def __init__(self, roster: Roster) -> None:
        self._roster, self._trials, self._units = roster, 0, dict[tuple[int, str], str]()
        self._taken: set[str] = set()
        self._per_trial: Iterator[str] | None = None
        if roster.by_trial:
            self._per_trial = map(str, count(1))
        elif roster.subjects and len(roster.subjects) != len(roster.names):
            self._per_trial = iter(roster.subjects)
        self.notes: dict[str, None] = {}
        # Where a guess has given way to what the recordings say themselves.
        self._self_labelled, self._self_named = set[int](), False

    @property
    def has_a_say(self) -> bool:
        """Whether the roster says anything of the recordings."""
        roster = self._roster
        return bool(roster.labels or self._per_trial or roster.subjects or roster.traits)

    def says_more(self, series: Series) -> bool:
        """Whether a lone recording is anything but that series as it stands."""
        roster = self._roster
        if roster.traits and not (roster.subjects or series.subjects or self._per_trial):
            raise InputError("A table of participants needs subjects, and the data name none.")
        return self.has_a_say or len({*series.subjects}) > 1

    def named(self, piece: Series, at: int) -> Series:
        roster, label = self._roster, self._roster.labels[at] if self._roster.labels else ""
        piece = self._with_subjects(piece, at)
        if roster.labels_are_groups and label and (piece.labels is not None or piece.events):
            # Its own labels, or those of trials cut at its events, would leave it with no group.
            groups = {subject: {"group": label} for subject in piece.subjects}
            piece = replace(piece, traits=laid_over(groups, piece.traits))
        if roster.labels_are_guessed and piece.labels is not None:
            self._self_labelled.add(at)
        elif label:
            piece = replace(piece, labels=np.full(len(piece.values), label))
            if roster.labels_are_guessed and not roster.origin.get("labels"):
                where = "name or folder" if roster.subjects else "folder"
                self.notes[f"Each recording's {where} is its label."] = None
        return piece

    def origin(self) -> dict[str, Any]:
        """A command that spelled out a guess which has given way would enforce it."""
        found: dict[str, Any] = {"subjects": None} if self._self_named else {}
        if labels := self._roster.origin.get("labels"):
            used = ["" if at in self._self_labelled else it for at, it in enumerate(labels)]
            found["labels"] = used
        return found

    def _with_subjects(self, piece: Series, at: int) -> Series:
        roster, trials = self._roster, len(piece.trial_starts)
        self._trials += trials
        says_whose = bool(piece.subjects) and piece.subjects_are_named
        if self._per_trial:
            subjects = (*islice(self._per_trial, trials), *["?"] * trials)[:trials]
        elif roster.subjects and not (roster.subjects_are_guessed and says_whose):
            subjects = (roster.subjects[at],) * trials
        elif says_whose:
            self._self_named |= roster.subjects_are_guessed
            return piece
        else:
            units = tuple(self._unit(at, name) for name in piece.subjects or [""] * trials)
            return replace(piece, subjects=units, subjects_are_named=False)
        return replace(piece, subjects=subjects, subjects_are_named=True)

    def finish(self) -> None:
        roster = self._roster
        if self._per_trial and roster.subjects and len(roster.subjects) != self._trials:
            files = f"each of the {len(roster.names)} recordings, or for " * (len(roster.names) > 1)
            raise InputError(
                f"subjects has {len(roster.subjects)} names. Give one for {files}each of the "
                f"{self._trials} trials, or one name for all."
            )

    def _unit(self, at: int, own_name: str) -> str:
        """A name for a recording that is nobody's. No two are alike, even if their files are."""
        if (at, own_name) not in self._units:
            name = own_name or without_ending(self._roster.names[at])
            while not name or folded(name) in self._taken:
                name = f"{name or 'recording'} {len(self._units) + 1}"
            self._units[at, own_name] = name
            self._taken.add(folded(name))
        return self._units[at, own_name]
