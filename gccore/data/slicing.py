"""A window of a series, the samples of one state, or its reverse, as a series of its own."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series, Span


def window(series: Series, start: int, stop: int) -> Series:
    """The same stretch of every trial that reaches its end."""
    firsts = np.array(_covering(series, stop))
    samples = (firsts[:, None] + np.arange(start, stop)).ravel()
    starts = tuple(range(0, len(samples), stop - start))
    gaps = tuple(np.flatnonzero(np.isin(samples, series.gaps)).tolist())
    return series.taking(samples, trial_starts=starts, gaps=gaps, notes=(), mistyped=())


def only(series: Series, chosen: Array) -> Series:
    """The other samples become missing, so that no row reaches across a change of state."""
    changes = (np.flatnonzero(np.diff(chosen)) + 1).tolist()  # so that they are no holes to fill
    values = np.where(chosen[:, None], series.values, np.nan)
    gaps = tuple(sorted({*series.gaps, *changes}))
    return replace(series, values=values, gaps=gaps, notes=(), mistyped=())


def at_samples(series: Series, samples: Array, step: int = 1) -> Series:
    """Those samples, in order, which follow each other unbroken where they are `step` apart."""
    run = np.searchsorted(series.gaps, samples, "right")
    begins = np.diff(series.trial_of(samples), prepend=-1) != 0
    jumps = np.r_[False, (np.diff(samples) != step) | (np.diff(run) != 0)]
    starts = tuple(np.flatnonzero(begins).tolist())
    gaps = tuple(np.flatnonzero(jumps & ~begins).tolist())
    events, spans = _moved(series, samples, step)
    return series.taking(samples, trial_starts=starts, gaps=gaps, events=events, spans=spans)


def _moved(
    series: Series, samples: Array, step: int
) -> tuple[tuple[tuple[int, str], ...], tuple[Span, ...]]:
    """The events and spans, counted in the samples that are kept.

    A span keeps those that lay in it, and its event stays at its start. Any other event goes to
    the nearest sample.
    """
    spans, lasting = [], set()
    for span in series.spans:
        start, stop = np.searchsorted(samples, [span.start, span.stop]).tolist()
        if start < stop:
            spans.append(Span(start, stop, span.name))
            lasting.add((span.start, span.name))
    earliest = [at if (at, name) in lasting else at - step // 2 for at, name in series.events]
    places = np.searchsorted(samples, earliest).clip(max=len(samples) - 1)
    events = tuple(
        (int(place), name)
        for place, (at, name) in zip(places, series.events, strict=True)
        if abs(samples[place] - at) < step
    )
    return events, tuple(spans)


def reversed_in_time(series: Series) -> Series:
    end = len(series.values)
    starts = (0, *(end - start for start in series.trial_starts[:0:-1]))
    gaps = tuple(end - gap for gap in series.gaps[::-1])
    return series.taking(slice(None, None, -1), trial_starts=starts, gaps=gaps)


def times(series: Series, start: int, stop: int) -> dict[str, Any]:
    """A window's first and last date, or its half-open span in seconds or the file's own unit."""
    first, rate = _covering(series, stop)[0], series.sampling_rate
    span: list[Any] = [start / rate, stop / rate] if rate else [None, None]
    ends = None if series.times is None else series.times[[first + start, first + stop - 1]]
    if series.times is not None and ends is not None and np.isfinite(ends).all():
        if not series.dated:
            span = [round(float(ends[0]), 9), round(float(ends[1]) + (1 / rate if rate else 0), 9)]
        elif len(series.trial_starts) == 1 or len({*series.times[list(series.trial_starts)]}) == 1:
            unit: Any = "s" if rate else "D"
            span = np.datetime_as_string(ends.astype("datetime64[s]"), unit).tolist()
    return dict(zip(("start_time", "stop_time"), span, strict=True))


def moment(series: Series, sample: int) -> dict[str, Any]:
    """Where a sample lies: its trial, its place in that, both from 0, and its time or date."""
    trial = int(np.searchsorted(series.trial_starts, sample, "right")) - 1
    place, rate = sample - series.trial_starts[trial], series.sampling_rate
    time: Any = place / rate if rate else None
    if series.times is not None and np.isfinite(known := series.times[sample]):
        time = round(float(known), 9)
        if series.dated:
            time = str(known.astype("datetime64[s]")).removesuffix("T00:00:00")
    return {"trial": trial, "sample": int(place), "time": time}


def _covering(series: Series, stop: int) -> list[int]:
    edges = pairwise([*series.trial_starts, len(series.values)])
    return [first for first, end in edges if end - first >= stop]
