"""Which channels are sensors on a head, and where they lie.

A position is a direction from the head's centre, of length 1: to the right, the front and the top.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from gccore.base.arrays import Array
from gccore.data.electrodes import cover_a_scalp, electrode_names

Position = tuple[float, float, float]
ON_A_HEAD = ("eeg", "csd", "mag", "grad")  # MNE's types, from the plainest to draw a map of
OF_POTENTIALS = ("eeg", "ecog", "seeg", "dbs")  # those that have a reference


def directions(names: Sequence[str], places: Array) -> dict[str, Position]:
    """From places (channel, 3) around the head's centre. One at the centre or with NaN has none."""
    lengths = np.linalg.norm(places, axis=1)
    return {
        name: tuple((place / length).round(5).tolist())
        for name, place, length in zip(names, places, lengths, strict=True)
        if 0 < length < np.inf
    }


def positions_of(
    channels: Sequence[str], in_the_file: Mapping[str, Position]
) -> dict[str, Position]:
    """The file's own if it has any, and otherwise those that the names have in the 10-05 system."""
    if own := {name: in_the_file[name] for name in channels if name in in_the_file}:
        return own
    if not cover_a_scalp(names := electrode_names(channels)):
        return {}
    usual = _ten_five()
    known = [name if name in usual else None for name in names]
    found = {channel: usual[name] for channel, name in zip(channels, known, strict=True) if name}
    return found if cover_a_scalp(known) else {}


@cache
def _ten_five() -> dict[str, Position]:
    """MNE's idealised positions, with the earlobes and the mastoids."""
    import mne

    places = mne.channels.make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    places |= {"a1": (-1, 0, -0.33), "a2": (1, 0, -0.33)}
    places |= {"m1": (-1, -0.4, -0.36), "m2": (1, -0.4, -0.36)}
    return directions([name.lower() for name in places], np.array([*places.values()], float))
