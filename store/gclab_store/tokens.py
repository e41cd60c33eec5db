"""Tokens, which the database holds only as hashes."""

import hashlib
import os
import secrets
from collections.abc import Collection

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from gclab_store import users
from gclab_store.errors import NotFoundError
from gclab_store.store import Store
from gclab_store.tables import ID_LENGTH, Token, User, is_id

_OWNERS = select(Token.sha256, Token.user_id).where(
    Token.sha256.in_(bindparam("hashes", expanding=True))
)


def create(
    store: Store, user_id: str, name: str | None = None, label: str = ""
) -> tuple[str, Token]:
    """A token for the caller. An admin may name another user, who is made if need be."""
    with store.database.write(alone=True) as session:
        user = session.get_one(User, user_id)
        if name not in (None, user.name):
            users.require_admin(session, user_id, "make a token for another user")
            user = users.named(session, str(name))
        return _add(session, user, label)


def owners(store: Store, tokens: Collection[str]) -> dict[str, str]:
    """The user's id, for each of the tokens that is valid."""
    by_hash = {_hash(token): token for token in tokens}
    with store.database.engine.connect() as connection:
        rows = connection.execute(_OWNERS, {"hashes": [*by_hash]})
        return {by_hash[sha256]: user_id for sha256, user_id in rows}


def visible(store: Store, user_id: str) -> list[Token]:
    """A user's own, or for an admin, everyone's."""
    query = select(Token).order_by(Token.created_at)
    with store.database.read() as session:
        everyones = session.get_one(User, user_id).admin
        return list(session.scalars(query if everyones else query.filter_by(user_id=user_id)))


def revoke(store: Store, user_id: str, token_id: str) -> None:
    query = select(Token).where(func.substr(Token.sha256, 1, ID_LENGTH) == token_id)
    with store.database.write() as session:
        token = session.scalar(query) if is_id(token_id) else None
        if token is None or not (token.user_id == user_id or session.get_one(User, user_id).admin):
            raise NotFoundError("There is no token with that id. 'gclab token list' shows the ids.")
        session.delete(token)


def admin_token(store: Store) -> str:
    """The token in the data folder, written anew if it is missing or no longer valid."""
    path = store.config.token_file
    with store.database.write(alone=True) as session:  # several APIs may start at once
        token = path.read_text().strip() if path.exists() else ""
        if session.get(Token, _hash(token)) is None:
            admin = users.named(session, users.FIRST_ADMIN)
            admin.admin = True
            token, _ = _add(session, admin, "in the data folder")
            path.unlink(missing_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(token + "\n")
    return token


def _add(session: Session, user: User, label: str) -> tuple[str, Token]:
    token = "gclab_" + secrets.token_urlsafe(32)
    session.add(row := Token(sha256=_hash(token), user=user, label=label))
    return token, row


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
