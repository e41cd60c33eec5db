"""What several parts of a fit would each work out from the same series, worked out once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast
from weakref import WeakKeyDictionary

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    arguments: Any = None
    answer: Any = None


def once_per_series(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Keep the last answer for as long as the first argument, a Series, lives.

    Callers share the answer, and must not change it. It must not hold the series itself.
    """
    slots: WeakKeyDictionary[Any, _Slot] = WeakKeyDictionary()

    @wraps(function)
    def remembered(*given: Arguments.args, **named: Arguments.kwargs) -> Answer:
        slot = slots.setdefault(given[0], _Slot())
        with slot.lock:
            if slot.arguments != (given[1:], named):
                slot.arguments = slot.answer = None
                slot.answer, slot.arguments = function(*given, **named), (given[1:], named)
            return cast(Answer, slot.answer)

    return remembered
