"""Uploads, and how each was read."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, field_validator

from gccore.base import Options
from gccore.readers import ReadOptions
from gclab_api.bodies import check_names
from gclab_api.context import LINE, Call, Caller, Key, Limit, Page
from gclab_api.parsing import parse
from gclab_api.route import Route
from gclab_store import datasets, owned, users
from gclab_store.blobs import Folder
from gclab_store.errors import ConflictError
from gclab_store.tables import Dataset

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=Route)
WRITE_BYTES = 1 << 20
MOST_JOINED = 10_000
RAW_BODY = {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}


class DatasetOut(BaseModel):
    id: str
    name: str
    channels: list[str]
    n_trials: int
    n_samples: int
    sampling_rate: float | None
    labels: list[str] = []
    events: dict[str, int] = {}
    notes: list[str]
    options: dict[str, Any]
    created_at: datetime
    owner: str
    shared: bool
    joined: bool
    stored_bytes: int

    @classmethod
    def of(cls, dataset: Dataset) -> "DatasetOut":
        return cls.model_validate(
            vars(dataset)
            | dataset.description
            | {"owner": dataset.user.name, "joined": dataset.upload_blob is None}
        )


class UploadQuery(ReadOptions):
    filename: str = Field(
        min_length=1, max_length=255, pattern=LINE, description="Its ending gives the format"
    )

    @field_validator("variable", "channels", "exclude", "trial", "missing", "axes", mode="before")
    @classmethod
    def _one_key_for_a_list(cls, given: Any) -> Any:
        """A query gives "a,b" as a list of one."""
        return given[0] if isinstance(given, list) and len(given) == 1 else given


class Reread(Options):
    options: ReadOptions


class Sharing(Options):
    shared: bool


class Join(Options):
    ids: list[str] = Field(min_length=1, max_length=MOST_JOINED, fail_fast=True)
    # A label is copied for every sample, so a long one would fill the parser's memory.
    labels: list[Annotated[str, Field(max_length=255)]] | None = Field(
        default=None, max_length=MOST_JOINED, fail_fast=True
    )


@router.post("", status_code=201, openapi_extra={"requestBody": RAW_BODY})
async def upload(
    call: Call, request: Request, query: Annotated[UploadQuery, Query()], key: Key = None
) -> DatasetOut:
    """The file is the raw body, and read options are query keys."""
    options = query.model_dump(exclude_defaults=True, exclude={"filename"})
    with datasets.new_folder(call.store) as folder:
        blob = await _receive(call, request, folder)
        return await _read(call, request, folder, query.filename, blob, options, key)


@router.post("/join", status_code=201)
async def join(call: Call, request: Request, body: Join, key: Key = None) -> DatasetOut:
    """A new dataset whose trials are those of several others."""
    paths = await run_in_threadpool(datasets.series_paths, call.store, call.user_id, body.ids)
    name = f"{(await _get(call, body.ids[0])).name} and {len(paths) - 1} more"
    with datasets.new_folder(call.store) as folder, _unless_deleted(call, body.ids):
        order = {"join": paths, "labels": body.labels}
        return await _add(call, request, folder, order, name=name, options={}, idempotency_key=key)


@router.post("/{dataset_id}/reread", status_code=201)
async def reread(
    call: Call, request: Request, dataset_id: str, body: Reread, key: Key = None
) -> DatasetOut:
    """A new dataset: the same upload, read with other options."""
    check_names(body.options, ReadOptions.model_fields, call.store.config.limits)
    old = await _get(call, dataset_id, own=True)  # the file may hold columns that were not shared
    if old.upload_blob is None:
        raise ConflictError("A joined dataset has no file. Reread its pieces, and join those.")
    with datasets.new_folder(call.store) as folder:
        kept = call.store.dataset_folder(old.id).path / old.upload_blob
        with _unless_deleted(call, [old.id]):
            await run_in_threadpool(shutil.copy, kept, folder.path)
        options = body.options.model_dump(exclude_defaults=True)
        return await _read(call, request, folder, old.name, old.upload_blob, options, key)


@router.get("")
def list_datasets(call: Call, limit: Limit = 50, cursor: str | None = None) -> Page[DatasetOut]:
    rows, after = owned.page(call.store, Dataset, call.user_id, limit, cursor)
    return Page(items=[DatasetOut.of(row) for row in rows], next=after)


@router.get("/{dataset_id}")
async def get_dataset(call: Call, dataset_id: str) -> DatasetOut:
    return DatasetOut.of(await _get(call, dataset_id))


@router.get("/{dataset_id}/preview")
def get_preview(call: Call, dataset_id: str) -> Response:
    """Thinned traces of the first 64 channels: the `low` and `high` of each bin of `samples`."""
    dataset = owned.get(call.store, Dataset, call.user_id, dataset_id)
    if not (blob := dataset.description.get("preview_blob")):
        raise ConflictError("This dataset has no preview. Upload it again.")
    thinned = call.store.dataset_folder(dataset.id).path / blob
    with _unless_deleted(call, [dataset.id]):
        return Response(thinned.read_bytes(), media_type="application/json")


@router.patch("/{dataset_id}")
def share(call: Call, dataset_id: str, body: Sharing) -> DatasetOut:
    """Every user may see, join and fit a shared dataset. Their jobs stay their own."""
    return DatasetOut.of(datasets.share(call.store, call.user_id, dataset_id, body.shared))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(call: Call, dataset_id: str) -> None:
    """Its files are freed once its unfinished jobs have ended. Results are kept."""
    datasets.delete(call.store, call.user_id, dataset_id)


async def _get(call: Caller, dataset_id: str, own: bool = False) -> Dataset:
    return await run_in_threadpool(owned.get, call.store, Dataset, call.user_id, dataset_id, own)


@contextmanager
def _unless_deleted(call: Caller, dataset_ids: list[str]) -> Iterator[None]:
    """A file that went because its dataset was deleted meanwhile is a 404, not a failure."""
    try:
        yield
    except FileNotFoundError:
        datasets.series_paths(call.store, call.user_id, dataset_ids)
        raise


async def _receive(call: Caller, request: Request, folder: Folder) -> str:
    """Write the body to the disk as it comes, for as long as the user has room."""
    user, config = await run_in_threadpool(users.get, call.store, call.user_id), call.store.config
    users.require_room(user, config, int(request.headers.get("content-length", 0)))
    with folder.draft() as draft:
        waiting = bytearray()
        async for chunk in request.stream():
            waiting += chunk
            if len(waiting) >= WRITE_BYTES or not chunk:  # the stream ends with an empty one
                users.require_room(user, config, draft.tell() + len(waiting))
                await run_in_threadpool(draft.write, waiting)
                waiting.clear()
        return await run_in_threadpool(folder.keep, draft)


async def _read(
    call: Caller,
    request: Request,
    folder: Folder,
    name: str,
    blob: str,
    options: dict[str, Any],
    key: str | None,
) -> DatasetOut:
    order = {"upload": str(folder.path / blob), "name": name, "options": options}
    return await _add(
        call,
        request,
        folder,
        order,
        name=name,
        options=options,
        upload_blob=blob,
        idempotency_key=key,
    )


async def _add(
    call: Caller, request: Request, folder: Folder, order: dict[str, Any], **columns: Any
) -> DatasetOut:
    parsed = await parse(order, folder, call.store.config, request.app.state.parsers)
    dataset = Dataset(id=folder.path.name, user_id=call.user_id, **columns, **parsed)
    return DatasetOut.of(await run_in_threadpool(datasets.add, call.store, dataset))
