"""Tokens, which the database holds only as hashes."""

import hashlib
import os
import secrets

from sqlalchemy import select

from gclab_store.errors import UnauthorisedError
from gclab_store.store import Store
from gclab_store.tables import Token, User, new_id


def create(store: Store, user_name: str) -> str:
    """A new token for that user, who is made if need be."""
    token = "gclab_" + secrets.token_urlsafe(32)
    with store.database.write() as session:
        user = session.scalar(select(User).where(User.name == user_name))
        if user is None:
            session.add(user := User(id=new_id(), name=user_name))
            session.flush()
        session.add(Token(sha256=_hash(token), user_id=user.id))
    return token


def user_of(store: Store, token: str) -> str:
    with store.database.read() as session:
        found = session.get(Token, _hash(token))
    if found is None:
        raise UnauthorisedError("The token is not known. Use the one in the data folder's 'token'.")
    return found.user_id


def admin_token(store: Store) -> str:
    """The token in the data folder, written anew if it is missing or no longer valid."""
    path = store.config.token_file
    try:
        token = path.read_text().strip()
        user_of(store, token)
    except (FileNotFoundError, UnauthorisedError):
        token = create(store, "admin")
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(token + "\n")
    return token


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
