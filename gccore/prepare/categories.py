"""Channels whose values have no order: columns of text, and numbers that are only codes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gccore.base.errors import listed
from gccore.data.categories import MOST_LEVELS, in_order, too_many_levels
from gccore.data.notes import without_text_notes
from gccore.data.series import Series
from gccore.prepare.naming import with_text_columns
from gccore.settings.preparation import Preparation


def with_text_channels(series: Series, how: Preparation) -> Series:
    """The columns of text that the settings name become channels, and the rest are let go."""
    if not series.text_columns:
        return series
    outline = with_text_columns(series.outline(), how)
    taken = {name: it.coded for name, it in series.text_columns.items() if name in outline.channels}
    if not taken:
        return replace(series, text_columns={})
    columns = dict(zip(series.channels, series.values.T, strict=True))
    columns |= {name: it.codes for name, it in taken.items()}
    return replace(
        series,
        values=np.column_stack([columns[name] for name in outline.channels]),
        channels=tuple(outline.channels),
        columns=tuple(outline.columns),
        categories={**series.categories, **{name: it.levels for name, it in taken.items()}},
        text_columns={},
        notes=without_text_notes(series.notes, taken),
    )


def with_categories(series: Series, names: Sequence[str]) -> Series:
    """Those channels as codes of the levels that these samples have."""
    if not names:
        return series
    values, categories = series.values.astype(float), {}
    for name in names:
        column = values[:, series.channels.index(name)]
        categories[name], column[:] = in_order(column, series.categories.get(name))
        if (count := len(categories[name])) > MOST_LEVELS:
            raise too_many_levels(name, count)
    note = (
        f"Taken as categories, with no order: {listed(names)}. log, difference and detrend leave "
        "them as they are."
    )
    for name, levels in categories.items():
        if len(levels) == 2:
            less, more = (repr(level[:60]) for level in levels)
            note += f" A sign of {name[:60]!r} is that of {more} against {less}."
    return replace(series, values=values, categories=categories).noting(note)
