"""Training on a GPU: taking turns on it, sizing blocks to it, and replaying steps on it."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor

from gccore.base.errors import FitError
from gccore.runtime import slices
from gccore.runtime.devices import is_out_of_memory
from gccore.runtime.parallel import keep_torch_on_one_core

Answer = TypeVar("Answer")

MEMORY_SHARE = 0.5  # of what is free, since a member's need is only an estimate

_turn = threading.RLock()


@contextmanager
def using(device: str) -> Iterator[None]:
    """One thread at a time works on a GPU, on a stream that a graph can be captured from."""
    keep_torch_on_one_core()
    if not device.startswith("cuda"):
        yield
        return
    with _turn, torch.cuda.device(device), torch.cuda.stream(_stream(device)):
        yield


@cache
def _stream(device: str) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


def free_bytes(device: str) -> int:
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


def block_size(free: int, member_bytes: int) -> int:
    return max(1, int(MEMORY_SHARE * free) // member_bytes)


def halving(
    work: Callable[[tuple[int, int]], Answer], start: int, stop: int, size: int, least: int = 1
) -> list[Answer]:
    """Work through the members in blocks. One that runs out of memory is tried again at half.

    A later slice takes the same blocks, since it can go on only from those.
    """
    answers, place = [], slices.current()
    halved: dict[str, int] = place.saved.setdefault("halved", {}) if place else {}
    while start < stop:
        size = min(halved.get(str(start), size), stop - start)
        try:
            answers.append(work((start, start + size)))
            start += size
            continue
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if size <= least:
                raise FitError(
                    "The GPU has too little free memory for one network. Lower batch_size or "
                    "hidden_units, or use device=cpu."
                ) from None
        halved[str(start)] = max(least, size // 2)
        torch.cuda.empty_cache()  # out here, the exception no longer holds the block's tensors
    return answers


@contextmanager
def _without_collector() -> Iterator[None]:
    """To destroy an old graph during a capture, as the garbage collector might, would spoil it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Replay:
    """Calls a training step. On a GPU, that is one launch of a CUDA graph, not hundreds of kernels.

    The step must work in place, and never wait for the device. Its tensors and floats may change
    from call to call. Each set of shapes and other arguments gets a graph, on its second call:
    the first sets up the libraries, which cannot be captured.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._slots: dict[Any, list[Any]] = {}
        self._graphs: dict[Any, torch.cuda.CUDAGraph] = {}
        self._pool: Any = None

    def __call__(self, step: Callable[..., None], *arguments: Any) -> None:
        if self._device.type != "cuda":
            return step(*arguments)
        kinds = (float if isinstance(it, float) else it for it in arguments)
        key = tuple(it.shape if isinstance(it, Tensor) else it for it in kinds)
        if key not in self._slots:
            self._slots[key] = [*map(self._slot, arguments)]
            return step(*self._slots[key])
        for slot, argument in zip(self._slots[key], arguments, strict=True):
            if isinstance(slot, Tensor):
                slot.copy_(argument) if isinstance(argument, Tensor) else slot.fill_(argument)
        if key not in self._graphs:
            self._graphs[key] = self._capture(step, self._slots[key])
        self._graphs[key].replay()

    def _slot(self, value: Any) -> Any:
        if isinstance(value, float):
            return torch.full((), value, device=self._device)
        return value.clone() if isinstance(value, Tensor) else value

    def _capture(self, step: Callable[..., None], slots: list[Any]) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        with _without_collector():
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                step(*slots)
            finally:
                graph.capture_end()
        self._pool = graph.pool()  # no graph leaves anything in it for the next
        return graph
