"""Reading large tables, against their library alone. Each read has a process of its own."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
from pyarrow import csv
from python_calamine import load_workbook

import gccore
from benchmarks.cells import print_table

BYTES, ROWS_AT_ONCE = 2**30, 20_000
# The channels, the digits that they keep, and whether a column of dates leads them.
FILES = {
    "64 channels": (64, 17, False),
    "8 channels, 4 decimals": (8, 4, False),
    "20 channels and dates": (20, 17, True),
}


def write(path: Path, channels: int, digits: int, dated: bool) -> None:
    rng, first = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while file.tell() < BYTES:
            seconds = np.arange(first, first + ROWS_AT_ONCE).astype("datetime64[s]")
            values = rng.normal(size=(channels, ROWS_AT_ONCE)).round(digits)
            columns = {f"x{at}": column for at, column in enumerate(values)}
            table = pa.table({"date": seconds, **columns} if dated else columns)
            csv.write_csv(table, file, csv.WriteOptions(include_header=not first))
            first += ROWS_AT_ONCE


def read(path: Path, ours: bool) -> tuple[float, int, int]:
    """Seconds, the process's peak bytes, and the array's."""
    began = time.perf_counter()
    found = gccore.read(path).values if ours else csv.read_csv(path)
    seconds = time.perf_counter() - began
    return seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, found.nbytes


def rows(path: Path) -> Iterator[list[str]]:
    for name, shape in FILES.items():
        write(path, *shape)
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            theirs, ours = (
                min(pool.apply(read, (path, side)) for _ in range(2)) for side in (False, True)
            )
        yield [
            name,
            *(
                f"{value:.2f}"
                for value in (theirs[0], ours[0], ours[0] / theirs[0], ours[1] / ours[2])
            ),
        ]


def write_padded(path: Path, rng: np.random.Generator) -> None:
    np.savetxt(
        path, rng.normal(size=(500_000, 20)), "%9.4f", header=" ".join("abcdefghijklmnopqrst")
    )


def write_rows(path: Path, rng: np.random.Generator) -> None:
    np.savetxt(path, rng.normal(size=(100, 120_000)), "%.5f", ",")


def write_workbook(path: Path, rng: np.random.Generator) -> None:
    """Its sheet is 100 MB of XML."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [[*"abcdefghijklmnopqrst"], *rng.normal(size=(125_000, 20)).round(5).tolist()]:
        sheet.append(row)
    book.save(path)


# Each has its writer, its library's reader, and the read options.
OTHERS: dict[str, tuple[Any, Any, dict[str, str]]] = {
    "padded.txt": (write_padded, np.loadtxt, {}),
    "rows.csv": (write_rows, partial(np.loadtxt, delimiter=","), {"axes": "channels,time"}),
    "book.xlsx": (
        write_workbook,
        lambda path: load_workbook(path).get_sheet_by_index(0).to_python(),
        {},
    ),
}


def seconds_for(path: Path, ours: bool) -> float:
    _, theirs, options = OTHERS[path.name]
    began = time.perf_counter()
    gccore.read(path, options) if ours else theirs(path)
    return time.perf_counter() - began


def other_rows(folder: Path) -> Iterator[list[str]]:
    for name, (writer, *_) in OTHERS.items():
        if not (path := folder / name).exists():
            writer(path, np.random.default_rng(0))
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            theirs, ours = (
                min(pool.apply(seconds_for, (path, it)) for _ in range(2)) for it in (False, True)
            )
        yield [name, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.1f}"]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "100 MB", ["File", "Library (s)", "gclab (s)", "Ratio"], other_rows(Path(folder))
        )
        header = ["File", "pyarrow (s)", "gclab (s)", "Ratio", "Peak memory over the array's size"]
        print_table("A 1 GiB CSV", header, rows(Path(folder) / "a.csv"))


if __name__ == "__main__":
    main()
