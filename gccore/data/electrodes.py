"""Telling from their names whether channels are electrodes of the 10-20 system or a finer grid."""

import re
from collections.abc import Sequence

OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
LEAST_ELECTRODE_SHARE = 0.7
_OF_TEN_TWENTY = re.compile(r"f[3478]|c[34]|t[78]|p[3478]|o[12]")
_OF_THE_HEAD = re.compile(r"(?i)(?<![a-z])([is]?eeg|meg|ecog|lfp|electrode)(?![a-z])")
_ELECTRODE = re.compile(
    r"(?:eeg[ _]?)?((?:fp|[afcptoinm]{1,3})(?:z|\d{1,2}h?))\.*(?:-(?:ref|le|avg?|[am][12]))?"
)


def electrode_names(channels: Sequence[str]) -> list[str | None]:
    """Each channel's name as an electrode, in lower case, or None if it is not spelled like one."""
    found = [_ELECTRODE.fullmatch(name.lower().strip()) for name in channels]
    return [OLD_NAMES.get(match[1], match[1]) if match else None for match in found]


def cover_a_scalp(names: Sequence[str | None]) -> bool:
    """Whether most are electrodes, each in its own place. c1, c2, c3 are more likely numbered."""
    known = [name for name in names if name]
    if len(known) < LEAST_ELECTRODE_SHARE * len(names) or len({*known}) < len(known):
        return False
    return len({name[0] for name in known}) > 1 or any("z" in name for name in known)


def are_plainly_eeg(channels: Sequence[str]) -> bool:
    """Stricter than `cover_a_scalp`, which no2, o3 and pm10 would pass for."""
    names = electrode_names(channels)
    known = [name for name in names if name]
    telling = any(name.endswith("z") or name.startswith("fp") for name in known)
    return cover_a_scalp(names) and (telling or all(map(_OF_TEN_TWENTY.fullmatch, known)))


def may_be_electrodes(channels: Sequence[str]) -> bool:
    """Looser than `cover_a_scalp`: they may also be named like EEG 001, or Fp1-F7."""
    firsts = [*dict.fromkeys(name.partition("-")[0] for name in channels)]
    return cover_a_scalp(electrode_names(firsts)) or any(map(_OF_THE_HEAD.search, channels))
