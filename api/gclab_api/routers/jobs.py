"""Jobs and their results."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from gccore.export import EXPORTS, RESULT_FILE
from gccore.options import Options
from gccore.settings import Settings
from gccore.truth import Truth
from gclab_api.context import Call, Limit, Page
from gclab_store import jobs, owned, results
from gclab_store.tables import Job, State

router = APIRouter(prefix="/jobs", tags=["jobs"])


class JobIn(Options):
    dataset_id: str
    settings: Settings = Settings()
    truth: Truth | None = None


class JobOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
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


@router.post("", status_code=202)
def submit(call: Call, body: JobIn) -> JobOut:
    """Queue a fit. One that cannot work is refused here, with a 422."""
    job = jobs.submit(call.store, call.user_id, body.dataset_id, body.settings, body.truth)
    call.broker.dispatch()
    return JobOut.model_validate(job)


@router.get("")
def list_jobs(call: Call, limit: Limit = 50, cursor: str | None = None) -> Page[JobOut]:
    rows, after = owned.page(call.store, Job, call.user_id, limit, cursor)
    return Page(items=[JobOut.model_validate(row) for row in rows], next=after)


@router.get("/{job_id}")
def get_job(call: Call, job_id: str) -> JobOut:
    return JobOut.model_validate(owned.get(call.store, Job, call.user_id, job_id))


@router.post("/{job_id}/cancel")
def cancel(call: Call, job_id: str) -> JobOut:
    return JobOut.model_validate(jobs.cancel(call.store, call.user_id, job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(call: Call, job_id: str) -> None:
    """Stops the job if it is active, and deletes its result."""
    jobs.remove(call.store, call.user_id, job_id)


@router.get("/{job_id}/result")
def get_result(call: Call, job_id: str) -> StreamingResponse:
    """Every matrix is [target][source]. A 409 until the job has succeeded."""
    pieces = results.stream(call.store, call.user_id, job_id, RESULT_FILE)
    return StreamingResponse(pieces, media_type=EXPORTS[RESULT_FILE].media_type)


@router.get("/{job_id}/files/{name}")
def get_file(call: Call, job_id: str, name: str) -> StreamingResponse:
    """`edges.csv`, `scores.csv` or `result.json`."""
    pieces = results.stream(call.store, call.user_id, job_id, name)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(pieces, media_type=EXPORTS[name].media_type, headers=headers)
