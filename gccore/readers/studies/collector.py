"""Building a study from its recordings, with no more than one of them in memory."""

import hashlib
import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data import joining
from gccore.data.design import FEWEST_SUBJECTS, StudyOutline, laid_over, of_channels, together
from gccore.data.labels import respellings
from gccore.data.notes import SeriesNote, doubt
from gccore.data.outline import Outline
from gccore.data.series import Series, Traits
from gccore.data.study import Manifest, Study
from gccore.readers.cleaning import unusable
from gccore.readers.studies.by_date import step_in_days
from gccore.readers.studies.participants import matched
from gccore.readers.tables.timeline import GAP

HELD_BYTES = 1 << 24  # a larger study goes to the disk
MOST_OWN_NOTES = 10  # of those that only some subjects have
RATE_SLACK = 1.01


@dataclass(frozen=True)
class _Piece:
    """What is remembered of one that has been written."""

    member: str
    subject: str
    outline: Outline  # of its usable channels
    channels: tuple[str, ...]
    days: float | None  # between its samples, if it has dates
    notes: tuple[str, ...]
    digest: str


class Collector:
    """Use it in a `with` block, so that a study that is not finished leaves nothing open."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._file = limits, SpooledTemporaryFile(HELD_BYTES)  # noqa: SIM115
        self._archive, self._finished = zipfile.ZipFile(self._file, "w"), False
        self._pieces: list[_Piece] = []
        self._values: Counter[str] = Counter()
        self._total = 0
        self._accounted_for: set[str] = set()  # channels that a note names, such as bad ones
        self.named = True
        self._traits: list[Traits] = []  # those that each recording holds itself
        self.left_out: dict[str, str] = {}

    def __enter__(self) -> "Collector":
        return self

    def __exit__(self, *_: object) -> None:
        if not self._finished:
            self._archive.close()
            self._file.close()

    def add(self, series: Series) -> None:
        """It must have a subject for each trial."""
        self.named &= series.subjects_are_named
        self._traits.append(series.traits)
        self._accounted_for.update(
            *(it.channels for it in series.notes if isinstance(it, SeriesNote))
        )
        series, first = replace(series.without_missing_count(), traits={}), 0
        for subject, run in groupby(series.subjects):
            end = first + len([*run])
            self._add(subject, replace(joining.trials(series, first, end), subjects=(), origin={}))
            first = end

    def finish(self, traits: Traits, notes: Sequence[str], origin: Mapping[str, Any]) -> Study:
        """traits are by the names that a table of participants has for the subjects."""
        same = respellings(Counter(piece.subject for piece in self._pieces))
        self._pieces = [
            replace(it, subject=same.get(it.subject, it.subject)) for it in self._pieces
        ]
        channel_spellings = self._spell_channels_alike()
        self._keep_to_one_rate()
        channels = self._channels()
        spellings = respellings(Counter(name for it in self._pieces for name in _names(it.outline)))
        subjects = {
            name: together([it.outline.respelled(spellings) for it in ours])
            for name, ours in self._by_subject().items()
        }
        if len(subjects) < 2 and self.left_out:
            raise self._first_failure()
        known, unknown = matched(traits, [*subjects])
        known = laid_over(*self._traits, known)
        columns = [*dict.fromkeys(name for it in self._pieces for name in it.outline.columns)]
        lacking = {
            name: [it for it in channels if it not in has] for name, has in self._usable().items()
        }
        whole = replace(together([*subjects.values()]), channels=channels, columns=columns)
        outline = StudyOutline(
            **vars(whole) | of_channels([it.outline for it in self._pieces]),
            subjects=subjects,
            lacking={name: ours for name, ours in lacking.items() if ours},
            traits={name: ours for name in subjects if (ours := known.get(name))},
            named=self.named,
            left_out=self.left_out,
        )
        about = [[(it.subject, it.digest) for it in self._pieces], outline.traits, self.named]
        manifest = Manifest(
            outline,
            [(it.member, it.subject) for it in self._pieces],
            [*notes, *self._notes(outline, spellings | channel_spellings, unknown)],
            hashlib.sha256(json.dumps(about).encode()).hexdigest(),
            origin,
            spellings,
            channel_spellings,
        )
        self._finished = True
        return Study.finish(self._file, self._archive, manifest)

    def _add(self, subject: str, piece: Series) -> None:
        self._values[subject] += piece.values.size
        self._total += piece.values.size
        self._limits.check_size(self._values[subject], 1)
        self._limits.check_study(self._total)
        piece.save(saved := io.BytesIO())
        self._archive.writestr(zipfile.ZipInfo(member := str(len(self._pieces))), saved.getbuffer())
        usable = np.flatnonzero(~np.logical_or(*unusable(piece))).tolist()
        names = tuple(piece.channels[at] for at in usable)
        outline = replace(piece, values=piece.values[:, usable], channels=names).outline()
        timed = piece.dated and piece.times is not None and len(piece.times) > 1
        days = step_in_days(piece) if timed else None
        kept = _Piece(member, subject, outline, piece.channels, days, piece.notes, piece.digest())
        self._pieces.append(kept)

    def _by_subject(self) -> dict[str, list[_Piece]]:
        found: dict[str, list[_Piece]] = {}
        for piece in self._pieces:
            found.setdefault(piece.subject, []).append(piece)
        return found

    def _usable(self) -> dict[str, set[str]]:
        """The channels that each subject has in all of its pieces."""
        return {
            name: set.intersection(*({*it.outline.channels} for it in ours))
            for name, ours in self._by_subject().items()
        }

    def _leave_out(self, reasons: Mapping[str, str]) -> None:
        self.left_out |= reasons
        self._pieces = [piece for piece in self._pieces if piece.subject not in reasons]
        if not self._pieces:
            raise self._first_failure()

    def _first_failure(self) -> InputError:
        name, why = next(iter(self.left_out.items()))
        return InputError(f"In {name[:100]!r}: {why}")

    def _spell_channels_alike(self) -> dict[str, str]:
        """Unless one recording has both spellings, which are then two channels."""
        headers = {it.outline.columns for it in self._pieces}
        found = respellings(Counter(name for it in self._pieces for name in it.outline.columns))
        for columns in headers if found else ():
            counts = Counter(found.get(name, name) for name in columns)
            found = {rare: usual for rare, usual in found.items() if counts[usual] < 2}

        def spelt(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(found.get(name, name) for name in names)

        for at, it in enumerate(self._pieces if found else ()):
            lists = ("channels", "columns", "not_positive", "categories")
            renamed: dict[str, Any] = {key: spelt(getattr(it.outline, key)) for key in lists}
            outline = replace(it.outline, **renamed)
            self._pieces[at] = replace(it, outline=outline, channels=spelt(it.channels))
        return found

    def _keep_to_one_rate(self) -> None:
        """A lag is a number of samples, so it must be the same time in all."""
        days = [piece.days for piece in self._pieces if piece.days]
        if days and max(days) > GAP * min(days):
            raise InputError(
                f"The recordings' steps differ, from {min(days):g} to {max(days):g} days."
            )
        timed = [(it.subject, rate) for it in self._pieces if (rate := it.outline.sampling_rate)]
        rates = [rate for _, rate in timed]
        if not rates or max(rates) <= RATE_SLACK * min(rates):
            return
        usual = float(np.quantile(rates, 0.5, method="lower"))
        odd = [(name, it) for name, it in timed if max(it / usual, usual / it) > RATE_SLACK]
        if not self.named or 3 * len(odd) > len(rates):
            raise InputError(
                f"The sampling rates differ, from {min(rates):g} to {max(rates):g} Hz."
            )
        self._leave_out(
            {name: f"It is sampled at {it:g} Hz, and the rest at {usual:g}." for name, it in odd}
        )

    def _channels(self) -> list[str]:
        """Those that half of the subjects have. A subject with under half of them is left out."""
        by_subject, first = self._by_subject(), self._pieces[0]
        if len(by_subject) < 2 or (not self.named and len(by_subject) < FEWEST_SUBJECTS):
            for number, piece in enumerate(self._pieces, start=1):
                odd = {*piece.outline.columns} ^ {*first.outline.columns}
                if odd := odd - self._accounted_for:
                    raise _unlike(f"Recordings 1 and {number}", sorted(odd))
        counts = Counter[str]()
        for ours in by_subject.values():
            counts.update(dict.fromkeys((name for it in ours for name in it.channels), 1))
        channels = [name for name, count in counts.items() if 2 * count >= len(by_subject)]
        self._limits.check_size(0, len(channels))
        if len(channels) < 2:
            raise _unlike("The recordings", [name for name in counts if name not in channels])
        had = {name: len(has.intersection(channels)) for name, has in self._usable().items()}
        why = f"of the {len(channels)} channels are there, and vary."
        fewest = max(2, len(channels) / 2)
        self._leave_out({it: f"Only {count} {why}" for it, count in had.items() if count < fewest})
        return channels

    def _notes(
        self, outline: StudyOutline, spellings: Mapping[str, str], unknown: list[str]
    ) -> Iterator[str]:
        """A note that most subjects have is given once. Any other names those that have it."""
        whose: dict[str, dict[str, None]] = {}
        for piece in self._pieces:
            for note in piece.notes:
                whose.setdefault(note, {})[piece.subject] = None
        most = len(outline.subjects) / 2 if len(outline.subjects) >= FEWEST_SUBJECTS else 0
        yield from (note for note, names in whose.items() if len(names) > most)
        own = [f"In {listed(names)}: {note}" for note, names in whose.items() if len(names) <= most]
        yield from own[:MOST_OWN_NOTES]
        if len(own) > MOST_OWN_NOTES:
            yield f"There are {len(own) - MOST_OWN_NOTES} more notes on single recordings."
        if spellings:
            pairs = (f"{rare} = {usual}" for rare, usual in spellings.items())
            yield f"Names that the recordings spell in different ways are one: {listed(pairs)}."
        read = dict.fromkeys(name for piece in self._pieces for name in piece.channels)
        if rare := [name for name in read if name not in {*outline.channels}]:
            yield f"Left out, as under half of the {outline.unit}s have them: {listed(rare)}."
        if unknown:
            yield f"The table of participants has no row for {listed(unknown)}."
        for name, why in self.left_out.items():
            yield doubt(f"{listed([name])} is left out. {why}")


def _names(outline: Outline) -> list[str]:
    return [*outline.classes, *outline.events, *outline.durations]


def _unlike(which: str, odd: list[str]) -> InputError:
    return InputError(
        f"{which} have different channels: {listed(odd)} are in only some. Choose the shared ones "
        "with the read option channels."
    )
