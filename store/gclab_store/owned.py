"""Finding and listing the rows that belong to a user."""

from typing import TypeVar

from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session

from gccore.errors import InputError
from gclab_store.errors import NotFoundError
from gclab_store.store import Store
from gclab_store.tables import Owned

Row = TypeVar("Row", bound=Owned)


def find(session: Session, table: type[Row], user_id: str, row_id: str) -> Row:
    row = session.get(table, row_id)
    if row is None or row.user_id != user_id:
        raise NotFoundError(f"There is no {table.__name__.lower()} {row_id[:40]!r}.")
    return row


def get(store: Store, table: type[Row], user_id: str, row_id: str) -> Row:
    with store.database.read() as session:
        return find(session, table, user_id, row_id)


def page(
    store: Store, table: type[Row], user_id: str, limit: int, cursor: str | None
) -> tuple[list[Row], str | None]:
    """Rows from the newest, and the cursor of the next page."""
    query = select(table).where(table.user_id == user_id)
    if cursor:
        created_at, _, row_id = cursor.partition("_")
        try:
            query = query.where(tuple_(table.created_at, table.id) < (float(created_at), row_id))
        except ValueError:
            raise InputError("cursor must be the 'next' of an earlier page.") from None
    query = query.order_by(table.created_at.desc(), table.id.desc()).limit(limit + 1)
    with store.database.read() as session:
        rows = list(session.scalars(query))
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], f"{rows[limit - 1].created_at!r}_{rows[limit - 1].id}"
