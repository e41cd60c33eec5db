"""Preparing new data as a fit's were, for a question to its result.

Nothing is cleaned, since a wild value or a stuck channel may be the very thing that is asked about.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gccore.base.errors import InputError, listed
from gccore.data.lookup import find_name
from gccore.data.series import Series
from gccore.prepare.skew import with_skew_undone
from gccore.prepare.steps import prepared
from gccore.settings.preparation import NO_ANGLES, Preparation

# These chose the stretches that were fitted, which new data need not have.
OF_THE_FIT_ALONE = "start_time", "stop_time", "events", "tmin", "tmax", "components"


def prepared_again(
    series: Series,
    channels: Sequence[str],
    settings: Mapping[str, Any],
    provenance: Mapping[str, Any],
) -> Series:
    """With those channels, after the steps in a result's settings and provenance."""
    steps = {
        key: it
        for key, it in settings.items()
        if key in Preparation.model_fields and key not in OF_THE_FIT_ALONE
    }
    angles = [f"{name}:{turn!r}" for name, turn in provenance.get("angles", {}).items()]
    steps |= {"channels": [*channels], "angles": angles or NO_ANGLES, "clean": False}
    steps |= {"categories": [*provenance.get("categories", ())] or None}
    if series.event_list and (rebinned := provenance.get("rebinned")):
        steps["resample"] = rebinned["step"].replace(" ", "")
    series = _with_the_channels(series, channels)
    if skew := provenance.get("skew"):
        series = with_skew_undone(series, float(skew["signed"]))
    return prepared(series, Preparation.parse(steps), [])


def are_unnamed(names: Sequence[str]) -> bool:
    return all(name == f"x{at}" for at, name in enumerate(names))


def _with_the_channels(series: Series, channels: Sequence[str]) -> Series:
    """Under the fit's names. One that reading left out is put back, as constant or as missing."""
    known = [*series.columns, *(it for it in series.text_columns if it not in series.columns)]
    names = dict(zip(known, known, strict=True))
    if are_unnamed(known) and len(known) == len(channels) and not {*channels} <= {*known}:
        names = dict(zip(known, channels, strict=True))
    elif lacking := [it for it in channels if it not in known and not _is_among(it, known)]:
        raise InputError(
            f"The data lack {listed(lacking)}, which the fit had. They have {listed(known)}.",
            "data",
        )
    else:
        names |= {known[find_name(it, known, "data")]: it for it in channels}
    gone = [
        it
        for it in series.columns
        if names[it] in channels and it not in (*series.channels, *series.text_columns)
    ]
    constants = np.tile([series.constants.get(it, np.nan) for it in gone], (len(series.values), 1))
    return replace(
        series,
        values=np.hstack([series.values, constants]),
        channels=tuple(names.get(it, it) for it in (*series.channels, *gone)),
        columns=tuple(names[it] for it in series.columns),
        restated={},
    )


def _is_among(name: str, known: Sequence[str]) -> bool:
    try:
        return find_name(name, known, "data") >= 0
    except InputError:
        return False
