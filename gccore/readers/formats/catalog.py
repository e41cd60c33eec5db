"""The table of file formats. docs/extending.md shows how to add one.

A reader whose library takes long to load is imported only when a file needs it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.formats.arrays import read_numpy
from gccore.readers.formats.electrophysiology import read_brainvision
from gccore.readers.formats.frames import read_parquet
from gccore.readers.options import ReadOptions
from gccore.readers.tables.table import Table

# A Table's columns are then given their roles. Every series is then cleaned.
Reader = Callable[[Path, ReadOptions, Limits], Series | Table]


@dataclass(frozen=True)
class Format:
    endings: tuple[str, ...]  # in lower case
    reader: Callable[[], Reader]
    has_sheets: bool = False
    companions: tuple[str, ...] = ()  # the endings of files that belong with its last ending's


def _delimited() -> Reader:
    from gccore.readers.formats.delimited import read_delimited

    return read_delimited


def _workbook() -> Reader:
    from gccore.readers.formats.workbook import read_workbook

    return read_workbook


def _matlab() -> Reader:
    from gccore.readers.formats.matlab import read_matlab

    return read_matlab


def _edf() -> Reader:
    from gccore.readers.formats.edf import read_edf

    return read_edf


TEXT = Format(("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".1d"), _delimited)
FORMATS = [
    TEXT,
    Format((".xlsx", ".xls", ".xlsm", ".xlsb", ".ods"), _workbook, has_sheets=True),
    Format((".parquet", ".pq"), lambda: read_parquet),
    Format((".npy", ".npz"), lambda: read_numpy),
    Format((".mat", ".set"), _matlab, companions=(".fdt",)),
    Format((".edf", ".bdf"), _edf),
    Format((".vhdr",), lambda: read_brainvision, companions=(".eeg", ".vmrk")),
]


def format_of(ending: str) -> Format | None:
    return next((known for known in FORMATS if ending in known.endings), None)


def main_ending(companion: str) -> str | None:
    """The ending of the file that one with this ending belongs with, if it is such a file."""
    return next((known.endings[-1] for known in FORMATS if companion in known.companions), None)
