"""The child that reads a user's file under a cap on memory."""

import json
import resource
import tempfile
import time
from base64 import b64decode
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from gccore import readers
from gccore.base import InputError, Limits
from gccore.readers import ReadOptions
from gccore.report import preview
from gclab_api.forking import serve
from gclab_store.blobs import Folder

FIRST_SECONDS, SECONDS_PER_BYTE = 10, 50e-6  # of the processor's time


def parse(order: dict[str, Any]) -> dict[str, Any]:
    limits, tempfile.tempdir = Limits(**order["limits"]), order["scratch"]
    if "sort" in order:
        return _sorted(Path(order["scratch"]), **order["sort"])
    if "join" in order:
        series = _joined(order, limits)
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


def _sorted(
    scratch: Path, files: list[str], table: str | None, options: dict[str, Any], **how: Any
) -> dict[str, Any]:
    _cap_work(len(table or "") + sum(map(len, files)))
    sort = partial(readers.sort_files, files, options=ReadOptions.parse(options), **how)
    found = sort(table=None)
    if table is None or not found["participants"]:
        return found
    path = scratch / f"participants{Path(found['participants']).suffix[:10]}"
    path.write_bytes(b64decode(table))
    return sort(table=path)


def _joined(order: dict[str, Any], limits: Limits) -> readers.Data:
    paths, names, _ = zip(*order["join"], strict=True)
    if order["roster"]:
        whose = readers.Roster(**order["roster"])
    else:
        said = order["labels"], order["subjects"], order["participants"]
        names = tuple(name.removesuffix(readers.PACKED) for name in names)
        whose = readers.roster(names, ReadOptions(), *said)
        origin = {**whose.origin, "participants": readers.for_a_command(order["participants"])}
        # A dataset of several files knows them itself.
        whose = replace(whose, origin=origin | ({"files": None} if len(paths) == 1 else {}))
    stored = map(Path, paths)
    pieces = [
        partial(readers.load, next(stored)) if isinstance(it, str) else partial(_refuse, **it)
        for it in order["ids"]
    ]
    return readers.gather(pieces, whose, limits)


def _refuse(refused: str) -> readers.Data:
    raise InputError(refused)


def _cap_work(size: int) -> None:
    """A small file that keeps a library busy is damaged, and need not hold a parser for minutes."""
    seconds = round(time.process_time() + FIRST_SECONDS + SECONDS_PER_BYTE * size)
    with suppress(ValueError):  # the system's own cap is lower
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))


if __name__ == "__main__":
    readers.load_usual_formats()
    serve(parse)
