"""A multivariate series: what every reader gives and every model takes."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from gccore.base.arrays import Array, since
from gccore.base.errors import InputError, listed
from gccore.base.sharing import shared_property
from gccore.data.categories import Coded, TextColumn
from gccore.data.event_list import EventList
from gccore.data.head import Position
from gccore.data.labels import class_names, respellings
from gccore.data.notes import SeriesNote, from_store, is_of_kind, to_store
from gccore.data.outline import Outline

# Holes are filled only if the rows with this long a past would otherwise fall below that share.
USUAL_PAST, HARMLESS_SHARE = 10, 0.85
LONGEST_SHARED_HOLE = 3  # samples; a longer one in every channel is a break in the recording
MOST_STEPS = 10_000  # that are looked at to tell the usual one
# The fields of a Series that have an entry for some of its channels.
BY_CHANNEL = ("angles", "categories", "types", "positions", "slower", "logged", "differenced")
BY_SAMPLE = ("values", "labels", "times", "original")

Traits = Mapping[str, Mapping[str, str]]  # what is known of each subject, such as its group or age


class Span(NamedTuple):
    """The samples that an event with a duration covers, up to but without `stop`."""

    start: int
    stop: int
    name: str


@dataclass(frozen=True, eq=False)
class Series:
    """Trials laid end to end. `values` is (sample, channel), with NaN where one is missing."""

    values: Array
    channels: tuple[str, ...]
    trial_starts: tuple[int, ...] = (0,)
    gaps: tuple[int, ...] = ()  # the samples that follow a jump in time within a trial
    sampling_rate: float | None = None  # Hz
    labels: Array | None = None  # (sample,) of text, empty where a sample has none
    notes: tuple[str, ...] = ()  # each is a SeriesNote if a later step may have to change it
    columns: tuple[str, ...] = ()  # the channels before any was left out
    times: Array | None = None  # (sample,): seconds, or the file's own unit if there is no rate
    dated: bool = False  # the times are seconds since 1970
    events: tuple[tuple[int, str], ...] = ()  # a sample, and what happened there
    left_aside: tuple[str, ...] = ()  # other columns or signals of the file, which options may name
    origin: Mapping[str, Any] = field(default_factory=dict)  # its files, read options and labels
    # The events that last. One that began before the first sample has a span, but is no event.
    spans: tuple[Span, ...] = ()
    auxiliary: tuple[str, ...] = ()  # channels that reading leaves out, unless they are asked for
    subjects: tuple[str, ...] = ()  # of each trial, if they are known
    subjects_are_named: bool = True  # false if each only stands for the recording that it came from
    traits: Traits = field(default_factory=dict)
    zone: float | None = None  # the seconds by which dated times are ahead of UTC, if the file says
    uneven: bool = False  # its steps in `times` differ, and none of them is a gap
    # A full turn of each channel that is an angle, in its own unit. Its values are unwrapped.
    angles: Mapping[str, float] = field(default_factory=dict)
    # The levels of each channel whose values have no order. Its values count them from 0.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    text_columns: Mapping[str, TextColumn] = field(default_factory=dict)
    mistyped: tuple[dict[str, Any], ...] = ()  # the values made missing, as `removed` lists them
    types: Mapping[str, str] = field(default_factory=dict)  # of the sensors, as MNE names them
    positions: Mapping[str, Position] = field(default_factory=dict)  # those that the file has
    # For each channel that is logged less often than the rows, how many rows its own step is.
    slower: Mapping[str, float] = field(default_factory=dict)
    # For each channel that is a function of another: that one's name, and the function in words.
    restated: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # From each of these times on, the local clock is ahead of `times` by so many seconds.
    clock_changes: tuple[Sequence[float], ...] = ()
    event_list: EventList | None = None  # what the values count, if the file was such a list
    constants: Mapping[str, float] = field(default_factory=dict)  # the columns left out as such
    # Those left out as copies: each one's original, and the slope and intercept that give it.
    copies: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    date_order: str | None = None  # of day, month and year, if the file's dates could have another
    # What a forecast has to undo: what was added before each log, and how often each difference
    # was taken. `original` has the values before any difference or detrending, if there was one.
    logged: Mapping[str, float] = field(default_factory=dict)
    differenced: Mapping[str, int] = field(default_factory=dict)
    original: Array | None = None

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.shape[1] != len(self.channels):
            raise InputError(
                f"{len(self.channels)} channel names do not fit values of shape "
                f"{self.values.shape}. Give samples × channels."
            )
        if repeated := [name for name, count in Counter(self.channels).items() if count > 1]:
            raise InputError(f"More than one channel is named {listed(repeated)}. Rename them.")
        object.__setattr__(self, "columns", self.columns or self.channels)
        for key in BY_CHANNEL:  # so that they follow any choice of channels
            ours = {name: it for name, it in getattr(self, key).items() if name in self.channels}
            object.__setattr__(self, key, ours)

    @property
    def not_amounts(self) -> set[str]:
        """The angles and the categories, whose values would lose their meaning if shifted."""
        return {*self.angles, *self.categories}

    def history(self) -> Array:
        """(sample,): how many complete samples run unbroken before each; -1 if it is incomplete."""
        return self._history

    def outline(self) -> Outline:
        return self._outline

    def usable_rows(self, max_lag: int, clean: bool) -> int:
        """How many rows a fit has, once any holes are filled."""
        return self.outline().when_filled(clean).rows(max_lag)

    def trial_lengths(self) -> Array:
        return np.diff([*self.trial_starts, len(self.values)])

    def breaks(self) -> Array:
        """The samples that follow no other: the first of each trial, and that after each gap."""
        return np.unique([*self.trial_starts, *self.gaps])

    def trial_of(self, samples: Array) -> Array:
        """The trial in which each lies, from 0."""
        return np.asarray(np.searchsorted(self.trial_starts, samples, "right") - 1)

    def taking(self, samples: Array | slice, **changes: Any) -> "Series":
        """With the values, labels and times of those samples. `changes` must see to the rest."""
        arrays = {key: getattr(self, key) for key in BY_SAMPLE}
        taken = {key: array[samples] for key, array in arrays.items() if array is not None}
        text = {name: it.taking(samples) for name, it in self.text_columns.items()}
        return replace(self, **taken, text_columns=text, event_list=None, **changes)

    def fillable(self) -> Array:
        """(sample,): true if it has two channels, or lies in a short hole between such samples."""
        live = np.isfinite(self.values).sum(axis=1) >= min(2, len(self.channels))
        begins = np.zeros(len(live), dtype=bool)
        begins[self.breaks()] = True
        known, run = np.flatnonzero(live), np.cumsum(begins)
        short = (np.diff(known) <= LONGEST_SHARED_HOLE + 1) & (np.diff(run[known]) == 0)
        for step in range(1, LONGEST_SHARED_HOLE + 1):
            live[np.minimum(known[:-1] + step, known[1:])[short]] = True
        return np.asarray(live)

    @shared_property
    def _history(self) -> Array:
        return self.history_of(np.asarray(np.isfinite(self.values).all(axis=1)))

    def history_of(self, complete: Array) -> Array:
        """As `history`, were just those samples complete."""
        begins = np.r_[True, ~complete[:-1]]
        begins[self.breaks()] = True
        return np.where(complete, since(begins), -1)

    def _filled_stretches(self) -> list[tuple[int, int]] | None:
        if (history := self.history()).min(initial=0) >= 0:
            return None
        filled = self.history_of(self.fillable())
        past = min(USUAL_PAST, filled.max() // 3 + 1)
        costly = (history >= past).sum() < HARMLESS_SHARE * (filled >= past).sum()
        return _stretches(filled) if costly else None

    @shared_property
    def _outline(self) -> Outline:
        lengths = np.sort(self.trial_lengths())
        timed = self.times is not None and np.isfinite(self.times).any()
        times = self.times if timed else np.array([0, lengths[-1] - 1]) / (self.sampling_rate or 1)
        durations: dict[str, Counter[int]] = {}
        for span in self.spans:
            durations.setdefault(span.name, Counter())[span.stop - span.start] += 1
        return Outline(
            self.channels,
            self.columns,
            _stretches(self.history()),
            len(lengths),
            int(lengths[len(lengths) // 2]),
            *class_names(self.labels),
            samples=len(self.values),
            sampling_rate=self.sampling_rate,
            span=(float(np.nanmin(np.asarray(times))), float(np.nanmax(np.asarray(times)))),
            dated=self.dated,
            events=dict(Counter(name for _, name in self.events)),
            not_positive=np.array(self.channels)[has_no_logarithm(self.values)].tolist(),
            durations={name: sorted(counts.items()) for name, counts in durations.items()},
            filled_stretches=self._filled_stretches(),
            categories=[*self.categories],
            text_columns={name: it.place for name, it in self.text_columns.items()},
            types=self.types,
            positions=self.positions,
            slower=self.slower,
            restated=self.restated,
            row_step=self.row_step,
            lists_events=self.event_list is not None,
            transformed=any(is_of_kind(note, "transformed") for note in self.notes),
        )

    @property
    def has_clock(self) -> bool:
        return self.times is not None or bool(self.sampling_rate)

    def clock(self) -> Array:
        """(sample,): the times, or else the seconds or the samples since each trial began."""
        if self.times is not None and np.isfinite(self.times).any():
            return self.times
        return self.in_trial() / (self.sampling_rate or 1)

    def in_trial(self) -> Array:
        """(sample,): how far each is from the start of its trial."""
        return since(np.isin(np.arange(len(self.values)), self.trial_starts))

    @property
    def row_step(self) -> float:
        """The usual time from one sample to the next, in the unit of the clock."""
        if self.sampling_rate or self.times is None:
            step = 1 / (self.sampling_rate or 1)  # that of a logger's minutes is rounded
            return round(step) if abs(step - round(step)) < 1e-5 * step else step
        steps = np.diff(self.times[:MOST_STEPS])
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0

    def noting(self, *notes: str) -> "Series":
        """With those notes too. None is given twice."""
        return replace(self, notes=tuple(dict.fromkeys([*self.notes, *notes])))

    def noting_channels(self, *notes: SeriesNote) -> "Series":
        """With those of the notes that list any channel."""
        return self.noting(*(note for note in notes if note.channels))

    def with_missing_count(self) -> "Series":
        """With a note of how many samples have a missing value now, if any has."""
        is_slower = np.isin(self.channels, [*self.slower])  # to wait for a reading is no hole
        count = np.count_nonzero(~(np.isfinite(self.values) | is_slower).all(axis=1))
        note = SeriesNote("missing count", count=count, samples=len(self.values))
        return self.without_missing_count().noting(*[note] if count else [])

    def without_missing_count(self) -> "Series":
        kept = (note for note in self.notes if not is_of_kind(note, "missing count"))
        return replace(self, notes=tuple(kept))

    def with_one_spelling(self) -> "Series":
        """Labels, or events, that are one word in several spellings take the commonest."""
        in_labels = {}
        if self.labels is not None and len(self.labels):
            names, which, lengths = _runs(self.labels)
            counts = np.bincount(which, lengths).astype(int).tolist()
            in_labels = respellings(dict(zip(map(str, names), counts, strict=True)))
        called = [name for _, name in self.events] + [span.name for span in self.spans]
        in_events = respellings(Counter(called))
        if not (changed := in_labels | in_events):
            return self
        note = (
            "Names that differ only in case, Unicode form, spaces or a full stop are one: "
            f"{listed(f'{rare} = {usual}' for rare, usual in changed.items())}."
        )
        return self.respelled(in_labels, in_events).noting(note)

    def respelled(self, in_labels: Mapping[str, str], in_events: Mapping[str, str]) -> "Series":
        labels = self.labels
        if labels is not None and in_labels:
            names, which, lengths = _runs(labels)
            labels = np.repeat(np.array([in_labels.get(it, it) for it in names])[which], lengths)
        return replace(
            self,
            labels=labels,
            events=tuple(dict.fromkeys((at, in_events.get(n, n)) for at, n in self.events)),
            spans=tuple(s._replace(name=in_events.get(s.name, s.name)) for s in self.spans),
        )

    def describe(self) -> dict[str, Any]:
        return self.outline().describe() | {"notes": [*map(str, self.notes)]}

    def digest(self) -> str:
        """A hash of all that a fit depends on, which leaves out the notes and the files' names."""
        about = {
            "shape": self.values.shape,
            "channels": self.channels,
            "trial_starts": self.trial_starts,
            "gaps": self.gaps,
            "sampling_rate": float(self.sampling_rate) if self.sampling_rate else None,
            "timed": self.times is not None,
            "dated": self.dated,
            "labels": None if self.labels is None else self.labels.tolist(),
            "events": self.events,
            "spans": self.spans,
            "uneven": self.uneven,
        }
        text = {
            name: it.coded
            for name, it in self.text_columns.items()
            if self.labels is None or not np.array_equal(it.coded.words(), self.labels)
        }
        if levels := {**self.categories, **{name: it.levels for name, it in text.items()}}:
            about["levels"] = levels
        digest = hashlib.sha256(json.dumps(about, default=np.generic.item).encode())
        for numbers in (self.values, self.times, *(it.codes for it in text.values())):
            if numbers is not None:
                digest.update(np.ascontiguousarray(numbers, dtype=float).data)
        return digest.hexdigest()

    def save(self, file: IO[bytes]) -> None:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields["notes"] = to_store(self.notes)
        arrays = {key: fields.pop(key) for key in BY_SAMPLE}
        arrays = {key: array for key, array in arrays.items() if array is not None}
        text = self.text_columns
        fields["text_columns"] = {name: (it.coded.levels, it.place) for name, it in text.items()}
        if text:
            arrays["text_codes"] = np.array([it.coded.codes for it in text.values()], np.float16)
        if events := fields.pop("event_list"):
            fields["event_kinds"] = events.names
            arrays |= {f"event_{key}": getattr(events, key) for key in EventList.ARRAYS}
        np.savez(file, fields=np.frombuffer(json.dumps(fields).encode(), np.uint8), **arrays)

    @classmethod
    def load(cls, path: Path | IO[bytes]) -> "Series":
        with np.load(path) as saved:
            fields: dict[str, Any] = {
                key: tuple(value) if isinstance(value, list) else value
                for key, value in json.loads(saved["fields"].tobytes()).items()
            }
            fields["events"] = tuple(map(tuple, fields.get("events", ())))
            fields["spans"] = tuple(Span(*span) for span in fields.get("spans", ()))
            fields["notes"] = from_store(fields)
            fields.pop("channel_notes", None)  # of format 2
            fields["categories"] = {k: (*it,) for k, it in fields.get("categories", {}).items()}
            arrays = {key: saved[key] for key in saved if key != "fields"}
            text = zip(
                fields.pop("text_columns", {}).items(), arrays.pop("text_codes", ()), strict=True
            )
            fields["text_columns"] = {
                name: TextColumn(Coded((*levels,), codes.astype(float)), place)
                for (name, (levels, place)), codes in text
            }
            if names := fields.pop("event_kinds", None):
                lists = (arrays.pop(f"event_{key}") for key in EventList.ARRAYS)
                fields["event_list"] = EventList(names, *lists)
            series = cls(**fields, **arrays)
        return series.with_one_spelling()  # a stored dataset may hold a label in two spellings


def _stretches(history: Array) -> list[tuple[int, int]]:
    last = (history >= 0) & np.r_[history[1:] <= 0, True]
    return sorted(Counter((history[last] + 1).tolist()).items())


def _runs(labels: Array) -> tuple[Array, Array, Array]:
    """The distinct labels; and of each run of one label, which it is and how long."""
    begins = np.flatnonzero(np.r_[True, labels[1:] != labels[:-1]])
    names, which = np.unique(labels[begins], return_inverse=True)
    return names, which, np.diff(begins, append=len(labels))


def has_no_logarithm(values: Array) -> Array:
    """(channel,). Counts with zeros have one, which is that of 1 + x."""
    lowest = np.fmin.reduce(values)
    wrong = np.asarray(lowest < 0)
    wrong[lowest == 0] = (values[:, lowest == 0] % 1 > 0).any(axis=0)
    return wrong
