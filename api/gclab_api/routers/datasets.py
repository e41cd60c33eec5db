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
from gclab_api.arrivals import Hold, holding, pieces, unless_abandoned
from gclab_api.bodies import check_names
from gclab_api.context import LINE, Call, Caller, Key, Page
from gclab_api.naming import Filters, Name, Naming, QueryTags, one_key_for_a_list
from gclab_api.route import Route
from gclab_store import datasets, owned
from gclab_store.blobs import Folder
from gclab_store.errors import ConflictError
from gclab_store.tables import Dataset

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=Route)
WRITE_BYTES = 1 << 20
MOST_JOINED, BYTES_PER_VALUE = 10_000, 8
RAW_BODY = {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}

# A label is copied for every sample, so a long one would fill the parser's memory.
Word = Annotated[str, Field(max_length=255)]
FileName = Annotated[str, Field(min_length=1, max_length=255, pattern=LINE)]
BASE64 = r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


class DatasetOut(BaseModel):
    id: str
    name: str
    tags: list[str]
    channels: list[str]
    n_trials: int
    n_samples: int
    sampling_rate: float | None
    labels: list[str] = []
    events: dict[str, int] = {}
    design: str | None = Field(default=None, description="Of a study, in words")
    subjects: list[dict[str, Any]] = []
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
            | {"tags": dataset.tags}
            | {"owner": dataset.user.name, "joined": dataset.upload_blob is None}
        )


class UploadQuery(ReadOptions):
    filename: str = Field(
        min_length=1, max_length=255, pattern=LINE, description="Its ending gives the format"
    )
    name: Name | None = Field(default=None, description="The file's, unless it is given")
    tags: QueryTags = Field(default=[])

    _lists = field_validator(
        "variable", "channels", "exclude", "trial", "missing", "axes", mode="before"
    )(one_key_for_a_list)


class Reread(Options):
    options: ReadOptions


class Change(Naming):
    shared: bool | None = Field(default=None, description="With every user of the service")


class Source(Options):
    """What the user gave, where that was a folder or had a table of participants."""

    files: list[Word] = Field(default=[], max_length=MOST_JOINED, fail_fast=True)
    labels: list[Word] | None = None
    subjects: list[Word] | None = None
    participants: Word | None = None
    read: dict[str, Any] | None = None


class Join(Naming):
    ids: list[str] = Field(min_length=1, max_length=MOST_JOINED, fail_fast=True)
    labels: list[Word] | None = Field(default=None, max_length=MOST_JOINED, fail_fast=True)
    subjects: list[Word] | None = Field(
        default=None,
        fail_fast=True,
        description="One for each dataset, one for each trial, or one for all",
    )
    participants: dict[Word, dict[Word, Word]] | None = Field(
        default=None, description="Each subject's traits, such as its group and age"
    )
    notes: list[Annotated[str, Field(max_length=2000)]] = Field(
        default=[], max_length=MOST_JOINED, fail_fast=True, description="To keep with the dataset"
    )
    left_out: dict[Word, Annotated[str, Field(max_length=2000)]] = Field(
        default={}, description="Recordings that could not be read, and why"
    )
    source: Source | None = Field(default=None, description="For the command that repeats a fit")


class Files(Options):
    files: list[FileName] = Field(min_length=1, max_length=MOST_JOINED, fail_fast=True)
    in_folder: bool = Field(default=False, description="Then only the recordings are taken")
    table: str | None = Field(
        default=None,
        pattern=BASE64,
        description="The file that the reply names as `participants`, in Base64",
    )


@router.post("/sort")
async def sort(call: Call, request: Request, body: Files) -> dict[str, Any]:
    """By their paths alone: which files are recordings, and of which subject and label.

    A recording that has `companions` is to be uploaded as a zip of them all. Nothing is stored.
    """
    with datasets.new_folder(call.store) as folder:
        parsing = request.app.state.parsers.parse(call.user_id, {"sort": vars(body)}, folder)
        return dict(await unless_abandoned(request, parsing))


