"""A property that is worked out once, however many threads ask for it."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

Value = TypeVar("Value")


class shared_property(Generic[Value]):
    """Like functools.cached_property, with a lock for each object.

    That one has a lock for the whole class in Python 3.11, so that windows on different cores would
    wait for each other, and none in later versions, so that parts would repeat each other's work.
    Callers share the value, and must not change it.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, owner: Any, _: type | None = None) -> Value:
        if owner is None:
            return cast(Value, self)
        stored, lock_name = vars(owner), f"_lock_of_{self._name}"
        with stored.setdefault(lock_name, threading.Lock()):
            if self._name not in stored:
                stored[self._name] = self._compute(owner)
        stored.pop(lock_name, None)  # the value now hides this property, and no lock can be copied
        return cast(Value, stored[self._name])
