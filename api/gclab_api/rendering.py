"""Files that are made on request, in children, since the API never parses a whole result."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from fastapi.concurrency import run_in_threadpool

from gccore.base import listed
from gccore.output import RESULT_FILE, Selection
from gclab_api import children
from gclab_store import datasets, results
from gclab_store.errors import NotFoundError, TooLargeError
from gclab_store.store import Store

CHUNK_BYTES = 1 << 20


class Renderers:
    def __init__(self, store: Store) -> None:
        self._all = [_Renderer(store) for _ in range(store.config.parsers)]

    async def render(
        self, user_id: str, job_id: str, name: str, selection: Selection
    ) -> Iterator[bytes]:
        """By one that has this result already, or else the one that has been free the longest."""
        renderer = min(
            self._all, key=lambda each: (each.job_id != job_id, each.turn.locked(), each.used_at)
        )
        async with renderer.turn:
            return _chunks(await renderer.render(user_id, job_id, name, selection))

    async def close(self) -> None:
        for renderer in self._all:
            await renderer.stop()


class _Renderer:
    def __init__(self, store: Store) -> None:
        self.turn, self.job_id, self.used_at = asyncio.Lock(), "", 0.0
        self._store, self._loaded = store, ""
        self._child: asyncio.subprocess.Process | None = None

    async def render(self, user_id: str, job_id: str, name: str, selection: Selection) -> IO[bytes]:
        """A warm child may have timed out or been killed, too lately for it to show."""
        if self._child is not None:
            with suppress(ChildProcessError):
                return await self._render(user_id, job_id, name, selection)
        return await self._render(user_id, job_id, name, selection)

    async def _render(
        self, user_id: str, job_id: str, name: str, selection: Selection
    ) -> IO[bytes]:
        await run_in_threadpool(results.require, self._store, user_id, job_id)
        self.job_id = job_id
        if self._child is None or self._child.returncode is not None:
            await self.stop()
            self._child = await children.start(
                "gclab_api.renderer", self._store.config.parser_memory_bytes
            )
        with datasets.new_folder(self._store) as folder:
            source = None if self._loaded == job_id else folder.path / RESULT_FILE
            if source:
                self._loaded = ""
                await run_in_threadpool(self._write_result, user_id, job_id, source)
            file = folder.path / "made"
            order = {
                "source": source and str(source),
                "name": name,
                "selection": selection.model_dump(),
                "file": str(file),
            }
            reply = children.heard(await self._ask(json.dumps(order).encode()))
            self._loaded = job_id
            if "missing" in reply:
                raise NotFoundError(
                    f"This result has no {name!r}. Ask for {listed(reply['missing'], 30)}."
                )
            return file.open("rb")

    def _write_result(self, user_id: str, job_id: str, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(results.stream(self._store, user_id, job_id, RESULT_FILE))

    async def _ask(self, order: bytes) -> bytes:
        assert self._child and self._child.stdin and self._child.stdout
        seconds, reply = self._store.config.parser_seconds, b""
        try:
            async with asyncio.timeout(seconds):
                self._child.stdin.write(order + b"\n")
                reply = await self._child.stdout.readline()
        except TimeoutError:
            raise TooLargeError(f"Making the file takes more than {seconds:g} s.") from None
        finally:
            self.used_at = time.monotonic()
            if not reply:
                await self.stop()
        if not reply:
            raise ChildProcessError("The renderer died.")
        return reply

    async def stop(self) -> None:
        child, self._child, self._loaded = self._child, None, ""
        if child is not None:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
