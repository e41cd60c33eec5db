"""Whose part runs next.

The user who has had the least of the workers' time goes first. Among their jobs, so does the one
that has had the least, counted in doublings: a small job overtakes a large one without anyone
having to guess its size, and jobs that are level go in order of submission.

Each step of the search follows an index, so it costs the same however many parts are waiting.
"""

from dataclasses import dataclass
from math import log2
from typing import Any

from sqlalchemy import ColumnElement, bindparam, case, func, select, update
from sqlalchemy.orm import Session, aliased

from gclab_store.tables import Job, Need, PartRow, PartState, User

FIRST_ROUND_SECONDS = 2.0
MOST_CREDIT_SECONDS = 30.0
HEAD_START_SECONDS = 0.001  # so that a newcomer wins the tie


@dataclass(frozen=True)
class Room:
    """Which parts a worker can take."""

    least_need: Need
    most_need: Need
    bytes: int  # that a part's job may need
    seconds: float = float("inf")  # likewise
    but_user: str = ""


def _has_jobs(user: Any) -> ColumnElement[bool]:
    first = select(Job.round).where(Job.user_id == user.id, Job.finished_at.is_(None))
    return first.order_by(Job.round).limit(1).scalar_subquery().is_not(None)


# The statements are built once, since that takes longer than to run them.
_WAITING = (
    select(PartRow.id)
    .where(
        PartRow.state == PartState.QUEUED,
        PartRow.need.between(bindparam("least_need"), bindparam("most_need")),
    )
    .order_by(PartRow.need, PartRow.position)
)
_FIRST_JOB = (
    select(Job.id)
    .where(
        Job.user_id == User.id,
        Job.finished_at.is_(None),
        Job.estimated_bytes <= bindparam("bytes"),
        func.coalesce(Job.estimated_seconds, 0.0) <= bindparam("seconds"),
        _WAITING.where(PartRow.job_id == Job.id).limit(1).scalar_subquery().is_not(None),
    )
    .order_by(Job.round, Job.created_at)
    .limit(1)
    .scalar_subquery()
)
_JOBS_IN_TURN = select(_FIRST_JOB).where(User.id != bindparam("but_user")).order_by(User.served)
_OF_JOB = (
    _WAITING.where(PartRow.job_id == bindparam("job_id"))
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_other = aliased(User)
_LEVEL = select(func.min(User.served)).where(_has_jobs(User))
# One whose jobs could not run, for want of a GPU, must not come back with hours in hand.
_FLOOR = select(func.max(_other.served) - MOST_CREDIT_SECONDS).where(_has_jobs(_other))
_CHARGE = (
    update(User)
    .where(User.id == bindparam("user_id"))
    .values(
        served=bindparam("seconds")
        + case(
            (User.served < _FLOOR.scalar_subquery(), _FLOOR.scalar_subquery()), else_=User.served
        )
    )
)


def next_parts(session: Session, room: Room, most: int = 1) -> list[str]:
    """Up to so many of the job whose turn it is. They stay locked, so nobody else takes them."""
    connection = session.connection()
    for job_id in filter(None, connection.scalars(_JOBS_IN_TURN, vars(room)).all()):
        if found := connection.scalars(
            _OF_JOB, vars(room) | {"job_id": job_id, "most": most}
        ).all():
            return [*found]
    return []


def charge(session: Session, job: Job, seconds: float) -> None:
    job.spent += seconds
    job.round = int(log2(1 + job.spent / FIRST_ROUND_SECONDS))
    session.connection().execute(_CHARGE, {"user_id": job.user_id, "seconds": seconds})


def join(session: Session, user: User) -> None:
    """A user with no unfinished job starts level with the others, whatever came before."""
    if not session.scalar(select(_has_jobs(User)).where(User.id == user.id)):
        user.served = (session.scalar(_LEVEL) or 0.0) - HEAD_START_SECONDS
