"""pandas frames, and Parquet files."""

from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api import types

from gccore.base.errors import InputError, listed
from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.options import ReadOptions
from gccore.readers.tables import layout
from gccore.readers.tables.assembly import table_to_series
from gccore.readers.tables.table import INDEX, Column, Table
from gccore.readers.tables.text import HEAD_LINES


def read_parquet(path: Path, options: ReadOptions, limits: Limits) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path, page_checksum_verification=True) as file:
        limits.check_size(file.metadata.num_rows * file.metadata.num_columns, 1)
        frame = file.read().to_pandas(split_blocks=True, self_destruct=True)
    return frame_to_table(flattened(frame), options, limits)


def flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns of numbers or text, under names that are text.

    The index becomes columns too, since it may hold time, gaps or trials.
    """
    names = [" ".join(map(str, it)).strip() if isinstance(it, tuple) else str(it) for it in frame]
    if repeated := pd.Index(names)[pd.Index(names).duplicated()].tolist():
        raise InputError(f"More than one channel is named {listed(repeated)}. Rename them.")
    columns, index = {}, frame.index
    for level in range(0 if isinstance(index, pd.RangeIndex) else index.nlevels):
        values = index.get_level_values(level)
        usual = INDEX if level == index.nlevels - 1 else f"trial number{'_' * level}"
        usual = "time" if isinstance(values, pd.TimedeltaIndex) else usual
        name = usual if values.name is None else str(values.name)
        columns[name + "_" * (name in names)] = pd.Series(values)
    for name, (_, column) in zip(names, frame.items(), strict=True):
        columns[name] = column.reset_index(drop=True)
    return pd.DataFrame({name: _plain(column) for name, column in columns.items()}, copy=False)


def frame_to_series(frame: pd.DataFrame, options: ReadOptions, limits: Limits) -> Series:
    """The frame is `flattened`."""
    return table_to_series(frame_to_table(frame, options, limits), options, limits)


def frame_to_table(frame: pd.DataFrame, options: ReadOptions, limits: Limits) -> Table:
    """The frame is `flattened`."""
    if frame.empty:
        raise InputError("The table has no rows of data.")
    options = options.changed(header=True, decimal=options.decimal or ".")
    rows = enumerate(([*map(str, row)] for row in frame.itertuples(index=False)), start=1)
    head = [(0, list(frame)), *(row for _, row in zip(range(20), rows, strict=False))]
    if layout.runs_across(head, options):
        every, across = [*head, *rows], options.changed(axes=layout.ACROSS)
        return layout.table_across(every[:HEAD_LINES], every, across, limits)
    limits.check_size(len(frame), min(frame.shape[1], limits.channels))
    spelling = layout.spelling_of(head, options)
    columns = [
        Column(name.strip(), column.to_numpy())
        if column.dtype == float
        else Column(name.strip(), *spelling.column(column))
        for name, column in frame.items()
    ]
    return Table(columns, np.arange(1, len(frame) + 1))


def _plain(column: pd.Series) -> pd.Series:
    if types.is_timedelta64_dtype(column):
        return column.dt.total_seconds()
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        local = column.dt.tz_localize(None)
        if local.equals(local.dt.normalize()):  # they are days, which summer time must not shift
            column = local
    if types.is_complex_dtype(column):
        raise InputError("The data must be real numbers, not complex ones.")
    return column.astype(float if types.is_numeric_dtype(column) else str)
