"""Ending a process without the interpreter's teardown, which a library's threads can abort.

When pyarrow's CSV reader meets a bad cell, it raises while its threads still hold the Python bytes
that it was reading. They need the interpreter's lock to let go of them. If the interpreter is being
torn down by then, it ends such a thread by unwinding its stack, and C++ aborts the whole process:
"terminate called without an active exception". Any library with threads of its own can do the same.
"""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_teardown() -> Iterator[None]:
    """Wraps the whole of a program's `main`. Its exit status and its output are kept.

    Python still joins its threads, and runs the exit handlers that are registered within the block,
    since those run in reverse order. Only then does the process end.
    """
    status = 1  # that of an uncaught exception

    def end() -> None:
        nonlocal status
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except (OSError, ValueError):  # a closed pipe, or a full disk
                status = status or 1
        os._exit(status)

    atexit.register(end)
    try:
        yield
        status = 0
    except SystemExit as leaving:
        status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
        raise
