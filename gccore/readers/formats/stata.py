"""Stata's files."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from gccore.base.limits import Limits
from gccore.readers.formats.frames import flattened, frame_to_table
from gccore.readers.options import ReadOptions
from gccore.readers.tables.table import Table


def read_stata(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """A variable with value labels keeps its numbers, since it may be a rating or a dummy.

    The labels go with it, and are used if it turns out to name conditions, trials or subjects.
    """
    limits.check_size(path.stat().st_size // 8, 1)  # a value takes at least a byte
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame, sets = reader.read(), reader.value_labels()
        # pandas has no public way to tell which variable uses which set of labels.
        labels = {name: sets.get(it, {}) for name, it in zip(frame, reader._lbllist, strict=True)}
    table = frame_to_table(flattened(frame), options, limits)
    columns = [replace(it, value_labels=labels.get(it.name, {})) for it in table.columns]
    return replace(table, columns=columns)
