"""The two reads of every poll, a token and a job, made for all who are waiting at once."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

Row = TypeVar("Row")


class Lookups(Generic[Row]):
    """Keys that arrive during one query share the next. Nothing is cached, so nothing is stale.

    It has a thread of its own, and so never queues behind uploads or writes.
    """

    def __init__(self, query: Callable[[Collection[str]], dict[str, Row]]) -> None:
        self._query, self._thread = query, ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()
        self._keys: set[str] = set()
        self._next: asyncio.Task[dict[str, Row]] | None = None

    async def get(self, key: str) -> Row | None:
        self._keys.add(key)
        self._next = self._next or asyncio.create_task(self._run())
        return (await asyncio.shield(self._next)).get(key)

    async def _run(self) -> dict[str, Row]:
        async with self._turn:
            keys, self._keys, self._next = self._keys, set(), None
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._query, keys)
