"""The child that reads a user's file under a cap on memory."""

import json
import resource
import shutil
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
from gclab_api.kept import Kept
from gclab_store.blobs import Folder

FIRST_SECONDS, SECONDS_PER_BYTE = 10, 50e-6  # of the processor's time


def parse(order: dict[str, Any]) -> dict[str, Any]:
    limits, tempfile.tempdir = Limits(**order["limits"]), order["scratch"]
    if "sort" in order:
        return _sorted(Path(order["scratch"]), **order["sort"])
    folder, options = Folder(Path(order["folder"])), ReadOptions.parse(order.get("options"))
    if "join" in order:
        series, kept = _joined(order, limits)
    elif "again" in order:
        kept = _corrected(Kept(**order["again"]), options, order.get("changes"))
        series = _read(kept, options, limits)
    else:
        kept = Kept([{"path": order["upload"], "name": order["name"]}])
        series = _read(kept, options, limits)
    for path in kept.paths if kept.has_files and "upload" not in order else ():
        shutil.copy(path, folder.path)
    blobs = {"preview_blob": folder.put(lambda it: it.write(json.dumps(preview(series)).encode()))}
    if kept.roster and kept.has_files:
        blobs["kept_blob"] = folder.put(lambda it: it.write(kept.to_bytes()))
    return {
        "series_blob": folder.put(series.save),
        "description": series.describe() | blobs,
        "outline": asdict(series.outline()),
    }


def _read(kept: Kept, options: ReadOptions, limits: Limits) -> readers.Data:
    _cap_work(sum(path.stat().st_size for path in kept.paths))
    own = readers.for_one_file(options) if kept.files[1:] else options

    def read(path: str = "", name: str | None = None, refused: str | None = None) -> readers.Data:
        if refused is not None:
            raise InputError(refused)
        return (
            readers.read_file(Path(path), name, own, limits) if name else readers.load(Path(path))
        )

    each = [partial(read, **it) for it in kept.files]
    return readers.gather([*each], kept.whose, limits) if kept.roster else each[0]()


def _corrected(kept: Kept, options: ReadOptions, changes: dict[str, Any] | None) -> Kept:
    if changes is None:
        return replace(
            kept, roster=kept.roster and asdict(readers.with_options(kept.whose, options))
        )
    whose, files = kept.whose, kept.files
    if entries := [readers.Entry(**it) for it in changes["recordings"] or ()]:
        whose = readers.with_entries(whose, entries)
        files = [file for file, entry in zip(files, entries, strict=True) if not entry.removed]
    whose = readers.with_traits(whose, changes["participants"], changes["subjects"])
    return Kept(files, asdict(whose))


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


def _joined(order: dict[str, Any], limits: Limits) -> tuple[readers.Data, Kept]:
    paths, names, _, uploads, options = zip(*order["join"], strict=True)
    if order["roster"]:
        whose = readers.Roster(**order["roster"])
    else:
        said = order["labels"], order["subjects"], order["participants"]
        plain = [name.removesuffix(readers.PACKED) for name in names]
        whose = readers.roster(plain, ReadOptions(), *said)
        origin = {**whose.origin, "participants": readers.for_a_command(order["participants"])}
        # A dataset of several files knows them itself.
        whose = replace(whose, origin=origin | ({"files": None} if len(paths) == 1 else {}))
    stored = map(Path, paths)
    pieces = [
        partial(readers.load, next(stored)) if isinstance(it, str) else partial(_refuse, **it)
        for it in order["ids"]
    ]
    # One set of options reads them again, so they must have been read alike.
    alike = all(it == options[0] for it in options)
    came = iter(
        {"path": upload, "name": name} if upload and alike else {"path": path}
        for path, name, upload in zip(paths, names, uploads, strict=True)
    )
    files = [next(came) if isinstance(it, str) else it for it in order["ids"]]
    return readers.gather(pieces, whose, limits), Kept(files, asdict(whose))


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
