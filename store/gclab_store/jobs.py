"""A job's life as its user sees it. `work.py` moves it along in between.

queued -> running -> succeeded, failed or cancelled
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from gccore import Settings
from gccore.analysis import check, outline_from_json
from gccore.evaluation import Truth
from gclab_store import admission, datasets, disk, owned, parts, quota, totals, turns, users
from gclab_store.errors import ConflictError
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Dataset, Job, PartRow, State, is_id, new_id
from gclab_store.text import require_unicode

_STATUSES = select(*(column for column in Job.__table__.columns if column.name != "truth")).where(
    Job.id.in_(bindparam("ids", expanding=True))
)


def submit(
    store: Store,
    user_id: str,
    dataset_id: str,
    settings: Settings,
    truth: Truth | None = None,
    time_limit: float | None = None,
    idempotency_key: str | None = None,
    name: str | None = None,
    tags: Sequence[str] | None = None,
) -> Job:
    """Queue a job, or refuse one that cannot work. A repeated key returns the job that it made.

    Until it ends, it holds the room that it is expected to need. So of many jobs that would not
    all fit in the quota, the last are refused now, and not once they have run.
    """
    job = Job(
        id=new_id(),
        user_id=user_id,
        idempotency_key=idempotency_key,
        name=name,
        tags=tags or (),
        dataset_id=dataset_id,
        settings=settings.model_dump(mode="json", exclude_defaults=True)
        | {"model": settings.model},
        truth=truth and truth.packed(),
        needs_gpu=settings.device not in (None, "cpu"),
        lag_limit=store.config.max_lag,
        time_limit=min(time_limit or store.config.job_seconds, store.config.job_seconds),
        stored_bytes=0,
    )
    require_unicode(job)
    with store.database.read() as session:
        if earlier := _repeated(session, job):
            return earlier
        outline = outline_from_json(owned.find(session, Dataset, user_id, dataset_id).outline)
    admission.admit(store, job, cost := check(settings, outline, truth, store.config.limits))
    with store.database.write() as session:
        job.dataset_name = owned.find(session, Dataset, user_id, dataset_id, lock=True).name
        user = users.lock(session, user_id)
        if earlier := _repeated(session, job):
            return earlier
        users.require_place_in_queue(session, user, store.config)
        size = quota.row_bytes(job) + round(cost.disk_bytes)
        quota.take(session, store.config, job, size, "This job, with its settings and its result,")
        turns.join(session, user)
        session.add(job)
        session.flush()
        parts.start(session, job)
    return job


def statuses(store: Store, job_ids: Collection[str]) -> Sequence[Any]:
    """The rows of those that exist, whoever owns them."""
    with store.database.engine.connect() as connection:
        return connection.execute(_STATUSES, {"ids": [*filter(is_id, job_ids)]}).all()


def cancel(store: Store, user_id: str, job_id: str) -> Job:
    with changing(store) as session:
        stop(session, job := owned.find(session, Job, user_id, job_id, lock=True))
    return job


def stop(session: Session, job: Job, why: str | None = None) -> None:
    if job.state in ACTIVE:
        end(session, job, State.CANCELLED, why)
    elif job.state != State.CANCELLED:
        raise ConflictError(f"The job has already {job.state}, so there is nothing to cancel.")


@disk.frees_room
def remove(store: Store, user_id: str, job_id: str) -> None:
    """Delete a job with its result. A worker that is running it loses its lease."""
    with changing(store) as session:
        job = owned.find(session, Job, user_id, job_id, lock=True)
        quota.give_back(session, job, 0)
        if job.state in ACTIVE:
            end(session, job, State.CANCELLED)
        session.delete(job)


@contextmanager
def changing(store: Store) -> Iterator[Session]:
    """A transaction in which jobs may end. Their files are freed once it has committed."""
    ended: list[str] = []
    with store.database.write() as session:
        session.info["ended"] = ended
        yield session
    for job_id in ended:
        store.job_folder(job_id).remove()
    if ended:
        datasets.free_deleted(store)


def end(
    session: Session, job: Job, state: State, error: str | None = None, result_bytes: int = 0
) -> None:
    """Deleting the parts takes every lease with them. The room that it held for them is freed."""
    job.state, job.finished_at = state, time.time()
    job.error = error and "".join(each if each.isprintable() else " " for each in error)
    session.execute(delete(PartRow).where(PartRow.job_id == job.id))
    quota.give_back(session, job, quota.row_bytes(job) + result_bytes)
    session.info["ended"].append(job.id)
    totals.record_end(session, job)


def _repeated(session: Session, job: Job) -> Job | None:
    earlier = owned.made_before(session, job, "settings")
    # A truth can be stored in more than one form, so the earlier one is packed anew to compare.
    if earlier and (earlier.truth and Truth.parse(earlier.truth).packed()) != job.truth:
        raise ConflictError(owned.KEY_REUSED)
    if earlier and earlier.dataset_id:  # it has none once that is deleted
        owned.made_before(session, job, "dataset_id")
    return earlier
