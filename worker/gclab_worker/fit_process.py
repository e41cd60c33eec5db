"""The child that fits. It stays warm between parts, and can be ended without the worker."""

import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from gccore.base import GclabError
from gclab_store.logs import set_up_logging
from gclab_store.work import Work
from gclab_worker.messages import Died, Failed, Message, Progress, Ready, Unable

STOP_SECONDS = 1.0
MOST_STARTS = 3  # a child may be killed while it loads, as when memory is short


class FitProcess:
    def __init__(self, device: str | None, memory_bytes: int, locks: Path | None = None) -> None:
        """`locks` is the folder in which workers mark the cards that they have."""
        self._device, self.memory_bytes, self._locks = device, memory_bytes, locks
        self._process: BaseProcess | None = None
        self.fault: str | None = None  # why it cannot start

    def start(self) -> Ready:
        """Start the child and wait for it. A device that is not there is refused."""
        for _ in range(MOST_STARTS):
            self.restart()
            if not isinstance(answer := self.receive(timeout=None), Died):
                break
        match answer:
            case Ready():
                self._device = answer.device  # the worker is listed with it, and must keep to it
                return answer
            case Unable(error) | Died(error):
                raise GclabError(f"The worker could not start: {error}")
            case other:
                raise AssertionError(other)

    def revive(self) -> None:
        if self._process is not None and not self._process.is_alive():
            while isinstance(self.receive(timeout=0), Ready | Progress):  # for its last words
                pass
        if not (self.fault or (self._process and self._process.is_alive())):
            self.restart()

    def send(self, work: Work) -> None:
        self.revive()
        with suppress(ConnectionError):  # `receive` reports the death
            self._pipe.send(work)

    def receive(self, timeout: float | None) -> Message | None:
        assert self._process is not None
        try:
            message: Message | None = self._pipe.recv() if self._pipe.poll(timeout) else None
        except (EOFError, OSError):
            self._process.join()
            code = self._process.exitcode or 0
            return Died(f"signal {-code}" if code < 0 else f"exit code {code}")
        if isinstance(message, Unable):
            self.fault = message.error
        return message

    def abandon(self) -> None:
        """End its work, so that a late answer is not taken for the next part's.

        Asking keeps it warm. One that does not stop in time is replaced.
        """
        deadline = time.monotonic() + STOP_SECONDS
        with suppress(ConnectionError):
            self._pipe.send(None)
        while isinstance(
            message := self.receive(max(deadline - time.monotonic(), 0)), Progress | Ready
        ):
            pass
        if message is None or isinstance(message, Died | Failed):
            self.restart()

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None

    def restart(self) -> None:
        self.stop()
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_main, args=(theirs, self._device, self.memory_bytes, self._locks), daemon=True
        )
        self._process.start()
        theirs.close()


def _main(pipe: Connection, device: str | None, memory_bytes: int, locks: Path | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the worker to act on
    threading.Thread(target=_die_with_parent, daemon=True).start()
    set_up_logging()
    from gclab_worker.fitting import serve  # what only this process needs

    with suppress(EOFError, ConnectionError):
        serve(pipe, device, memory_bytes, locks)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
