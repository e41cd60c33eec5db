"""A table's columns of a few words, as codes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gccore.data.categories import MOST_LEVELS, Coded, TextColumn, joined, too_many_levels
from gccore.readers.tables.roles import Roles
from gccore.readers.tables.table import Column, Table, no_words

GLANCED_CELLS, MOST_SPELLINGS = 1000, 4 * MOST_LEVELS


def as_codes(column: Column) -> tuple[Column, tuple[str, ...]]:
    """A column of text that the user has asked for as a channel, and its levels."""
    levels, codes = _coded(column)
    if len(levels) > MOST_LEVELS:
        raise too_many_levels(column.name, len(levels))
    return replace(column, numbers=codes, words=no_words()), levels


def text_columns(table: Table, roles: Roles) -> dict[str, TextColumn]:
    """Those that a fit's settings may yet make channels of. A column of labels is one too."""
    found, place, channels = {}, 0, {*roles.channels}
    for column in table.columns:
        place += column in channels
        is_free = column.name and (column in roles.text or column is roles.label)
        if is_free and column.words.iloc[:GLANCED_CELLS].nunique() <= MOST_SPELLINGS:
            coded = _coded(column)
            if len(coded.levels) <= min(MOST_LEVELS, len(table.lines) / 2):
                found[column.name] = TextColumn(coded, place)
    return found


def _coded(column: Column) -> Coded:
    codes, levels = pd.factorize(column.text().replace("", None))
    return joined([Coded((*levels,), np.where(codes < 0, np.nan, codes))])
