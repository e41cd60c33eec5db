"""Users take turns at what the API has few of: parsers, renderers and threads."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """So many go at once, and one user may hold only `each` of them.

    The last place is thus kept for someone else, however much one user has waiting. When all are
    taken, the waiting users go in rotation.
    """

    def __init__(self, places: int, each: int | None = None) -> None:
        self._places, self._each = places, each or max(places - 1, 1)
        self._held = Counter[str]()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    @asynccontextmanager
    async def of(self, user_id: str) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(user_id, deque()).append(turn)
        self._grant()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():  # it was granted, even if its request was dropped just then
                self._held -= Counter([user_id])
                self._to_the_back(user_id)
            self._grant()

    def _grant(self) -> None:
        while self._held.total() < self._places:
            able = (user_id for user_id in self._waiting if self._held[user_id] < self._each)
            if (user_id := min(able, key=self._held.__getitem__, default=None)) is None:
                return
            if not (turn := self._waiting[user_id].popleft()).cancelled():
                turn.set_result(None)
                self._held[user_id] += 1
            self._to_the_back(user_id)

    def _to_the_back(self, user_id: str) -> None:
        if theirs := self._waiting.pop(user_id, None):
            self._waiting[user_id] = theirs
