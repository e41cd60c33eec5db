"""From a table to a series."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.notes import SeriesNote, with_advice_on_text
from gccore.data.series import Series
from gccore.readers.auxiliary import event_sources
from gccore.readers.options import ReadOptions
from gccore.readers.signals import Mark, in_seconds, with_events
from gccore.readers.tables import long_form
from gccore.readers.tables.across import are_names
from gccore.readers.tables.categories import as_codes, text_columns
from gccore.readers.tables.clock import Clock, is_named_like_time
from gccore.readers.tables.dates import zone_of
from gccore.readers.tables.events import counted_events, event_columns
from gccore.readers.tables.grid import unrolled
from gccore.readers.tables.jitter import steadied
from gccore.readers.tables.layout import which_way
from gccore.readers.tables.long_form import CHANNEL_NAME
from gccore.readers.tables.numbered import SAMPLE_NAME, are_times, by_numbers
from gccore.readers.tables.roles import (
    Roles,
    at_rest,
    find_roles,
    has_few_values,
    refuse_words,
    trial_numbers,
)
from gccore.readers.tables.table import Column, Table
from gccore.readers.tables.timeline import lay_out
from gccore.readers.tables.transformations import transformed, without_codes
from gccore.readers.tables.trimming import trimmed, without_untimed_ends

MOST_CLOCK_CHANGES = 1000


def table_to_series(table: Table, options: ReadOptions, limits: Limits) -> Series:
    if table.stated_rate and not options.sampling_rate:
        options = options.changed(sampling_rate=table.stated_rate)
    if events := event_columns(table, options):
        return counted_events(events, options, limits).noting(*table.notes)
    table, codes = without_codes(trimmed(table, options))
    series = _of_samples(table, options, limits)
    return transformed(series, codes) if codes and options.transform else series


def _of_samples(table: Table, options: ReadOptions, limits: Limits) -> Series:
    table, roles = _wide((None if options.axes else unrolled(table)) or table, options, limits)
    if roles.clock and (timed := without_untimed_ends(table, roles.clock.times)):
        table, roles = _wide(timed, options, limits)
    if ordered := _in_numbered_order(table, roles):
        table, roles = _wide(ordered, options, limits)
    _refuse_unknown_order(roles)
    if not (options.axes or options.time):
        _refuse_named_rows(table, roles)
    notes = [*table.notes, *_notes(table, roles)]
    text = {} if options.channels else text_columns(table, roles)
    offered = [c for c in roles.text if c.name in text and len(text[c.name].coded.levels) > 1]
    left_out = [
        SeriesNote("left out", table.spares, why="constant"),
        SeriesNote(
            "left out", _names(table, [c for c in roles.text if c not in offered]), why="text"
        ),
        SeriesNote("text", _names(table, offered)),
    ]
    if not roles.channels:
        notes += [note for note in left_out if note.channels]
        why = "The file has no column of numbers to take as a channel."
        raise InputError(" ".join([why, *with_advice_on_text(notes)]))
    channels, categories = [*roles.channels], {}
    for at, column in enumerate(channels):
        if column.is_text:
            channels[at], categories[column.name] = as_codes(column)
            table = replace(table, storage=None)  # it has no room for the codes
        else:
            refuse_words(table, column)
    limits.check_size(len(table.lines), len(roles.channels))
    clock, label = roles.clock, roles.label
    trials = trial_numbers(roles.trials) if roles.trials else None
    if clock and (steady := steadied(clock, trials)):
        clock = steady
        notes.append(
            f"The times in {clock.column.name!r} jitter. The rows were taken as evenly spaced, in "
            "the order in which they stand."
        )
    line = lay_out(table, clock, trials, options)
    order = slice(None) if (np.diff(line.order) == 1).all() else line.order
    labels = _as_array(label)[order] if label else None
    sources = event_sources([column.name for column in roles.triggers])
    events = [mark for c in roles.triggers if c.name in sources for mark in _events(c, order)]
    # Beside a stated rate, dates are a computer's timestamps, and less exact than counting samples.
    timing = clock and not clock.counter and not (table.stated_rate and clock.dated)
    times = _times(clock, order, options.sampling_rate) if clock and timing else None
    taken = {column.name for column in roles.channels}
    spare = (name for at in count() if (name := f"x{at}") not in taken)
    series = Series(
        table.stacked(channels, order),
        tuple(column.name or next(spare) for column in roles.channels),
        trial_starts=tuple(np.flatnonzero(line.starts).tolist()),
        gaps=tuple(np.flatnonzero(line.gaps).tolist()),
        sampling_rate=options.sampling_rate or line.sampling_rate,
        labels=labels,
        notes=(*notes, *line.notes),
        times=times,
        dated=bool(clock and timing and clock.dated),
        zone=zone_of(clock.column.text()) if clock and clock.column.is_text else None,
        clock_changes=_clock_changes(clock) if clock and timing and clock.dated else (),
        date_order=clock.order if clock else None,
        uneven=line.uneven and times is not None,
        left_aside=tuple(column.name for column in table.columns if column.name not in taken)
        + table.gone,
        categories=categories,
        text_columns={name: it.taking(order) for name, it in text.items()},
    )
    if roles.subject:
        series = _with_subjects(series, roles.subject, roles.traits, line.order[line.starts])
    return with_events(series.noting_channels(*left_out), events)


def _clock_changes(clock: Clock) -> tuple[tuple[float, float], ...]:
    """Where the offset from UTC changes, as summer time begins or ends."""
    text = clock.column.text() if clock.column.is_text else None
    if text is None or (not zone_of(text) and not text.iloc[0].endswith("+00:00")):
        return ()
    order = np.argsort(clock.times)[: np.isfinite(clock.times).sum()]
    offsets = pd.factorize(text.str[-5:])[0][order]
    rows = order[np.flatnonzero(np.diff(offsets, prepend=-1))[:MOST_CLOCK_CHANGES]]
    first = zone_of(text) or 0
    return tuple((float(clock.times[it]), (zone_of(text.iloc[[it]]) or 0) - first) for it in rows)


def _with_subjects(
    series: Series, columns: list[Column], traits: list[Column], firsts: Array
) -> Series:
    """firsts are the rows at which the trials begin. An empty cell continues the one above."""
    first, *more = (column.text().replace("", None).ffill().bfill() for column in columns)
    names = first.str.cat(more, sep="/") if more else first
    known = pd.DataFrame({each.name: each.text().replace("", None) for each in traits})
    rows = known.groupby(names).first().to_dict("index") if traits else {}
    by_subject = {
        subject: {name: value for name, value in row.items() if pd.notna(value)}
        for subject, row in rows.items()
    }
    return replace(series, subjects=tuple(names.iloc[firsts]), traits=by_subject)


def _wide(table: Table, options: ReadOptions, limits: Limits) -> tuple[Table, Roles]:
    """In long form, the options may name channels that are not columns yet."""
    present = {column.name.casefold() for column in table.columns}
    known = {
        key: [name for name in names if name.casefold() in present]
        for key in ("channels", "exclude")
        if (names := getattr(options, key))
    }
    for_now = options.model_copy(update=known)
    roles = find_roles(table, for_now)
    if wide := long_form.widened(table, roles, options.variable, limits):
        trial = [name for name in options.trial if name not in wide.gone]
        subject = None if options.subject in wide.gone else options.subject
        rest = options.changed(channels=None, exclude=[], trial=trial, subject=subject)
        return wide, find_roles(wide, rest)
    return table, roles if for_now == options else find_roles(table, options)


def _times(clock: Clock, order: Array | slice, rate: float | None) -> Array | None:
    """A given rate turns a clock's own unit into seconds. None if the two do not agree."""
    times = clock.times[order] * (clock.seconds_per_unit or 1)
    return times if not rate or clock.dated else in_seconds(times, rate)


