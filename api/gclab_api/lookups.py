"""The two reads of every poll, a token and a job, made for all who are waiting at once."""

import asyncio
import threading
from collections.abc import Callable, Collection
from queue import SimpleQueue
from typing import Generic, TypeVar

from sqlalchemy import exc

Row = TypeVar("Row")


class Lookups(Generic[Row]):
    """Keys that arrive during one query share the next. Nothing is cached, so nothing is stale.

    It has a thread of its own, and so never queues behind uploads or writes.
    """

    def __init__(
        self, query: Callable[[Collection[str]], dict[str, Row]], seconds: float = 30
    ) -> None:
        self._query, self._seconds = query, seconds
        self._asked: SimpleQueue[tuple[str, asyncio.Future[Row | None]]] = SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    async def get(self, key: str) -> Row | None:
        answer: asyncio.Future[Row | None] = asyncio.get_running_loop().create_future()
        self._asked.put((key, answer))
        try:
            async with asyncio.timeout(self._seconds):  # a frozen server holds a connection open
                return await answer
        except TimeoutError:
            raise exc.TimeoutError(f"No answer in {self._seconds} s.") from None

    def _serve(self) -> None:
        while True:
            waiting = [self._asked.get()]
            waiting += [self._asked.get() for _ in range(self._asked.qsize())]
            found: dict[str, Row] | Exception
            try:
                found = self._query({key for key, _ in waiting})
            except Exception as error:
                found = error
            waiting[0][1].get_loop().call_soon_threadsafe(_settle, waiting, found)


def _settle(
    waiting: list[tuple[str, asyncio.Future[Row | None]]], found: dict[str, Row] | Exception
) -> None:
    for key, answer in waiting:
        if not answer.cancelled():
            answer.set_exception(found) if isinstance(found, Exception) else answer.set_result(
                found.get(key)
            )
