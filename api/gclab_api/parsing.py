"""Runs the parser, a few at once and against the clock, so that no file can harm the API."""

from dataclasses import asdict
from typing import Any

from gccore.base import InputError
from gclab_api.children import Nursery
from gclab_api.turns import Turns
from gclab_store.blobs import Folder
from gclab_store.config import Config
from gclab_store.errors import TooLargeError


class Parsers:
    def __init__(self, config: Config) -> None:
        self._config, self._turns = config, Turns(config.parsers)
        self._nursery = Nursery("gclab_api.parser", config.parser_memory_bytes)

    async def parse(self, user_id: str, order: dict[str, Any], folder: Folder) -> dict[str, Any]:
        """Write a series into `folder`, and return the dataset's columns that describe it."""
        # For archives. Here, it goes with a failed upload.
        (scratch := folder.path / "scratch").mkdir()
        places = {"folder": str(folder.path), "scratch": str(scratch)}
        order, seconds = order | places, self._config.parser_seconds
        async with self._turns.of(user_id):
            child = await self._nursery.child()
            try:
                parsed = await child.ask(order | {"limits": asdict(self._config.limits)}, seconds)
            except TimeoutError:
                raise TooLargeError(
                    f"Reading the file takes more than {seconds:g} s. Save it as .npy."
                ) from None
            except ChildProcessError:
                raise InputError(
                    "The file could not be read. It may be damaged, or too large for memory."
                ) from None
            finally:
                child.stop()
        Folder(scratch).remove()
        return parsed

    def close(self) -> None:
        self._nursery.close()
