"""The main loop of a process that forks children for the API, and of each of those children.

An order, or its reply, is a line of JSON. Bytes go before that line in pieces, each after a line
that gives its length. To the child's work, they are the `pieces` of its order and of its reply.
"""

import gc
import json
import os
import resource
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NoReturn

from gccore.base import InputError

Json = dict[str, Any]
IDLE_SECONDS = 300  # after which a child ends, and gives its memory back


def serve(work: Callable[[Json], Json]) -> NoReturn:
    """Fork a child for each socket that the API sends, until the API is gone.

    No process here goes through the interpreter's teardown; `gclab_store.exiting` says why.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system then clears away those that end
    gc.freeze()  # or a child's collections would copy every page
    api = socket.socket(fileno=sys.stdin.fileno())
    while handles := socket.recv_fds(api, 1, 1)[1]:
        with socket.socket(fileno=handles[0]) as line:
            if not os.fork():
                api.close()
                _be_child(line, work)
    os.killpg(0, signal.SIGKILL)
    raise AssertionError


def _be_child(line: socket.socket, work: Callable[[Json], Json]) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        with suppress(ValueError):  # the system's own cap is lower
            resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
        line.settimeout(IDLE_SECONDS)
        line.sendall(b"%d\n" % os.getpid())
        for order in _orders(line):
            line.sendall(json.dumps(_answer(work, order, line)).encode() + b"\n")
            order.clear()  # or its pieces would be kept until the next one
    except (TimeoutError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    os._exit(0)


def _orders(line: socket.socket) -> Iterator[Json]:
    incoming, pieces = line.makefile("rb"), list[bytes]()
    for said in incoming:
        if said[:1].isdigit():
            pieces.append(incoming.read(int(said)))
        else:
            yield json.loads(said) | {"pieces": pieces}
            pieces = []


def _answer(work: Callable[[Json], Json], order: Json, line: socket.socket) -> Json:
    """Send the reply's pieces and return the rest. A refusal is JSON, for the API to raise."""
    try:
        reply = work(order)
        for piece in reply.pop("pieces", ()):
            line.sendall(b"%d\n%b" % (len(piece), piece))
        return reply
    except InputError as error:
        return {"refused": str(error), "field": error.field}
    except MemoryError:
        return {"too_large": resource.getrlimit(resource.RLIMIT_DATA)[0]}
    except OSError as error:
        return {"errno": error.errno}
