"""The child that reads a user's file under a cap on memory. It takes and gives JSON."""

import json
import resource
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gccore import Series, readers
from gccore.base import Limits
from gccore.output import preview
from gccore.readers import ReadOptions
from gclab_api.children import answer, cap_memory
from gclab_store.blobs import Folder
from gclab_store.exiting import without_teardown

FIRST_SECONDS, SECONDS_PER_BYTE = 10, 50e-6  # of the processor's time


def parse(order: dict[str, Any]) -> dict[str, Any]:
    limits = Limits(**order["limits"])
    if "join" in order:
        loaded = {path: Series.load(Path(path)) for path in set(order["join"])}
        pieces = [loaded[path] for path in order["join"]]
        # Matching the channels of thousands of pieces takes seconds, so the size is checked first.
        shared = set.intersection(*(set(piece.channels) for piece in loaded.values()))
        limits.check_size(sum(len(piece.values) for piece in pieces), len(shared))
        series = readers.join_trials(pieces, limits, order["labels"])
    else:
        _cap_work(Path(order["upload"]).stat().st_size)
        options = ReadOptions.parse(order["options"])
        series = readers.read_file(Path(order["upload"]), order["name"], options, limits)
    folder = Folder(Path(order["folder"]))
    thinned = folder.put(lambda file: file.write(json.dumps(preview(series)).encode()))
    return {
        "series_blob": folder.put(series.save),
        "description": series.describe() | {"preview_blob": thinned},
        "outline": asdict(series.outline()),
    }


def _cap_work(size: int) -> None:
    """A small file that keeps a library busy is damaged, and need not hold a parser for minutes."""
    seconds = round(time.process_time() + FIRST_SECONDS + SECONDS_PER_BYTE * size)
    with suppress(ValueError):  # the system's own cap is lower
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))


def main() -> None:
    cap_memory(int(sys.argv[1]))
    print(json.dumps(answer(parse, json.load(sys.stdin))), flush=True)


if __name__ == "__main__":
    with without_teardown():
        main()
