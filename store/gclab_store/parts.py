"""Adding a job's parts to the ledger. The caller holds the job's lock."""

from collections.abc import Sequence

from sqlalchemy import delete, insert
from sqlalchemy.orm import Session

from gclab_store.tables import Job, Need, PartRow, Spec

MOST_AT_ONCE = 500  # in one write; a longer stage is planned a page at a time


def start(session: Session, job: Job, lapses: int = 0) -> None:
    """From the beginning, whatever it had. One for a GPU stays queued until there is one."""
    session.execute(delete(PartRow).where(PartRow.job_id == job.id))
    job.progress = 0.0
    add_planning(session, job, Need.GPU if job.needs_gpu else Need.CPU, lapses=lapses)


def add_planning(
    session: Session, job: Job, need: Need = Need.CPU, page: Spec | None = None, lapses: int = 0
) -> None:
    """The part that plans the next stage or that page of one, or else combines the result."""
    _add(session, job, [{"spec": page, "need": need, "lapses": lapses}])


def add(session: Session, job: Job, specs: Sequence[Spec]) -> None:
    rows = [
        {"spec": spec, "kind": spec["kind"], "share": spec["share"], "need": need_of(job, spec)}
        for spec in specs
    ]
    _add(session, job, rows)


def need_of(job: Job, spec: Spec) -> Need:
    if not spec["can_use_gpu"] or job.settings.get("device") == "cpu":
        return Need.CPU
    return Need.GPU if job.needs_gpu else Need.EITHER


def _add(session: Session, job: Job, rows: Sequence[Spec]) -> None:
    placed = [row | {"job_id": job.id, "position": at} for at, row in enumerate(rows, job.planned)]
    session.execute(insert(PartRow), placed)
    job.planned += len(rows)
