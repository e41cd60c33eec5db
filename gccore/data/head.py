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
FEWEST_FOR_A_SPHERE, FLAT = 8, 0.15  # the second is their depth against their width


def directions(names: Sequence[str], places: Array) -> dict[str, Position]:
    """From the centre of the sphere that fits the places (channel, 3). One at 0 or NaN has none.

    Where they are too few or too flat to tell that centre, it is taken to be the origin.
    """
    known = np.isfinite(places).all(axis=1) & places.any(axis=1)
    places = places[known]
    if len(places) >= FEWEST_FOR_A_SPHERE:
        spreads = np.linalg.svd(places - places.mean(axis=0), compute_uv=False)
        if spreads[2] > FLAT * spreads[0]:
            terms = np.column_stack([2 * places, np.ones(len(places))])
            places = places - np.linalg.lstsq(terms, np.square(places).sum(axis=1))[0][:3]
    return _of_length_1([names[int(at)] for at in np.flatnonzero(known)], places)


def _of_length_1(names: Sequence[str], places: Array) -> dict[str, Position]:
    units = places / np.linalg.norm(places, axis=1, keepdims=True).clip(1e-300)
    return dict(zip(names, map(tuple, units.round(5).tolist()), strict=True))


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
    return _of_length_1([name.lower() for name in places], np.array([*places.values()], float))
