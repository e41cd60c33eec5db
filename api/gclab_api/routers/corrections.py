"""Reading a dataset again, with other read options or another design, and with no new upload."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from gccore.base import Options
from gccore.readers import ReadOptions, entries_of
from gclab_api.arrivals import holding
from gclab_api.bodies import check_names
from gclab_api.context import Call, Caller, Key
from gclab_api.designs import Correction
from gclab_api.kept import Kept
from gclab_api.route import Route
from gclab_api.storing import DatasetOut, add, find, unless_deleted
from gclab_store import datasets
from gclab_store.errors import ConflictError
from gclab_store.tables import Dataset

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["datasets"], route_class=Route)


class Reread(Options):
    options: ReadOptions


class DesignOut(BaseModel):
    recordings: list[dict[str, str]] = Field(description="Each one's name, subject and label")
    takes_options: bool = Field(description="False if its files were not kept")


@router.post("/reread", status_code=201)
async def reread(
    call: Call, request: Request, dataset_id: str, body: Reread, key: Key = None
) -> DatasetOut:
    """A new dataset: the same files, read with other options. It is not shared."""
    check_names(body.options, ReadOptions.model_fields, call.store.config.limits)
    old, kept = await _kept(call, dataset_id)
    if not kept.has_files:
        raise ConflictError("This dataset's files were not kept. Upload them again.")
    options = body.options.model_dump(exclude_defaults=True)
    return await _again(call, request, old, kept, key, options, {})


@router.get("/design")
async def get_design(call: Call, dataset_id: str) -> DesignOut:
    """The table that `correct` takes. It is empty for a dataset of one file."""
    kept = (await _kept(call, dataset_id))[1]
    rows = [
        {"name": name, "subject": entry.subject, "label": entry.label}
        for name, entry in zip(kept.whose.names, entries_of(kept.whose), strict=True)
    ]
    return DesignOut(recordings=rows if rows[1:] else [], takes_options=kept.has_files)


@router.post("/correct", status_code=201)
async def correct(
    call: Call, request: Request, dataset_id: str, body: Correction, key: Key = None
) -> DatasetOut:
    """A new dataset: the same files, with other subjects, labels or traits. It is not shared."""
    old, kept = await _kept(call, dataset_id)
    subjects = [it["name"] for it in old.description.get("subjects", ())]
    changes = body.model_dump() | {"subjects": subjects}
    return await _again(call, request, old, kept, key, old.options, {"changes": changes})


async def _kept(call: Caller, dataset_id: str) -> tuple[Dataset, Kept]:
    old = await find(call, dataset_id, own=True)  # its files may hold columns that were not shared
    with unless_deleted(call, [old.id]):
        return old, await run_in_threadpool(Kept.of, old, call.store.dataset_folder(old.id).path)


async def _again(
    call: Caller,
    request: Request,
    old: Dataset,
    kept: Kept,
    key: str | None,
    options: dict[str, Any],
    more: dict[str, Any],
) -> DatasetOut:
    order = {"again": asdict(kept), "options": options} | more
    same = {name: getattr(old, name) for name in ("name", "tags", "filename", "upload_blob")}
    async with holding(request) as hold:
        with datasets.new_folder(call.store) as folder, unless_deleted(call, [old.id]):
            await hold.cover(sum(path.stat().st_size for path in kept.paths))
            return await add(
                call, request, folder, order, **same, options=options, idempotency_key=key
            )
