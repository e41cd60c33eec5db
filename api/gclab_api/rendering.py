"""Files that are made on request, in children, since the API never parses a whole result."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain

from fastapi.concurrency import run_in_threadpool

from gccore.base import listed
from gccore.report import Selection
from gclab_api.children import Child, Json, Nursery
from gclab_api.turns import Turns
from gclab_store import results
from gclab_store.errors import NotFoundError, TooLargeError
from gclab_store.pieces import Spool, expanded
from gclab_store.store import Store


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
        asked: Json | None = None,
    ) -> Iterator[bytes]:
        """view and asked are as `renderer` has them. compared labels each job, this one first."""
        job_ids = [*(compared or [job_id])]
        for each in job_ids:
            await run_in_threadpool(results.require, self._store, user_id, each)
        order: Json = {"view": view, "name": name, "selection": selection.model_dump()}
        order |= {"labels": [*(compared or {}).values()], "asked": asked}
        async with self._turns.of(user_id):
            # One that has the result may have timed out or been killed, too lately for it to show.
            if child := self._free.pop(job_id, None):
                with suppress(ChildProcessError):
                    return expanded(await self._make(child, user_id, job_ids, order, loaded=True))
            child = await self._nursery.child()
            return expanded(await self._make(child, user_id, job_ids, order, loaded=False))

    def close(self) -> None:
        for child in self._free.values():
            child.stop()
        self._nursery.close()

    async def _make(
        self, child: Child, user_id: str, job_ids: list[str], order: Json, loaded: bool
    ) -> Spool:
        """The first job is the child's own. If it has `loaded` that, it is sent only the others."""
        seconds, made = self._store.config.parser_seconds, Spool(self._store.files)
        try:
            needed = job_ids[1:] if loaded else job_ids
            sent = [await run_in_threadpool(self._copy, user_id, each) for each in needed]
            order = order | {"results": [(name, len(spool)) for name, spool in sent]}
            pieces = chain.from_iterable(spool for _, spool in sent)
            reply, loaded = await child.ask(order, seconds, pieces, made.add), True
        except TimeoutError:
            raise TooLargeError(f"Making the file takes more than {seconds:g} s.") from None
        finally:
            self._keep(job_ids[0], child) if loaded and not child.has_ended else child.stop()
        if "missing" in reply:
            raise NotFoundError(
                f"This result has no {order['name']!r}. Ask for {listed(reply['missing'], 30)}."
            )
        return made

    def _keep(self, job_id: str, child: Child) -> None:
        if self._free.setdefault(job_id, child) is not child:
            child.stop()
        if len(self._free) > self._store.config.parsers:
            self._free.pop(next(iter(self._free))).stop()

    def _copy(self, user_id: str, job_id: str) -> tuple[str, Spool]:
        """A stored file that holds the job's whole result, after its name."""
        name = results.quickest_to_load(self._store, job_id)
        return name, results.copy(self._store, user_id, job_id, name)