@router.post("", status_code=201, openapi_extra={"requestBody": RAW_BODY})
async def upload(
    call: Call, request: Request, query: Annotated[UploadQuery, Query()], key: Key = None
) -> DatasetOut:
    """The file is the raw body, and read options are query keys."""
    options = query.model_dump(exclude_defaults=True, exclude={"filename", "name", "tags"})
    naming = {"name": query.name or query.filename, "tags": query.tags}
    async with holding(request) as hold:
        with datasets.new_folder(call.store) as folder:
            blob = await _receive(request, hold, folder)
            return await _read(call, request, folder, query.filename, blob, options, key, naming)


@router.post("/join", status_code=201)
async def join(call: Call, request: Request, body: Join, key: Key = None) -> DatasetOut:
    """A new dataset of several others. Each is its own unit, unless subjects say whose they are."""
    joined = await run_in_threadpool(datasets.stored, call.store, call.user_id, body.ids)
    call.store.config.limits.check_study(values := sum(it.values for it in joined))
    name = joined[0].name + f" and {len(joined) - 1} more" * (len(joined) > 1)
    order = body.model_dump(exclude={"ids", "name", "tags"}) | {"join": joined}
    columns: dict[str, Any] = {
        "name": name,
        "options": {},
        "idempotency_key": key,
        **body.columns(),
    }
    async with holding(request) as hold:
        await hold.cover(BYTES_PER_VALUE * values)
        with datasets.new_folder(call.store) as folder, _unless_deleted(call, body.ids):
            return await _add(call, request, folder, order, **columns)


@router.post("/{dataset_id}/reread", status_code=201)
async def reread(
    call: Call, request: Request, dataset_id: str, body: Reread, key: Key = None
) -> DatasetOut:
    """A new dataset: the same upload, read with other options."""
    check_names(body.options, ReadOptions.model_fields, call.store.config.limits)
    old = await _get(call, dataset_id, own=True)  # the file may hold columns that were not shared
    if old.upload_blob is None or old.filename is None:
        raise ConflictError("A joined dataset has no file. Reread its pieces, and join those.")
    kept = call.store.dataset_folder(old.id).path / old.upload_blob
    options = body.options.model_dump(exclude_defaults=True)
    naming = {"name": old.name, "tags": old.tags}
    async with holding(request) as hold:
        with datasets.new_folder(call.store) as folder:
            with _unless_deleted(call, [old.id]):
                await hold.cover(kept.stat().st_size)
                await run_in_threadpool(shutil.copy, kept, folder.path)
            return await _read(
                call, request, folder, old.filename, old.upload_blob, options, key, naming
            )


@router.get("")
def list_datasets(call: Call, query: Annotated[Filters, Query()]) -> Page[DatasetOut]:
    wanted = owned.matching(Dataset, query.tag, query.search)
    rows, after = owned.page(call.store, Dataset, call.user_id, query.limit, query.cursor, wanted)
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
def change(call: Call, dataset_id: str, body: Change) -> DatasetOut:
    """Every user may see, join and fit a shared dataset. Their jobs stay their own."""
    columns = body.model_dump(exclude_none=True)
    return DatasetOut.of(owned.change(call.store, Dataset, call.user_id, dataset_id, **columns))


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
        datasets.stored(call.store, call.user_id, dataset_ids)
        raise


async def _receive(request: Request, hold: Hold, folder: Folder) -> str:
    """Write the body to the disk as it comes, for as long as the user has room."""
    with folder.draft() as draft:
        async for piece in pieces(request, hold, WRITE_BYTES):
            await run_in_threadpool(draft.write, piece)
        return await run_in_threadpool(folder.keep, draft)


async def _read(
    call: Caller,
    request: Request,
    folder: Folder,
    name: str,
    blob: str,
    options: dict[str, Any],
    key: str | None,
    naming: dict[str, Any],
) -> DatasetOut:
    order = {"upload": str(folder.path / blob), "name": name, "options": options}
    return await _add(
        call,
        request,
        folder,
        order,
        **naming,
        filename=name,
        options=options,
        upload_blob=blob,
        idempotency_key=key,
    )


async def _add(
    call: Caller, request: Request, folder: Folder, order: dict[str, Any], **columns: Any
) -> DatasetOut:
    parsing = request.app.state.parsers.parse(call.user_id, order, folder)
    parsed = await unless_abandoned(request, parsing)
    dataset = Dataset(id=folder.path.name, user_id=call.user_id, **columns, **parsed)
    return DatasetOut.of(await run_in_threadpool(datasets.add, call.store, dataset))
