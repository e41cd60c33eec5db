"""Files that are made on request, in children, since the API never parses a whole result."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from fastapi.concurrency import run_in_threadpool

from gccore.base import listed
from gccore.output import Selection
from gclab_api.children import Child, Json, Nursery
from gclab_api.turns import Turns
from gclab_store import datasets, results
from gclab_store.errors import NotFoundError, TooLargeError
from gclab_store.store import Store

CHUNK_BYTES = 1 << 20


class Renderers:
    def __init__(self, store: Store) -> None:
        self._store, self._turns = store, Turns(store.config.parsers)
        self._nursery = Nursery("gclab_api.renderer", store.config.parser_memory_bytes)
        # Those that are free, by the job whose result each has, from the one free the longest.
        self._free: dict[str, Child] = {}

    async def render(
        self,
        user_id: str,
        job_id: str,
        view: str,
        selection: Selection,
        name: str | None = None,
        compared: Mapping[str, str] | None = None,
    ) -> Iterator[bytes]:
        """view is as `renderer` has them. compared has a label for each job, this one first."""
        for each in compared or [job_id]:
            await run_in_threadpool(results.require, self._store, user_id, each)
        order: Json = {"view": view, "name": name, "selection": selection.model_dump()}
        order |= {"others": [*(compared or ())][1:], "labels": [*(compared or {}).values()]}
        async with self._turns.of(user_id):
            # One that has the result may have timed out or been killed, too lately for it to show.
            if child := self._free.pop(job_id, None):
                with suppress(ChildProcessError):
                    return _chunks(await self._make(child, user_id, job_id, order, loaded=True))
            child = await self._nursery.child()
            return _chunks(await self._make(child, user_id, job_id, order, loaded=False))

    def close(self) -> None:
        for child in self._free.values():
            child.stop()
        self._nursery.close()

    async def _make(
        self, child: Child, user_id: str, job_id: str, order: Json, loaded: bool
    ) -> IO[bytes]:
        seconds = self._store.config.parser_seconds
        with datasets.new_folder(self._store) as folder:
            file, copy = folder.path / "made", partial(self._copy, user_id, folder.path)
            try:
                source = None if loaded else await run_in_threadpool(copy, job_id)
                others = [await run_in_threadpool(copy, other) for other in order["others"]]
                paths = {"source": source, "others": others, "file": str(file)}
                reply, loaded = await child.ask(order | paths, seconds), True
            except TimeoutError:
                raise TooLargeError(f"Making the file takes more than {seconds:g} s.") from None
            finally:
                self._keep(job_id, child) if loaded and not child.has_ended else child.stop()
            if "missing" in reply:
                raise NotFoundError(
                    f"This result has no {order['name']!r}. Ask for {listed(reply['missing'], 30)}."
                )
            return file.open("rb")

    def _keep(self, job_id: str, child: Child) -> None:
        if self._free.setdefault(job_id, child) is not child:
            child.stop()
        if len(self._free) > self._store.config.parsers:
            self._free.pop(next(iter(self._free))).stop()

    def _copy(self, user_id: str, folder: Path, job_id: str) -> str:
        """A job's result, as a file for the child."""
        name = results.quickest_to_load(self._store, job_id)
        with (path := folder / f"{job_id}-{name}").open("wb") as file:
            file.writelines(results.stream(self._store, user_id, job_id, name))
        return str(path)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
