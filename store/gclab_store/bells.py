"""Waking a worker whose broker is a file, and so cannot call it.

A bell is a socket that Linux knows by name alone, so it leaves nothing in the data folder. A ring
only makes the worker look at the broker now. One that is lost, as between containers or on another
system, leaves the message for the worker's next look.
"""

import select
import socket
from contextlib import suppress


def _address(worker_id: str) -> str:
    return f"\0gclab-{worker_id}"


def ring(worker_id: str) -> None:
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as rope:
        rope.sendto(b".", socket.MSG_DONTWAIT, _address(worker_id))


class Bell:
    """A worker's own. Its threads ring it with `ring`, and other processes by the worker's id."""

    def __init__(self, worker_id: str) -> None:
        self.ear, self._rope = socket.socketpair()
        self._door = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        with suppress(OSError):
            self._door.bind(_address(worker_id))

    def ring(self, *_: object) -> None:
        self._rope.send(b".")

    def wait(self, seconds: float = 0) -> None:
        for rung in select.select([self.ear, self._door], [], [], seconds)[0]:
            rung.recv(4096)