def _in_numbered_order(table: Table, roles: Roles) -> Table | None:
    """Where only the rows' names tell their order. None if they stand in it, or tell nothing."""
    clock = roles.clock and not roles.clock.counter and roles.clock.column
    for column in [clock] if clock else roles.text[:1]:
        if not column.is_text or roles.trials or (roles.clock and roles.clock.dated):
            continue
        names = column.text()
        of_samples = clock or SAMPLE_NAME.fullmatch(column.key) or SAMPLE_NAME.fullmatch(names[0])
        # Labels such as S12 may have been drawn by lot, and the rows be in order as they stand.
        may_be_astray = clock or names.is_monotonic_increasing or are_times(names.array)
        if of_samples and may_be_astray:
            return by_numbers(table, names.array)
    return None


def _refuse_unknown_order(roles: Roles) -> None:
    """Rows that ran from newest to oldest would turn every edge round."""
    if roles.clock and not roles.clock.counter:
        return
    if unread := [c for c in roles.text if is_named_like_time(c) and not has_few_values(c)]:
        column = unread[0]
        raise InputError(
            f"Column {column.name!r} is named like time, but {column.words.iloc[0][:40]!r} is no "
            "date that can be read, so the order of the rows is not known. Write dates as "
            "2020-12-31, or if the oldest row is first, leave the column out with the read "
            "option exclude."
        )


def _refuse_named_rows(table: Table, roles: Roles) -> None:
    """Where nothing keeps time and each row has a name of its own, the rows may be the series."""
    timed = roles.trials or (roles.clock and not roles.clock.counter)
    for column in [it for it in table.columns[:3] if it in roles.text][:1]:
        names, key = column.text(), column.key
        counts_samples = names.iloc[:20].str.fullmatch(SAMPLE_NAME).all()
        of_samples = SAMPLE_NAME.fullmatch(key) or counts_samples
        is_wide = len(table.columns) > len(names)
        suspect = CHANNEL_NAME.fullmatch(key) or is_wide or not (timed or of_samples)
        if suspect and not (roles.clock and roles.clock.dated) and are_names(names):
            raise which_way(len(names), len(table.columns), "a name on each row")


def _notes(table: Table, roles: Roles) -> Iterator[str]:
    for what, columns in {
        "Taken as time or a row count, not as channels": roles.keepers,
        "Taken as naming the trials": roles.trials,
        "Taken as traits of the subjects": roles.traits,
        "Taken as labels": [roles.label] if roles.label else [],
        "Taken as events, not as a channel": roles.triggers,
    }.items():
        if columns:
            yield f"{what}: {listed(_names(table, columns))}."
    if roles.clock and roles.clock.note:
        yield roles.clock.note


def _names(table: Table, columns: list[Column]) -> tuple[str, ...]:
    return tuple(column.name or f"column {table.columns.index(column) + 1}" for column in columns)


def _events(column: Column, order: Array | slice) -> list[Mark]:
    """A word lasts for as many rows as repeat it. A number is a pulse, whose width says nothing."""
    names = np.where(at_rest(column), "", _as_array(column))[order]
    words = {*column.words.unique()}
    starts = np.flatnonzero(np.r_[True, names[1:] != names[:-1]]).tolist()
    return [
        Mark(start, stop if name in words else start, name)
        for start, stop in zip(starts, [*starts[1:], len(names)], strict=True)
        if (name := str(names[start]))
    ]


def _as_array(column: Column) -> Array:
    which, distinct = pd.factorize(column.text())
    return np.asarray(np.array([*distinct], dtype=str)[which])
