"""Sending recordings to the service: each by itself, and then one request that joins them."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gccore.readers import ReadOptions, Roster, as_file, excused, for_one_file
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
    """The pieces are deleted again, whether or not they could be joined."""
    alone = len(recordings) == 1 and not whose.notes
    if alone and not (whose.subjects or whose.traits):
        return _upload_one(connection, recordings[0], options, naming, key)
    own = options if alone else for_one_file(options)
    pieces: dict[int, Json] = {}
    left_out: dict[str, str] = {}
    try:
        for at, recording in enumerate(recordings):
            try:
                pieces[at] = _upload_one(connection, recording, own, {}, None)
            except ServiceError as error:
                if error.status != UNPROCESSABLE:
                    raise
                name = whose.names[at][-255:] or f"recording {at + 1}"
                left_out[name] = excused(error, at, whose, len(left_out))
        body = _joining(whose, pieces) | {"left_out": left_out} | naming
        return dict(connection.request("POST", "datasets/join", json=body, key=key).json())
    finally:
        for piece in pieces.values():
            with suppress(ServiceError):
                connection.request("DELETE", f"datasets/{piece['id']}")


def _joining(whose: Roster, pieces: dict[int, Json]) -> Json:
    """What the names suggest gives way to what the files say themselves, as in `gccore.read`."""

    def of_pieces(given: Sequence[str] | None, guessed: bool, own: str) -> list[str] | None:
        if not given or (guessed and any(piece[own] for piece in pieces.values())):
            return None
        return [given[at] for at in pieces] if len(given) == len(whose.names) else [*given]

    subjects = of_pieces(whose.subjects, whose.subjects_are_guessed, "subjects")
    if whose.by_trial:
        subjects = [str(at + 1) for at in range(sum(it["n_trials"] for it in pieces.values()))]
    body = {
        "ids": [piece["id"] for piece in pieces.values()],
        "labels": of_pieces(whose.labels, whose.labels_are_guessed, "labels"),
        "subjects": subjects,
        "participants": whose.traits or None,
        "notes": whose.notes,
        "source": whose.origin,
    }
    return body | ({"name": whose.origin["files"][0]} if whose.notes else {})


def _upload_one(
    connection: Connection, recording: Any, options: ReadOptions, naming: Json, key: str | None
) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        path = as_file(recording, Path(folder))
        # A list goes as JSON, since a name may hold a comma.
        given = {
            key: json.dumps(value) if isinstance(value, list) else value
            for key, value in (options.model_dump(exclude_defaults=True) | naming).items()
        }
        query = {"filename": path.name, **given}
        return dict(connection.request("POST", "datasets", params=query, file=path, key=key).json())
