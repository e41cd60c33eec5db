"""Preparing new data as a fit's were, for a question to its result.

Nothing is cleaned, since a wild value or a stuck channel may be the very thing that is asked about.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gccore.base.arrays import Array
from gccore.base.errors import InputError, listed
from gccore.data.lookup import find_name
from gccore.data.notes import is_of_kind
from gccore.data.series import Series
from gccore.prepare.skew import with_skew_undone
from gccore.prepare.steps import prepared
from gccore.settings.preparation import NO_ANGLES, Preparation

# These chose the stretches that were fitted, which new data need not have.
OF_THE_FIT_ALONE = "start_time", "stop_time", "events", "tmin", "tmax", "components"


def as_read(series: Series) -> dict[str, Any]:
    """For a result's provenance: what reading found out, which a few new rows may not show."""
    notes = [it for it in series.notes if is_of_kind(it, "missing code")]
    codes = {
        it.values["code"]: [*it.channels] for it in notes if not it.values["code"][0].isalpha()
    }
    return {"columns": [*series.columns], "date_order": series.date_order, "missing": codes}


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
    read = provenance.get("as_read", {})
    series = _with_the_channels(series, channels, read.get("columns", channels))
    for code, names in read.get("missing", {}).items():
        is_code = np.isin(series.channels, names) & np.isclose(series.values, float(code), 1e-5, 0)
        series = replace(series, values=np.where(is_code, np.nan, series.values))
    if skew := provenance.get("skew"):
        series = with_skew_undone(series, float(skew["signed"]))
    return prepared(series, Preparation.parse(steps), [], fewest_rows=0)


def are_unnamed(names: Sequence[str]) -> bool:
    return all(name == f"x{at}" for at, name in enumerate(names))


def _with_the_channels(series: Series, channels: Sequence[str], columns: Sequence[str]) -> Series:
    """Under the fit's names. `columns` are those of the fit's file, before any was left out."""
    known = [*series.columns, *(it for it in series.text_columns if it not in series.columns)]
    names = dict(zip(known, known, strict=True))
    in_order = next((it for it in (columns, channels) if len(it) == len(known)), None)
    if in_order and (are_unnamed(known) or are_unnamed(columns)) and not {*channels} <= {*known}:
        names = dict(zip(known, in_order, strict=True))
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
    return replace(
        series,
        values=np.column_stack([series.values, *(_put_back(series, it) for it in gone)]),
        channels=tuple(names.get(it, it) for it in (*series.channels, *gone)),
        columns=tuple(names[it] for it in series.columns),
        restated={},
    )


def _put_back(series: Series, name: str) -> Array:
    """A column that reading left out, as a copy, as constant or as missing."""
    original, slope, intercept = series.copies.get(name, (None, 0, 0))
    if original in series.channels:
        return np.asarray(slope * series.values[:, series.channels.index(original)] + intercept)
    return np.full(len(series.values), series.constants.get(name, np.nan))


def _is_among(name: str, known: Sequence[str]) -> bool:
    try:
        return find_name(name, known, "data") >= 0
    except InputError:
        return False
