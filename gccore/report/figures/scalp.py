"""Where electrodes of the 10-20 system, and its finer grids, lie on a head seen from above."""

import re
from functools import cache

import numpy as np

from gccore.base.arrays import Array

OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
EARS = {"a1": (-1.2, 0.0), "a2": (1.2, 0.0), "m1": (-1.12, -0.45), "m2": (1.12, -0.45)}
LEAST_ELECTRODE_SHARE = 0.7
_ELECTRODE = re.compile(
    r"(?:eeg[ _]?)?((?:fp|[afcptoinm]{1,3})(?:z|\d{1,2}h?))\.*(?:-(?:ref|le|avg?|[am][12]))?"
)


def positions(channels: list[str]) -> Array | None:
    """(channel, 2), with the ears at ±1. Other channels stand in a row below. None if no head."""
    found = [_ELECTRODE.fullmatch(name.lower().strip()) for name in channels]
    names = [OLD_NAMES.get(match[1], match[1]) if match else None for match in found]
    if sum(map(bool, names)) < LEAST_ELECTRODE_SHARE * len(channels):
        return None
    placed = [name for name in names if name in _montage()]
    if len(placed) < LEAST_ELECTRODE_SHARE * len(channels) or len({*placed}) < len(placed):
        return None
    initials = {name[0] for name in placed if name}
    if len(initials) == 1 and not any(name and "z" in name for name in placed):
        return None  # c1, c2, c3 are more likely just numbered
    spare = iter(np.linspace(-1, 1, len(names) - len(placed) + 2)[1:-1])
    return np.array([_montage()[it] if it in placed else (next(spare), -1.25) for it in names])


@cache
def _montage() -> dict[str | None, tuple[float, float]]:
    """MNE's idealised positions, with the distance from the crown kept."""
    import mne

    places: dict[str | None, tuple[float, float]] = {}
    montage = mne.channels.make_standard_montage("spherical_1005")
    for name, (x, y, z) in montage.get_positions()["ch_pos"].items():
        radius, angle = np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
        places[name.lower()] = (radius * np.cos(angle), radius * np.sin(angle))
    return places | dict(EARS.items())
