"""Tables with a row for each event, which gives its time and its kind: spikes, alarms or trades."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.labels import respellings
from gccore.data.series import Series
from gccore.readers.binning import as_counts
from gccore.readers.options import ReadOptions
from gccore.readers.tables.clock import Clock, find_clock
from gccore.readers.tables.roles import (
    LABEL_NAME,
    SUBJECT_NAME,
    TRIAL_NAME,
    has_few_values,
    trial_numbers,
)
from gccore.readers.tables.table import Column, Table

GLANCED_ROWS, FEWEST_ROWS, MOST_COLUMNS = 3000, 40, 16
_NUMBERED = r"( ?(id|ids|code|no|nr|number|name|type|kind|tag|index))?"
# These names tell a list of events even beside measurements, such as a spike's size or a price.
_PLAIN_KIND = re.compile(
    rf"(spike )?(units?|clusters?|neurons?|cell|alarm|alert|symbol|ticker){_NUMBERED}"
)
_KIND = re.compile(
    rf"(event|kind|type|category|code|tag|name|channel|source|sender|message|description){_NUMBERED}"
)
_STATE = re.compile(r"(.* )?(state|status|action|transition)")
_STARTS = r"(?i)activ(e|ated)|on|(in )?alarm|alm|raised?|set|triggered|firing"
_ENDS = r"(?i)clear(ed)?|inactive|off|rtn|return(ed)?( to normal)?|normal|ok|reset|resolved|ack\w*"
_TIME = re.compile(r"(.* )?(times?|timestamps?|onset|t|ts)( (?P<unit>s|sec|seconds|ms|msec))?")
NONE = "none"


@dataclass(frozen=True)
class EventColumns:
    kind: Column
    clock: Clock
    keepers: list[Column]  # all that keep time or count rows
    trials: list[Column]
    subject: Column | None
    label: Column | None  # of each trial
    state: Column | None  # which tells an alarm's start from its end
    names: tuple[str, ...]  # of all the table's columns

    @property
    def used(self) -> list[Column]:
        ours = self.kind, self.clock.column, *self.trials, self.label, self.state
        return [*dict.fromkeys(filter(None, ours))]


def event_columns(table: Table, options: ReadOptions) -> EventColumns | None:
    """None unless the table is such a list."""
    if (kind := _kind_column(table, options)) is None:
        return None
    trials = _trial_columns(table, options, kind)
    clock, keepers = _clock(table, options, [kind, *trials])
    if clock is None:
        why = "A list of events needs their times. Name that column with the read option time."
        raise InputError(why, "time")
    subjects = [it for it in trials if SUBJECT_NAME.fullmatch(it.key) or it.name == options.subject]
    labels = [it for it in table.columns if LABEL_NAME.fullmatch(it.key) and it is not kind]
    labels = [table.column(options.label, "label")] if options.label else labels
    subject, label = (next(iter(it), None) if trials else None for it in (subjects, labels))
    names = tuple(column.name for column in table.columns)
    states = (it for it in table.columns if it.is_text and _STATE.fullmatch(it.key))
    state = next((it for it in states if it not in (kind, label) and _starts_and_ends(it)), None)
    return EventColumns(kind, clock, keepers, trials, subject, label, state, names)


def _starts_and_ends(column: Column) -> bool:
    """A status that is `ok` or `failed` does not: each of its rows is an event."""
    return bool(_says(column, _STARTS).any() and _says(column, _ENDS).any())


def _says(column: Column, pattern: str) -> Array:
    """(row,)."""
    codes, words = pd.factorize(column.text())
    return np.isin(codes, np.flatnonzero(words.str.fullmatch(pattern)))


def counted_events(columns: EventColumns, options: ReadOptions, limits: Limits) -> Series:
    clock, (codes, names) = columns.clock, _coded(columns.kind)
    known = np.isfinite(clock.times) & (codes >= 0)
    unknown = np.count_nonzero(~known)
    known &= ~_says(columns.state, _ENDS) if columns.state else True
    rows = slice(None) if known.all() else known
    trials = trial_numbers(columns.trials)[rows] if columns.trials else None
    unit, times = clock.seconds_per_unit, clock.times[rows]
    times = times if unit in (None, 1) else times * unit
    how = options.sampling_rate, unit is not None, clock.dated
    series = as_counts(names, times, codes[rows], trials, limits, *how)
    if trials is not None:
        firsts = np.flatnonzero(known)[np.unique(trials, return_index=True)[1]]
        series = _with_design(series, columns, firsts)
    notes = [f"Each row is an event, and {columns.kind.name or 'one column'!r} is its kind."]
    if unknown:
        notes.append(f"Passed over {unknown:,} rows with no time or no kind.")
    if columns.state:
        notes.append(f"Only the onsets were counted, as {columns.state.name!r} tells them.")
    used = {"", *(it.name for it in (*columns.used, *columns.keepers)), *options.exclude}
    if unused := [name for name in columns.names if name not in used]:
        notes.append(
            f"A count has no use for {listed(unused)}. The read option kind names another column "
            "of kinds, and kind=none says that the rows are samples."
        )
    return replace(series, notes=(*notes, *series.notes), left_aside=columns.names)


def _kind_column(table: Table, options: ReadOptions) -> Column | None:
    if options.kind:
        return None if options.kind.lower() == NONE else table.column(options.kind, "kind")
    is_small = len(table.lines) < FEWEST_ROWS or len(table.columns) > MOST_COLUMNS
    if is_small or options.variable or options.axes:
        return None
    head = table.at_rows(np.arange(min(len(table.lines), GLANCED_ROWS)))
    is_pair = len(head.columns) == 2 and not any(column.name for column in head.columns)
    ranks = [
        (0 if _PLAIN_KIND.fullmatch(it.key) else 1 if _KIND.fullmatch(it.key) else 2, at)
        for at, it in enumerate(head.columns)
        if it.is_text or is_pair or _PLAIN_KIND.fullmatch(it.key) or _KIND.fullmatch(it.key)
        if has_few_values(it) and not (TRIAL_NAME.fullmatch(it.key) and len(head.columns) > 2)
        if it.name not in (options.channels or ())
    ]
    with suppress(InputError):  # the usual reading will say what is wrong
        for rank, at in sorted(ranks):
            if _lists_events(head, options, head.columns[at], beside_values=rank == 0):
                return table.columns[at]
    return None


def _lists_events(head: Table, options: ReadOptions, kind: Column, beside_values: bool) -> bool:
    """Whether its rows come when they will. Samples, even in long form, keep to a schedule."""
    trials = _trial_columns(head, options, kind)
    clock, keepers = _clock(head, options, [kind, *trials])
    if clock is None or clock.counter or (kind.is_text and _is_clock(kind, options)):
        return False
    free = (it for it in head.columns if it not in (kind, *keepers, *trials))
    measured = [it for it in free if it.has_numbers and it.name not in options.exclude]
    if (has_values := bool(measured)) and (not beside_values or _is_a_status(kind, measured)):
        return False
    rows = pd.DataFrame({"kind": kind.text(), "time": clock.times})
    rows["trial"] = trial_numbers(trials) if trials else 0
    rows = rows.dropna().sort_values("time")
    own, pooled = (rows.groupby(by)["time"].diff().dropna() for by in (["trial", "kind"], "trial"))
    if not has_values and (own == 0).mean() > 0.2:  # several of a kind on one date
        return True
    is_shared = has_values and (pooled == 0).mean() > 0.5
    return len(own) > 0 and not is_shared and _is_irregular(own) and _is_irregular(pooled)


def _is_a_status(kind: Column, measured: list[Column]) -> bool:
    """Whether a column of alarms stands in a plain log: it can be off, or the values run on."""
    if not kind.key.startswith(("alarm", "alert")):
        return False
    columns = (pd.Series(it.numbers) for it in measured)
    memory = max(it.autocorr() if it.nunique() > 2 else 0 for it in columns)
    return bool(_says(kind, _ENDS).any() or memory > 4 / len(kind.numbers) ** 0.5)


def _is_irregular(steps: pd.Series) -> bool:
    """Between events that come by chance, the upper quartile is nearly five times the lower."""
    low, high = steps.quantile([0.25, 0.75])
    return bool(high >= 2 * low and high > 0)


def _is_clock(column: Column, options: ReadOptions) -> bool:
    return find_clock([column], None, options.date_order)[0] is not None


def _trial_columns(table: Table, options: ReadOptions, kind: Column) -> list[Column]:
    asked = [table.column(name, "trial") for name in options.trial]
    asked += [table.column(options.subject, "subject")] if options.subject else []
    named = (it for it in table.columns if TRIAL_NAME.fullmatch(it.key) and it is not kind)
    return asked or [it for it in named if it.key != "id" and has_few_values(it)]


def _clock(
    table: Table, options: ReadOptions, taken: list[Column]
) -> tuple[Clock | None, list[Column]]:
    """A list that is sorted by kind has times that go back and forth, so a name is enough."""
    free = [column for column in table.columns if column not in taken]
    named = [
        it for it in free if not it.is_text and (_TIME.fullmatch(it.key) or _only_rises(it, free))
    ]
    time = table.column(options.time, "time") if options.time else next(iter(named), None)
    clock, keepers = find_clock(free, time, options.date_order)
    if clock and not clock.seconds_per_unit and (name := _TIME.fullmatch(clock.column.key)):
        is_whole = (
            not name["unit"] and not (clock.times[:GLANCED_ROWS] % 1 > 0).any()
        )  # as samples are
        seconds = None if is_whole else 1e-3 if name["unit"] in ("ms", "msec") else 1.0
        clock = replace(clock, seconds_per_unit=seconds)
    return clock, keepers


def _only_rises(column: Column, free: list[Column]) -> bool:
    """Whether it is the only other column, and rises but for where a new kind begins."""
    return len(free) == 1 and bool(np.mean(np.diff(column.numbers[:GLANCED_ROWS]) >= 0) > 0.9)


def _coded(kind: Column) -> tuple[Array, list[str]]:
    """Each row's place among the kinds, or -1. Numbers go in their order, and words in theirs."""
    codes, found = pd.factorize(kind.text() if len(kind.words) else kind.numbers, sort=True)
    if not (len(kind.words) or kind.value_labels):
        lead = f"{kind.name} " * bool(kind.name)
        return codes.astype(np.int32), [f"{lead}{number:.15g}" for number in found]
    words = [kind.value_labels.get(it, str(it)) for it in found]
    usual = respellings(dict(zip(words, np.bincount(codes + 1)[1:].tolist(), strict=True)))
    names = sorted({usual.get(it, it) for it in words} - {""}, key=_by_their_numbers)
    places = {name: at for at, name in enumerate(names)}
    return np.array([*(places.get(usual.get(it, it), -1) for it in words), -1], np.int32)[
        codes
    ], names


def _by_their_numbers(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda it: it[0].zfill(12), name.casefold()), name


def _with_design(series: Series, columns: EventColumns, firsts: Array) -> Series:
    """With each trial's subject and label, from its first row."""
    if columns.subject:
        series = replace(series, subjects=tuple(columns.subject.text().iloc[firsts]))
    if columns.label:
        by_trial = np.array([*columns.label.text().iloc[firsts]], dtype=str)
        series = replace(series, labels=by_trial.repeat(series.trial_lengths()))
    return series
