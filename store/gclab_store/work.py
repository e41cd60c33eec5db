"""What a worker does to a job: claim a part, hold its lease, and record its end.

A job starts with one planning part. When the last part of a stage ends, another is added, which
gives the next stage or the result. Every write names its attempt, so a worker that has lost its
lease can write nothing, and a write that is sent twice counts once.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session, undefer

from gclab_store import datasets, jobs, totals, turns, workers
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Dataset, Job, PartRow, ResultPiece, Spec, State, User
from gclab_store.workers import Identity

MOST_CRASHES = 3  # of a part's fit process
MOST_LAPSES = 10  # of its lease; more, since a reboot or a lost network is seldom the part's doing
OUT_OF_MEMORY = "It may be out of memory: keep fewer channels or lags, or lower batch_size."


@dataclass(frozen=True)
class Lease:
    job_id: str
    part_id: str
    attempt: int
    worker: Identity


@dataclass(frozen=True)
class Work:
    """All that a fit process needs, so that it never opens the database."""

    series: Path
    folder: Path
    settings: dict[str, Any]
    lag_limit: int
    part: Spec | None  # None: plan the next stage, or combine
    finished: list[tuple[Spec, str]]  # with each one's output blob
    truth: dict[str, Any] | None


def claim(store: Store, worker: Identity) -> tuple[Lease, Work] | None:
    """Take the part whose turn it is: one that is queued, or whose lease has run out."""
    with jobs.changing(store) as session:
        now = store.database.now(session)
        while part := turns.next_part(session, now, worker.has_gpu):
            job = session.get_one(Job, part.job_id)
            part.lapses += part.state == State.RUNNING
            if part.lapses >= MOST_LAPSES:
                error = f"{MOST_LAPSES} workers went silent on the same part. {OUT_OF_MEMORY}"
                jobs.end(session, job, State.FAILED, error)
            elif work := _work(store, session, job, part):
                part.state, part.attempt = State.RUNNING, part.attempt + 1
                part.renewed_at, part.lease_until = now, now + store.config.lease_seconds
                if job.state == State.QUEUED:
                    job.state, job.started_at = State.RUNNING, time.time()
                    totals.record_start(session, job)
                workers.mark(store, session, worker, busy=True)
                return Lease(job.id, part.id, part.attempt, worker), work
        workers.mark(store, session, worker, busy=False)
    return None


def renew(store: Store, lease: Lease, progress: float) -> bool:
    """Extend a lease and report progress. False if the lease is lost."""
    with _holding(store, lease) as (session, job, part):
        if job and part:
            part.progress = progress
            _update_progress(session, job)
            workers.mark(store, session, lease.worker, busy=True)
        return part is not None


def finish_part(store: Store, lease: Lease, output_blob: str) -> None:
    with _holding(store, lease) as (session, job, part):
        if job and part:
            part.state, part.progress, part.output_blob = State.SUCCEEDED, 1.0, output_blob
            _update_progress(session, job)
            waiting = select(PartRow.id).where(PartRow.job_id == job.id, PartRow.state.in_(ACTIVE))
            if session.scalar(waiting.limit(1)) is None:
                jobs.add_parts(session, job.id, [None])


def start_stage(store: Store, lease: Lease, parts: Sequence[Spec]) -> None:
    with _holding(store, lease) as (session, job, part):
        if job and part:
            part.state = State.SUCCEEDED
            jobs.add_parts(session, job.id, parts)


def succeed(
    store: Store, lease: Lease, summary: dict[str, Any], pieces: Iterable[tuple[str, bytes]]
) -> None:
    """Store the result, as (file name, compressed piece), and end the job: both or neither."""
    with _holding(store, lease, timed=False) as (session, job, _):
        if job:
            for position, (name, data) in enumerate(pieces):
                piece = {"job_id": job.id, "name": name, "position": position, "data": data}
                session.execute(insert(ResultPiece), piece)
                job.stored_bytes += len(data)
            session.get_one(User, job.user_id).stored_bytes += job.stored_bytes
            job.summary, job.progress = summary, 1.0
            jobs.end(session, job, State.SUCCEEDED)


def fail(store: Store, lease: Lease, error: str) -> None:
    with _holding(store, lease) as (session, job, _):
        if job:
            jobs.end(session, job, State.FAILED, error)


def hand_back(store: Store, lease: Lease, crash: str | None = None) -> None:
    """Queue a part again: its worker is stopping, or its process died in the way `crash` says."""
    with _holding(store, lease) as (session, job, part):
        if job and part:
            part.state = State.QUEUED
            part.crashes += crash is not None
            if part.crashes >= MOST_CRASHES:
                error = f"The fit's process died {MOST_CRASHES} times ({crash}). {OUT_OF_MEMORY}"
                jobs.end(session, job, State.FAILED, error)


@contextmanager
def _holding(
    store: Store, lease: Lease, timed: bool = True
) -> Iterator[tuple[Session, Job | None, PartRow | None]]:
    """A write that renews the lease and charges the time. It has no job or part if that is lost."""
    with jobs.changing(store) as session:
        part = session.get(PartRow, lease.part_id)
        if part is None or part.state != State.RUNNING or part.attempt != lease.attempt:
            yield session, None, None
            return
        job, now = session.get_one(Job, lease.job_id), store.database.now(session)
        turns.charge(session, job, min(max(now - part.renewed_at, 0), store.config.lease_seconds))
        part.renewed_at, part.lease_until = now, now + store.config.lease_seconds
        if timed and job.spent > job.time_limit:
            error = (
                f"The job passed its time limit of {job.time_limit:g} s of workers' time. Lower "
                "epochs, keep fewer channels or windows, or ask for a longer limit."
            )
            jobs.end(session, job, State.FAILED, error)
            yield session, None, None
        else:
            yield session, job, part


def _work(store: Store, session: Session, job: Job, part: PartRow) -> Work | None:
    """None if outputs are missing, as after a restore. Those parts are then queued again."""
    series = datasets.series_path(store, session.get_one(Dataset, job.dataset_id))
    folder = store.job_folder(job.id).path
    if part.spec is not None:
        return Work(series, folder, job.settings, job.lag_limit, part.spec, [], None)
    done = select(PartRow).where(PartRow.job_id == job.id, PartRow.output_blob.is_not(None))
    rows = list(session.scalars(done.options(undefer(PartRow.spec)).order_by(PartRow.position)))
    present = {path.name for path in folder.glob("*")}
    if lost := [row for row in rows if row.output_blob not in present]:
        for row in lost:
            row.state, row.output_blob, row.lapses = State.QUEUED, None, row.lapses + 1
        session.delete(part)
        return None
    finished = [(row.spec, row.output_blob) for row in rows if row.spec and row.output_blob]
    return Work(series, folder, job.settings, job.lag_limit, None, finished, job.truth)


def _update_progress(session: Session, job: Job) -> None:
    """It never goes back, and reaches 1 only with the result."""
    done = select(func.sum(PartRow.share * PartRow.progress)).where(PartRow.job_id == job.id)
    job.progress = max(job.progress, min(session.scalar(done) or 0.0, 0.99))
