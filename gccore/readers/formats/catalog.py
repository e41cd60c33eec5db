"""The table of file formats. docs/extending.md shows how to add one.

A reader is imported only when a file needs it, since some libraries take long to load.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from gccore.base.limits import Limits
from gccore.data.series import Series
from gccore.readers.options import ReadOptions
from gccore.readers.tables.table import Table

# A Table's columns are then given their roles. Every series is then cleaned.
Reader = Callable[[Path, ReadOptions, Limits], Series | Table]


@dataclass(frozen=True)
class Format:
    endings: tuple[str, ...]  # in lower case
    reader: Callable[[], Reader]
    companions: tuple[str, ...] = ()  # the endings of files that belong with its last ending's


def _from(module: str, name: str) -> Callable[[], Reader]:
    return lambda: getattr(import_module(f"gccore.readers.formats.{module}"), name)


# A file with an ending that no format has is tried as text too, unless it lies in a folder.
TEXT = Format(
    ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".1d", ".data", ".rdb", ".asc", ".prn"),
    _from("delimited", "read_delimited"),
)
WORKBOOKS = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods")
FORMATS = [
    TEXT,
    Format(WORKBOOKS, _from("workbook", "read_workbook")),
    Format((".parquet", ".pq"), _from("frames", "read_parquet")),
    Format((".npy", ".npz"), _from("arrays", "read_numpy")),
    Format((".mat", ".set"), _from("matlab", "read_matlab"), companions=(".fdt",)),
    Format((".edf", ".bdf"), _from("edf", "read_edf")),
    Format(
        (".vhdr",), _from("electrophysiology", "read_brainvision"), companions=(".eeg", ".vmrk")
    ),
    Format((".fif",), _from("electrophysiology", "read_fif")),
    Format((".xdf",), _from("xdf", "read_xdf")),
    Format((".nwb",), _from("nwb", "read_nwb")),
    Format((".h5", ".hdf5", ".hdf"), _from("hdf5", "read_hdf5")),
    Format((".nc", ".nc4", ".cdf"), _from("labelled", "read_netcdf")),
    Format((".dta",), _from("stata", "read_stata")),
    Format((".rds", ".rdata", ".rda"), _from("r", "read_r")),
]


def format_of(ending: str) -> Format | None:
    return next((known for known in FORMATS if ending in known.endings), None)


def main_ending(companion: str) -> str | None:
    """The ending of the file that one with this ending belongs with, if it is such a file."""
    return next((known.endings[-1] for known in FORMATS if companion in known.companions), None)
