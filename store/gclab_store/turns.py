"""Whose part runs next.

The user who has had the least of the workers' time goes first. Among their jobs, so does the one
that has had the least, counted in doublings: a small job overtakes a large one without anyone
having to guess its size, and jobs that are level go in order of submission.
"""

from math import log2

from sqlalchemy import ColumnElement, Select, func, select, update
from sqlalchemy.orm import Session

from gclab_store.tables import ACTIVE, Job, PartRow, State, User

FIRST_ROUND_SECONDS = 2.0
MOST_CREDIT_SECONDS = 30.0


def due(now: float) -> ColumnElement[bool]:
    lapsed = (PartRow.state == State.RUNNING) & (PartRow.lease_until < now)
    return (PartRow.state == State.QUEUED) | lapsed


def next_part(session: Session, now: float, has_gpu: bool) -> PartRow | None:
    query = select(PartRow).join(Job).join(User).where(due(now))
    query = query.order_by(
        User.served, Job.needs_gpu.desc(), Job.round, Job.created_at, PartRow.position
    )
    return session.scalar((query if has_gpu else query.where(~Job.needs_gpu)).limit(1))


def charge(session: Session, job: Job, seconds: float) -> None:
    job.spent += seconds
    job.round = int(log2(1 + job.spent / FIRST_ROUND_SECONDS))
    user = session.get_one(User, job.user_id)
    user.served += seconds
    # One whose jobs could not run, for want of a GPU, must not come back with hours in hand.
    least = user.served - MOST_CREDIT_SECONDS
    session.execute(
        update(User).where(User.served < least, User.id.in_(_waiting_users())).values(served=least)
    )


def join(session: Session, user: User) -> None:
    """A user with no unfinished job starts level with the others, whatever came before."""
    level = select(func.min(User.served)).where(User.id.in_(_waiting_users()))
    if user.id not in session.scalars(_waiting_users().distinct()).all():
        user.served = session.scalar(level) or 0.0


def _waiting_users() -> Select[str]:
    return select(Job.user_id).where(Job.state.in_(ACTIVE))
