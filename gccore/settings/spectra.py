"""How bands of frequency and blocks of channels are written, and whether they suit a series."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from gccore.base.errors import InputError, listed
from gccore.base.options import as_list, as_range
from gccore.data.lookup import as_spelled

EEG_BANDS = {
    "delta": (1, 4),
    "theta": (4, 8),
    "alpha": (8, 13),
    "beta": (13, 30),
    "gamma": (30, 45),
}
MOST_BANDS, MOST_BLOCK_CHANNELS = 30, 2000


def _entries(given: Any) -> Any:
    if isinstance(given, str) and given.startswith("{"):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    if isinstance(given, Mapping):
        return [*given.items()]
    return as_list(given)


def _as_bands(given: Any) -> Any:
    if not isinstance(entries := _entries(given), list | tuple):
        return entries
    bands: list[Any] = []
    for entry in entries[: MOST_BANDS + 1]:
        if isinstance(entry, Mapping) and entry.keys() == {"name", "low", "high"}:
            entry = entry["name"], entry["low"], entry["high"]
        if not isinstance(entry, str):
            paired = (
                isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[0], str)
            )
            bands.append((entry[0], *as_range(entry[1])) if paired else entry)
        elif (word := entry.lower()) == "eeg":
            bands += [(name, *span) for name, span in EEG_BANDS.items()]
        elif word in EEG_BANDS:
            bands.append((word, *EEG_BANDS[word]))
        else:
            name, _, span = entry.rpartition(":")
            try:
                bands.append(((name or span).strip(), *map(float, as_range(span))))
            except ValueError:
                raise ValueError(f"Write a band as alpha:8-13, not {entry[:40]!r}.") from None
    return bands


def _sound_bands(bands: list[tuple[str, float, float]]) -> list[tuple[str, float, float]]:
    for name, low, high in bands:
        if not 0 <= low < high:
            raise ValueError(f"Band {name[:40]!r} must run upwards from 0 or more, as alpha:8-13.")
    _refuse_repeats([name for name, *_ in bands], "Two bands are named {}.")
    return bands


def _as_blocks(given: Any) -> Any:
    if not isinstance(entries := _entries(given), list | tuple):
        return entries
    blocks = []
    for entry in entries[: MOST_BLOCK_CHANNELS + 1]:
        if isinstance(entry, str):
            name, colon, members = entry.partition(":")
            entry = name.strip(), members if colon else entry
        if isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[1], str):
            entry = entry[0], [member.strip() for member in entry[1].split("+") if member.strip()]
        blocks.append(entry)
    return blocks


def _sound_blocks(blocks: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    if len(blocks) < 2 or not all(name and members for name, members in blocks):
        raise ValueError("Give 2 blocks or more, each named, as real:gdp+investment,prices:cpi.")
    if sum(len(members) for _, members in blocks) > MOST_BLOCK_CHANNELS:
        raise ValueError(f"The blocks may name at most {MOST_BLOCK_CHANNELS:,} channels.")
    _refuse_repeats([name for name, _ in blocks], "Two blocks are named {}.")
    return blocks


def _refuse_repeats(names: Sequence[str], message: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(message.format(listed(repeated)))


Bands = Annotated[
    list[tuple[str, float, float]],
    Field(min_length=1, max_length=MOST_BANDS),
    AfterValidator(_sound_bands),
    BeforeValidator(_as_bands),
]
Blocks = Annotated[
    list[tuple[str, Annotated[list[str], Field(fail_fast=True)]]],
    Field(fail_fast=True),
    AfterValidator(_sound_blocks),
    BeforeValidator(_as_blocks),
]


def named_blocks(blocks: Blocks, nodes: Sequence[str]) -> Blocks:
    """With each channel spelt as the series spells it."""
    found = [
        (block, [as_spelled(name, nodes, "blocks", "channels") for name in members])
        for block, members in blocks
    ]
    members = [name for _, channels in found for name in channels]
    _refuse_repeats(members, "blocks names {} more than once. A channel can be in one block only.")
    return found


def check_bands(bands: Bands, rate: float | None) -> None:
    """A band past what the data hold stays empty. To have only such bands is a mistake."""
    if not rate and max(high for *_, high in bands) > 0.5:
        raise InputError(
            "The data have no sampling rate, so bands are in cycles per sample, up to 0.5. For Hz, "
            "give the read option sampling_rate.",
            "bands",
        )
    if rate and min(low for _, low, _ in bands) >= rate / 2:
        raise InputError(
            f"No band lies below {rate / 2:g} Hz, which is half the sampling rate.", "bands"
        )
