"""What a worker with a lease is to do, and how it records what came of that.

A job starts with one planning part. When the last part of a stage ends, another is added, which
gives the next stage or the result.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sqlalchemy import bindparam, insert, select
from sqlalchemy.orm import Session

from gclab_store import jobs, parts, quota, turns, workers
from gclab_store.database import locked
from gclab_store.errors import TooLargeError
from gclab_store.leases import HELD, MOST_LAPSES, OUT_OF_MEMORY, Lease
from gclab_store.store import Store
from gclab_store.tables import Dataset, Job, PartRow, PartState, ResultPiece, Spec, State

MOST_CRASHES = 3  # of a part's fit process
CHARGE_SECONDS = 3.5  # how often a long part's time and progress go to its job


@dataclass(frozen=True)
class Work:
    """All that a fit process needs, so that it never opens the database."""

    series: Path
    folder: Path
    settings: dict[str, Any]
    lag_limit: int
    part: Spec | None = None  # None: plan the next stage, or combine
    saved_blob: str | None = None  # what the part's last slice left
    finished: list[tuple[Spec, str]] = field(default_factory=list)  # with each one's output blob
    skip: int = 0  # the parts of the next stage that earlier pages have added
    truth: dict[str, Any] | None = None
    has_gpu: bool = False  # some worker has, so the parts may be of its size


_GIVEN = (
    select(
        *(PartRow.kind, PartRow.spec, PartRow.position, PartRow.saved_blob),
        *(Job.settings, Job.lag_limit, Job.dataset_id, Dataset.series_blob),
    )
    .join_from(PartRow, Job)
    .join(Dataset)
    .where(PartRow.id == bindparam("part_id"))
)
_JOB, _PART = locked(Job, Job.id == bindparam("job_id")), locked(PartRow, *HELD)
# One statement, so that a part cannot slip from one state to another between two looks.
_UNFINISHED = select(
    *(
        select(PartRow.id)
        .where(PartRow.job_id == bindparam("job_id"), PartRow.state == state)
        .order_by(PartRow.need, PartRow.position)
        .limit(1)
        .scalar_subquery()
        for state in (PartState.QUEUED, PartState.SENT, PartState.RUNNING)
    ),
)


def describe(store: Store, lease: Lease) -> Work | None:
    """None if the job has ended, or must start again since its outputs are gone."""
    with store.database.read() as session:
        if (row := session.connection().execute(_GIVEN, vars(lease)).first()) is None:
            return None
        series = store.dataset_folder(row.dataset_id).path / row.series_blob
        work = Work(series, store.job_folder(lease.job_id).path, row.settings, row.lag_limit)
        if row.kind:
            return replace(work, part=row.spec, saved_blob=row.saved_blob)
        page = row.spec or _first_page(row.position)
        earlier = select(PartRow.spec, PartRow.output_blob).where(
            PartRow.job_id == lease.job_id,
            PartRow.position < page["stage"],
            PartRow.kind.is_not(None),
        )
        finished: list[Any] = [*map(tuple, session.execute(earlier.order_by(PartRow.position)))]
        truth = session.scalar(select(Job.truth).filter_by(id=lease.job_id))
    if {blob for _, blob in finished} <= {path.name for path in work.folder.glob("*")}:
        has_gpu = any(worker.device != "cpu" for worker in workers.able(store))
        return replace(work, finished=finished, skip=page["skip"], truth=truth, has_gpu=has_gpu)
    _start_again(store, lease)
    return None


def report(store: Store, lease: Lease, progress: float) -> bool:
    """Renew a lease, and tell the job of the time and the progress. False if the lease is lost."""
    with _holding(store, lease) as (_, job, part):
        if job and part:
            _advance(job, part, progress)
        return part is not None


def finish_slice(store: Store, lease: Lease, saved_blob: str, progress: float) -> None:
    """The part waits for its next turn. What went wrong with earlier slices no longer counts."""
    with _holding(store, lease) as (_, job, part):
        if not (job and part):
            return
        _advance(job, part, progress)
        _release(part, PartState.QUEUED)
        spent, part.saved_blob, part.crashes, part.lapses = part.saved_blob, saved_blob, 0, 0
    _discard(store, lease, spent)


def finish_part(store: Store, lease: Lease, output_blob: str) -> None:
    with _holding(store, lease) as (session, job, part):
        if not (job and part):
            return
        _advance(job, part, 1.0)
        _release(part, PartState.SUCCEEDED)
        spent, part.saved_blob, part.output_blob = part.saved_blob, None, output_blob
        if not any(session.execute(_UNFINISHED, vars(lease)).one()):
            parts.add_planning(session, job)
    _discard(store, lease, spent)


def add_page(store: Store, lease: Lease, specs: Sequence[Spec], has_more: bool = False) -> None:
    """Some of a stage's parts. If it has more, they are planned once these are under way.

    A job whose outputs so far have outgrown its user's quota fails here, before it does more.
    """
    outputs = store.job_folder(lease.job_id).size()
    with _failing_past_quota(store, lease), _holding(store, lease) as (session, job, part):
        if job and part:
            quota.take(session, store.config, job, quota.row_bytes(job) + outputs, "The job's work")
            _release(part, PartState.SUCCEEDED)
            parts.add(session, job, specs)
            if has_more:
                page = part.spec or _first_page(part.position)
                rest = page | {"skip": page["skip"] + len(specs)}
                parts.add_planning(session, job, parts.need_of(job, specs[-1]), rest)


def succeed(
    store: Store, lease: Lease, summary: dict[str, Any], pieces: Iterable[tuple[str, bytes]]
) -> None:
    """Store the result, as (file name, compressed piece), and end the job: both or neither."""
    with (
        _failing_past_quota(store, lease),
        _holding(store, lease, timed=False) as (session, job, _),
    ):
        if job:
            size = 0
            for position, (name, data) in enumerate(pieces):
                piece = {"job_id": job.id, "name": name, "position": position, "data": data}
                session.execute(insert(ResultPiece), piece)
                size += len(data)
            job.summary, job.progress, job.state = summary, 1.0, State.SUCCEEDED
            quota.take(session, store.config, job, quota.row_bytes(job) + size, "The job's result")
            jobs.end(session, job, State.SUCCEEDED, result_bytes=size)


def fail(store: Store, lease: Lease, error: str) -> None:
    with _holding(store, lease) as (session, job, _):
        if job:
            jobs.end(session, job, State.FAILED, error)


def hand_back(store: Store, lease: Lease, crash: str | None = None) -> None:
    """Queue a part again: its worker is stopping, or its process died in the way `crash` says."""
    with _holding(store, lease) as (session, job, part):
        if job and part:
            _release(part, PartState.QUEUED)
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
        job = session.scalar(_JOB, vars(lease))
        part = session.scalar(_PART, {"part_id": lease.part_id, "its_attempt": lease.attempt})
        if job is None or part is None:
            yield session, None, None
            return
        now, length = store.database.now(session), store.config.lease_seconds
        seconds = min(max(now - part.charged_at, 0), CHARGE_SECONDS + length)
        part.charged_at, part.lease_until = now, now + length
        if not timed:  # the last write, which may be long: the user's row is not held through it
            job.spent += seconds
            yield session, job, part
            return
        turns.charge(session, job, seconds)
        if job.spent > job.time_limit:
            error = (
                f"The job passed its time limit of {job.time_limit:g} s of workers' time. Ask for "
                "a longer one, or for less work: fewer channels, samples, windows or epochs."
            )
            jobs.end(session, job, State.FAILED, error)
            yield session, None, None
        else:
            yield session, job, part


@contextmanager
def _failing_past_quota(store: Store, lease: Lease) -> Iterator[None]:
    """Around a write that takes room. If the user has none, it is undone and the job fails."""
    try:
        yield
    except TooLargeError as refusal:
        fail(store, lease, f"{refusal} Then submit it again.")


def _first_page(position: int) -> Spec:
    """A page names the place of the part that began its stage, and how many parts came before."""
    return {"stage": position, "skip": 0}


def _start_again(store: Store, lease: Lease) -> None:
    """Outputs are missing, as after a restore."""
    with _holding(store, lease) as (session, job, _):
        if job:
            first = select(PartRow.lapses).filter_by(job_id=job.id).order_by(PartRow.position)
            if (lapses := session.scalars(first.limit(1)).one() + 1) < MOST_LAPSES:
                parts.start(session, job, lapses)
            else:
                error = "Its parts' outputs keep vanishing. All workers must share the data folder."
                jobs.end(session, job, State.FAILED, error)


def _release(part: PartRow, state: PartState) -> None:
    part.state, part.lease_until = state, None


def _advance(job: Job, part: PartRow, progress: float) -> None:
    """It never goes back, and reaches 1 only with the result."""
    gain = max(progress - part.progress, 0)
    part.progress, job.progress = part.progress + gain, min(job.progress + gain * part.share, 0.99)


def _discard(store: Store, lease: Lease, blob: str | None) -> None:
    if blob:
        (store.job_folder(lease.job_id).path / blob).unlink(missing_ok=True)
