"""Runs the parser, a few at once and against the clock, so that no file can harm the API."""

import asyncio
import json
import os
import sys
from dataclasses import asdict
from typing import Any

from gccore.errors import InputError
from gclab_store.blobs import Folder
from gclab_store.config import Config
from gclab_store.errors import TooLargeError


async def parse(
    order: dict[str, Any], folder: Folder, config: Config, parsers: asyncio.Semaphore
) -> dict[str, Any]:
    """Write a series into `folder`, and return the dataset's columns that describe it."""
    order = order | {
        "folder": str(folder.path),
        "limits": asdict(config.limits),
        "memory": config.parser_memory_bytes,
    }
    (scratch := folder.path / "scratch").mkdir()  # for archives; here, it goes with a failed upload
    async with parsers:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "gclab_api.parser"),
            env=os.environ | {"TMPDIR": str(scratch)},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            async with asyncio.timeout(config.parser_seconds):
                output, _ = await child.communicate(json.dumps(order).encode())
        except TimeoutError:
            raise TooLargeError(
                f"Reading the file takes more than {config.parser_seconds:g} s. Save it as .npy."
            ) from None
        finally:
            if child.returncode is None:
                child.kill()
                await child.wait()
    if child.returncode:
        raise InputError("The file could not be read. It may be damaged, or too large for memory.")
    Folder(scratch).remove()
    reply: dict[str, Any] = json.loads(output)
    if "refused" in reply:
        raise InputError(reply["refused"])
    if "too_large" in reply:
        raise TooLargeError(reply["too_large"])
    if "errno" in reply:
        raise OSError(reply["errno"], os.strerror(reply["errno"] or 0))
    return reply
