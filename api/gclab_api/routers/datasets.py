"""Uploads, and how each was read."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, field_validator

from gccore.readers import PACKED, ReadOptions
from gclab_api.arrivals import Hold, holding, pieces, unless_abandoned
from gclab_api.context import LINE, Call, Key, Page
from gclab_api.designs import Beginning, Files, Join
from gclab_api.naming import Filters, Name, Naming, QueryTags, one_key_for_a_list
from gclab_api.route import Route
from gclab_api.storing import DatasetOut, add, find, unless_deleted
from gclab_store import datasets, owned, uploads
from gclab_store.blobs import Folder
from gclab_store.errors import ConflictError, TooLargeError
from gclab_store.tables import Dataset

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=Route)
WRITE_BYTES = 1 << 20
RAW_BODY = {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}


class UploadQuery(ReadOptions):
    filename: str = Field(
        min_length=1, max_length=255, pattern=LINE, description="Its ending gives the format"
    )
    name: Name | None = Field(default=None, description="The file's, unless it is given")
    tags: QueryTags = Field(default=[])
    upload: str | None = Field(default=None, description="The upload that this is a piece of")

    _lists = field_validator(
        "variable", "channels", "exclude", "trial", "missing", "axes", mode="before"
    )(one_key_for_a_list)


class Change(Naming):
    shared: bool | None = Field(default=None, description="With every user of the service")


class UploadOut(BaseModel):
    id: str


@router.post("/sort")
async def sort(call: Call, request: Request, body: Files) -> dict[str, Any]:
    """By their paths alone: which files are recordings, and of which subject and label.

    A recording that has `companions` is to be uploaded as a zip of them all, with their paths, and
    under the name `upload_as`. The reply's `roster` is for the upload and the join. Nothing is
    stored.
    """
    order = {"sort": vars(body) | {"options": body.options.model_dump(exclude_defaults=True)}}
    with datasets.new_folder(call.store) as folder:
        parsing = request.app.state.parsers.parse(call.user_id, order, folder)
        return dict(await unless_abandoned(request, parsing))


@router.post("/uploads", status_code=201)
def begin_upload(call: Call, body: Beginning) -> UploadOut:
    """Refuses a study that is past a limit, before any of its recordings is sent.

    Send each of them with the reply's id as the query key `upload`, and then join them. Such pieces
    are not listed, and are deleted once nothing has come for 15 minutes.
    """
    most = call.store.config.max_upload_bytes
    for name, size in zip(body.roster.names, body.sizes, strict=False):
        if size > most:
            raise TooLargeError(
                f"{name[-100:]!r} has {size:,} bytes, and the limit for one recording is {most:,}."
            )
    datasets.free_deleted(call.store)
    return UploadOut(id=uploads.begin(call.store, call.user_id, sum(body.sizes)))


@router.delete("", status_code=204)
def delete_pieces(call: Call, upload: str) -> None:
    """Ends an upload, and deletes its pieces. A dataset that was joined from them is kept."""
    datasets.delete_pieces(call.store, call.user_id, upload)


@router.post("", status_code=201, openapi_extra={"requestBody": RAW_BODY})
async def upload(
    call: Call, request: Request, query: Annotated[UploadQuery, Query()], key: Key = None
) -> DatasetOut:
    """The file is the raw body, and read options are query keys."""
    options = query.model_dump(exclude_defaults=True, include={*ReadOptions.model_fields})
    name = query.name or query.filename.removesuffix(PACKED)
    naming: dict[str, Any] = {"name": name, "tags": query.tags, "upload_id": query.upload}
    if query.upload is not None:
        await run_in_threadpool(uploads.keep_alive, call.store, call.user_id, query.upload)
    async with holding(request) as hold:
        with datasets.new_folder(call.store) as folder:
            blob = await _receive(request, hold, folder)
            order = {"upload": str(folder.path / blob), "name": query.filename, "options": options}
            file: dict[str, Any] = {
                "filename": query.filename,
                "options": options,
                "upload_blob": blob,
            }
            return await add(call, request, folder, order, **naming, **file, idempotency_key=key)


@router.post("/join", status_code=201)
async def join(call: Call, request: Request, body: Join, key: Key = None) -> DatasetOut:
    """A new dataset of several others. Each is its own unit, unless subjects say whose they are."""
    ids = body.dataset_ids()
    joined = await run_in_threadpool(datasets.stored, call.store, call.user_id, ids)
    call.store.config.limits.check_study(values := sum(it.values for it in joined))
    name = joined[0].name.removesuffix(PACKED) + f" and {len(joined) - 1} more" * (len(joined) > 1)
    order = body.model_dump(exclude={"name", "tags"}) | {"join": joined}
    columns: dict[str, Any] = {
        "name": name,
        "options": joined[0].options if all(it.upload for it in joined) else {},
        "idempotency_key": key,
        **body.columns(),
    }
    async with holding(request) as hold:
        with datasets.new_folder(call.store) as folder, unless_deleted(call, ids):
            files = sum(Path(it.upload).stat().st_size for it in joined if it.upload)
            await hold.cover(uploads.BYTES_PER_VALUE * values + files)
            return await add(call, request, folder, order, **columns)


@router.get("")
def list_datasets(call: Call, query: Annotated[Filters, Query()]) -> Page[DatasetOut]:
    wanted = [Dataset.upload_id.is_(None), *owned.matching(Dataset, query.tag, query.search)]
    rows, after = owned.page(call.store, Dataset, call.user_id, query.limit, query.cursor, wanted)
    return Page(items=[DatasetOut.of(row) for row in rows], next=after)


@router.get("/{dataset_id}")
async def get_dataset(call: Call, dataset_id: str) -> DatasetOut:
    return DatasetOut.of(await find(call, dataset_id))


@router.get("/{dataset_id}/preview")
def get_preview(call: Call, dataset_id: str) -> Response:
    """Thinned traces of the first 64 channels: the `low` and `high` of each bin of `samples`."""
    dataset = owned.get(call.store, Dataset, call.user_id, dataset_id)
    if not (blob := dataset.description.get("preview_blob")):
        raise ConflictError("This dataset has no preview. Upload it again.")
    thinned = call.store.dataset_folder(dataset.id).path / blob
    with unless_deleted(call, [dataset.id]):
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


async def _receive(request: Request, hold: Hold, folder: Folder) -> str:
    """Write the body to the disk as it comes, for as long as the user has room."""
    with folder.draft() as draft:
        async for piece in pieces(request, hold, WRITE_BYTES):
            await run_in_threadpool(draft.write, piece)
        return await run_in_threadpool(folder.keep, draft)
