"""A full disk. To delete something takes a write, so a little room is kept back for that."""

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Concatenate, ParamSpec

from gclab_store.database import OUTAGES, is_full
from gclab_store.store import Store

RESERVE_BYTES = 4 * 2**20  # enough for SQLite to delete a result of a gigabyte
LEAST_FREE_BYTES = 2**20
SCARCE_BYTES = 2**30  # with less, SQLite hands back the room of what was deleted

Arguments = ParamSpec("Arguments")
Deletion = Callable[Concatenate[Store, Arguments], None]


def free_bytes(store: Store) -> int:
    return shutil.disk_usage(store.files).free


def has_room(store: Store) -> bool:
    return free_bytes(store) >= LEAST_FREE_BYTES


def is_out_of_room(error: Exception) -> bool:
    return is_full(error) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)


def keep_reserve(store: Store) -> None:
    """Only SQLite needs it, since PostgreSQL's files are elsewhere."""
    path = store.files / "reserve"
    is_needed = store.database.embedded and not path.exists()
    if is_needed and free_bytes(store) > RESERVE_BYTES + 2 * LEAST_FREE_BYTES:
        with suppress(OSError):
            path.write_bytes(os.urandom(RESERVE_BYTES))  # a disk may compress zeros away


def frees_room(delete: Deletion[Arguments]) -> Deletion[Arguments]:
    """Lets a deletion use the reserve, and gives what it frees back to the disk."""

    @wraps(delete)
    def deleting(store: Store, /, *given: Arguments.args, **named: Arguments.kwargs) -> None:
        reserve = store.files / "reserve"
        if not has_room(store):
            reserve.unlink(missing_ok=True)
        try:
            delete(store, *given, **named)
        except OUTAGES as error:  # an account's own quota does not show as a full disk
            if not is_full(error):
                raise
            reserve.unlink(missing_ok=True)
            delete(store, *given, **named)
        if free_bytes(store) < SCARCE_BYTES:
            store.database.shrink()
        keep_reserve(store)

    return deleting
