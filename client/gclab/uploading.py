"""Sending recordings to the service: each by itself, and then one request that joins them."""

import json
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gccore.readers import ReadOptions, Recording, Roster, as_file, excused, for_one_file
from gclab.connection import Connection, ServiceError

Json = dict[str, Any]
UNPROCESSABLE = 422


def upload(
    connection: Connection,
    recordings: Sequence[Any],
    whose: Roster,
    options: ReadOptions,
    naming: Json,
    key: str | None,
) -> Json:
    """What the service can tell to be too large is refused before the first recording is sent."""
    alone = len(recordings) == 1 and not whose.notes
    with _unwinding_on_sigterm():
        if alone and not (whose.subjects or whose.traits):
            return _upload_one(connection, recordings[0], options, naming, key)
        own, roster = options if alone else for_one_file(options), whose.to_send()
        with _begun(connection, roster, [*map(_size, recordings)]) as upload_id:
            ids = [*_pieces(connection, recordings, whose, own, upload_id)]
            folder = {"name": whose.origin["files"][0]} if whose.notes else {}
            body = {"ids": ids, "roster": roster} | folder | naming
            return dict(connection.request("POST", "datasets/join", json=body, key=key).json())


@contextmanager
def _begun(connection: Connection, roster: Json, sizes: list[int]) -> Iterator[str]:
    """The id of an upload, whose pieces are deleted afterwards, joined or not."""
    body = {"roster": roster, "sizes": sizes}
    upload_id = connection.request("POST", "datasets/uploads", json=body).json()["id"]
    try:
        yield upload_id
    finally:
        with suppress(ServiceError):  # the service then frees them by itself, a little later
            connection.request("DELETE", "datasets", params={"upload": upload_id}, patient=False)


def _pieces(
    connection: Connection,
    recordings: Sequence[Any],
    whose: Roster,
    options: ReadOptions,
    upload_id: str,
) -> Iterator[str | Json]:
    """For each recording, its piece's id, or why it was refused if the study can do without it."""
    failures = 0
    for at, recording in enumerate(recordings):
        try:
            yield _upload_one(connection, recording, options, {"upload": upload_id}, None)["id"]
        except ServiceError as error:
            if error.status != UNPROCESSABLE:
                raise
            yield {"refused": excused(error, at, whose, failures)[:2000]}
            failures += 1


def _size(recording: Any) -> int:
    """That of an array or a frame is not known until it is written."""
    files = recording.files().values() if isinstance(recording, Recording) else ()
    return sum(file.stat().st_size for file in files)


def _upload_one(
    connection: Connection, recording: Any, options: ReadOptions, more: Json, key: str | None
) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        path = as_file(recording, Path(folder))
        # A list goes as JSON, since a name may hold a comma.
        given = {
            key: json.dumps(value) if isinstance(value, list) else value
            for key, value in (options.model_dump(exclude_defaults=True) | more).items()
        }
        query = {"filename": path.name, **given}
        return dict(connection.request("POST", "datasets", params=query, file=path, key=key).json())


class _Terminated(SystemExit):
    """SIGTERM has come."""


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """SIGTERM still ends the process, but only once the block has cleaned up.

    A program's own handler is left alone, and only the main thread may set one.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # so that a second one is obeyed at once
        raise _Terminated(128 + signal.SIGTERM)

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
