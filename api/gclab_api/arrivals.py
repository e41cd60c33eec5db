"""A request while it arrives and waits: its room in the user's quota, and its sender's leaving."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from gclab_store import holds
from gclab_store.database import OUTAGES
from gclab_store.store import Store
from gclab_store.tables import new_id

STALLED_SECONDS = 60
AHEAD = 1.1  # a body of unknown length holds a little more than has come, to spare the database

Answer = TypeVar("Answer")


class Hold:
    """Room for a request's bytes on the disk."""

    def __init__(self, store: Store, user_id: str) -> None:
        self._store, self._user_id, self._id, self._size = store, user_id, new_id(), 0
        self._renewing: asyncio.Task[None] | None = None
        self._ended, self._writing = asyncio.Event(), asyncio.Lock()

    async def cover(self, size: int, growing: bool = False) -> None:
        """Refused if the quota has no room for so many bytes."""
        if size > self._size:
            size = round(size * AHEAD) if growing else size
            async with self._writing:
                await run_in_threadpool(holds.take, self._store, self._user_id, self._id, size)
                self._size = size
            self._renewing = self._renewing or asyncio.create_task(self._renew())

    async def release(self) -> None:
        self._ended.set()
        if self._renewing:
            await self._renewing
            with suppress(*OUTAGES):  # it then runs out by itself
                await run_in_threadpool(holds.release, self._store, self._id)

    async def _renew(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), self._store.config.lease_seconds / 3)
                return
            async with self._writing:
                with suppress(*OUTAGES):
                    mine = self._store, self._user_id, self._id, self._size
                    await run_in_threadpool(holds.renew, *mine)


@asynccontextmanager
async def holding(request: Request) -> AsyncIterator[Hold]:
    hold = Hold(request.app.state.store, request.state.user_id)
    try:
        yield hold
    finally:
        await hold.release()


async def pieces(
    request: Request, hold: Hold, size: int, free: int = 0
) -> AsyncIterator[bytearray]:
    """The body in pieces of about `size`. Each is covered first, unless all is within `free`."""
    if (declared := int(request.headers.get("content-length", 0))) > free:
        await hold.cover(declared)
    stream, waiting, received = request.stream(), bytearray(), 0
    while True:
        try:
            async with asyncio.timeout(STALLED_SECONDS):
                chunk = await anext(stream)
        except TimeoutError:
            raise HTTPException(408, f"Nothing more arrived for {STALLED_SECONDS} s.") from None
        waiting += chunk
        received += len(chunk)
        if len(waiting) >= size or not chunk:  # the stream ends with an empty one
            if received > free:
                await hold.cover(received, growing=bool(chunk))
            yield waiting
            waiting = bytearray()
        if not chunk:
            return


async def unless_abandoned(request: Request, work: Coroutine[Any, Any, Answer]) -> Answer:
    """The work is dropped if its sender leaves. Any body must have been read."""

    async def leaving() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, left = asyncio.create_task(work), asyncio.create_task(leaving())
    try:
        await asyncio.wait([working, left], return_when=asyncio.FIRST_COMPLETED)
    finally:
        left.cancel()
        working.cancel()
        await asyncio.wait([working])
    if working.cancelled():
        raise ClientDisconnect
    return working.result()
