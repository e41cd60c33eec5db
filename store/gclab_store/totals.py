"""Running totals for the metrics. Kept in the database, they outlive jobs and restarts."""

from collections import defaultdict

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Job, PartRow, PartState, Total

BOUNDS = (1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 14400.0, float("inf"))  # seconds
_ADD = text(
    "INSERT INTO totals (name, value) VALUES (:name, :amount) "
    "ON CONFLICT (name) DO UPDATE SET value = totals.value + excluded.value"
)


def record_start(session: Session, job: Job) -> None:
    _observe(session, "wait", (job.started_at or 0) - job.created_at)


def record_end(session: Session, job: Job) -> None:
    _add(session, f"ended {job.state}", 1)
    if job.started_at and job.finished_at:
        _observe(session, "run", job.finished_at - job.started_at)


def read(store: Store) -> dict[str, float]:
    """The totals, with the present counts of unfinished jobs and parts. What is absent is 0."""
    with store.database.read() as session:
        found = defaultdict(float, {row.name: row.value for row in session.scalars(select(Total))})
        for name, state in (("jobs", Job.state), ("parts", PartRow.state)):
            unfinished = state.in_([*ACTIVE, PartState.SENT])
            counts = session.execute(select(state, func.count()).where(unfinished).group_by(state))
            found |= {f"{name} {each}": count for each, count in counts}
    found["parts queued"] += found["parts sent"]
    return found


def _observe(session: Session, name: str, seconds: float) -> None:
    _add(session, f"{name} seconds", max(seconds, 0))
    _add(session, f"{name} within {min(bound for bound in BOUNDS if seconds <= bound)}", 1)


def _add(session: Session, name: str, amount: float) -> None:
    session.execute(_ADD, {"name": name, "amount": amount})
