"""Measurements that are kept on disk one by one, so that a benchmark resumes where it stopped."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from gccore import read
from gccore.base.arrays import Array
from gccore.data.series import Series
from gccore.readers.truth import as_truth

RESULTS = Path(__file__).parent / "results"
DREAM3 = ("Ecoli1", "Ecoli2", "Yeast1", "Yeast2", "Yeast3")


def cell(name: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    path = RESULTS / f"{name}.json"
    if not path.exists():
        began = time.perf_counter()
        found = measure() | {"seconds": time.perf_counter() - began}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".draft").write_text(json.dumps(found))
        path.with_suffix(".draft").replace(path)
    return dict(json.loads(path.read_text()))


def dream3(folder: Path, network: str) -> tuple[Series, Array]:
    """The trajectories and the gold standard, from files with the challenge's own names."""
    series = read(folder / f"InSilicoSize100-{network}-trajectories.tsv")
    truth = as_truth(folder / f"DREAM3GoldStandard_InSilicoSize100_{network}.txt")
    return series, truth.aligned(series.outline(), series.channels)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    print("|", " | ".join(header), "|\n" + "| --- " * len(header) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
