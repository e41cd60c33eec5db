"""The outline that a series will have once it is prepared, told without its values.

It errs on the side of more rows, so a job that is refused on it could never have worked.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, inf
from typing import Any

import numpy as np

from gccore.base.errors import InputError, listed
from gccore.base.limits import DEFAULT_LIMITS, Limits
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.outline import Outline
from gccore.prepare.naming import (
    ALL,
    angle_channels,
    category_channels,
    differences,
    kept_channels,
    logged_channels,
    named,
    no_logarithm,
    refuse_among,
    slow_channels,
    with_text_columns,
)
from gccore.prepare.pace import bin_of, common_bin
from gccore.prepare.reference import electrodes
from gccore.settings.components import count_sources
from gccore.settings.preparation import Preparation
from gccore.settings.settings import Settings

LOWEST_CYCLES = 1e-6  # per sample; a filter below that is lost in rounding


def expected(
    outline: Outline,
    how: Preparation,
    covariates: list[str],
    limits: Limits = DEFAULT_LIMITS,
    fewest_rows: int = FEWEST_ROWS,
) -> Outline:
    """With components, its channels are only as many as the sources will be."""
    outline = _after_the_steps(outline, how, covariates, limits, fewest_rows)
    if not how.components:
        return outline
    others = [name for name in outline.channels if name in covariates]
    count = count_sources(how.components, len(outline.channels) - len(others), outline.rows(0))
    return replace(outline, channels=[*(f"IC{at + 1}" for at in range(count)), *others])


def done_unasked(outline: Outline, settings: Settings) -> dict[str, Any]:
    """For a result's provenance: the steps that the data call for, which no setting spells out."""
    outline, found = with_text_columns(outline, settings), dict[str, Any]()
    names = kept_channels(outline, settings, settings.covariates)
    if step := common_bin(outline, settings, names):
        found["rebinned"] = {"step": str(step), "of": "asked" if settings.resample else "shared"}
    if outline.lists_events:
        found["rebinned"] = {"step": str(step or bin_of(1, outline)), "of": "events"}
    if not settings.channels and (restated := [it for it in outline.restated if it not in names]):
        found["restated"] = restated
    return found | ({"transformed": True} if outline.transformed else {})


def _after_the_steps(
    outline: Outline, how: Preparation, covariates: list[str], limits: Limits, fewest_rows: int
) -> Outline:
    outline = with_text_columns(outline.when_filled(how.clean), how)
    names = kept_channels(outline, how, covariates)
    if how.reference:
        electrodes(outline, how, covariates)  # for its refusals
    outline = _at_one_step(outline, how, covariates, names, limits, fewest_rows)
    _check_categories(outline, how, names)
    logged = logged_channels(outline, how, names)
    ranged = how.start_time is not None or how.stop_time is not None
    if not ranged and (wrong := [name for name in logged if name in outline.not_positive]):
        raise no_logarithm(wrong)
    _check_filters(how, outline.sampling_rate)
    lost = max(differences(outline, how, names))
    if ranged:
        _check_range(outline, how)
    stretches, factor = outline.stretches, how.downsample or 1
    if len(names) < len(outline.channels) and outline.samples > outline.rows(0):
        stretches = [(outline.samples, 1)]  # the missing values may all be in the other channels
    outline = replace(
        outline,
        channels=names,
        stretches=[(max(ceil(length / factor) - lost, 0), count) for length, count in stretches],
        trial_length=ceil(outline.trial_length / factor),
        sampling_rate=outline.sampling_rate and outline.sampling_rate / factor,
    )
    if not how.events:
        if how.tmin is not None or how.tmax is not None:
            raise InputError(
                "tmin and tmax say what to cut around events. Set events too.", "events"
            )
        return outline
    classes = event_names(outline, how)
    if not outline.sampling_rate:
        raise InputError(
            "Cutting around events needs a sampling rate. Give the read option sampling_rate."
        )
    first, last = trial_span(how, outline.sampling_rate)
    if last is None:
        lengths = [
            (max(ceil(length / factor) - first, 0), count)
            for name in classes
            for length, count in outline.durations[name]
        ]
    elif (last - first) * factor > outline.samples:
        raise InputError("tmin to tmax, in seconds, is longer than the recording.", "tmax")
    else:
        lengths = [(last - first, sum(outline.events[name] for name in classes))]
    if not (longest := max(length for length, _ in lengths)):
        raise InputError(
            "tmin, in seconds, is past the end of every event. Lower it, or set tmax.", "tmin"
        )
    limits.check_size(sum(length * count for length, count in lengths), len(names))
    return replace(
        outline,
        stretches=lengths,
        n_trials=sum(count for _, count in lengths),
        trial_length=longest,
        classes=classes,
        scored=False,
    )


