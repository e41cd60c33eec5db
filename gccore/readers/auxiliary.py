"""Channels that serve the recorder, and measure nothing of the subject."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.readers import signals

TRIGGER_NAME = re.compile(
    r"(?i)(status|triggers?|trig|markers?|events?|(event|stim|stimulus)[ _]?(marker|trigger)s?"
    r"|sti(?=[ _]?\d)|uppt|utrg)([ _]?(channel|code|id|value))?[ _-]?\d*"
)
# A Neuromag has a channel for each bit of a trigger's code, and one of these for the whole code.
WHOLE_CODES = ("STI101", "STI 014")
# Head position, clocks and active shielding, as Neuromag and CTF name them. Files often give
# these no type.
_SYSTEM_NAME = re.compile(r"(CHPI|QUAT|HLC|SCLK|SYS) ?\d{2,}(-\d+)?|IAS(_\w+| ?\d+)|EXCI ?\d*")
# MNE's channel types, and then those of FieldTrip's `chantype`.
_SYSTEM_TYPES = {"chpi", "syst", "ias", "exci", "gof", "dipole", "ref_meg"}
_SYSTEM_TYPES |= {"headloc", "headloc_gof", "clock", "reserved"}
_SYSTEM_TYPES |= {"megref", "refmag", "refgrad", "refplanar"}
_TRIGGER_TYPES = {"stim", "trigger", "digital trigger", "analog trigger", "other trigger"}


def with_auxiliary(
    series: Series, types: Mapping[str, str], find_events: bool = True
) -> tuple[Series, list[signals.Mark]]:
    """Mark the trigger and system channels, and give the events that the triggers hold.

    types has the channels' types by name, as far as the file gives them.
    """
    columns = dict(zip(series.channels, series.values.T, strict=True))
    kinds = {name: types.get(name) for name in series.channels}
    named = (it for it in kinds if kinds[it] in _TRIGGER_TYPES or TRIGGER_NAME.fullmatch(it))
    coded = [name for name in named if holds_codes(columns[name])]
    typed = {name for name, kind in kinds.items() if kind in _SYSTEM_TYPES | _TRIGGER_TYPES}
    auxiliary = tuple(
        it for it in kinds if it in coded or it in typed or _SYSTEM_NAME.fullmatch(it)
    )
    sources = event_sources(coded) if find_events and len(series.trial_starts) == 1 else []
    marks = [mark for name in sources for mark in signals.onsets(columns[name])]
    return replace(series, auxiliary=auxiliary), marks


def holds_codes(values: Array) -> bool:
    """Whether it mostly stays at one level from a sample to the next, as no measurement does."""
    return bool(np.count_nonzero(np.diff(np.nan_to_num(values))) < len(values) / 2)


def event_sources(triggers: Sequence[str]) -> list[str]:
    """The trigger channels to take events from. Bit lines would repeat the whole code's events."""
    for whole in WHOLE_CODES:
        for name in triggers:
            if name.replace(" ", "") == whole.replace(" ", ""):
                return [name]
    return list(triggers)
