"""Where electrodes of the 10-20 system, and its finer grids, lie on a head seen from above."""

from functools import cache

import numpy as np

from gccore.base.arrays import Array
from gccore.data.electrodes import LEAST_ELECTRODE_SHARE, cover_a_scalp, electrode_names

DENSE, RIM, MOST_STRETCH = 0.25, 0.88, 2.5  # the first two are in radii of the head
EARS = {"a1": (-1.2, 0.0), "a2": (1.2, 0.0), "m1": (-1.12, -0.45), "m2": (1.12, -0.45)}


def positions(channels: list[str]) -> Array | None:
    """(channel, 2), with the ears at ±1. Other channels stand in a row below. None if no head."""
    names = electrode_names(channels)
    if sum(map(bool, names)) < LEAST_ELECTRODE_SHARE * len(channels):
        return None
    if not cover_a_scalp(known := [name if name in _montage() else None for name in names]):
        return None
    placed = [*filter(None, known)]
    spare = iter(np.linspace(-1, 1, len(names) - len(placed) + 2)[1:-1])
    spread = dict(zip(placed, _spread(np.array([_montage()[it] for it in placed])), strict=True))
    return np.array([spread[it] if it in spread else (next(spare), -1.25) for it in names])


def _spread(places: Array) -> Array:
    """A dense patch, such as the motor strip, is stretched to leave room for arrows."""
    apart = np.linalg.norm(places[:, None] - places, axis=2) + np.eye(len(places))
    if apart.min() >= DENSE:
        return places
    stretched = places * (RIM / abs(places).max(axis=0).clip(1e-9)).clip(1, MOST_STRETCH)
    rim = max(RIM, np.linalg.norm(places, axis=1).max())
    return np.asarray(stretched * min(rim / np.linalg.norm(stretched, axis=1).max(), 1))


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
