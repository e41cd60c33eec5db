"""Keeping a series' notes true when channels or samples are left out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.data.series import ChannelNote, Series


def with_channel_notes(series: Series, *notes: ChannelNote) -> Series:
    """Add those of the notes that name any channel."""
    named = [note for note in notes if note.channels]
    return replace(
        series,
        notes=tuple(dict.fromkeys([*series.notes, *(note.text for note in named)])),
        channel_notes=tuple(dict.fromkeys([*series.channel_notes, *named])),
    )


def speaking_only_of(series: Series, wanted: Callable[[str], bool]) -> Series:
    """Take the channels that the user does not want out of the notes that list channels."""
    narrowed = {
        note.text: note._replace(channels=tuple(filter(wanted, note.channels)))
        for note in series.channel_notes
    }
    texts = {text: note.text if note.channels else "" for text, note in narrowed.items()}
    return replace(
        series,
        notes=tuple(dict.fromkeys(filter(None, (texts.get(text, text) for text in series.notes)))),
        channel_notes=tuple(note for note in narrowed.values() if note.channels),
    )


def with_missing_count(series: Series) -> Series:
    """Add a note of how many samples have a missing value, if any has."""
    if not (count := int(_incomplete(series).sum())):
        return series
    note = _missing_count(count, len(series.values))
    return replace(series, notes=tuple(dict.fromkeys([*series.notes, note])))


def without_missing_count(series: Series) -> Series:
    """Take that note away, before the samples that it counts are changed.

    It is found by making it again. A stored dataset that joins several files may have one for each
    of them too, so each trial's is made as well. A stored note may go on after the count.
    """
    incomplete, starts = _incomplete(series), series.trial_starts
    counts = np.add.reduceat(incomplete, starts, dtype=int).tolist()
    lengths = np.diff([*starts, len(incomplete)]).tolist()
    stale = {*map(_missing_count, [sum(counts), *counts], [len(incomplete), *lengths])}
    return replace(series, notes=tuple(it for it in series.notes if not it.startswith((*stale,))))


def _incomplete(series: Series) -> Array:
    return np.asarray(~np.isfinite(series.values).all(axis=1))


def _missing_count(incomplete: int, samples: int) -> str:
    return f"{incomplete} of {samples} samples have a missing value."
