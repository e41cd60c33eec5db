"""How the API's child processes are started, capped, and heard."""

import asyncio
import json
import os
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gccore.base import InputError
from gclab_store.errors import TooLargeError

Json = dict[str, Any]


async def start(module: str, memory: int, **environment: str) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, str(memory)),
        env=os.environ | environment,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the API to act on
    )


def cap_memory(most: int) -> None:
    with suppress(ValueError):  # the system's own cap is lower
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))


def answer(work: Callable[[Json], Json], order: Json) -> Json:
    """In the child: its refusals as JSON, for `heard` to raise again."""
    try:
        return work(order)
    except InputError as error:
        return {"refused": str(error)}
    except MemoryError:
        return {"too_large": resource.getrlimit(resource.RLIMIT_DATA)[0]}
    except OSError as error:
        return {"errno": error.errno}


def heard(output: bytes) -> Json:
    reply: Json = json.loads(output)
    if "refused" in reply:
        raise InputError(reply["refused"])
    if "too_large" in reply:
        raise TooLargeError(
            f"That takes more than the limit of {reply['too_large']:,} bytes of memory."
        )
    if "errno" in reply:
        raise OSError(reply["errno"], os.strerror(reply["errno"] or 0))
    return reply