def _at_one_step(
    outline: Outline,
    how: Preparation,
    covariates: list[str],
    names: Sequence[str],
    limits: Limits,
    fewest_rows: int,
) -> Outline:
    if len(names) < 2 and (slow := slow_channels(outline, how, covariates)):
        longer = bin_of(min(outline.slower[name] for name in slow), outline).typed()
        raise InputError(
            f"{listed(slow)} are logged less often than resample, which leaves no graph. Set "
            f"resample={longer}.",
            "resample",
        )
    if not (step := common_bin(outline, how, names)):
        return outline
    row_step = outline.row_step or 1 / (outline.sampling_rate or inf)  # one of format 2 has none
    if not row_step:
        return replace(outline, sampling_rate=step.rate(outline.dated))
    factor = step.length / row_step
    # A bin may hold fewer rows than it has room for, as a month of trading days does.
    reach = (outline.span[1] - outline.span[0]) / step.length + 2
    rows = outline.samples / outline.n_trials
    length = ceil(max(rows / factor, min(reach, rows)))
    if length * outline.n_trials <= fewest_rows:
        raise InputError(
            f"At a step of {step} there are at most {length * outline.n_trials} samples, and a fit "
            f"needs over {fewest_rows}. Give a longer series, or a shorter resample.",
            "resample",
        )
    limits.check_size(ceil(outline.samples / factor), len(names))
    return replace(
        outline,
        stretches=[(length, outline.n_trials)],
        samples=length * outline.n_trials,
        trial_length=ceil(outline.trial_length / factor),
        sampling_rate=step.rate(outline.dated),
        not_positive=[],
        durations={
            name: [(ceil(size / factor) + 1, count) for size, count in each]
            for name, each in outline.durations.items()
        },
    )


def event_names(outline: Outline, how: Preparation) -> list[str]:
    """The events that give trials. With no tmax, only those that have a duration can."""
    names = asked_events(outline, how)
    if how.tmax is not None:
        return names
    brief = [name for name in names if name not in outline.durations]
    if brief == names or (brief and how.events != [ALL]):
        raise InputError(
            f"No duration is known for {listed(brief)}. Set tmax, and perhaps tmin: the seconds "
            "from each event that a trial covers.",
            "tmax",
        )
    return [name for name in names if name not in brief]


def asked_events(outline: Outline, how: Preparation) -> list[str]:
    """With no tmax, that may be one whose onset was not recorded."""
    known = [*{**outline.events, **(outline.durations if how.tmax is None else {})}]
    if not known:
        raise InputError("The recording has no events to cut around.", "events")
    return sorted(named(how.events or [], known, "events", "events"))


def trial_span(how: Preparation, rate: float) -> tuple[int, int | None]:
    """In samples from the event, half-open. With no tmax, the end is each event's own."""
    first = round((how.tmin or 0) * rate)
    if how.tmax is None:
        return first, None
    if (last := round(how.tmax * rate)) <= first:
        raise InputError(
            "tmax must be at least a sample later than tmin. Both are in seconds.", "tmax"
        )
    return first, last


def _check_categories(outline: Outline, how: Preparation, kept: tuple[str, ...]) -> None:
    """A filter delays what it passes, so a channel that it left alone would seem to lead."""
    categories = category_channels(outline, how, kept)
    refuse_among("angles", angle_channels(outline, how, kept), categories, "categories")
    for setting in ("notch", "band_pass", "downsample"):
        if categories and getattr(how, setting):
            raise InputError(
                f"{setting} filters every channel, and categories such as {listed(categories)} "
                f"cannot be filtered. Leave {setting} unset, or leave them out with the setting "
                "channels.",
                setting,
            )


def _check_filters(how: Preparation, rate: float | None) -> None:
    for name, frequencies in (("band_pass", how.band_pass), ("notch", how.notch)):
        if not frequencies:
            continue
        if not rate:
            raise InputError(f"{name} is in Hz, so it needs the read option sampling_rate.", name)
        if max(frequencies) >= (top := rate / 2):
            raise InputError(f"{name} must lie below {top:g} Hz, half the sampling rate.", name)
        if any(0 < hertz < LOWEST_CYCLES * rate for hertz in frequencies):
            raise InputError(f"{name} cannot be as low as that, at a rate of {rate:g} Hz.", name)


def _check_range(outline: Outline, how: Preparation) -> None:
    low, high = how.time_range(outline.dated)
    first, last = outline.span
    if low >= high or low > last or high <= first:
        ends: Any = [f"{end:g}{' s' * bool(outline.sampling_rate)}" for end in outline.span]
        if outline.dated:
            ends = np.array(outline.span).astype("datetime64[s]")
        raise InputError(
            f"No sample lies between start_time and stop_time. The data run from {ends[0]} to "
            f"{ends[1]}.",
            "start_time",
        )
