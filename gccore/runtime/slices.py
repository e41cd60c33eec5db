"""Slices: a part that trains for long stops every few seconds, and goes on from what it saved.

Other jobs then get their turn, and a crash costs one slice. The result is the same to the last bit.

Training may lie deep within a part: in a block, of a part, of a window's own fit. Each of those
levels calls `once`, which keeps what has finished and gives the rest a place of its own. The place
follows the call in a context variable, so that the levels between need not hand it on. Outside a
slice, as in `gccore.fit`, nothing is kept and nothing stops.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

from gccore.runtime.records import rebuild

Found = TypeVar("Found")

SETUP_SHARE = 0.2  # the most of a slice that may go on loading and preparing


class Paused(Exception):
    """The slice is over, and the state has been saved."""


@dataclass
class _Clock:
    seconds: float
    began: float = field(default_factory=time.monotonic)
    setup: float | None = None

    def is_over(self) -> bool:
        elapsed = time.monotonic() - self.began
        if self.setup is None:  # training has just begun
            self.setup = elapsed
        return not self.seconds or elapsed > max(self.seconds, self.setup / SETUP_SHARE)


@dataclass(frozen=True)
class Place:
    """One level's share of what a slice saves. It holds only what `records` can store."""

    saved: dict[str, Any]
    clock: _Clock

    def pause(self, **state: Any) -> NoReturn:
        self.saved.update(state)
        raise Paused


_place: ContextVar[Place | None] = ContextVar("place", default=None)


def current() -> Place | None:
    return _place.get()


def slice_of(seconds: float, saved: dict[str, Any]) -> AbstractContextManager[None]:
    """Within it, `saved` is read and added to. With 0 seconds, training pauses after each step."""
    return holding(_place, Place(saved, _Clock(seconds)))


def once(key: str, kind: Any, compute: Callable[[], Found]) -> Found:
    """What `compute` gives, unless an earlier slice has it. `kind` is its type."""
    if (place := current()) is None:
        return compute()
    ours = place.saved.setdefault(key, {})
    if "found" in ours:
        kept: Found = rebuild(kind, ours["found"])
        return kept
    with holding(_place, Place(ours, place.clock)):
        found = compute()
    place.saved[key] = {"found": found}
    return found


@contextmanager
def holding(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    """The variable has that value within the block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
