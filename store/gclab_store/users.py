"""Users, and their quotas."""

from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gclab_store.config import Config
from gclab_store.database import locked
from gclab_store.errors import (
    ConflictError,
    ForbiddenError,
    NotFoundError,
    TooLargeError,
    TooManyError,
)
from gclab_store.store import Store
from gclab_store.tables import ACTIVE, Job, User

FIRST_ADMIN = "admin"


def named(session: Session, name: str) -> User:
    """The user of that name, who is made if need be. The write must be `alone`."""
    if (user := session.scalar(select(User).filter_by(name=name))) is None:
        session.add(user := User(name=name))
        session.flush()
    return user


def lock(session: Session, user_id: str) -> User:
    return session.scalars(locked(User, User.id == user_id)).one()


def get(store: Store, user_id: str) -> User:
    with store.database.read() as session:
        return session.get_one(User, user_id)


def everyone(store: Store, user_id: str) -> list[User]:
    with store.database.read() as session:
        require_admin(session, user_id, "list the users")
        return list(session.scalars(select(User).order_by(User.name)))


def change(store: Store, user_id: str, name: str, changes: dict[str, Any]) -> User:
    with store.database.write() as session:
        require_admin(session, user_id, "change a user")
        if (user := session.scalar(select(User).filter_by(name=name))) is None:
            raise NotFoundError(f"There is no user {name!r}. Their first token makes them.")
        if name == FIRST_ADMIN and changes.get("admin") is False:
            raise ConflictError(f"User {name!r} stays an admin, so that there always is one.")
        for column, value in changes.items():
            setattr(user, column, value)
    return user


def require_admin(session: Session, user_id: str, deed: str) -> None:
    if not session.get_one(User, user_id).admin:
        raise ForbiddenError(f"Only an admin may {deed}.")


def quotas(user: User, config: Config) -> dict[str, int]:
    """The user's own, or else the service's."""
    own = {"quota_bytes": user.quota_bytes, "quota_jobs": user.quota_jobs}
    return {name: getattr(config, name) if value is None else value for name, value in own.items()}


def require_room(
    user: User, config: Config, more_bytes: int, held_bytes: int = 0, what: str = "This"
) -> None:
    """held_bytes are those of their other requests that are under way. `what` needs the room."""
    if user.stored_bytes + held_bytes + more_bytes > (quota := quotas(user, config)["quota_bytes"]):
        held = f" and {held_bytes:,} in uploads that are under way" * bool(held_bytes)
        raise TooLargeError(
            f"{what} needs {more_bytes:,} more bytes, which would pass your storage quota of "
            f"{quota:,}, with {user.stored_bytes:,} in use{held}. Delete datasets or jobs, let "
            "unfinished jobs end, or ask an admin for more."
        )


def require_place_in_queue(session: Session, user: User, config: Config) -> None:
    waiting = select(func.count()).where(Job.user_id == user.id, Job.state.in_(ACTIVE))
    if session.scalars(waiting).one() >= (quota := quotas(user, config)["quota_jobs"]):
        raise TooManyError(
            f"You have reached your quota of {quota:,} unfinished jobs. Wait, or cancel some."
        )
