"""The API's child processes, as the API sees them. `forking.py` is their own side.

Loading the libraries takes a second or two. So one process for each kind of child loads them once,
and forks a child whenever one is needed. Each then starts warm, and shares nothing with the last.
"""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any

from fastapi.concurrency import iterate_in_threadpool, run_in_threadpool

from gccore.base import InputError
from gclab_store.errors import TooLargeError

Json = dict[str, Any]
MOST_REPLY_BYTES = 2**30
MOST_STARTS = 3


class Child:
    """It takes an order and gives a reply, each with any pieces of bytes before it."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, pid: int
    ) -> None:
        self._reader, self._writer, self._pid = reader, writer, pid

    @property
    def has_ended(self) -> bool:
        return self._reader.at_eof() or self._writer.is_closing()

    async def ask(
        self,
        order: Json,
        seconds: float,
        pieces: Iterable[bytes] = (),
        keep: Callable[[bytes], None] = lambda piece: None,
    ) -> Json:
        """`pieces` go with the order, and `keep` is given each of the reply's.

        Raises the child's refusal, or TimeoutError, or ChildProcessError if it dies.
        """
        line = b""
        try:
            async with asyncio.timeout(seconds):
                with suppress(ConnectionError, asyncio.IncompleteReadError):
                    await self._send(order, pieces)
                    line = await self._receive(keep)
        finally:
            if not line.endswith(b"\n"):
                self.stop()
        if not line.endswith(b"\n"):
            raise ChildProcessError("The child died.")
        return _heard(json.loads(line))

    def stop(self) -> None:
        if not self.has_ended:  # else its number may be another's by now
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
        self._writer.close()

    async def _send(self, order: Json, pieces: Iterable[bytes]) -> None:
        async for piece in iterate_in_threadpool(pieces):
            self._writer.write(b"%d\n%b" % (len(piece), piece))
            await self._writer.drain()
        self._writer.write(json.dumps(order).encode() + b"\n")

    async def _receive(self, keep: Callable[[bytes], None]) -> bytes:
        while (line := await self._reader.readline())[:1].isdigit():
            await run_in_threadpool(keep, await self._reader.readexactly(int(line)))
        return line


class Nursery:
    """The process that forks the children of one module. It ends with the API."""

    def __init__(self, module: str, memory: int) -> None:
        self._command = [sys.executable, "-P", "-m", module, str(memory)]
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    async def child(self) -> Child:
        for _ in range(MOST_STARTS):
            if self._running is None or self._running[0].poll() is not None:
                self._running = self._start()
            (process, line), (ours, theirs) = self._running, socket.socketpair()
            with theirs, suppress(ConnectionError):
                socket.send_fds(line, [b"."], [theirs.fileno()])
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=MOST_REPLY_BYTES)
            with ExitStack() as unless_born, suppress(ConnectionError):
                unless_born.callback(writer.close)
                if pid := await reader.readline():
                    unless_born.pop_all()
                    return Child(reader, writer, int(pid))
            process.kill()  # it has died, too lately for that to show
            process.wait()
        raise RuntimeError("No child could be started.")

    def close(self) -> None:
        if self._running is not None:
            process, line = self._running
            line.close()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        if self._running is not None:
            self._running[1].close()
        line, theirs = socket.socketpair()
        with theirs:  # in a session of its own, since Ctrl-C is for the API to act on
            process = subprocess.Popen(
                self._command, stdin=theirs.fileno(), stdout=sys.stderr, start_new_session=True
            )
        return process, line


def _heard(reply: Json) -> Json:
    if "refused" in reply:
        raise InputError(reply["refused"], reply["field"])
    if "too_large" in reply:
        raise TooLargeError(
            f"That takes more than the limit of {reply['too_large']:,} bytes of memory."
        )
    if "errno" in reply:
        raise OSError(reply["errno"], os.strerror(reply["errno"] or 0))
    return reply
