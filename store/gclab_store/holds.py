"""Room in a user's quota for what is still arriving, so that unfinished uploads count too.

A hold lasts for a lease unless it is renewed, so one that a crashed API left soon frees itself.
"""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from gclab_store import users
from gclab_store.store import Store
from gclab_store.tables import Hold


def take(store: Store, user_id: str, hold_id: str, size: int) -> None:
    """Make a hold, or change its size."""
    others = select(func.sum(Hold.bytes)).where(Hold.user_id == user_id, Hold.id != hold_id)
    with store.database.write() as session:
        user, now = users.lock(session, user_id), store.database.now(session)
        session.execute(delete(Hold).where(Hold.user_id == user_id, Hold.until < now))
        users.require_room(user, store.config, size, int(session.scalar(others) or 0))
        _put(store, session, user_id, hold_id, size)


def renew(store: Store, user_id: str, hold_id: str, size: int) -> None:
    with store.database.write() as session:
        users.lock(session, user_id)
        _put(store, session, user_id, hold_id, size)


def release(store: Store, hold_id: str) -> None:
    with store.database.write() as session:
        session.execute(delete(Hold).filter_by(id=hold_id))


def _put(store: Store, session: Session, user_id: str, hold_id: str, size: int) -> None:
    until = store.database.now(session) + store.config.lease_seconds
    session.merge(Hold(id=hold_id, user_id=user_id, bytes=size, until=until))
