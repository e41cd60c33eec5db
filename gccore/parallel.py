"""A thread to each core, and one core to each thread.

The matrices here are too small to share out, and this way no result depends on the number of cores.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401 - its BLAS must be loaded to be limited
import torch
from threadpoolctl import ThreadpoolController

from gccore.parts import Finished, Output, Part, Progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_libraries = cache(ThreadpoolController)
_thread = threading.local()


class _Cores:
    """How many are idle. Nobody waits for one, so nested calls cannot lock each other up."""

    def __init__(self, count: int) -> None:
        self._idle, self._lock = count, threading.Lock()

    def take(self, anyway: bool = False) -> bool:
        with self._lock:
            taken = anyway or self._idle > 0
            self._idle -= taken
            return taken

    def give(self) -> None:
        with self._lock:
            self._idle += 1


def each(
    work: Callable[[Item, Progress], Answer],
    items: Sequence[Item],
    progress: Progress = lambda done: None,
    shares: Sequence[float] | None = None,
) -> list[Answer]:
    """Work through the items on the caller's core, and on any that fall idle. Calls may nest.

    shares are the items' parts of the progress. If one item fails or the caller is interrupted,
    the others stop when they next report.
    """
    outermost = not hasattr(_thread, "cores")
    count = torch.get_num_threads()
    cores = _Cores(count) if outermost else _thread.cores
    done, total, lock = [0.0] * len(items), 0.0, threading.Lock()
    waiting, answers = iter(range(len(items))), {}
    failures: list[BaseException] = []
    helpers: list[threading.Thread] = []

    def do(at: int) -> None:
        def report(share: float) -> None:
            nonlocal total
            if failures:
                raise CancelledError
            with lock:
                total += max(share - done[at], 0) * (shares[at] if shares else 1 / len(items))
                done[at] = max(share, done[at])
                progress(min(total, 1.0))

        report(0.0)
        answers[at] = work(items[at], report)
        report(1.0)

    def drain() -> None:
        try:
            for at in waiting:
                if at + 1 < len(items):
                    recruit()
                do(at)
        except BaseException as error:
            failures.append(error)

    def help_out() -> None:
        _thread.cores = cores
        torch.get_num_threads()  # its first call in a thread would undo the next line
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # saturated units make denormals, which are slow
        drain()
        cores.give()

    def recruit() -> None:
        if cores.take():
            helper = threading.Thread(target=help_out, name="gccore")
            helper.start()
            helpers.append(helper)

    if outermost:  # the caller's own thread keeps its settings, and stays free for Ctrl-C
        with _libraries().limit(limits=1, user_api="blas"):
            try:
                recruit()
                _join(helpers)
            except BaseException as interruption:
                failures.insert(0, interruption)
                _join(helpers)
        torch.set_num_threads(count)
    else:
        drain()
        cores.give()
        _join(helpers)
        cores.take(anyway=True)
    if failures:
        raise failures[0]
    return [answers[at] for at in range(len(items))]


def run_stages(
    plan: Callable[[Finished], list[Part]],
    run: Callable[[Part, Progress], Output],
    progress: Progress,
) -> Finished:
    """Every part of a fit, a stage at a time."""
    finished: list[tuple[Part, Output]] = []
    before = 0.0
    while parts := plan(finished):
        shares = [part.share for part in parts]
        found = each(run, parts, lambda done: progress(min(before + done, 1.0)), shares)  # noqa: B023
        finished += zip(parts, found, strict=True)
        before += sum(shares)
    return finished


def _join(helpers: list[threading.Thread]) -> None:
    for helper in helpers:  # one that is still working may add more
        helper.join()
