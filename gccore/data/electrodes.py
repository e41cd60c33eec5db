"""Telling from their names whether channels are electrodes of the 10-20 system or a finer grid."""

import re
from collections.abc import Sequence

OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
LEAST_ELECTRODE_SHARE = 0.7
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
