"""Finding and listing the rows that a user may see."""

from collections.abc import Iterable
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Select, or_, select, tuple_, update
from sqlalchemy.orm import Session

from gccore.base import InputError
from gclab_store import quota
from gclab_store.database import locked
from gclab_store.errors import ConflictError, ForbiddenError, NotFoundError
from gclab_store.store import Store
from gclab_store.tables import Dataset, Job, Owned, is_id

Row = TypeVar("Row", bound=Owned)
KEY_REUSED = "This Idempotency-Key came with a different request. Use a new one."


def missing(table: type[Owned], row_id: str) -> NotFoundError:
    return NotFoundError(
        f"There is no {table.__name__.lower()} {row_id[:40]!r}."
        + " Give its id." * (not is_id(row_id))
    )


def find(
    session: Session,
    table: type[Row],
    user_id: str,
    row_id: str,
    own: bool = False,
    lock: bool = False,
) -> Row:
    """With `own`, a row that another user has shared is refused."""
    query = (locked(table) if lock else select(table)).where(
        table.id == row_id, table.visible_to(user_id)
    )
    if not is_id(row_id) or (row := session.scalar(query)) is None:
        raise missing(table, row_id)
    if own and row.user_id != user_id:
        raise ForbiddenError(f"Only its owner may do that to a shared {table.__name__.lower()}.")
    return row


def get(store: Store, table: type[Row], user_id: str, row_id: str, own: bool = False) -> Row:
    with store.database.read() as session:
        return find(session, table, user_id, row_id, own)


def made_before(session: Session, row: Row, *alike: str) -> Row | None:
    """What an earlier request with this row's idempotency key made. Those columns must agree."""
    if row.idempotency_key is None:
        return None
    query = select(type(row)).filter_by(user_id=row.user_id, idempotency_key=row.idempotency_key)
    earlier = session.scalar(query)
    if earlier and any(getattr(earlier, column) != getattr(row, column) for column in alike):
        raise ConflictError(KEY_REUSED)
    return earlier


def change(store: Store, table: type[Row], user_id: str, row_id: str, **columns: Any) -> Row:
    """Only its owner may."""
    with store.database.write() as session:
        row = find(session, table, user_id, row_id, own=True, lock=True)
        before = quota.row_bytes(row)
        for name, value in columns.items():
            setattr(row, name, value)
        if isinstance(row, Dataset) and "name" in columns:  # other users' jobs keep what they saw
            ours = update(Job).filter_by(dataset_id=row.id, user_id=user_id)
            session.execute(ours.values(dataset_name=row.name))
        size = max(row.stored_bytes + quota.row_bytes(row) - before, 0)
        quota.take(session, store.config, row, size)
        quota.give_back(session, row, size)
    return row


def matching(
    table: type[Owned], tags: Iterable[str], search: str | None
) -> list[ColumnElement[bool]]:
    """That a row has each tag, and has each word of the search in some name or tag."""
    found = [table.tag_lines.icontains(f"\n{tag}\n", autoescape=True) for tag in tags]
    return found + [
        or_(*(column.icontains(word, autoescape=True) for column in table.searched()))
        for word in (search or "").split()
    ]


def page(
    store: Store,
    table: type[Row],
    user_id: str,
    limit: int,
    cursor: str | None,
    conditions: Iterable[ColumnElement[bool]] = (),
) -> tuple[list[Row], str | None]:
    """Rows from the newest, and the cursor of the next page."""
    query = select(table).where(table.visible_to(user_id), *conditions)
    return page_of(store, table, query, limit, cursor)


def page_of(
    store: Store, table: type[Row], query: Select[Row], limit: int, cursor: str | None
) -> tuple[list[Row], str | None]:
    if cursor:
        created_at, _, row_id = cursor.partition("_")
        if not (
            is_id(row_id) and created_at.isascii() and created_at.replace(".", "", 1).isdigit()
        ):
            raise InputError("cursor must be the 'next' of an earlier page.")
        query = query.where(tuple_(table.created_at, table.id) < (float(created_at), row_id))
    query = query.order_by(table.created_at.desc(), table.id.desc()).limit(limit + 1)
    with store.database.read() as session:
        rows = list(session.scalars(query))
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], f"{rows[limit - 1].created_at!r}_{rows[limit - 1].id}"
