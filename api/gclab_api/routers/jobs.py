"""Jobs and their results."""

import logging
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

import gccore
from gccore.analysis import DEFAULT_MODEL, MODELS
from gccore.base import listed
from gccore.evaluation import Truth
from gccore.report import EXPORTS, RESULT_FILE, Selection
from gclab_api.arrivals import unless_abandoned
from gclab_api.bodies import MOST_PLAIN_BYTES, check_names
from gclab_api.context import Call, Key, Page
from gclab_api.large_truth import MOST_CELLS, MOST_EDGES, MOST_NAMES
from gclab_api.naming import Filters, Naming, Tag
from gclab_api.route import Route
from gclab_store import admission, jobs, owned, results, workers
from gclab_store.errors import NotFoundError
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Job, State, Worker, tags_in
from gclab_store.text import has_entry

router = APIRouter(prefix="/jobs", tags=["jobs"], route_class=Route)
NAMING_SETTINGS = ("channels", "covariates", "log", "difference", "events", "angles", "categories")
log = logging.getLogger(__name__)


class Settings(gccore.Settings):
    """All are optional. One left unset is chosen from the data, or by the preset."""

    model: str = Field(
        default=DEFAULT_MODEL, description="The model", json_schema_extra={"enum": [*MODELS]}
    )


class JobIn(Naming):
    dataset_id: str
    settings: Settings = Field(
        default=Settings(), description=f"Up to {MOST_PLAIN_BYTES:,} bytes as JSON"
    )
    truth: Truth | None = Field(
        default=None,
        description=f"Up to {MOST_CELLS:,} cells, or {MOST_EDGES:,} edges of {MOST_NAMES:,} names",
    )
    time_limit: float | None = Field(
        default=None, gt=0, description="Seconds of workers' time, up to the service's limit"
    )


class JobOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str | None
    tags: list[str] = []
    state: State
    progress: float
    error: str | None
    dataset_id: str | None
    dataset_name: str
    settings: dict[str, Any]
    summary: dict[str, Any] | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    time_limit: float
    estimated_seconds: float | None = Field(description="Of one worker's time, for the whole job")
    estimated_bytes: int = Field(description="The least memory that a worker needs for it")
    seconds_left: float | None = Field(default=None, description="While it is queued or running")
    waiting_for: str | None = Field(default=None, description="Set if no live worker can run it")


class JobFilters(Filters):
    state: list[State] = Field(default=[], description="It must be in one of them")
    model: Tag | None = None
    dataset_id: Tag | None = None

    def conditions(self) -> Iterator[Any]:
        yield from owned.matching(Job, self.tag, self.search)
        if self.state:
            yield Job.state.in_(self.state)
        if self.model:
            yield has_entry(Job.settings, "model", self.model.lower())
        if self.dataset_id:
            yield Job.dataset_id == self.dataset_id


def _shown(store: Store, rows: Collection[Any]) -> list[JobOut]:
    shown = [JobOut.model_validate(row) for row in rows]
    for row, job in zip(rows, shown, strict=True):
        job.tags, job.seconds_left = tags_in(row.tag_lines), admission.seconds_left(row)
    if any(job.state in ACTIVE for job in shown):
        able = workers.able(store)
        others = not able and bool(workers.alive(store))
        for row, job in zip(rows, shown, strict=True):
            if job.state in ACTIVE:
                job.waiting_for = _waiting_for(row, able, others)
    return shown


def _waiting_for(row: Any, able: list[Worker], has_other_versions: bool) -> str | None:
    kind = "GPU worker" if row.needs_gpu else "worker"
    if not (suited := [it for it in able if it.device != "cpu" or not row.needs_gpu]):
        which = " of the service's version" * has_other_versions
        return f"No {kind}{which} is alive."
    if all(it.memory_bytes < row.estimated_bytes for it in suited):
        return f"No {kind} with enough memory is alive."
    return None


def statuses(store: Store, job_ids: Collection[str]) -> dict[str, tuple[str, JobOut]]:
    """Each job's owner, and what to tell them."""
    rows = jobs.statuses(store, job_ids)
    return {row.id: (row.user_id, job) for row, job in zip(rows, _shown(store, rows), strict=True)}


@router.get("/{job_id}")
async def get_job(request: Request, job_id: str) -> JobOut:
    """Its state and progress. Polling this is cheap."""
    found: tuple[str, JobOut] | None = await request.app.state.statuses.get(job_id)
    if found is None or found[0] != request.state.user_id:
        raise owned.missing(Job, job_id)
    return found[1]


@router.post("", status_code=202)
def submit(call: Call, body: JobIn, key: Key = None) -> JobOut:
    """Queue a fit. One that cannot work is refused here, with a 422."""
    check_names(body.settings, NAMING_SETTINGS, call.store.config.limits)
    job = jobs.submit(call.store, call.user_id, **vars(body), idempotency_key=key)
    log.info("Job %s is %s.", job.id, job.state)
    call.broker.wake_workers()
    return _shown(call.store, [job])[0]


@router.get("")
def list_jobs(call: Call, query: Annotated[JobFilters, Query()]) -> Page[JobOut]:
    conditions = query.conditions()
    rows, after = owned.page(call.store, Job, call.user_id, query.limit, query.cursor, conditions)
    return Page(items=_shown(call.store, rows), next=after)


@router.patch("/{job_id}")
def rename(call: Call, job_id: str, body: Naming) -> JobOut:
    job = owned.change(call.store, Job, call.user_id, job_id, **body.columns())
    return _shown(call.store, [job])[0]


@router.post("/{job_id}/cancel")
def cancel(call: Call, job_id: str) -> JobOut:
    job = jobs.cancel(call.store, call.user_id, job_id)
    log.info("Job %s is cancelled.", job.id)
    return _shown(call.store, [job])[0]


@router.delete("/{job_id}", status_code=204)
def delete_job(call: Call, job_id: str) -> None:
    """Stops the job if it is active, and deletes its result."""
    jobs.remove(call.store, call.user_id, job_id)


@router.get("/{job_id}/result")
def get_result(call: Call, job_id: str) -> StreamingResponse:
    """Every matrix is [target][source]. A 409 until the job has succeeded."""
    pieces = results.stream(call.store, call.user_id, job_id, RESULT_FILE)
    return StreamingResponse(pieces, media_type=EXPORTS[RESULT_FILE].media_type)


@router.get("/{job_id}/files/{name}", description=f"One of {', '.join(EXPORTS)}.")
async def get_file(
    call: Call, request: Request, job_id: str, name: str, selection: Annotated[Selection, Query()]
) -> StreamingResponse:
    if name not in EXPORTS:
        raise NotFoundError(f"There is no file {name[:40]!r}. Ask for {listed(EXPORTS, 30)}.")
    selection.refuse_all_but(EXPORTS[name].takes, name)
    if name in results.STORED and selection.fdr is None:
        pieces = await run_in_threadpool(results.stream, call.store, call.user_id, job_id, name)
    else:
        drawing = request.app.state.renderers.render(call.user_id, job_id, "file", selection, name)
        pieces = await unless_abandoned(request, drawing)
    headers = {
        "Content-Disposition": _as_attachment(selection.file_name(name)),
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(pieces, media_type=EXPORTS[name].media_type, headers=headers)


def _as_attachment(name: str) -> str:
    """RFC 6266. The name holds only letters, digits and `._-`, but those may be of any script."""
    if name.isascii():
        return f'attachment; filename="{name}"'
    return f"attachment; filename*=UTF-8''{quote(name)}"
