"""Taking a part, keeping it, and losing it.

Every write names its attempt, so a worker that has lost its lease can write nothing, and a write
that is sent twice counts once.
"""

import logging
import time
from dataclasses import dataclass

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from gclab_store import jobs, routing, totals, turns, versions, workers
from gclab_store.database import locked
from gclab_store.store import Store
from gclab_store.tables import Job, Need, PartRow, PartState, State
from gclab_store.turns import Room
from gclab_store.workers import Identity

MOST_LAPSES = 10  # of one part's lease; a reboot or a lost network is seldom the part's doing
OUT_OF_MEMORY = "It may be out of memory: keep fewer channels or lags, or lower batch_size."
GUEST_SECONDS = 60.0  # the longest job whose parts may run beside another's
CONTENDED_TRIES = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lease:
    job_id: str
    part_id: str
    attempt: int
    user_id: str
    job_bytes: int  # as it was estimated, on one core


_JOB = (
    select(Job.id, Job.user_id, Job.state, Job.estimated_bytes)
    .join(PartRow)
    .where(PartRow.id == bindparam("part_id"), versions.agrees(bindparam("version")))
)
_TAKE = (
    update(PartRow)
    .where(PartRow.id == bindparam("part_id"), PartRow.state == bindparam("was"))
    .values(
        state=PartState.RUNNING,
        attempt=PartRow.attempt + 1,
        charged_at=bindparam("now"),
        lease_until=bindparam("until"),
    )
    .returning(PartRow.attempt)
)
HELD = (
    PartRow.id == bindparam("part_id"),
    PartRow.attempt == bindparam("its_attempt"),
    PartRow.state == PartState.RUNNING,
)
_RENEW = update(PartRow).where(*HELD).values(lease_until=bindparam("until"))
_LAPSED = select(PartRow.id, PartRow.job_id).where(PartRow.lease_until < bindparam("now"))


def claim(store: Store, worker: Identity, part_id: str) -> Lease | None:
    """The part that a message names, unless it has been taken, or this worker cannot run it."""
    return _take(store, worker, part_id, PartState.SENT, worker.memory_bytes)


def claim_next(store: Store, worker: Identity) -> Lease | None:
    """The part whose turn it is, for a worker that the broker cannot reach."""
    with store.database.read() as session:
        undelivered = routing.on_its_way(session, worker.queues)
    for part_id in undelivered:
        if lease := claim(store, worker, part_id):
            return lease
    has_cpus = worker.has_gpu and any(it.device == "cpu" for it in workers.able(store))
    return _take_next(
        store, worker, routing.room_for(worker.has_gpu, worker.memory_bytes, has_cpus)
    )


def claim_guest(store: Store, worker: Identity, host: Lease) -> Lease | None:
    """A part of another user's small job, to run on the CPU beside one that takes long."""
    spare = max(worker.reserved_bytes, worker.memory_bytes - worker.cores * host.job_bytes)
    room = Room(Need.CPU, Need.EITHER, spare, GUEST_SECONDS, host.user_id)
    return _take_next(store, worker, room, is_guest=True)


def renew(store: Store, lease: Lease) -> bool:
    """False if it is lost. It locks only the part, so a job's workers never wait for each other."""
    with store.database.write() as session:
        until = store.database.now(session) + store.config.lease_seconds
        given = {"part_id": lease.part_id, "its_attempt": lease.attempt, "until": until}
        return bool(session.connection().execute(_RENEW, given).rowcount)


def recover(store: Store) -> None:
    """Queue again each part whose worker went silent, or whose message never arrived."""
    with store.database.read() as session:
        lapsed = session.connection().execute(_LAPSED, {"now": store.database.now(session)}).all()
    for part_id, job_id in lapsed:
        with jobs.changing(store) as session:
            job = session.scalar(locked(Job, Job.id == job_id, skip=True))
            still = PartRow.id == part_id, PartRow.lease_until < store.database.now(session)
            if job and (part := session.scalar(locked(PartRow, *still, skip=True))):
                if part.state == PartState.RUNNING:
                    log.warning("Job %s: the worker of part %s went silent.", job_id, part_id)
                    part.lapses += 1
                part.state, part.lease_until = PartState.QUEUED, None
                if part.lapses >= MOST_LAPSES:
                    error = f"{MOST_LAPSES} workers went silent on the same part. {OUT_OF_MEMORY}"
                    jobs.end(session, job, State.FAILED, error)


def _take_next(store: Store, worker: Identity, room: Room, is_guest: bool = False) -> Lease | None:
    for _ in range(CONTENDED_TRIES):
        with store.database.read() as session:
            found = turns.next_parts(session, room)
        if not found:
            return None
        if lease := _take(store, worker, found[0], PartState.QUEUED, room.bytes, is_guest):
            return lease
    return None


def _take(
    store: Store, worker: Identity, part_id: str, was: PartState, room: int, is_guest: bool = False
) -> Lease | None:
    with store.database.write() as session:
        connection, given = session.connection(), {"part_id": part_id, "version": worker.version}
        job = connection.execute(_JOB, given).first()
        if job is None or job.estimated_bytes > room:
            return None
        # Only a job's first claim changes the job, so no other has to wait for its lock.
        first = job.state == State.QUEUED and session.scalar(locked(Job, Job.id == job.id))
        now = store.database.now(session)
        marks = {"was": was, "now": now, "until": now + store.config.lease_seconds}
        if (attempt := connection.scalar(_TAKE, {"part_id": part_id} | marks)) is None:
            return None
        if first:
            _start(session, first)
        if not is_guest:
            workers.set_busy(session, worker, True)
    return Lease(job.id, part_id, attempt, job.user_id, job.estimated_bytes)


def _start(session: Session, job: Job) -> None:
    if job.state == State.QUEUED:
        job.state, job.started_at = State.RUNNING, time.time()
        totals.record_start(session, job)
