"""Runs the parser, a few at once and against the clock, so that no file can harm the API."""

import asyncio
import json
from dataclasses import asdict
from typing import Any

from gccore.base import InputError
from gclab_api import children
from gclab_store.blobs import Folder
from gclab_store.config import Config
from gclab_store.errors import TooLargeError


async def parse(
    order: dict[str, Any], folder: Folder, config: Config, parsers: asyncio.Semaphore
) -> dict[str, Any]:
    """Write a series into `folder`, and return the dataset's columns that describe it."""
    order = order | {"folder": str(folder.path), "limits": asdict(config.limits)}
    (scratch := folder.path / "scratch").mkdir()  # for archives; here, it goes with a failed upload
    async with parsers:
        child = await children.start(
            "gclab_api.parser", config.parser_memory_bytes, TMPDIR=str(scratch)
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
    if not output.endswith(b"\n"):  # a whole answer counts, however the child ended after it
        raise InputError("The file could not be read. It may be damaged, or too large for memory.")
    Folder(scratch).remove()
    return children.heard(output)
