"""A new reference for the electrodes: their average, some channels, or the surface Laplacian."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.electrodes import cover_a_scalp, electrode_names
from gccore.data.head import OF_POTENTIALS, ON_A_HEAD, Position, positions_of
from gccore.data.notes import doubt
from gccore.data.outline import Outline
from gccore.data.series import Series
from gccore.prepare.naming import category_channels, reference_channels
from gccore.settings.preparation import AVERAGE, LAPLACIAN, Preparation

FEWEST_FOR_AN_AVERAGE, FEWEST_FOR_A_LAPLACIAN = 3, 9
HEAD_RADIUS = 0.095  # metres; it sets only the unit of a Laplacian


def electrodes(outline: Outline, how: Preparation, covariates: list[str]) -> list[str]:
    """Those that get the reference, whether or not they are fitted. It refuses what cannot work.

    They go by the file's types, or else by their names. If neither tells, all channels are taken.
    """
    others = {*covariates, *category_channels(outline, how, outline.channels), *outline.slower}
    names = [name for name in outline.channels if name not in others]
    are_named = cover_a_scalp(electrode_names(names))
    if {*outline.types.values()} & {*OF_POTENTIALS, *ON_A_HEAD}:
        names = [name for name in names if outline.types.get(name) in OF_POTENTIALS]
    elif are_named:
        names = [name for name, it in zip(names, electrode_names(names), strict=True) if it]
    reference_channels(outline, how)
    if not names:
        raise InputError("A reference is of electrodes, and the data have none.", "reference")
    if how.reference == [AVERAGE] and len(names) < FEWEST_FOR_AN_AVERAGE:
        why = f"An average needs {FEWEST_FOR_AN_AVERAGE} or more electrodes, not {len(names)}."
        raise InputError(why, "reference")
    if how.reference == [LAPLACIAN]:
        names = [name for name in names if name in outline.positions] or names * are_named
        _check_enough(names)
    return names


def referenced(
    series: Series, how: Preparation, covariates: list[str], absent: Collection[str] = ()
) -> Series:
    """`absent` are the channels that only stand in for some that the recording lacks."""
    outline = series.outline()
    names = [name for name in electrodes(outline, how, covariates) if name not in absent]
    taken, values = reference_channels(outline, how) or names, series.values.copy()
    if lacking := [name for name in taken if name in absent]:
        raise InputError(f"It lacks the reference {listed(lacking)}.")
    if how.reference == [LAPLACIAN]:
        positions = positions_of(names, series.positions)
        ours = [*map(series.channels.index, positions)]
        values[:, ours] = values[:, ours] @ _laplacian(positions).T
    else:
        ours, theirs = ([*map(series.channels.index, it)] for it in (names, taken))
        values[:, ours] -= values[:, theirs].mean(axis=1, keepdims=True)
    series = replace(series, values=values)
    if kept := [it for at, it in enumerate(series.channels) if at not in ours and it not in taken]:
        return series.noting(doubt(f"The reference was not applied to {listed(kept)}."))
    return series


def _laplacian(positions: dict[str, Position]) -> Array:
    """(channel, channel): MNE's spherical splines (Perrin et al. 1989), as a matrix."""
    import mne

    _check_enough([*positions])
    info = mne.create_info([*map(str, range(len(positions)))], 1.0, "eeg")
    for channel, position in zip(info["chs"], positions.values(), strict=True):
        channel["loc"][:3] = HEAD_RADIUS * np.array(position)
    with mne.use_log_level("error"):
        each_alone = mne.EvokedArray(np.eye(len(positions)), info)
        found = mne.preprocessing.compute_current_source_density(each_alone, (0, 0, 0, HEAD_RADIUS))
    return np.asarray(found.data)


def _check_enough(placed: list[str]) -> None:
    if len(placed) < FEWEST_FOR_A_LAPLACIAN:
        raise InputError(
            f"A Laplacian needs the positions of {FEWEST_FOR_A_LAPLACIAN} or more electrodes, and "
            f"{len(placed)} are known. Name the channels as in the 10-20 system, or give a file "
            "that has their positions, such as FIF or EEGLAB's.",
            "reference",
        )
