"""The step that channels share, where some are logged less often. An outline is enough to tell."""

from collections.abc import Collection, Sequence

from gccore.base.errors import InputError
from gccore.data.bins import MONTH, Bin
from gccore.data.electrodes import may_be_electrodes
from gccore.data.lagged import FEWEST_ROWS
from gccore.data.outline import Outline
from gccore.settings.preparation import Preparation

# Slower channels set the step if they are this share of those that it would keep: the first where
# they are up to FAR times as slow, as months are to years, and the second beyond that.
FAR, LEAST_SHARES = 12.5, (0.1, 2 / 3)
CALENDAR_SLACK = 1.11  # the longest month over the shortest


def too_slow(
    outline: Outline, how: Preparation, names: Sequence[str], insisted: Collection[str]
) -> list[str]:
    """Those of the names that the fit's step leaves out. By default, it suits `insisted`."""
    if outline.slower.keys().isdisjoint(names):
        return []
    paces = {name: outline.slower.get(name, 1.0) for name in names}
    if how.bin:
        _check(how.bin, outline)
        most = how.bin.length / outline.row_step
    else:
        most = max([_shared_pace(outline, paces), *(paces[it] for it in insisted if it in paces)])
    return [name for name in names if paces[name] > _slack(outline) * most]


def _shared_pace(outline: Outline, paces: dict[str, float]) -> float:
    """The slowest that is worth what it costs the quicker channels. An EEG is never slowed."""
    shared, slack = min(paces.values()), _slack(outline)
    for pace in sorted({*paces.values()}):
        quicker = [name for name, it in paces.items() if slack * it < pace]
        share = 1 - len(quicker) / sum(it <= slack * pace for it in paces.values())
        is_worth = share >= LEAST_SHARES[pace > FAR * shared] and not may_be_electrodes(quicker)
        if len(quicker) < 2 or (is_worth and outline.samples / pace >= 2 * FEWEST_ROWS):
            shared = pace
    return shared


def _slack(outline: Outline) -> float:
    return CALENDAR_SLACK if outline.dated else 1.001


def common_bin(outline: Outline, how: Preparation, kept: Sequence[str]) -> Bin | None:
    """The one that was asked for, or else that of the slowest channel. None keeps the rows."""
    in_seconds = outline.dated or outline.sampling_rate
    if asked := how.bin:
        _check(asked, outline)
        return Bin(asked.size, "second") if asked.unit == "own" and in_seconds else asked
    if (pace := max(outline.slower.get(name, 1) for name in kept)) == 1:
        return None
    return bin_of(pace, outline)


def bin_of(pace: float, outline: Outline) -> Bin:
    """That of a channel with so many rows to a step."""
    length = float(f"{pace * outline.row_step:.12g}")
    if outline.dated and length * CALENDAR_SLACK > MONTH:
        return Bin(round(length / MONTH), "month")
    return Bin(length, "second" if outline.dated or outline.sampling_rate else "own")


def _check(asked: Bin, outline: Outline) -> None:
    if asked.unit == "month" and not outline.dated:
        raise InputError(
            "To resample by the calendar takes dates, and the data have none.", "resample"
        )
    if asked.unit == "second" and not (outline.dated or outline.sampling_rate):
        way_out = "" if outline.lists_events else " Or give the read option sampling_rate."
        raise InputError(
            "The data's clock has no known unit. Give resample as a plain number in that unit, or "
            f"of samples if there is no clock.{way_out}",
            "resample",
        )
    if asked.length * _slack(outline) < outline.row_step and not outline.lists_events:
        own = bin_of(1, outline)
        raise InputError(
            f"resample is shorter than the data's own step of {own}, and gclab makes up no values. "
            "Give a longer one.",
            "resample",
        )
