"""Every user's jobs, for an admin: what is running, and how to stop it."""

import logging
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from gclab_api.context import LINE, Call, Limit, Page
from gclab_api.route import Route
from gclab_store import oversight
from gclab_store.tables import State

router = APIRouter(prefix="/admin/jobs", tags=["admin"], route_class=Route)
log = logging.getLogger(__name__)


class AnyJob(BaseModel):
    """It holds no name, setting, error or result, since those may tell of the data."""

    id: str
    owner: str
    state: State
    progress: float
    model: str
    n_channels: int | None = Field(default=None, description="Null once its dataset is gone")
    n_samples: int | None = None
    estimated_seconds: float | None
    estimated_bytes: int
    seconds_spent: float
    stored_bytes: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


@router.get("")
def list_all_jobs(
    call: Call,
    state: Annotated[list[State] | None, Query()] = None,
    user: Annotated[str | None, Query(max_length=255, pattern=LINE)] = None,
    limit: Limit = 100,
    cursor: str | None = None,
) -> Page[AnyJob]:
    rows, after = oversight.page(call.store, call.user_id, limit, cursor, state or (), user)
    return Page(items=[AnyJob.model_validate(row) for row in rows], next=after)


@router.post("/{job_id}/cancel")
def cancel_any_job(call: Call, job_id: str) -> AnyJob:
    """Its owner is told that an admin did."""
    job = AnyJob.model_validate(oversight.cancel(call.store, call.user_id, job_id))
    log.info("Job %s is cancelled by an admin.", job.id)
    return job
