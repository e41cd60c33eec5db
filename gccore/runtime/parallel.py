"""A thread to each core, and one core to each thread.

The matrices here are too small to share out, and this way no result depends on the number of cores.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any, Generic, TypeVar

import scipy.linalg  # noqa: F401 - its BLAS must be loaded to be limited
from threadpoolctl import ThreadpoolController

from gccore.runtime.parts import AnyPart, Finished, Progress
from gccore.runtime.slices import Paused, holding

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_libraries = cache(ThreadpoolController)
_thread = threading.local()
_most_cores: ContextVar[int | None] = ContextVar("most_cores", default=None)


class _Cores:
    """How many are idle. Nobody waits for one, so nested calls cannot lock each other up."""

    def __init__(self, count: int) -> None:
        self._idle, self._lock = count, threading.Lock()

    def claim(self, anyway: bool = False) -> bool:
        with self._lock:
            taken = anyway or self._idle > 0
            self._idle -= taken
            return taken

    def release(self) -> None:
        with self._lock:
            self._idle += 1


class _Batch(Generic[Item, Answer]):
    """One call of `map_on_cores`."""

    def __init__(
        self,
        work: Callable[[Item, Progress], Answer],
        items: Sequence[Item],
        progress: Progress,
        shares: Sequence[float],
        cores: _Cores,
    ) -> None:
        self._work, self._items, self._progress = work, items, progress
        self._shares, self._cores = shares, cores
        self._done, self._total, self._lock = [0.0] * len(items), 0.0, threading.Lock()
        self._waiting = iter(range(len(items)))
        self._helpers: list[threading.Thread] = []
        self.answers: dict[int, Answer] = {}
        self.failures: list[BaseException] = []
        self.paused = False

    def drain(self) -> None:
        try:
            for at in self._waiting:
                if self.paused:
                    return
                self._report(at, 0.0)
                if at + 1 < len(self._items):
                    self.recruit()
                self.answers[at] = self._work(self._items[at], partial(self._report, at))
                self._report(at, 1.0)
        except Paused:  # the items under way must go on, until they too can save their state
            self.paused = True
        except BaseException as error:
            self.failures.append(error)

    def recruit(self) -> None:
        if self._cores.claim():
            helper = threading.Thread(target=copy_context().run, args=[self._help], name="gccore")
            helper.start()
            self._helpers.append(helper)

    def join(self) -> None:
        for helper in self._helpers:  # one that is still working may add more
            helper.join()

    def _help(self) -> None:
        _thread.cores = self._cores
        keep_torch_on_one_core()
        self.drain()
        self._cores.release()

    def _report(self, at: int, done: float) -> None:
        if self.failures:
            raise CancelledError
        with self._lock:
            if done > self._done[at]:
                self._total += (done - self._done[at]) * self._shares[at]
                self._done[at] = done
                self._progress(min(self._total, 1.0))


def keep_torch_on_one_core() -> None:
    """For a thread of `map_on_cores`. Work that may be the first to load torch calls it again."""
    if "torch" in sys.modules and hasattr(_thread, "cores"):
        import torch  # this waits for any thread that is still loading it

        torch.get_num_threads()  # its first call in a thread would undo the next line
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # saturated units make denormals, which are slow


def count_cores() -> int:
    """Those that torch may use, or BLAS if torch is not loaded. Both follow OMP_NUM_THREADS."""
    if "torch" in sys.modules:
        import torch

        return torch.get_num_threads()
    blas = _libraries().select(user_api="blas").info()
    return int(min((each["num_threads"] for each in blas), default=os.cpu_count() or 1))


def using_cores(count: int) -> AbstractContextManager[None]:
    """No more than so many, as when each takes much memory."""
    return holding(_most_cores, count)


def map_on_cores(
    work: Callable[[Item, Progress], Answer],
    items: Sequence[Item],
    progress: Progress = lambda done: None,
    shares: Sequence[float] | None = None,
) -> list[Answer]:
    """Work through the items on the caller's core, and on any that fall idle. Calls may nest.

    shares are the items' parts of the progress. If one item fails or the caller is interrupted,
    the others stop when they next report.
    """
    nested = hasattr(_thread, "cores")
    count = 0 if nested else count_cores()
    cores = _thread.cores if nested else _Cores(_most_cores.get() or count)
    batch = _Batch(work, items, progress, shares or [1 / len(items) for _ in items], cores)
    if nested:
        batch.drain()
        cores.release()
        batch.join()
        cores.claim(anyway=True)
    else:  # the caller's own thread keeps its settings, and stays free for Ctrl-C
        with _libraries().limit(limits=1, user_api="blas"):
            try:
                batch.recruit()
                batch.join()
            except BaseException as interruption:
                batch.failures.insert(0, interruption)
                batch.join()
        if "torch" in sys.modules:  # a helper's setting is also that of any new thread
            sys.modules["torch"].set_num_threads(count)
    if batch.failures:
        try:
            raise batch.failures[0]
        finally:  # else a cycle through the traceback would keep the work's tensors and CUDA graphs
            batch.failures.clear()
    if batch.paused:
        raise Paused
    return [batch.answers[at] for at in range(len(items))]


def run_stages(
    plan: Callable[[Finished], list[AnyPart]],
    run: Callable[[AnyPart, Progress], Any],
    progress: Progress,
) -> Finished:
    """Every part of a fit, a stage at a time."""
    finished: list[tuple[AnyPart, Any]] = []
    before = 0.0
    while parts := plan(finished):
        shares = [part.share for part in parts]
        found = map_on_cores(run, parts, lambda done: progress(min(before + done, 1.0)), shares)  # noqa: B023
        finished += zip(parts, found, strict=True)
        before += sum(shares)
    return finished
