"""The job state machine. No other module changes the state of a job or a part.

    queued -> running -> succeeded, failed or cancelled

A job starts with one planning part. When the last part of a stage ends, another is added, which
gives the next stage or the result. Every write by a worker names its attempt, so a worker that
has lost its lease can write nothing.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import delete, event, func, insert, select, update
from sqlalchemy.orm import Session

from gccore.parts import Part
from gccore.resolution import resolve
from gccore.series import Outline
from gccore.settings import Settings
from gccore.truth import Truth
from gclab_store import datasets, owned
from gclab_store.errors import ConflictError
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Dataset, Job, PartRow, ResultPiece, State, new_id

MOST_CRASHES = 3


@dataclass(frozen=True)
class Lease:
    job_id: str
    part_id: str
    attempt: int


@dataclass(frozen=True)
class Work:
    """All that a fit process needs, so that it never opens the database."""

    series: Path
    folder: Path
    settings: dict[str, Any]
    part: Part | None  # None: plan the next stage, or combine
    finished: list[tuple[Part, str]]  # with each one's output blob
    truth: dict[str, Any] | None


def submit(
    store: Store, user_id: str, dataset_id: str, settings: Settings, truth: Truth | None = None
) -> Job:
    """Queue a job, or refuse one that cannot work."""
    with store.database.write() as session:
        dataset = owned.find(session, Dataset, user_id, dataset_id)
        outline = Outline(**dataset.outline)
        recipe = resolve(settings, outline, store.config.limits)
        if truth is not None:
            truth.aligned(outline, recipe.channels)
        job = Job(
            id=new_id(),
            user_id=user_id,
            dataset_id=dataset_id,
            dataset_name=dataset.name,
            settings=settings.model_dump(mode="json", exclude_none=True),
            truth=truth and truth.model_dump(),
        )
        session.add(job)
        session.flush()
        _add_parts(session, job.id, [None])
    return job


def cancel(store: Store, user_id: str, job_id: str) -> Job:
    with store.database.write() as session:
        job = owned.find(session, Job, user_id, job_id)
        if job.state in ACTIVE:
            _end(store, session, job_id, State.CANCELLED)
        elif job.state != State.CANCELLED:
            raise ConflictError(f"The job has already {job.state}, so there is nothing to cancel.")
    return job


def remove(store: Store, user_id: str, job_id: str) -> None:
    """Delete a job with its result. A worker that is running it loses its lease."""
    with store.database.write() as session:
        session.delete(owned.find(session, Job, user_id, job_id))
    store.job_folder(job_id).remove()


def claim(store: Store, part_id: str) -> tuple[Lease, Work] | None:
    """Take a queued part. None if another worker has it, or it is no longer wanted."""
    with store.database.write() as session:
        part = session.scalar(
            update(PartRow)
            .where(PartRow.id == part_id, PartRow.state == State.QUEUED)
            .values(state=State.RUNNING, attempt=PartRow.attempt + 1, lease_until=_term(store))
            .returning(PartRow)
        )
        if part is None:
            return None
        job = session.get_one(Job, part.job_id)
        if job.state == State.QUEUED:
            job.state, job.started_at = State.RUNNING, time.time()
        return Lease(job.id, part.id, part.attempt), _work(store, session, job, part)


def renew(store: Store, lease: Lease, progress: float) -> bool:
    """Extend a lease and report progress. False if the lease is lost."""
    with store.database.write() as session:
        if part := _held(session, lease):
            part.lease_until, part.progress = _term(store), progress
            _update_progress(session, lease.job_id)
        return part is not None


def finish_part(store: Store, lease: Lease, output_blob: str) -> None:
    with store.database.write() as session:
        if part := _held(session, lease):
            part.state, part.progress, part.output_blob = State.SUCCEEDED, 1.0, output_blob
            _update_progress(session, lease.job_id)
            waiting = select(PartRow.id).where(
                PartRow.job_id == lease.job_id, PartRow.state.in_(ACTIVE)
            )
            if session.scalar(waiting.limit(1)) is None:
                _add_parts(session, lease.job_id, [None])


def start_stage(store: Store, lease: Lease, parts: Sequence[Part]) -> None:
    with store.database.write() as session:
        if part := _held(session, lease):
            part.state = State.SUCCEEDED
            _add_parts(session, lease.job_id, parts)


def succeed(
    store: Store, lease: Lease, summary: dict[str, Any], pieces: Iterable[tuple[str, bytes]]
) -> None:
    """Store the result, as (file name, compressed piece), and end the job: both or neither."""
    with store.database.write() as session:
        if _held(session, lease):
            for position, (name, data) in enumerate(pieces):
                piece = {"job_id": lease.job_id, "name": name, "position": position, "data": data}
                session.execute(insert(ResultPiece), piece)
            job = _end(store, session, lease.job_id, State.SUCCEEDED)
            job.summary, job.progress = summary, 1.0


def fail(store: Store, lease: Lease, error: str) -> None:
    with store.database.write() as session:
        if _held(session, lease):
            _end(store, session, lease.job_id, State.FAILED).error = error


def hand_back(store: Store, lease: Lease, crash: str | None = None) -> None:
    """Queue a part again: its worker is stopping, or its process died in the way `crash` says."""
    with store.database.write() as session:
        if part := _held(session, lease):
            part.state, part.sent_at = State.QUEUED, None
            part.crashes += crash is not None
            if part.crashes >= MOST_CRASHES:
                _end(store, session, lease.job_id, State.FAILED).error = (
                    f"The fit's process died {MOST_CRASHES} times ({crash}). It may be out of "
                    "memory: keep fewer channels, or lower max_lag or batch_size."
                )


def expire_leases(store: Store) -> None:
    """Queue again the parts whose workers have gone silent."""
    with store.database.write() as session:
        session.execute(
            update(PartRow)
            .where(PartRow.state == State.RUNNING, PartRow.lease_until < time.time())
            .values(state=State.QUEUED, sent_at=None)
        )


def _term(store: Store) -> float:
    return time.time() + store.config.lease_seconds


def _held(session: Session, lease: Lease) -> PartRow | None:
    part = session.get(PartRow, lease.part_id)
    ours = part is not None and part.state == State.RUNNING and part.attempt == lease.attempt
    return part if ours else None


def _add_parts(session: Session, job_id: str, parts: Sequence[Part | None]) -> None:
    first = session.scalar(select(func.count()).where(PartRow.job_id == job_id)) or 0
    session.add_all(
        PartRow(job_id=job_id, position=at, spec=part and asdict(part), share=part and part.share)
        for at, part in enumerate(parts, start=first)
    )


def _work(store: Store, session: Session, job: Job, part: PartRow) -> Work:
    series = datasets.series_path(store, session.get_one(Dataset, job.dataset_id))
    folder = store.job_folder(job.id)
    folder.create()
    if part.spec is not None:
        return Work(series, folder.path, job.settings, Part(**part.spec), [], None)
    rows = session.scalars(
        select(PartRow).where(PartRow.job_id == job.id).order_by(PartRow.position)
    )
    finished = [(Part(**row.spec), row.output_blob) for row in rows if row.spec and row.output_blob]
    return Work(series, folder.path, job.settings, None, finished, job.truth)


def _update_progress(session: Session, job_id: str) -> None:
    """It never goes back, and reaches 1 only with the result."""
    done = select(func.sum(PartRow.share * PartRow.progress)).where(PartRow.job_id == job_id)
    job = session.get_one(Job, job_id)
    job.progress = max(job.progress, min(session.scalar(done) or 0.0, 0.99))


def _end(store: Store, session: Session, job_id: str, state: State) -> Job:
    """Deleting the parts takes every lease with them."""
    job = session.get_one(Job, job_id)
    job.state, job.finished_at = state, time.time()
    session.execute(delete(PartRow).where(PartRow.job_id == job_id))
    event.listen(session, "after_commit", lambda _: store.job_folder(job_id).remove())
    return job
