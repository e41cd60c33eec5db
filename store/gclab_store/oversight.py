"""What an admin may do with other users' jobs: see how large and how far each is, and stop it."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select

from gclab_store import jobs, owned, users
from gclab_store.database import locked
from gclab_store.store import Store
from gclab_store.tables import Dataset, Job, State, User, is_id

BY_AN_ADMIN = "An admin cancelled it."


def page(
    store: Store,
    admin_id: str,
    limit: int,
    cursor: str | None,
    states: Iterable[State] = (),
    user: str | None = None,
) -> tuple[list[dict[str, Any]], str | None]:
    """Every user's jobs, from the newest, and the cursor of the next page."""
    with store.database.read() as session:
        users.require_admin(session, admin_id, "see every user's jobs")
    query = select(Job).where(Job.state.in_([*states] or State))
    if user:
        query = query.where(Job.user_id == select(User.id).filter_by(name=user).scalar_subquery())
    rows, after = owned.page_of(store, Job, query, limit, cursor)
    return _described(store, rows), after


def cancel(store: Store, admin_id: str, job_id: str) -> dict[str, Any]:
    with jobs.changing(store) as session:
        users.require_admin(session, admin_id, "cancel another user's job")
        if not is_id(job_id) or (job := session.scalar(locked(Job, Job.id == job_id))) is None:
            raise owned.missing(Job, job_id)
        jobs.stop(session, job, BY_AN_ADMIN)
    return _described(store, [job])[0]


def _described(store: Store, rows: list[Job]) -> list[dict[str, Any]]:
    """With each one's owner and size. Names, settings and errors may tell of the data."""
    with store.database.read() as session:
        owners = {user.id: user.name for user in session.scalars(select(User))}
        query = select(Dataset.id, Dataset.description)
        used = query.where(Dataset.id.in_({row.dataset_id for row in rows} - {None}))
        sizes: dict[str | None, dict[str, int]] = {
            dataset_id: {"n_channels": len(about["channels"]), "n_samples": about["n_samples"]}
            for dataset_id, about in session.execute(used)
        }
    shown = "id state progress created_at started_at finished_at stored_bytes estimated_seconds"
    return [
        {name: getattr(row, name) for name in [*shown.split(), "estimated_bytes"]}
        | {"owner": owners[row.user_id], "model": row.settings["model"], "seconds_spent": row.spent}
        | sizes.get(row.dataset_id, {})
        for row in rows
    ]
