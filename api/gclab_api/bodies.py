"""Reads JSON bodies so that none, and no number of them, can use up the API's time or memory."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from gccore.base import DEFAULT_LIMITS, GclabError, InputError, Limits, Options
from gclab_api import arrivals, large_truth
from gclab_api.turns import Turns
from gclab_store.errors import TooLargeError

SMALL_BYTES = 1 << 12  # read at once, with no turn, so everyday requests never wait for large ones
MOST_PLAIN_BYTES = 1 << 20  # of all but a truth; as Python objects, that can be 30 times as much
# Of a study's files and participants. Parsing costs by the item, so those are bounded too.
MOST_LISTED_BYTES, MOST_LISTED_ITEMS = 48 << 20, 1_000_000
HELD_BYTES = 1 << 18  # of a body that is arriving or waiting; the rest is on the disk
# The aim is an answer in 2 s, so a body waits for its turn only as long as leaves time to read it.
# The rate is that of the slowest kind in benchmarks/bodies.py, a long list of edges.
WAIT_AND_READ_SECONDS, READ_BYTES_PER_SECOND = 1.5, 64 * 2**20
JSON_TYPE = re.compile(r"\s*application/([^;]*\+)?json\s*(;|$)", re.IGNORECASE)


class WithLongLists(Options):
    """A body that lists a study's files or participants, and so may be larger than others."""


class Bodies:
    """Large bodies arrive on the disk, so a slow sender holds nothing, and then take turns."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._turns = folder, Turns(1)

    @asynccontextmanager
    async def read(self, request: Request, model: type[Options]) -> AsyncIterator[Options]:
        """Gives the validated body. A large one keeps its turn until the block ends."""
        async with AsyncExitStack() as stack:
            hold = await stack.enter_async_context(arrivals.holding(request))
            spool = stack.enter_context(SpooledTemporaryFile(HELD_BYTES, dir=str(self._folder)))  # noqa: SIM115
            async for piece in arrivals.pieces(request, hold, HELD_BYTES, free=HELD_BYTES):
                if len(piece) < HELD_BYTES:
                    spool.write(piece)
                else:
                    await run_in_threadpool(spool.write, piece)
            if not JSON_TYPE.match(request.headers.get("content-type", "")):
                raise InputError("Send the body as JSON, with 'Content-Type: application/json'.")
            if spool.tell() <= SMALL_BYTES:
                yield _raised(_outcome(spool, model))
                return
            if issubclass(model, WithLongLists):
                if spool.tell() > MOST_LISTED_BYTES:
                    raise _too_long()
            elif spool.tell() > MOST_PLAIN_BYTES and "truth" not in model.model_fields:
                raise _too_large(model)
            await self._await_turn(stack, request.state.user_id, spool.tell())
            yield _raised(await run_in_threadpool(_outcome, spool, model))

    async def _await_turn(self, stack: AsyncExitStack, user_id: str, size: int) -> None:
        try:
            async with asyncio.timeout(WAIT_AND_READ_SECONDS - size / READ_BYTES_PER_SECOND):
                await stack.enter_async_context(self._turns.of(user_id))
        except TimeoutError:
            why = "The service is busy with other large requests. Try again."
            raise HTTPException(503, why, {"Retry-After": "1"}) from None


def check_names(options: Options, keys: Iterable[str], limits: Limits) -> None:
    """Bound those lists whose every name is searched for among all the channels."""
    most = max(limits.channels, DEFAULT_LIMITS.channels)
    for key in keys:
        if isinstance(names := getattr(options, key), list) and len(names) > most:
            raise InputError(
                f"{key} has {len(names):,} names, and the limit is {most:,}. Give each once, or "
                "name the channels to keep."
            )


def _outcome(spool: IO[bytes], model: type[Options]) -> Options | GclabError:
    """A refusal is returned afresh, since its traceback would keep the whole body in memory."""
    spool.seek(0)
    try:
        return model.parse(_decode(spool.read(), model))
    except GclabError as error:
        return type(error)(str(error), error.field)
    except RecursionError:
        return InputError("The body's lists or objects are nested too deeply.")
    except ValueError as error:
        return InputError(f"The body is not a valid JSON object: {str(error)[:200]}")


def _raised(outcome: Options | GclabError) -> Options:
    if isinstance(outcome, GclabError):
        raise outcome
    return outcome


def _decode(body: bytes, model: type[Options]) -> dict[str, Any]:
    if len(body) <= MOST_PLAIN_BYTES:
        return _object(body)
    if issubclass(model, WithLongLists):
        if sum(map(body.count, b",[{")) > MOST_LISTED_ITEMS:
            raise _too_long()
        if not (given := _object(body)).keys() <= model.model_fields.keys():
            raise _too_large(model)
        return given
    place = large_truth.find(body)
    if place is None or len(body) - (place.stop - place.start) > MOST_PLAIN_BYTES:
        raise _too_large(model)
    rest: dict[str, Any] = json.loads(body[: place.start] + b"null" + body[place.stop :])
    rest["truth"][place.key] = large_truth.read(body, place)
    return rest


def _object(body: bytes) -> dict[str, Any]:
    if not isinstance(given := json.loads(body), dict):
        raise InputError("The body is not a valid JSON object.")
    return given


def _too_large(model: type[Options]) -> TooLargeError:
    advice = "Shorten its lists."
    if "truth" in model.model_fields:
        advice = (
            "Only a truth's edges or matrix may go past that. Shorten its lists; in prior "
            "knowledge, * stands for any channel."
        )
    elif issubclass(model, WithLongLists):
        advice = "Only a study's files and participants may go past that, and it has other keys."
    return TooLargeError(
        f"The body is larger than the limit of {MOST_PLAIN_BYTES:,} bytes. {advice}"
    )


def _too_long() -> TooLargeError:
    return TooLargeError(
        f"The study's list of files and its table of participants pass the limit of "
        f"{MOST_LISTED_BYTES:,} bytes or {MOST_LISTED_ITEMS:,} items. Keep only the rows and the "
        "columns that you need."
    )
