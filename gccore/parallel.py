"""A thread to each core, and one core to each thread.

The matrices here are too small to share out, and this way no result depends on the number of cores.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

from gccore.parts import Progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")

THREAD = "gccore"
_libraries = cache(ThreadpoolController)


def each(
    work: Callable[[Item, Progress], Answer],
    items: Sequence[Item],
    progress: Progress,
    device: torch.device | None = None,
) -> list[Answer]:
    """If one fails or the caller is interrupted, the others stop when they next report."""
    done, lock, abandoned = [0.0] * len(items), threading.Lock(), threading.Event()

    def do(at: int) -> Answer:
        def report(share: float) -> None:
            if abandoned.is_set():
                raise CancelledError
            with lock:
                done[at] = share
                progress(sum(done) / len(done))

        answer = work(items[at], report)
        report(1.0)
        return answer

    if threading.current_thread().name.startswith(THREAD):  # the cores are shared out already
        return [do(at) for at in range(len(items))]
    cores = torch.get_num_threads()
    threads = cores if device is None or device.type == "cpu" else 1
    pool = ThreadPoolExecutor(threads, THREAD, _set_up_thread)
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            return list(pool.map(do, range(len(items))))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _set_up_thread() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # saturated units make denormals, which are slow
